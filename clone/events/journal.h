/* clone/events/journal.h: the batch log of a prefix: which topic holds which table, and how far each has
 * come. It is the last message of the topic PREFIX.ectype-journal, so it lives and dies with the events.
 *
 * Each copy of a table is a numbered batch, and has a topic of its own. */
#pragma once

#include "clone/events/encode.h"
#include "clone/events/outlet.h"

enum batch_state {
    BATCH_COPYING,
    BATCH_WRITTEN, /* all its rows are durable, but a node will not show them yet */
    BATCH_LIVE,
    BATCH_RETIRED, /* its topic says that it is out of date */
};

struct batch {
    struct batch *next;
    const char *schema, *name, *topic_name;
    const char *signature; /* of the source's definition */
    enum batch_state state;
    uint64_t number;
    atomic_uint_fast64_t row_count;

    /* These are not saved. */
    struct outlet_topic *topic;
    struct event_form form;
    bool awaits_opening;
    void *follower;
};

struct journal {
    struct outlet outlet;
    struct outlet_topic *topic;
    const char *prefix;
    const char *slot, *system, *collation; /* of a source that is followed; or NULL */
    uint64_t last_number;
    uint64_t read_hash; /* of the message that it was opened from */
    struct batch *batches;
    struct arena arena;
};

/* Closing is safe after a failure, and on a zeroed journal. */
int journal_open(struct journal *journal, const struct location *location, const char *prefix,
                 const atomic_bool *stopping, struct error *err);
void journal_close(struct journal *journal);
/* Fails with 40001 if another process has saved it since it was opened. */
int journal_check_unchanged(struct journal *journal, struct error *err);
/* Makes all events durable, and then the journal. */
int journal_save(struct journal *journal, struct error *err);

/* The topic PREFIX + `suffix`. */
struct outlet_topic *journal_topic(struct journal *journal, const char *suffix, struct error *err);

/* A new batch on a topic that has never been used. It is not saved yet. */
struct batch *journal_add(struct journal *journal, const char *schema, const char *name, struct error *err);
void journal_remove(struct journal *journal, struct batch *batch);
/* Lets the batch write rows of the table, which must outlive it. */
int journal_bind(struct journal *journal, struct batch *batch, const struct clone_table *table,
                 struct error *err);
/* Appends an event that is not about a row. */
int journal_notify(struct journal *journal, struct batch *batch, struct event_facts facts, struct error *err);

static inline bool journal_has_copy(const struct journal *journal)
{
    const struct batch *batch = journal->batches;
    while (batch && batch->state != BATCH_LIVE)
        batch = batch->next;
    return batch != NULL;
}

static inline bool batch_is_of(const struct batch *batch, const char *schema, const char *name)
{
    return strcmp(batch->schema, schema) == 0 && strcmp(batch->name, name) == 0;
}
