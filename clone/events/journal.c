#include "clone/events/journal.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "clone/endpoint.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

enum { JOURNAL_VERSION = 1, TOPIC_PART_BYTES = 70, ENDING_BYTES = sizeof ",\"xxh3\":\"\"}" - 1 + 16 };

static const char *const state_names[] = {"copying", "written", "live", "retired"};

static const char *read_text(struct journal *journal, const struct json_value *value)
{
    struct slice text;
    struct error ignored;
    return value->kind == JSON_STRING && json_string(value, &journal->arena, &text, &ignored) == 0
               ? arena_string(&journal->arena, text)
               : NULL;
}

static int damaged(const struct journal *journal, struct error *err)
{
    return error_set(err, "XX001", "Use another prefix.", "topic \"%s\" does not end with a journal",
                     journal->topic->name);
}

static int read_batch(struct journal *journal, struct json *json, struct batch *batch, struct error *err)
{
    struct json_value name;
    for (bool entered = json_enter(json, JSON_OBJECT); entered && json_next_member(json, &name);) {
        struct json_value value = json_read(json);
        const char **text = json_is(&name, "schema")      ? &batch->schema
                            : json_is(&name, "table")     ? &batch->name
                            : json_is(&name, "topic")     ? &batch->topic_name
                            : json_is(&name, "signature") ? &batch->signature
                                                          : NULL;
        if (text)
            *text = read_text(journal, &value);
        else if (json_is(&name, "batch"))
            batch->number = origin_number(&value);
        else if (json_is(&name, "rows"))
            batch->row_count = origin_number(&value);
        for (size_t i = 0; json_is(&name, "state") && i < COUNT_OF(state_names); i++)
            batch->state = json_is(&value, state_names[i]) ? (enum batch_state)i : batch->state;
    }
    if (!batch->schema || !batch->name || !batch->topic_name || !batch->signature)
        return damaged(journal, err);
    return (batch->topic = outlet_topic(&journal->outlet, batch->topic_name, err))
               ? journal_bind(journal, batch, NULL, err)
               : -1;
}

/* The last member is the checksum of all the text before it. */
static void write_ending(struct slice before, char ending[ENDING_BYTES + 1])
{
    snprintf(ending, ENDING_BYTES + 1, ",\"xxh3\":\"%016" PRIx64 "\"}",
             (uint64_t)XXH3_64bits(before.data, before.size));
}

/* The first member is the version. */
static int check_journal(const struct journal *journal, struct slice text, struct error *err)
{
    struct json json = json_of(text);
    struct json_value name;
    if (text.size < ENDING_BYTES || !json_enter(&json, JSON_OBJECT) || !json_next_member(&json, &name) ||
        !json_is(&name, "version"))
        return damaged(journal, err);
    struct json_value version = json_read(&json);
    if (origin_number(&version) != JOURNAL_VERSION)
        return error_set(err, "0A000", "Use a newer ectype.",
                         "the journal in topic \"%s\" is not of version %d", journal->topic->name,
                         JOURNAL_VERSION);
    char ending[ENDING_BYTES + 1];
    struct slice before = slice_of(text.data, text.size - ENDING_BYTES);
    write_ending(before, ending);
    if (memcmp(before.data + before.size, ending, ENDING_BYTES) != 0)
        return error_set(err, "XX001", "Use another prefix.",
                         "the journal in topic \"%s\" is damaged: its checksum does not match",
                         journal->topic->name);
    return 0;
}

static int read_journal(struct journal *journal, struct slice text, struct error *err)
{
    if (check_journal(journal, text, err) != 0)
        return -1;
    struct json json = json_of(text);
    struct json_value name;
    struct batch **link = &journal->batches;
    for (bool entered = json_enter(&json, JSON_OBJECT); entered && json_next_member(&json, &name);) {
        if (json_is(&name, "batches")) {
            for (bool listed = json_enter(&json, JSON_ARRAY); listed && json_next_element(&json);
                 link = &(*link)->next)
                if ((*link = arena_array(&journal->arena, 1, sizeof **link))
                        ? read_batch(journal, &json, *link, err)
                        : error_no_memory(err))
                    return -1;
            continue;
        }
        struct json_value value = json_read(&json);
        if (json_is(&name, "slot"))
            journal->slot = read_text(journal, &value);
        else if (json_is(&name, "system"))
            journal->system = read_text(journal, &value);
        else if (json_is(&name, "collation"))
            journal->collation = read_text(journal, &value);
        else if (json_is(&name, "last_batch"))
            journal->last_number = origin_number(&value);
    }
    return json_finish(&json, err) == 0 ? 0 : damaged(journal, err);
}

struct outlet_topic *journal_topic(struct journal *journal, const char *suffix, struct error *err)
{
    char name[2 * TOPIC_MAX_BYTES];
    snprintf(name, sizeof name, "%s%s", journal->prefix, suffix);
    return outlet_topic(&journal->outlet, name, err);
}

int journal_open(struct journal *journal, const struct location *location, const char *prefix,
                 const atomic_bool *stopping, struct error *err)
{
    *journal = (struct journal){.prefix = prefix};
    if (outlet_open(&journal->outlet, location, stopping, err) != 0 ||
        !(journal->topic = journal_topic(journal, ".ectype-journal", err)))
        return -1;
    struct buffer text = {0};
    int status = outlet_read_last(&journal->outlet, journal->topic, &text, err);
    journal->read_hash = XXH3_64bits(buffer_string(&text), text.size);
    if (status == 0 && text.size > 0)
        status = read_journal(journal, buffer_slice(&text), err);
    buffer_free(&text);
    return status;
}

int journal_check_unchanged(struct journal *journal, struct error *err)
{
    struct buffer text = {0};
    int status = outlet_read_last(&journal->outlet, journal->topic, &text, err);
    if (status == 0 && XXH3_64bits(buffer_string(&text), text.size) != journal->read_hash)
        status = error_set(err, "40001", NULL, "another process has just written the topics");
    buffer_free(&text);
    return status;
}

void journal_close(struct journal *journal)
{
    outlet_close(&journal->outlet);
    arena_free(&journal->arena);
    *journal = (struct journal){0};
}

int journal_save(struct journal *journal, struct error *err)
{
    struct buffer text = {0};
    json_append_number(&text, "{\"version\":", JOURNAL_VERSION);
    json_append_text(&text, ",\"slot\":", journal->slot);
    json_append_text(&text, ",\"system\":", journal->system);
    json_append_text(&text, ",\"collation\":", journal->collation);
    json_append_number(&text, ",\"last_batch\":", journal->last_number);
    buffer_append_string(&text, ",\"batches\":[");
    for (const struct batch *batch = journal->batches; batch; batch = batch->next) {
        json_append_number(&text, "{\"batch\":", batch->number);
        json_append_text(&text, ",\"schema\":", batch->schema);
        json_append_text(&text, ",\"table\":", batch->name);
        json_append_text(&text, ",\"topic\":", batch->topic_name);
        json_append_text(&text, ",\"signature\":", batch->signature);
        json_append_text(&text, ",\"state\":", state_names[batch->state]);
        json_append_number(&text, ",\"rows\":", batch->row_count);
        buffer_append_string(&text, batch->next ? "}," : "}");
    }
    buffer_append_byte(&text, ']');
    char ending[ENDING_BYTES + 1];
    write_ending(buffer_slice(&text), ending);
    buffer_append_string(&text, ending);
    struct outlet *outlet = &journal->outlet;
    int status = text.failed ? error_no_memory(err) : outlet_flush(outlet, err);
    if (status == 0)
        status = outlet_append(outlet, journal->topic, slice_of("", 0), buffer_slice(&text), err);
    buffer_free(&text);
    return status == 0 ? outlet_flush(outlet, err) : -1;
}

/* Kafka takes few characters. The events carry the true names. */
static void append_topic_part(struct buffer *name, const char *part)
{
    size_t start = name->size;
    buffer_append_byte(name, '.');
    for (const uint8_t *at = (const uint8_t *)part; *at && name->size - start < TOPIC_PART_BYTES; at++)
        buffer_printf(name, (*at < 0x80 && isalnum(*at)) || *at == '_' ? "%c" : "-%02x", *at);
}

/* A table's first topic has Debezium's name. Returns whether the topic is free, or -1. */
static int try_topic(struct journal *journal, struct batch *batch, bool numbered, struct error *err)
{
    struct buffer text = {0};
    batch->number = ++journal->last_number;
    if (numbered)
        buffer_printf(&text, ".b%" PRIu64, batch->number);
    append_topic_part(&text, batch->schema);
    append_topic_part(&text, batch->name);
    batch->topic = journal_topic(journal, buffer_string(&text), err);
    int status = batch->topic ? outlet_read_last(&journal->outlet, batch->topic, &text, err) : -1;
    bool unused = text.size == 0;
    buffer_free(&text);
    for (const struct batch *other = journal->batches; other; other = other->next)
        unused = unused && other->topic != batch->topic;
    return status == 0 ? unused : -1;
}

struct batch *journal_add(struct journal *journal, const char *schema, const char *name, struct error *err)
{
    struct batch *batch = arena_array(&journal->arena, 1, sizeof *batch);
    if (!batch || !(batch->schema = arena_string(&journal->arena, slice_of_string(schema))) ||
        !(batch->name = arena_string(&journal->arena, slice_of_string(name)))) {
        error_no_memory(err);
        return NULL;
    }
    int found = try_topic(journal, batch, false, err);
    while (found == 0)
        found = try_topic(journal, batch, true, err);
    if (found < 0)
        return NULL;
    batch->topic_name = batch->topic->name;
    batch->signature = "";
    batch->next = journal->batches;
    return journal->batches = batch;
}

void journal_remove(struct journal *journal, struct batch *batch)
{
    struct batch **link = &journal->batches;
    while (*link != batch)
        link = &(*link)->next;
    *link = batch->next;
}

int journal_bind(struct journal *journal, struct batch *batch, const struct clone_table *table,
                 struct error *err)
{
    /* Only nodes read the embedded log, and they need no schemas. */
    return event_form_make(&batch->form, journal->prefix, batch->schema, batch->name, table,
                           table && !journal->outlet.data_folder, &journal->arena, err);
}

int journal_notify(struct journal *journal, struct batch *batch, struct event_facts facts, struct error *err)
{
    struct buffer key = {0}, value = {0};
    facts.op = 'm';
    facts.time_ms = facts.time_ms ? facts.time_ms : (uint64_t)clock_wall_us() / 1000;
    int status = event_encode(&batch->form, &facts, &key, &value, err);
    if (status == 0)
        status = outlet_append(&journal->outlet, batch->topic, buffer_slice(&key), buffer_slice(&value), err);
    buffer_free(&key);
    buffer_free(&value);
    return status;
}
