/* ingest/apply.h: makes an event's change to a declared table. Planning does all that can refuse the event,
 * and changes nothing, so that the events before a bad one can still be published. */
#pragma once

#include "ingest/format/event.h"
#include "storage/transaction.h"

/* What has been learned about one table's events. It does not keep `table`. */
struct applier;

struct applier *applier_create(const struct table *table, struct error *err);
void applier_destroy(struct applier *applier);

/* The rows are borrowed from the event and the applier until it plans again. */
struct row_change {
    bool truncate;
    const struct value *remove, *put; /* either may be NULL */
    bool must_remove;                 /* if there is no such row, the copy differs from the source */
};

int applier_plan(struct applier *applier, struct transaction *transaction, const struct table *table,
                 const struct event *event, struct row_change *change, struct error *err);

/* After a failure the transaction must be discarded. */
int apply_change(struct transaction *transaction, const struct table *table, const struct row_change *change,
                 struct error *err);
