/* clone/follow/follow.h: copies a PostgreSQL database into topics, and then writes its changes to them.
 *
 * The topics are the only state. After any failure or kill it reads from them where it was, and goes on with
 * no gap and no repeat. A table whose definition changes is retired, and is copied again into a new topic. */
#pragma once

#include "clone/copy.h"

#include <stdio.h>

struct follow_options {
    struct location source, target; /* PostgreSQL; Kafka or the embedded log */
    const char *tables;             /* with commas between them, or NULL for all, present and future */
    const char *slot; /* also the publication's name; NULL for one that is named after the target */
    size_t worker_count;
    bool sets_identity; /* it may give REPLICA IDENTITY FULL to tables that need it */
    bool allows_loss;   /* tables that fail table_check_lossless() are followed too */
    bool dry_run;
    const atomic_bool *stopping;
    void (*report)(const struct copy *copy, void *context);
    void *context;
};

/* Checks the source and makes the first copy, unless the topics have one. `collation` gets the source's. */
int follow_begin(const struct follow_options *options, char *collation, size_t size, struct error *err);
/* After that, follows until it is stopped. Failures are logged, and tried again. */
void follow_run(const struct follow_options *options);

/* Prints the source's logical slots and their lag. */
int slots_list(const struct location *source, FILE *out, struct error *err);
/* Removes a slot and the publication of its name. */
int slots_drop(const struct location *source, const char *name, struct error *err);
