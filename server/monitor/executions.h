/* server/monitor/executions.h: how long the node's statements take, and the slowest lately. Any thread may
 * call.
 */
#pragma once

#include "base/histogram.h"
#include "sql/session/session.h"

#include <pthread.h>

enum { EXECUTION_LANES = 32, SLOW_QUERIES_KEPT = 100, SLOW_QUERY_BYTES = 1000 };

struct slow_query {
    int64_t ended_us, duration_us; /* the first is since 1970 */
    char user[SESSION_NAME_BYTES], sqlstate[6];
    char text[SLOW_QUERY_BYTES]; /* with ? for each literal */
};

struct executions {
    /* Each thread keeps to one lane, so that loops share no cache line. */
    struct {
        _Alignas(64) struct histogram durations;
        _Atomic uint64_t failures;
    } lanes[EXECUTION_LANES];
    struct observer observer; /* for sessions */
    int64_t slow_us;          /* 0 for no log */

    pthread_mutex_t mutex; /* of the rest */
    struct slow_query slow[SLOW_QUERIES_KEPT];
    size_t slow_count; /* ever */
};

void executions_init(struct executions *executions, int64_t slow_us);

struct execution_totals {
    struct histogram durations;
    uint64_t failures, slow;
};

void executions_total(struct executions *executions, struct execution_totals *totals);
/* A JSON array, the newest first. */
void executions_list_slow(struct executions *executions, struct buffer *out);
