#include "clone/events/topics.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_PREFIX_BYTES = 80, SAVE_EVERY_US = 1000000 };

struct event_writer {
    struct row_writer base;
    struct topics *topics;
    struct batch *batch;
    uint64_t row_count;
    struct row_splitter splitter;
    struct buffer key, value;
};

int topics_open_journal(struct topics *topics, const atomic_bool *stopping, struct error *err)
{
    return topics->journal.prefix
               ? 0
               : journal_open(&topics->journal, &topics->base.location, topics->prefix, stopping, err);
}

static void close_topics(struct endpoint *endpoint)
{
    journal_close(&((struct topics *)endpoint)->journal);
}

static int plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    const struct clone_table *table = load->table;
    (void)endpoint;
    load->schema = load->schema ? load->schema : "public";
    if (load->appends)
        return error_set(err, "0A000", NULL, "rows cannot be added to a table that topics fill");
    for (size_t i = 0; i <= table->column_count; i++) {
        const char *name = i == 0 ? load->name : table->columns[i - 1].name;
        if (strlen(name) > NAME_MAX_BYTES)
            return error_set(err, "42622", NULL, "the name \"%s\" is longer than %d bytes", name,
                             NAME_MAX_BYTES);
    }
    table_note_foreign(table);
    return 0;
}

/* Without a log of the source's, the batch's number orders snapshots. */
static struct event_facts snapshot_facts(const struct topics *topics, const struct batch *batch,
                                         enum clone_part part)
{
    return (struct event_facts){part, 'r', .lsn = topics->position ? topics->position : batch->number,
                                .time_ms = topics->time_ms};
}

/* Removes the table's other batches, and tells the nodes. One that is live stays until its successor is. */
static int retire_others(struct journal *journal, const struct table_load *load, bool also_live,
                         struct error *err)
{
    for (struct batch *batch = journal->batches; batch; batch = batch->next) {
        if (batch == load->own || !batch_is_of(batch, load->schema, load->name) ||
            (batch->state == BATCH_LIVE && !also_live))
            continue;
        if (batch->state != BATCH_RETIRED &&
            journal_notify(journal, batch, (struct event_facts){CLONE_REPLACED}, err) != 0)
            return -1;
        journal_remove(journal, batch);
    }
    return 0;
}

static int stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct topics *topics = (struct topics *)endpoint;
    struct journal *journal = &topics->journal;
    if (topics_open_journal(topics, NULL, err) != 0)
        return -1;
    if (journal->slot && !topics->position)
        return error_set(err, "55000", "Use another prefix, or --follow.",
                         "the topics of \"%s\" follow a source", topics->prefix);
    char fingerprint[24];
    snprintf(fingerprint, sizeof fingerprint, "%" PRIu64, table_fingerprint(load->table));
    for (struct batch *batch = journal->batches; load->resumes && batch; batch = batch->next)
        if (batch->state == BATCH_WRITTEN && batch_is_of(batch, load->schema, load->name) &&
            strcmp(batch->signature, fingerprint) == 0)
            load->own = batch;
    if ((load->is_kept = load->own != NULL))
        return 0;
    struct batch *batch;
    if (retire_others(journal, load, false, err) != 0 ||
        !(load->own = batch = journal_add(journal, load->schema, load->name, err)))
        return -1;
    if (!(batch->signature = arena_string(&journal->arena, slice_of_string(fingerprint))))
        return error_no_memory(err);
    topics->has_unopened = batch->awaits_opening = true;
    return journal_bind(journal, batch, load->table, err);
}

/* The journal comes first, so that no topic is ever left that it does not know. */
static int open_batches(struct topics *topics, struct error *err)
{
    struct journal *journal = &topics->journal;
    int status = 0;
    pthread_mutex_lock(&topics->mutex);
    if (topics->has_unopened) {
        topics->time_ms = (uint64_t)clock_wall_us() / 1000;
        status = journal_save(journal, err);
        for (struct batch *batch = journal->batches; status == 0 && batch; batch = batch->next) {
            if (batch->awaits_opening)
                status = journal_notify(journal, batch, snapshot_facts(topics, batch, CLONE_OPENING), err);
            batch->awaits_opening = false;
        }
        topics->has_unopened = status != 0;
    }
    pthread_mutex_unlock(&topics->mutex);
    return status;
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct event_writer *writer = (struct event_writer *)sink;
    struct batch *batch = writer->batch;
    struct event_facts facts = snapshot_facts(writer->topics, batch, CLONE_ROW);
    writer->base.failed_row = ++writer->row_count;
    if (!(facts.after = row_split(&writer->splitter, row, batch->form.table->column_count, err)) ||
        event_encode(&batch->form, &facts, &writer->key, &writer->value, err) != 0 ||
        outlet_append(&writer->topics->journal.outlet, batch->topic, buffer_slice(&writer->key),
                      buffer_slice(&writer->value), err) != 0)
        return -1;
    writer->base.failed_row = 0;
    return 0;
}

static int end_part(struct row_writer *base, struct error *err)
{
    struct event_writer *writer = (struct event_writer *)base;
    (void)err;
    writer->batch->row_count += writer->row_count;
    return 0;
}

static void free_writer(struct row_writer *base)
{
    struct event_writer *writer = (struct event_writer *)base;
    row_splitter_free(&writer->splitter);
    buffer_free(&writer->key);
    buffer_free(&writer->value);
    free(writer);
}

static struct row_writer *write_part(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                     const struct table_part *part, struct error *err)
{
    if (open_batches((struct topics *)endpoint, err) != 0)
        return NULL;
    struct event_writer *writer = malloc(sizeof *writer);
    (void)worker;
    (void)part;
    if (writer)
        *writer = (struct event_writer){
            {{put_row}, .end = end_part, .free = free_writer}, (struct topics *)endpoint, load->own};
    else
        error_no_memory(err);
    return (struct row_writer *)writer;
}

static int seal(struct endpoint *endpoint, size_t worker, struct table_load *load, struct error *err)
{
    struct topics *topics = (struct topics *)endpoint;
    (void)worker;
    int status = 0;
    pthread_mutex_lock(&topics->mutex);
    ((struct batch *)load->own)->state = BATCH_WRITTEN;
    /* The whole journal is written each time, so many small tables share one. */
    if (!topics->position && clock_monotonic_us() >= topics->save_due_us) {
        status = journal_save(&topics->journal, err);
        topics->save_due_us = clock_monotonic_us() + SAVE_EVERY_US;
    }
    pthread_mutex_unlock(&topics->mutex);
    return status;
}

static int commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    struct topics *topics = (struct topics *)endpoint;
    struct journal *journal = &topics->journal;
    if (count == 0)
        return 0;
    /* From here on a batch may have its closing, and so must not be resumed. */
    for (size_t i = 0; i < count; i++)
        ((struct batch *)loads[i].own)->state = topics->position ? BATCH_COPYING : BATCH_LIVE;
    if (journal_save(journal, err) != 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        struct batch *batch = loads[i].own;
        struct event_facts facts = snapshot_facts(topics, batch, CLONE_CLOSING);
        facts.row_count = batch->row_count;
        if (journal_notify(journal, batch, facts, err) != 0)
            return -1;
    }
    if (outlet_flush(&journal->outlet, err) != 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (retire_others(journal, &loads[i], true, err) != 0)
            return -1;
    return journal_save(journal, err);
}

/* The follower retires what it finds unfinished, within a transaction. */
static void abandon(struct endpoint *endpoint, struct table_load *load)
{
    struct topics *topics = (struct topics *)endpoint;
    struct batch *batch = load->own;
    struct error ignored;
    if (topics->position || !batch || batch->state == BATCH_LIVE)
        return;
    enum clone_part fate = CLONE_DROPPED;
    for (const struct batch *other = topics->journal.batches; other; other = other->next)
        fate = other != batch && batch_is_of(other, batch->schema, batch->name) ? CLONE_REPLACED : fate;
    if (journal_notify(&topics->journal, batch, (struct event_facts){fate}, &ignored) != 0)
        return;
    journal_remove(&topics->journal, batch);
    journal_save(&topics->journal, &ignored);
}

static const struct endpoint_methods methods = {"topics",         close_topics,        .plan = plan,
                                                .stage = stage,   .write = write_part, .seal = seal,
                                                .commit = commit, .abandon = abandon,  .route = ROUTE_TOPICS};

struct topics *topics_of(struct endpoint *endpoint)
{
    return endpoint->methods == &methods ? (struct topics *)endpoint : NULL;
}

struct endpoint *topics_open(const struct location *location, struct error *err)
{
    bool is_kafka = strcmp(location->scheme, "kafka") == 0;
    const char *prefix = is_kafka ? location->path : location_option(location, "prefix");
    if (!prefix || !location->path || (is_kafka && !location->host) || strlen(prefix) > MAX_PREFIX_BYTES) {
        error_describe(err, "22023", NULL, "write %s, with a prefix of up to %d bytes",
                       is_kafka ? "kafka://BROKERS/PREFIX" : "log://FOLDER?prefix=PREFIX", MAX_PREFIX_BYTES);
        return NULL;
    }
    if (topic_name_check(prefix, err) != 0 ||
        (!is_kafka && location_check_options(location, (const char *const[]){"prefix", NULL}, err) != 0))
        return NULL;
    struct endpoint *endpoint = endpoint_create(sizeof(struct topics), &methods, location, err);
    if (endpoint) {
        ((struct topics *)endpoint)->prefix = prefix;
        pthread_mutex_init(&((struct topics *)endpoint)->mutex, NULL);
    }
    return endpoint;
}
