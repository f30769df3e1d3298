#include "clone/follow/parts.h"

#include "base/json_text.h"
#include "base/log.h"
#include "ingest/format/mark.h"
#include "types/enum.h"

#include <inttypes.h>
#include <stdlib.h>

/* PostgreSQL counts time from 2000. Commits of our own have ids beyond all of its. */
#define EPOCH_2000_MS UINT64_C(946684800000)
#define FIRST_IDLE_TRANSACTION (UINT64_C(1) << 32)

static int malformed(struct error *err)
{
    return error_set(err, "08P01", NULL, "the source has sent a malformed replication message");
}

static void begin(struct follower *f, uint64_t transaction, uint64_t commit, uint64_t time_ms)
{
    f->in_transaction = true;
    f->facts = (struct event_facts){
        .time_ms = time_ms, .transaction = transaction, .commit = commit, .previous_commit = f->position};
}

static struct event_facts count_event(struct follower *f, struct followed *table, uint64_t lsn)
{
    if (table->event_count++ == 0) {
        table->next_touched = f->touched;
        f->touched = table;
    }
    f->facts.order++;
    struct event_facts facts = f->facts;
    facts.lsn = lsn;
    facts.table_order = table->event_count;
    return facts;
}

/* The notice counts as one of the transaction's events, so a node closes the table with this very commit. */
static int retire(struct follower *f, struct followed *table, struct error *err)
{
    struct batch *batch = table->batch;
    struct event_facts facts = count_event(f, table, f->facts.commit);
    facts.part = CLONE_REPLACED;
    /* An earlier run has written more of this commit than we know of. A count that is never met closes it
     * too. */
    if (table->tail_commit >= f->facts.commit)
        table->event_count = INT32_MAX;
    batch->state = BATCH_RETIRED;
    batch->follower = NULL;
    f->journal_is_behind = true;
    f->survey_due_us = 0;
    log_line(LOG_INFO, "table %s has changed or gone, so topic \"%s\" ends",
             table_label(batch->schema, batch->name).text, batch->topic_name);
    return journal_notify(f->journal, batch, facts, err);
}

static void hold_mark(struct follower *f, const char *status, uint64_t position)
{
    struct buffer *mark = &f->value;
    bool is_end = strcmp(status, "END") == 0;
    buffer_clear(mark);
    json_append_text(mark, "{\"status\":", status);
    json_append_number(mark, ",\"id\":\"", f->facts.transaction);
    json_append_number(mark, ":", position);
    json_append_number(mark, "\",\"ts_ms\":", f->facts.time_ms);
    if (is_end) {
        json_append_number(mark, ",\"event_count\":", f->facts.order);
        buffer_append_string(mark, ",\"data_collections\":[");
    }
    for (struct followed *table = f->touched; is_end && table; table = table->next_touched) {
        json_append_text(mark,
                         "{\"data_collection\":", table_label(table->batch->schema, table->batch->name).text);
        json_append_number(mark, ",\"event_count\":", table->event_count);
        buffer_append_string(mark, table->next_touched ? "}," : "}");
        table->event_count = 0;
    }
    buffer_append_string(mark, is_end ? "]}" : "}");
    buffer_append_sized(&f->held_marks, buffer_slice(mark));
    f->held_marks.failed = f->held_marks.failed || mark->failed;
}

/* BEGIN has the position of the commit before it, so that either mark says where to start again. */
static int commit(struct follower *f, uint64_t position, struct error *err)
{
    for (struct batch *batch = f->journal->batches; batch; batch = batch->next) {
        struct followed *table = batch->follower;
        if (table && table->is_stale && retire(f, table, err) != 0)
            return -1;
    }
    if (f->touched)
        hold_mark(f, "BEGIN", f->position);
    hold_mark(f, "END", position);
    f->touched = NULL;
    f->in_transaction = false;
    f->position = position;
    f->time_ms = f->facts.time_ms;
    return f->held_marks.failed ? error_no_memory(err) : 0;
}

int changes_commit_idle(struct follower *f, uint64_t position, struct error *err)
{
    if (position <= f->position)
        return 0;
    begin(f, FIRST_IDLE_TRANSACTION + position, position - 1, f->time_ms);
    return commit(f, position, err);
}

int changes_flush(struct follower *f, struct error *err)
{
    struct outlet *outlet = &f->journal->outlet;
    if (f->held_marks.size == 0 && !f->journal_is_behind)
        return 0;
    if (outlet_flush(outlet, err) != 0)
        return -1;
    for (struct reader marks = reader_of(buffer_slice(&f->held_marks)); marks.rest.size > 0;)
        if (outlet_append(outlet, f->marks, slice_of("", 0), reader_sized(&marks), err) != 0)
            return -1;
    if (f->journal_is_behind ? journal_save(f->journal, err) : outlet_flush(outlet, err))
        return -1;
    buffer_clear(&f->held_marks);
    f->journal_is_behind = false;
    f->durable_position = f->position;
    return 0;
}

int changes_read_last_mark(struct follower *f, struct error *err)
{
    struct arena arena = {0};
    struct mark mark = {0};
    int status = outlet_read_last(&f->journal->outlet, f->marks, &f->value, err);
    if (status == 0)
        status = mark_read(buffer_slice(&f->value), &arena, &mark, err);
    arena_free(&arena);
    f->position = f->durable_position = (uint64_t)mark.position;
    return status;
}

/* It comes before a table's first change, and again after its definition may have changed. */
static int take_relation(struct follower *f, struct reader *in, struct error *err)
{
    struct relation *relation = follower_relation(f, reader_be32(in), err);
    if (!relation)
        return -1;
    reader_string(in);
    reader_string(in);
    reader_byte(in);
    relation->column_count = reader_be16(in);
    free(relation->places);
    relation->places = NULL;
    buffer_clear(&relation->columns);
    buffer_clear(&relation->names);
    for (size_t i = 0; i < relation->column_count && !in->failed; i++) {
        reader_byte(in);
        const char *name = reader_string(in);
        uint32_t type = reader_be32(in), typmod = reader_be32(in);
        buffer_printf(&relation->columns, "%s %" PRIu32 " %" PRId32 ",", name, type, (int32_t)typmod);
        buffer_append(&relation->names, name, strlen(name) + 1);
    }
    if (relation->columns.failed || relation->names.failed)
        return error_no_memory(err);
    return relation->table && f->facts.commit >= f->surveyed_position ? survey_renew(f, err) : 0;
}

/* A partition may have its columns in another order than its table. */
static int match_columns(struct relation *relation, struct error *err)
{
    const struct clone_table *table = relation->table->batch->form.table;
    bool same = relation->column_count == table->column_count &&
                strcmp(buffer_string(&relation->columns), relation->wanted_columns) == 0;
    if (!(relation->places = calloc(relation->column_count + 1, sizeof *relation->places)))
        return error_no_memory(err);
    struct reader names = reader_of(buffer_slice(&relation->names));
    for (size_t i = 0; same && i < relation->column_count; i++) {
        int place = table_find_column(table, reader_string(&names));
        relation->places[i] = (size_t)place;
        same = place >= 0;
    }
    relation->table->is_stale = relation->table->is_stale || !same;
    return 0;
}

/* Returns whether the table's changes are written, or -1. */
static int find_followed(struct follower *f, uint32_t oid, struct relation **relation, struct error *err)
{
    if (!(*relation = follower_relation(f, oid, err)))
        return -1;
    struct followed *table = (*relation)->table;
    if (table && !table->is_stale && !(*relation)->places && match_columns(*relation, err) != 0)
        return -1;
    return table && !table->is_stale;
}

static struct slice *read_tuple(const struct relation *relation, struct reader *in, struct buffer *room,
                                struct error *err)
{
    struct slice *values =
        (struct slice *)buffer_reserve(room, (relation->column_count + 1) * sizeof *values);
    if (!values) {
        error_no_memory(err);
        return NULL;
    }
    in->failed = reader_be16(in) != relation->column_count;
    for (size_t i = 0; i < relation->column_count && !in->failed; i++) {
        uint8_t kind = reader_byte(in);
        values[relation->places[i]] = kind == 't' ? reader_bytes(in, reader_be32(in))
                                                  : slice_of(kind == 'u' ? value_unchanged : NULL, 0);
    }
    if (in->failed)
        malformed(err);
    return in->failed ? NULL : values;
}

/* A new label of an enum comes with no word of it, and a node would stop at it. */
static bool fits_definition(const struct clone_table *table, const struct slice *values)
{
    bool fits = true;
    for (size_t i = 0; fits && i < table->column_count; i++) {
        const struct clone_column *column = &table->columns[i];
        if (value_is_absent(values[i])) {
            fits = !column->not_null;
        } else if (column_element(column)->family == KEY_ENUM && values[i].data != value_unchanged) {
            struct arena arena = {0};
            struct value value;
            struct error ignored;
            fits = value_from_text(column->type, NO_TYPMOD, values[i], &format_default, &arena, &value,
                                   &ignored) == 0;
            arena_free(&arena);
        }
    }
    return fits;
}

static int write_event(struct follower *f, struct followed *table, const struct event_facts *facts,
                       struct error *err)
{
    if (facts->commit < table->tail_commit ||
        (facts->commit == table->tail_commit && facts->table_order <= table->tail_order))
        return 0;
    if (event_encode(&table->batch->form, facts, &f->key, &f->value, err) != 0)
        return -1;
    return outlet_append(&f->journal->outlet, table->batch->topic, buffer_slice(&f->key),
                         buffer_slice(&f->value), err);
}

static int take_change(struct follower *f, uint8_t kind, uint64_t lsn, struct reader *in, struct error *err)
{
    struct relation *relation;
    struct slice *before = NULL, *after = NULL;
    int followed = find_followed(f, reader_be32(in), &relation, err);
    if (followed <= 0)
        return followed;
    uint8_t first = reader_byte(in);
    if (first != 'N' && !(before = read_tuple(relation, in, &f->old_row, err)))
        return -1;
    if (kind != 'D' &&
        ((before && reader_byte(in) != 'N') ? malformed(err)
                                            : !(after = read_tuple(relation, in, &f->new_row, err))))
        return -1;
    const struct clone_table *table = relation->table->batch->form.table;
    for (size_t i = 0; before && after && i < table->column_count; i++)
        if (after[i].data == value_unchanged && !value_is_absent(before[i]))
            after[i] = before[i];
    if ((after && !fits_definition(table, after)) ||
        (kind != 'I' && first != 'O' && table->key.column_count == 0)) {
        relation->table->is_stale = true;
        return 0;
    }
    struct event_facts facts = count_event(f, relation->table, lsn);
    facts.part = CLONE_ROW;
    facts.op = (char)(kind == 'I' ? 'c' : kind == 'U' ? 'u' : 'd');
    facts.before = before;
    facts.after = after;
    facts.before_is_key = first == 'K';
    return write_event(f, relation->table, &facts, err);
}

/* Nothing tells a node which rows were one partition's, so then the table is copied again. */
static int take_truncate(struct follower *f, uint64_t lsn, struct reader *in, struct error *err)
{
    uint32_t count = reader_be32(in);
    reader_byte(in);
    for (uint32_t i = 0; i < count && !in->failed; i++) {
        struct relation *relation;
        int followed = find_followed(f, reader_be32(in), &relation, err);
        if (followed > 0 && relation->table->leaf_count > 1) {
            relation->table->is_stale = true;
        } else if (followed > 0) {
            struct event_facts facts = count_event(f, relation->table, lsn);
            facts.part = CLONE_ROW;
            facts.op = 't';
            followed = write_event(f, relation->table, &facts, err);
        }
        if (followed < 0)
            return -1;
    }
    return 0;
}

static int take_begin(struct follower *f, struct reader *in, struct error *err)
{
    uint64_t commit_start = reader_be64(in), time_us = reader_be64(in);
    if (f->snapshot && commit_start >= f->snapshot_position && tables_copy(f, err) != 0)
        return -1;
    begin(f, reader_be32(in), commit_start, time_us / 1000 + EPOCH_2000_MS);
    return 0;
}

int changes_take(struct follower *f, uint64_t lsn, struct slice message, struct error *err)
{
    struct reader in = reader_of(message);
    uint8_t kind = reader_byte(&in);
    int status = 0;
    if (kind == 'B') {
        status = take_begin(f, &in, err);
    } else if (kind == 'C') {
        reader_bytes(&in, 1 + sizeof(uint64_t));
        uint64_t end = reader_be64(&in);
        status = in.failed ? 0 : commit(f, end, err);
    } else if (kind == 'R') {
        status = take_relation(f, &in, err);
    } else if (kind == 'I' || kind == 'U' || kind == 'D') {
        status = take_change(f, kind, lsn, &in, err);
    } else if (kind == 'T') {
        status = take_truncate(f, lsn, &in, err);
    }
    return status == 0 && in.failed ? malformed(err) : status;
}
