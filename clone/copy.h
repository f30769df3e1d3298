/* clone/copy.h: copies one snapshot of some tables from an endpoint to another. Rows stream, so memory does
 * not depend on their number. The target's old tables stay until all the new ones are whole. */
#pragma once

#include "clone/endpoint.h"

#include <stdatomic.h>
#include <stdio.h>

struct copy_progress {
    atomic_uint_fast64_t rows;
    atomic_uint_fast64_t bytes; /* of the parts that are done, as they passed between the endpoints */
    atomic_bool started, written, done;
};

struct copy {
    struct endpoint *source, *target;
    struct table_load *loads; /* the caller fills in what is not the target's */
    size_t load_count;
    size_t worker_count;
    const atomic_bool *stopping; /* optional; it makes the copy fail with 57014 */

    /* Optional. It is called several times a second, on the job's thread. */
    void (*report)(const struct copy *copy, void *context);
    void *context;

    bool allows_loss;  /* a node may get a table that it would answer otherwise than PostgreSQL */
    bool holds_source; /* the caller has shared the source's snapshot, and will end it */

    struct copy_progress *progress; /* one for each load; in the target's arena */
};

/* Makes a load for each table, under its own name. */
int copy_list_loads(struct copy *copy, const struct clone_tables *tables, struct error *err);

/* Fails if the endpoints cannot play their parts. It connects to neither. */
int copy_check(const struct copy *copy, bool resumes, struct error *err);
/* Maps the tables, and changes nothing. */
int copy_plan(struct copy *copy, struct error *err);
/* These two come after copy_plan(). */
void copy_print_plan(const struct copy *copy, FILE *out);
int copy_run(struct copy *copy, struct error *err);
