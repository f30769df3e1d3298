/* Changes a table's columns. The definition and the shard maps are versioned by the same epoch, so a snapshot
 * always reads rows with the definition that they were written for, and a discard brings both back.
 *
 * Where the stored rows would not read right, they are put into new shards, and so are their index entries.
 * That takes as much memory again as the table has, until no snapshot needs the old shards. */
#include "storage/alteration.h"
#include "storage/table/posted.h"
#include "types/enum.h"

enum { NO_SOURCE = -1 };

struct altering {
    struct transaction *transaction;
    const struct table *old;
    struct table changed;
    int *sources; /* for each new column, its place among the old, or NO_SOURCE */
    struct index indexes[TABLE_MAX_INDEXES];
    struct arena arena;
    struct error *err;
};

static int place_of(const struct table *table, const struct column *column)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].lineage.number == column->lineage.number)
            return (int)i;
    return NO_SOURCE;
}

static int match_columns(struct altering *altering)
{
    const struct table *changed = &altering->changed;
    altering->sources = arena_array(&altering->arena, changed->column_count, sizeof(int));
    if (!altering->sources)
        return error_no_memory(altering->err);
    for (size_t i = 0; i < changed->column_count; i++) {
        int source = altering->sources[i] = place_of(altering->old, &changed->columns[i]);
        if (source != NO_SOURCE && !column_widens(&altering->old->columns[source], &changed->columns[i]))
            return error_set(altering->err, "42804", NULL, "column \"%s\" can only be given a wider type",
                             changed->columns[i].name);
    }
    return 0;
}

/* An expression may give other results, of another type, for a column of another type. */
static bool keeps_meaning(const struct altering *altering, const struct index *index)
{
    for (size_t i = 0; i < altering->old->column_count; i++) {
        const struct column *before = &altering->old->columns[i];
        if (!stored_sql_reads(&index->sql, before->lineage.number))
            continue;
        int place = place_of(&altering->changed, before);
        const struct column *after = place == NO_SOURCE ? NULL : &altering->changed.columns[place];
        if (!after || after->collation != before->collation ||
            (after->type != before->type &&
             !(before->type->family == KEY_ENUM && enum_extends(after->type, before->type))))
            return false;
    }
    return true;
}

/* Points the index at its columns' new places. Returns 1, 0 if one of them is gone, or -1. */
static int move_index(struct altering *altering, struct index *index)
{
    struct key_column *columns =
        arena_copy(&altering->arena, index->columns, index->column_count * sizeof *columns);
    if (!columns)
        return error_no_memory(altering->err);
    for (size_t i = 0; i < index->column_count; i++) {
        if (columns[i].computed)
            continue;
        int place = place_of(&altering->changed, &altering->old->columns[columns[i].column]);
        if (place == NO_SOURCE)
            return 0;
        columns[i].column = (uint16_t)place;
    }
    index->columns = columns;
    return keeps_meaning(altering, index);
}

static int move_indexes(struct altering *altering)
{
    const struct table *old = altering->old;
    struct table *changed = &altering->changed;
    const char *key_name = changed->key.name ? changed->key.name : old->key.name;
    changed->key = old->key;
    changed->key.name = key_name;
    int moved = move_index(altering, &changed->key);
    if (moved == 0)
        return error_set(altering->err, "2BP01", NULL, "cannot drop a column of the primary key of \"%s\"",
                         old->name);
    changed->indexes = altering->indexes;
    changed->index_count = changed->filling_count = 0;
    for (size_t i = 0; moved >= 0 && i < table_all_index_count(old); i++) {
        struct index *index = &altering->indexes[table_all_index_count(changed)];
        *index = old->indexes[i];
        moved = move_index(altering, index);
        if (moved > 0)
            ++*(i < old->index_count ? &changed->index_count : &changed->filling_count);
        else if (moved == 0)
            moved = records_forget_contents(altering->transaction->records, &altering->transaction->writer,
                                            index->access->contents);
    }
    return moved < 0 ? -1 : 0;
}

/* Columns beyond a row's own read as NULL. A table without a key finds rows by a hash of all their bytes. */
static bool rows_stay(const struct altering *altering)
{
    const struct table *old = altering->old, *changed = &altering->changed;
    if (changed->column_count < old->column_count ||
        (changed->column_count > old->column_count && old->key.column_count == 0))
        return false;
    for (size_t i = 0; i < changed->column_count; i++) {
        const struct column *column = &changed->columns[i];
        if (i < old->column_count
                ? altering->sources[i] != (int)i || !column_keeps_values(&old->columns[i], column)
                : column->lineage.fill_text || column->not_null)
            return false;
    }
    return true;
}

struct copying {
    const struct altering *altering;
    const struct table *table;
    struct value *old_row, *row;
    struct arena scratch;
};

static int copy_row(void *context, struct slice key, struct slice value, struct error *err)
{
    struct copying *copying = context;
    const struct altering *altering = copying->altering;
    arena_reset(&copying->scratch);
    if (!access_read_entry(altering->old->key.access, NULL, key, value, copying->old_row, &copying->scratch))
        return error_no_memory(err);
    for (size_t i = 0; i < copying->table->column_count; i++) {
        int source = altering->sources[i];
        if (source == NO_SOURCE)
            continue;
        copying->row[i] = copying->old_row[source];
        if (column_widen_value(&altering->old->columns[source], &copying->table->columns[i],
                               &copying->scratch, &copying->row[i], err) != 0)
            return -1;
    }
    return transaction_insert(altering->transaction, copying->table, copying->row, err);
}

static int copy_rows(struct altering *altering, const struct table *table, const struct shard_map *from)
{
    struct copying copying = {
        altering, table, arena_array(&altering->arena, altering->old->column_count, sizeof(struct value)),
        arena_array(&altering->arena, table->column_count, sizeof(struct value))};
    int status = copying.old_row && copying.row ? 0 : error_no_memory(altering->err);
    for (size_t i = 0; status == 0 && i < table->column_count; i++)
        if (altering->sources[i] == NO_SOURCE)
            status = column_fill_value(&table->columns[i], &altering->arena, &copying.row[i], altering->err);
    for (size_t i = 0; status == 0 && i < from->count; i++)
        status = ask_entries(altering->transaction, table, &table->key, &from->ranges[i], copy_row, &copying);
    arena_free(&copying.scratch);
    return status;
}

static int rewrite(struct altering *altering)
{
    struct transaction *transaction = altering->transaction;
    const struct table *table = catalog_table_by_id(transaction_catalog(transaction), altering->old->id);
    struct shard_map *old_shards = chain_newest(&table->key.access->contents->shard_maps);
    old_shards->object.references++;
    post_keep(transaction, table);
    int status = transaction_truncate(transaction, table, altering->err);
    /* How far an index has been filled is a key, and keys may have changed their form. */
    for (size_t i = table->index_count; status == 0 && i < table_all_index_count(table); i++)
        status = records_put_fill(transaction->records, &transaction->writer, table->indexes[i].id,
                                  slice_of("", 0));
    if (status == 0)
        status = copy_rows(altering, table, old_shards);
    object_release(transaction->writer.history, &old_shards->object);
    return status;
}

int transaction_alter_table(struct transaction *transaction, const struct table *table,
                            const struct table *wanted, struct error *err)
{
    if (transaction_settle(transaction, err) != 0)
        return -1;
    struct writer *writer = transaction_writer(transaction, err);
    struct altering altering = {transaction, table, *wanted, .err = err};
    altering.changed.id = table->id;
    /* If this epoch made the old definition, nothing else keeps it once it is replaced. */
    struct object *old = &decoded_table_of(table)->object;
    old->references++;
    bool failed = table_check_new_names(transaction_catalog(transaction), table, wanted, err) != 0 ||
                  table_check_columns(wanted, err) != 0 || match_columns(&altering) != 0 ||
                  move_indexes(&altering) != 0 ||
                  records_put_table(transaction->records, writer, &altering.changed) != 0 ||
                  (!rows_stay(&altering) && rewrite(&altering) != 0);
    object_release(writer->history, old);
    arena_free(&altering.arena);
    return failed ? -1 : 0;
}
