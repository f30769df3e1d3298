/* sql/run/team.h: runs a fragment's parts on this node's threads and on other nodes.
 *
 * Each thread has an execution of its own, which borrows hash tables and subqueries' results from the one
 * that the team works for. No thread outlives a call, so a portal that is suspended holds none.
 *
 * Nothing here reports a failure. A part that could not be done, for whatever reason, is just left undone,
 * and the caller then runs it itself. That meets the same error in its proper place, or else reads another
 * copy. */
#pragma once

#include "sql/run/scan_cursor.h"

/* A part, and what came of it. With a whole fragment, some parts have the rows of several. */
struct job {
    struct scan_part part;
    bool is_done, is_forwarded;
    struct buffer rows; /* packed, one after another; charged to the statement */
};

/* For EXPLAIN ANALYZE. */
struct team_tally {
    uint64_t local_parts, forwarded_parts, redone_parts, threads, nodes, moved_bytes, borrowed_lines;
};

struct team {
    struct execution *execution;
    const struct node *gather;
    int64_t rows_wanted; /* for the fragment's NODE_TOP */
    struct team_tally tally;
    struct teammate *mates;
    size_t mate_count;
};

void team_run(struct team *team, struct job *jobs, size_t count);
/* Adds what its threads have counted to the execution's tallies, and frees them. */
void team_close(struct team *team);

/* Returns false, and leaves the job as it is, if the statement has no room for that many more bytes. */
bool job_reserve(struct execution *execution, struct job *job, size_t size);
void job_clear(struct execution *execution, struct job *job);

/* In gather_cursor.c; NULL if the node has not run. */
const struct team_tally *gather_tally(const struct execution *execution, const struct node *gather);

/* In sql/fragment.c. Has the member do those of the jobs that are forwarded and have it as their home. It
 * only reads the team, and adds to `tally` and `tallies`, which may be NULL. */
void fragment_forward(const struct team *team, uint64_t member, struct job *jobs, size_t count,
                      struct team_tally *tally, struct tally *tallies);
