#include "clone/replicate/revision.h"

#include "base/strings.h"
#include "clone/replicate/filter.h"
#include "clone/replicate/names.h"
#include "types/key.h"

#include <stdlib.h>

static const char *key_name(const struct replica_manifest *manifest, size_t key)
{
    return manifest->table.columns[manifest->keys[key]].name;
}

static int find_keys(struct revision *revision, const struct replica_manifest *inherited, struct error *err)
{
    const struct replication *wanted = revision->wanted;
    struct replica_manifest *next = &revision->next;
    inherited = wanted->key_count == 0 ? inherited : NULL;
    for (; next->key_count < (inherited ? inherited->key_count : wanted->key_count); next->key_count++) {
        const char *name = inherited ? key_name(inherited, next->key_count) : wanted->keys[next->key_count];
        int place = table_find_column(&next->table, name);
        if (place < 0)
            return error_set(err, "42703", NULL, "the source has no column \"%s\" to partition by", name);
        if (next->table.columns[place].type->incomparable)
            return error_set(err, "42883", NULL, "column \"%s\" has no order, and cannot be a partition key",
                             name);
        next->keys[next->key_count] = (size_t)place;
    }
    if (next->key_count == 0 && (wanted->filter || wanted->limit))
        return error_set(err, "22023", "Give it partition-keys.",
                         "a filter or a limit needs a partitioned table");
    return wanted->filter && filter_takes(wanted->filter, next, &(struct partition){{0}}, err) < 0 ? -1 : 0;
}

static bool has_same_keys(const struct replica_manifest *a, const struct replica_manifest *b)
{
    for (size_t i = 0; i < a->key_count && i < b->key_count; i++)
        if (strcmp(key_name(a, i), key_name(b, i)) != 0)
            return false;
    return a->key_count == b->key_count;
}

static int check_mode(const struct revision *revision, struct error *err)
{
    const struct replica_manifest *old = revision->old, *next = &revision->next;
    if (!old && next->mode == MODE_METADATA_UPDATE)
        return error_set(err, "42P01", "Replicate it in mode FULL first.",
                         "METADATA_UPDATE has no replica to update");
    if (old && (old->mode == MODE_METADATA_MIRROR) != (next->mode == MODE_METADATA_MIRROR))
        return error_set(err, "42809", "Choose another name, or remove the replica's folder.",
                         "a replica made by %s cannot be switched to %s", replication_mode_names[old->mode],
                         replication_mode_names[next->mode]);
    if (old && !next->is_dropped && next->mode != MODE_FULL_OVERWRITE && !has_same_keys(old, next))
        return error_set(err, "42P16", "FULL_OVERWRITE can replace it.",
                         "the replica has other partition keys");
    return 0;
}

/* A typing error in the job must not drop the replica of another table. */
static int plan_drop(struct revision *revision, struct error *err)
{
    const struct replica_manifest *old = revision->old;
    struct replica_manifest *next = &revision->next;
    if (!old || !old->source_table || !old->source_uri ||
        strcmp(old->source_table, next->source_table) != 0 || strcmp(old->source_uri, next->source_uri) != 0)
        return error_set(err, "42P01", NULL, "the source has no table \"%s\"", next->source_table);
    next->table = (struct clone_table){old->table.schema, old->table.name};
    next->is_dropped = true;
    return check_mode(revision, err);
}

static int find_place(struct revision *revision, struct error *err)
{
    struct replica_manifest *next = &revision->next;
    if (shelf_place(&revision->shelf, revision->wanted->location, &revision->place, err) != 0)
        return -1;
    if (revision->wanted->location && strcmp(revision->place.store->url, revision->shelf.url) != 0)
        next->location = revision->place.store->url;
    else if (shelf_place(&revision->shelf, NULL, &revision->place, err) != 0)
        return -1;
    if (next->mode == MODE_METADATA_UPDATE && revision->old)
        next->location = revision->old->location;
    return shelf_check_vacant(&revision->shelf, next->location, err);
}

int revision_begin(struct revision *revision, struct shelves *shelves, const struct clone_table *table,
                   const struct replica_manifest *inherited, struct error *err)
{
    const struct replication *wanted = revision->wanted;
    struct replica_manifest *next = &revision->next;
    struct label source = table_label(wanted->source_database, wanted->source_table);
    *next =
        (struct replica_manifest){.event_id = revision->id.text,
                                  .mode = wanted->mode,
                                  .source_uri = revision->source_uri,
                                  .source_table = arena_string(shelves->arena, slice_of_string(source.text))};
    if (!next->source_table)
        return error_no_memory(err);
    if (shelf_open(shelves, wanted->replica_database, wanted->replica_table, &revision->shelf, err) != 0 ||
        shelf_read_newest(&revision->shelf, &revision->old, err) != 0)
        return -1;
    next->is_dropped = !table && revision->old && revision->old->is_dropped;
    revision->old = revision->old && !revision->old->is_dropped ? revision->old : NULL;
    if (!table)
        return next->is_dropped ? 0 : plan_drop(revision, err);
    if (table->column_count == 0)
        return error_set(err, "0A000", NULL, "a store has no tables without columns");
    next->table = *table;
    next->table.schema = wanted->replica_database;
    next->table.name = wanted->replica_table;
    inherited = inherited ? inherited : wanted->mode == MODE_METADATA_UPDATE ? revision->old : NULL;
    return find_keys(revision, inherited, err) == 0 && check_mode(revision, err) == 0
               ? find_place(revision, err)
               : -1;
}

int revision_claim(struct revision *revision, struct error *err)
{
    if (!revision->is_claimed && !revision->dry_run &&
        shelf_claim(&revision->shelf, revision->next.location, err) != 0)
        return -1;
    revision->is_claimed = true;
    return 0;
}

/* The old version's, unless the mode starts anew. */
static const struct partition *find_old(const struct revision *revision, const struct partition *like)
{
    const struct replica_manifest *old = revision->old;
    return old && revision->next.mode != MODE_FULL_OVERWRITE
               ? partitions_find(old->partitions, old->partition_count, like)
               : NULL;
}

/* A mirror's partition has also changed if the source has moved its data. */
static bool is_unchanged(const struct revision *revision, const struct partition *partition)
{
    const struct partition *old = find_old(revision, partition);
    if (!old || old->digest != partition->digest || old->row_count != partition->row_count)
        return false;
    return revision->next.mode != MODE_METADATA_MIRROR ||
           (strings_match(old->location, partition->location) && old->file_count == partition->file_count &&
            (old->file_count == 0 || strcmp(old->files->path, partition->files->path) == 0));
}

struct rank {
    struct slice key;
    size_t place;
};

static int compare_descending(const void *left, const void *right)
{
    return slice_compare(((const struct rank *)right)->key, ((const struct rank *)left)->key);
}

static int rank_partition(const struct replica_manifest *manifest, const struct partition *partition,
                          struct arena *arena, struct slice *key, struct error *err)
{
    struct buffer bytes = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < manifest->key_count; i++) {
        const struct type *type = manifest->table.columns[manifest->keys[i]].type;
        struct value value = value_null();
        if (partition->values[i])
            status = value_from_text(type, NO_TYPMOD, slice_of_string(partition->values[i]), &format_default,
                                     arena, &value, err);
        if (status == 0)
            key_append(type, &value, (struct key_order){.nulls_first = true}, &bytes);
    }
    *key = slice_of(bytes.failed ? NULL : arena_string(arena, buffer_slice(&bytes)), bytes.size);
    buffer_free(&bytes);
    return status == 0 && !key->data ? error_no_memory(err) : status;
}

/* The highest stay chosen, which for dates are the newest. */
static int apply_limit(struct revision *revision, struct error *err)
{
    struct arena arena = {0};
    struct rank *ranks = arena_array(&arena, revision->chosen_count, sizeof *ranks);
    int status = ranks ? 0 : error_no_memory(err);
    for (size_t i = 0, count = 0; status == 0 && i < revision->offered_count; i++)
        if (revision->chosen[i]) {
            ranks[count].place = i;
            status = rank_partition(&revision->next, &revision->offered[i], &arena, &ranks[count++].key, err);
        }
    if (status == 0)
        qsort(ranks, revision->chosen_count, sizeof *ranks, compare_descending);
    while (status == 0 && revision->chosen_count > revision->wanted->limit)
        revision->chosen[ranks[--revision->chosen_count].place] = false;
    arena_free(&arena);
    return status;
}

int revision_choose(struct revision *revision, struct partition *offered, size_t count, struct error *err)
{
    const struct replication *wanted = revision->wanted;
    revision->offered = offered;
    revision->offered_count = count;
    if (!(revision->chosen = arena_array(revision->shelf.shelves->arena, count, sizeof(bool))))
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        int taken = wanted->filter ? filter_takes(wanted->filter, &revision->next, &offered[i], err) : 1;
        if (taken < 0)
            return -1;
        revision->chosen[i] =
            taken && (wanted->mode == MODE_METADATA_UPDATE
                          ? find_old(revision, &offered[i]) != NULL
                          : !wanted->takes_only_changes || !is_unchanged(revision, &offered[i]));
        revision->chosen_count += revision->chosen[i];
    }
    return wanted->limit && revision->chosen_count > wanted->limit ? apply_limit(revision, err) : 0;
}

uint64_t revision_byte_count(const struct revision *revision)
{
    uint64_t count = 0;
    for (size_t i = 0; i < revision->offered_count; i++)
        for (size_t k = 0; revision->chosen[i] && k < revision->offered[i].file_count; k++)
            count += revision->offered[i].files[k].byte_count;
    return count;
}

/* Rows that were copied before a column came, or before it was made NOT NULL, may have NULL in it. */
static int allow_for_old_rows(struct revision *revision, struct error *err)
{
    struct clone_table *table = &revision->next.table;
    const struct clone_table *old = &revision->old->table;
    table->position = table->seed = NULL;
    table->columns = arena_copy(revision->shelf.shelves->arena, table->columns,
                                table->column_count * sizeof *table->columns);
    if (!table->columns)
        return error_no_memory(err);
    for (struct clone_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        int place = table_find_column(old, column->name);
        if (place < 0)
            table_note(table, column->name, "the rows that were copied earlier have NULL in this new column");
        column->not_null = column->not_null && place >= 0 && old->columns[place].not_null;
    }
    return 0;
}

static int gather_partitions(struct revision *revision, struct error *err)
{
    struct replica_manifest *next = &revision->next;
    const struct replica_manifest *old = revision->old;
    bool updates = next->mode == MODE_METADATA_UPDATE, has_old_rows = false;
    size_t old_count = old ? old->partition_count : 0, current_count = 0;
    next->partitions = arena_array(revision->shelf.shelves->arena, old_count + revision->chosen_count,
                                   sizeof *next->partitions);
    if (!next->partitions)
        return error_no_memory(err);
    for (size_t i = 0; i < revision->offered_count && !updates; i++)
        if (revision->chosen[i])
            next->partitions[next->partition_count++] = revision->offered[i];
    for (size_t i = 0; i < old_count; i++) {
        bool is_comparable = next->mode != MODE_FULL_OVERWRITE || has_same_keys(old, next);
        const struct partition *twin =
            is_comparable ? partitions_find(revision->offered, revision->offered_count, &old->partitions[i])
                          : NULL;
        if (twin && revision->chosen[twin - revision->offered] && !updates)
            continue;
        if (next->is_dropped || next->mode == MODE_FULL_OVERWRITE ||
            (!twin && (revision->wanted->propagates_deletes || next->key_count == 0))) {
            revision->removed_count++;
            continue;
        }
        next->partitions[next->partition_count++] = old->partitions[i];
        bool is_current = twin && !updates && is_unchanged(revision, twin);
        current_count += is_current;
        has_old_rows = has_old_rows || !is_current;
    }
    if (next->partition_count > REPLICA_MAX_PARTITIONS)
        return error_set(err, "54000", NULL, "the replica would have more than %d partitions",
                         REPLICA_MAX_PARTITIONS);
    qsort(next->partitions, next->partition_count, sizeof *next->partitions, partition_compare);
    /* A position holds only for the whole of one snapshot. */
    if (updates || revision->chosen_count + current_count != revision->offered_count)
        next->table.position = next->table.seed = NULL;
    return has_old_rows ? allow_for_old_rows(revision, err) : 0;
}

struct census {
    struct file_visitor visitor;
    uint64_t byte_count;
};

static int count_bytes(struct file_visitor *visitor, const struct stored_file *file, struct error *err)
{
    (void)err;
    ((struct census *)visitor)->byte_count += file->is_folder || file->upload_id ? 0 : file->size;
    return 0;
}

/* Housekeeping takes a job that runs for longer than expired-path-duration for one that was abandoned. */
static int check_data(const struct revision *revision, struct error *err)
{
    struct census census = {{count_bytes}};
    struct buffer key = {0};
    uint64_t expected = revision_copies_data(revision) ? revision_byte_count(revision) : 0;
    int status = expected > 0 ? file_store_list(revision->place.store,
                                                place_key(&revision->place, revision->id.text, &key), true,
                                                &census.visitor, err)
                              : 0;
    buffer_free(&key);
    if (status == 0 && census.byte_count != expected)
        return error_set(err, "40001", "Make expired-path-duration longer than a job takes.",
                         "some of the new data files have been removed meanwhile");
    return status;
}

int revision_commit(struct revision *revision, struct error *err)
{
    if (revision->next.is_dropped && !revision->old)
        return 0;
    if (gather_partitions(revision, err) != 0 || revision_claim(revision, err) != 0 ||
        check_data(revision, err) != 0)
        return -1;
    return revision->dry_run ? 0 : shelf_commit(&revision->shelf, &revision->next, err);
}
