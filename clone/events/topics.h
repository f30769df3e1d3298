/* clone/events/topics.h: Kafka, or a node's embedded log, as a target. A table's topic gets an opening with
 * its definition, its rows, and a closing that counts them. A node shows the table only if the count is met.
 */
#pragma once

#include "clone/endpoint.h"
#include "clone/events/journal.h"

struct topics {
    struct endpoint base;
    const char *prefix;
    struct journal journal; /* closed until it is needed */
    uint64_t position;      /* of the snapshot in the source's log; 0 unless the source is followed */
    uint64_t time_ms;

    pthread_mutex_t mutex; /* over the journal and the next two, while workers run */
    bool has_unopened;
    int64_t save_due_us;
};

/* NULL unless the endpoint is of this kind. */
struct topics *topics_of(struct endpoint *endpoint);
int topics_open_journal(struct topics *topics, const atomic_bool *stopping, struct error *err);
