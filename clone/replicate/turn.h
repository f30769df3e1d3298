/* clone/replicate/turn.h: what the files that run a job share. */
#pragma once

#include "clone/replicate/job.h"

struct run {
    const struct replicate_job *job;
    const struct copy *pattern;
    bool dry_run;
    struct endpoint *source; /* NULL until a table needs it */
    struct clone_tables described;
    size_t worker_count;
    bool holds_one_table, is_spoiled; /* either ends the snapshot after the present table */
    struct buffer source_uri;
};

/* One table's. */
struct turn {
    struct run *run;
    const struct replication *wanted;
    const struct clone_table *table; /* NULL if the source has none */
    const struct stored_table *stored;
    struct endpoint *replica;
    struct revision revision;
    enum copier copier;
    uint64_t row_count, byte_count;
    struct event event;
};

/* turn_source.c */
/* Sets the turn's table, in the run's snapshot, which it begins if need be. */
int turn_find_source(struct turn *turn, struct error *err);
void run_close_source(struct run *run);
bool job_shares_database(const struct replicate_job *job);

/* turn_report.c */
/* It gives the turn its event, and so its id. */
void turn_announce_start(struct turn *turn);
void turn_announce_success(struct turn *turn);
void turn_announce(struct turn *turn, enum event_type type);
/* After turn_announce_success(). */
void turn_summarise(const struct turn *turn, struct buffer *out);
