#include "ingest/control/control.h"

#include "base/order.h"

#include <stdlib.h>

static int apply_definition(struct transaction *transaction, const struct change *change, struct error *err)
{
    if (change->kind == CHANGE_CREATE_SCHEMA)
        return transaction_create_schema(transaction, change->schema, err);
    if (change->kind == CHANGE_DROP_SCHEMA)
        return transaction_drop_schema(transaction, change->schema, err);
    if (change->kind == CHANGE_CREATE_TYPE)
        return transaction_create_type(transaction, change->schema, change->type, err);
    if (change->kind == CHANGE_DROP_TYPE)
        return transaction_drop_type(transaction, change->schema, change->type, err);
    if (change->kind == CHANGE_CREATE_TABLE)
        return transaction_create_table(transaction, change->table, err);

    const struct table *table = catalog_table_by_id(transaction_catalog(transaction), change->table_id);
    if (!table)
        return error_set(err, "42P01", NULL, "the table has just been dropped by another session");
    if (change->basis && change->basis != change_basis(table))
        return error_set(err, "42P16", NULL, "the table's columns have just been changed");
    if (change->kind == CHANGE_ALTER_TABLE)
        return transaction_alter_table(transaction, table, change->table, err);
    if (change->kind == CHANGE_DROP_TABLE)
        return transaction_drop_table(transaction, table, err);
    if (change->kind == CHANGE_CREATE_INDEX)
        return transaction_create_index(transaction, table, change->index, err);
    for (size_t i = 0; i < table->index_count + table->filling_count; i++)
        if (table->indexes[i].id == change->index_id)
            return transaction_drop_index(transaction, table, &table->indexes[i], err);
    return error_set(err, "42704", NULL, "the index has just been dropped by another session");
}

int control_replay(struct control *control, struct transaction *transaction,
                   const struct control_record *record, uint64_t *failed_line, struct error *err)
{
    if (record->kind == RECORD_ROWS)
        return row_file_insert(control_rows(control), &record->rows, transaction, failed_line, err);
    for (size_t i = 0; i < record->change_count; i++)
        if (apply_definition(transaction, &record->changes[i], err) != 0)
            return -1;
    return 0;
}

int control_append_bytes(struct control *control, struct slice record, struct error *err)
{
    int status = control->topics ? control_topics_append(control->topics, record, err)
                                 : frames_append_durably(&control->file, record, err);
    control->is_unsure = control->topics ? status != 0 : control->file.broken;
    return status;
}

int control_append(struct control *control, const struct control_record *record, struct error *err)
{
    struct buffer bytes = {0};
    control_record_encode(record, &bytes);
    int status =
        bytes.failed ? error_no_memory(err) : control_append_bytes(control, buffer_slice(&bytes), err);
    buffer_free(&bytes);
    return status;
}

static bool has_table(const struct row_file_id *id, const void *catalog)
{
    return catalog_table_by_id(catalog, id->table_id) != NULL;
}

void control_sweep(struct control *control, const struct catalog *catalog)
{
    if (!control->topics)
        row_files_sweep(control->rows_folder.text, has_table, catalog);
}

/* The log is read twice: first to learn which rows are still wanted, and then to apply it. */
struct replay {
    struct control *control;
    struct store *store;
    uint64_t from_position;
    bool met_position;
    struct buffer dropped_tables, committed_loads; /* sets of uint64_t, sorted after the first reading */
    struct buffer *topics;
};

static void set_add(struct buffer *set, uint64_t number)
{
    buffer_append(set, &number, sizeof number);
}

static void set_sort(struct buffer *set)
{
    if (set->size)
        qsort(set->data, set->size / sizeof(uint64_t), sizeof(uint64_t), compare_ids);
}

static bool set_has(const struct buffer *set, uint64_t number)
{
    return set->size && bsearch(&number, set->data, set->size / sizeof number, sizeof number, compare_ids);
}

static int log_present_form(struct control *control, const struct table *table, struct error *err)
{
    uint64_t form = (uint64_t)table->id << 32 | table->lineage.version;
    if (!table->lineage.discovered || table->lineage.version == 0 || set_has(&control->logged_forms, form))
        return 0;
    struct change change = {CHANGE_ALTER_TABLE, .table = table, .table_id = table->id};
    if (control_append(control, &(struct control_record){RECORD_DEFINITIONS, &change, 1}, err) != 0)
        return -1;
    set_add(&control->logged_forms, form); /* If that fails, the form is only logged again. */
    set_sort(&control->logged_forms);
    return 0;
}

int control_apply(struct control *control, struct transaction *transaction,
                  const struct control_record *record, uint64_t *failed_line, struct error *err)
{
    const struct catalog *catalog = transaction_catalog(transaction);
    for (size_t i = 0; record->change_count > 0 && i < catalog_table_count(catalog); i++)
        if (log_present_form(control, catalog_table_at(catalog, i), err) != 0)
            return -1;
    return control_replay(control, transaction, record, failed_line, err);
}

static bool is_wanted(const struct row_file_id *id, const void *context)
{
    const struct replay *replay = context;
    return set_has(&replay->committed_loads, id->number) && !set_has(&replay->dropped_tables, id->table_id);
}

static int survey_record(struct replay *replay, const struct control_record *record, struct error *err)
{
    replay->met_position = replay->met_position || replay->control->file.position == replay->from_position;
    if (record->kind == RECORD_ROWS) {
        set_add(&replay->committed_loads, record->rows.number);
        if (record->rows.number > replay->control->last_load_number)
            replay->control->last_load_number = record->rows.number;
    }
    for (size_t i = 0; i < record->change_count; i++)
        if (record->changes[i].kind == CHANGE_DROP_TABLE)
            set_add(&replay->dropped_tables, record->changes[i].table_id);
    return replay->committed_loads.failed || replay->dropped_tables.failed ? error_no_memory(err) : 0;
}

static int end_transaction(struct transaction *transaction, int status)
{
    if (status < 0)
        transaction_discard(transaction);
    else
        transaction_commit(transaction);
    return status;
}

static int replay_record(struct replay *replay, const struct control_record *record, struct error *err)
{
    if (replay->control->file.position <= replay->from_position ||
        (record->kind == RECORD_ROWS && !is_wanted(&record->rows, replay)))
        return 0;
    struct transaction *transaction = transaction_begin(replay->store, err);
    uint64_t failed_line;
    if (!transaction)
        return -1;
    return end_transaction(transaction,
                           control_replay(replay->control, transaction, record, &failed_line, err));
}

static int read_records(struct replay *replay,
                        int (*visit)(struct replay *, const struct control_record *, struct error *),
                        struct error *err)
{
    struct frame_file *file = &replay->control->file;
    struct arena arena = {0};
    struct slice bytes;
    int status;
    for (frames_rewind(file); (status = frames_next(file, &bytes, err)) > 0; arena_reset(&arena)) {
        struct control_record record;
        status = control_record_decode(bytes, &arena, &record) ? visit(replay, &record, err)
                 : record.lacked_memory
                     ? error_no_memory(err)
                     : frames_damaged(file, "a record is not one that this release knows", err);
        if (status != 0)
            break;
    }
    arena_free(&arena);
    return status;
}

/* Last of all, so that no time is spent on an index that a later record drops. */
static int fill_indexes(struct store *store, struct error *err)
{
    int status = 1;
    while (status > 0) {
        struct transaction *transaction = transaction_begin(store, err);
        status = transaction ? end_transaction(transaction, transaction_advance(transaction, err)) : -1;
    }
    return status;
}

static int replay_log(struct replay *replay, struct error *err)
{
    if (read_records(replay, survey_record, err) != 0)
        return -1;
    if (!replay->met_position)
        return frames_damaged(&replay->control->file, "it lacks records that the checkpoint holds", err);
    set_sort(&replay->dropped_tables);
    set_sort(&replay->committed_loads);
    if (read_records(replay, replay_record, err) != 0 || fill_indexes(replay->store, err) != 0 ||
        frames_cut_tail(&replay->control->file, err) != 0)
        return -1;
    row_files_sweep(replay->control->rows_folder.text, is_wanted, replay);
    return 0;
}

static int open_files(struct control *control, const char *data_folder, enum frames_mode mode,
                      struct error *err)
{
    struct path path;
    *control = (struct control){0};
    if (path_join(&control->rows_folder, data_folder, "rows", err) != 0 ||
        folder_make(control->rows_folder.text, err) != 0 ||
        path_join(&path, data_folder, "control.log", err) != 0)
        return -1;
    return frames_open(&control->file, path.text, FRAMES_CONTROL, mode, err);
}

int control_open(struct control *control, const char *data_folder, struct store *store, uint64_t position,
                 struct error *err)
{
    if (open_files(control, data_folder, FRAMES_APPEND, err) != 0)
        return -1;
    struct replay replay = {control, store, position, position == 0};
    int status = replay_log(&replay, err);
    buffer_free(&replay.dropped_tables);
    buffer_free(&replay.committed_loads);
    if (status != 0 && error_is(err, "53200"))
        error_describe(err, "53200", "Start the node with more --memory.",
                       "the tables in \"%s\" do not fit in memory", data_folder);
    if (status != 0 && error_is(err, "58P01")) {
        struct error cause = *err;
        error_describe(err, "58P01", "Restore a checkpoint, or the file, from a backup.",
                       "the log no longer reaches back far enough: %s", cause.message);
    }
    return status;
}

void control_close(struct control *control)
{
    control_topics_close(control->topics);
    frames_close(&control->file);
    buffer_free(&control->logged_forms);
}

static bool is_not_trimmed(const struct row_file_id *id, const void *trimmed_loads)
{
    return !set_has(trimmed_loads, id->number);
}

int control_trim(const char *data_folder, uint64_t position, struct error *err)
{
    struct control control;
    struct buffer loads = {0};
    struct arena arena = {0};
    struct slice bytes;
    int status = open_files(&control, data_folder, FRAMES_READ, err) == 0 ? 1 : -1;
    while (status > 0 && control.file.position < position &&
           (status = frames_next(&control.file, &bytes, err)) > 0) {
        struct control_record record;
        if (bytes.size > 0 && bytes.data[0] == RECORD_ROWS && control_record_decode(bytes, &arena, &record))
            set_add(&loads, record.rows.number);
    }
    set_sort(&loads);
    if (status >= 0 && loads.size > 0)
        row_files_sweep(control.rows_folder.text, is_not_trimmed, &loads);
    arena_free(&arena);
    buffer_free(&loads);
    control_close(&control);
    return status < 0 ? -1 : 0;
}

static int note_topics(struct replay *replay, const struct control_record *record, struct error *err)
{
    control_record_list_topics(record, replay->topics);
    return replay->topics->failed ? error_no_memory(err) : 0;
}

int control_list_topics(const char *data_folder, struct buffer *topics, struct error *err)
{
    struct control control;
    int status = open_files(&control, data_folder, FRAMES_READ, err);
    if (status == 0)
        status = read_records(&(struct replay){&control, .topics = topics}, note_topics, err);
    control_close(&control);
    return status;
}
