/* ingest/discovery/evolve.h: keeps a discovered table's columns in step with the schemas of its events.
 *
 * A change is made in the epoch of the event that shows it, and is not logged: a replay makes it again. An
 * event from before the table's present form never changes it back; see storage/lineage.h. Only what leaves
 * every row as the source has it is followed. Anything else refuses the event, until an ALTER TABLE has said
 * what happened. */
#pragma once

#include "ingest/format/derive.h"
#include "ingest/log/event_log.h"
#include "storage/transaction.h"

struct event_place evolve_place_of(const struct log_item *item, const struct event *event);
/* False also if nothing tells which came first. */
bool evolve_is_earlier(const struct event_place *a, const struct event_place *b);

/* derive_table(), with enums as types of their own. */
int evolve_derive(struct decoder *decoder, struct slice key, const struct event *event,
                  const char *table_name, struct arena *arena, struct derived_table *derived,
                  struct error *err);

/* Cheap. An earlier event may have the present schema again, and yet other columns. */
static inline bool evolve_is_needed(const struct table *table, const struct log_item *item,
                                    const struct event *event)
{
    if (!table->lineage.discovered || !event->row_schema || event->op == EVENT_TRUNCATE)
        return false;
    struct event_place place = evolve_place_of(item, event);
    return event->schema_hash != table->lineage.schema_hash ||
           evolve_is_earlier(&place, &table->lineage.place);
}

/* For an event of which that holds, before it is planned. `*wanted` becomes the form that the table must be
 * given by transaction_alter_table(), in `arena`, or NULL. Fields of columns that have been dropped lose
 * their names in `event`. A failure refuses the event, and has changed nothing. */
int evolve_plan(const struct table *table, struct decoder *decoder, const struct log_item *item,
                struct event *event, struct arena *arena, const struct table **wanted, struct error *err);
