/* A store as a source. */
#include "clone/replicate/stored.h"

#include "base/files.h"
#include "clone/replicate/data_file.h"
#include "clone/replicate/sorter.h"

#include <stdlib.h>
#include <unistd.h>

struct stored_endpoint *stored_endpoint_of(struct endpoint *endpoint)
{
    return endpoint->methods->kind == stored_kind ? (struct stored_endpoint *)endpoint : NULL;
}

/* Gives NULL if there is none, or it has been dropped. */
static int add_table(struct stored_endpoint *stored, const struct shelf *shelf, struct stored_table **found,
                     struct error *err)
{
    struct replica_manifest *manifest;
    *found = NULL;
    if (shelf_read_newest(shelf, &manifest, err) != 0)
        return -1;
    if (!manifest || manifest->is_dropped)
        return 0;
    struct stored_table *table = arena_alloc(&stored->base.arena, sizeof *table);
    struct data_place *places = arena_array(&stored->base.arena, manifest->partition_count, sizeof *places);
    if (!table || !places)
        return error_no_memory(err);
    for (size_t i = 0; i < manifest->partition_count; i++)
        if (shelf_place(shelf, manifest->partitions[i].location, &places[i], err) != 0)
            return -1;
    *table = (struct stored_table){stored->tables, *shelf, manifest, places};
    *found = stored->tables = table;
    return 0;
}

struct stored_table *stored_find(struct stored_endpoint *stored, const char *database, const char *name,
                                 struct error *err)
{
    struct stored_table *table = stored->tables;
    struct shelf shelf;
    database = database ? database : "public";
    for (; table; table = table->next)
        if (strcmp(table->manifest->table.schema, database) == 0 &&
            strcmp(table->manifest->table.name, name) == 0)
            return table;
    if (shelf_open(&stored->shelves, database, name, &shelf, err) == 0 &&
        add_table(stored, &shelf, &table, err) == 0 && !table)
        error_describe(err, "42P01", NULL, "the store has no table \"%s.%s\"", database, name);
    return table;
}

struct exploring {
    struct file_visitor visitor;
    struct stored_endpoint *stored;
    struct buffer tables;
};

static int explore(struct file_visitor *visitor, const struct stored_file *file, struct error *err)
{
    struct exploring *exploring = (struct exploring *)visitor;
    struct stored_endpoint *stored = exploring->stored;
    const char *schema = stored->base.location.schema;
    struct stored_table *table;
    struct shelf shelf;
    if (!file->is_folder)
        return 0;
    if (!strchr(file->key, '/'))
        return file_store_list(stored->shelves.store, file->key, false, visitor, err);
    const char *folder = arena_string(&stored->base.arena, slice_of_string(file->key));
    if (!folder)
        return error_no_memory(err);
    if (shelf_open_folder(&stored->shelves, folder, &shelf, err) != 0 ||
        add_table(stored, &shelf, &table, err) != 0)
        return -1;
    if (table && (!schema || strcmp(schema, table->manifest->table.schema) == 0))
        buffer_append(&exploring->tables, &table->manifest->table, sizeof(struct clone_table));
    return exploring->tables.failed ? error_no_memory(err) : 0;
}

static int compare_tables(const void *left, const void *right)
{
    const struct clone_table *a = left, *b = right;
    int order = strcmp(a->schema, b->schema);
    return order ? order : strcmp(a->name, b->name);
}

static int describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err)
{
    struct exploring exploring = {{explore}, (struct stored_endpoint *)endpoint};
    int status = file_store_list(exploring.stored->shelves.store, "", false, &exploring.visitor, err);
    *tables = (struct clone_tables){
        arena_copy(&endpoint->arena, buffer_string(&exploring.tables), exploring.tables.size),
        exploring.tables.size / sizeof *tables->items};
    buffer_free(&exploring.tables);
    if (status != 0 || !tables->items)
        return status != 0 ? -1 : error_no_memory(err);
    qsort(tables->items, tables->count, sizeof *tables->items, compare_tables);
    return 0;
}

/* A part is every so many files. */
static bool splits(const struct clone_table *table)
{
    return table->kind == stored_kind;
}

static int check_readable(const struct replica_manifest *manifest, const struct clone_table *wanted,
                          struct error *err)
{
    for (size_t i = 0; i < wanted->column_count; i++)
        if (table_find_column(&manifest->table, wanted->columns[i].name) < 0)
            return error_set(err, "42703", NULL, "the stored table has no column \"%s\"",
                             wanted->columns[i].name);
    for (size_t i = 0; manifest->mode == MODE_METADATA_MIRROR && i < manifest->partition_count; i++)
        if (manifest->partitions[i].file_count == 0)
            return error_set(err, "42809", "Read them there.",
                             "the table is a mirror, and its rows are in %s",
                             manifest->source_uri ? manifest->source_uri : "its source");
    return 0;
}

/* A worker's table has been found already, since it was described. */
static int read_part(struct endpoint *endpoint, size_t worker, const struct table_part *part,
                     struct row_sink *sink, struct error *err)
{
    const struct stored_table *table =
        stored_find((struct stored_endpoint *)endpoint, part->table->schema, part->table->name, err);
    (void)worker;
    if (!table || check_readable(table->manifest, part->table, err) != 0)
        return -1;
    for (size_t i = 0, number = 0; i < table->manifest->partition_count; i++) {
        const struct partition *partition = &table->manifest->partitions[i];
        for (size_t k = 0; k < partition->file_count; k++)
            if (number++ % part->count == part->number &&
                data_file_read(&table->places[i], &partition->files[k], part->table, sink, err) != 0)
                return -1;
    }
    return 0;
}

static void close_endpoint(struct endpoint *endpoint)
{
    struct stored_endpoint *stored = (struct stored_endpoint *)endpoint;
    sorter_destroy(stored->sorter);
    shelves_close(&stored->shelves);
}

struct endpoint *stored_open(const struct location *location, struct error *err)
{
    struct stored_endpoint *stored =
        (struct stored_endpoint *)endpoint_create(sizeof *stored, NULL, location, err);
    if (!stored)
        return NULL;
    stored->methods = (struct endpoint_methods){stored_kind,      close_endpoint,    describe,
                                                .splits = splits, .read = read_part, .needs_checking = true};
    stored_add_target_methods(&stored->methods);
    stored->base.methods = &stored->methods;
    stored->shelves = (struct shelves){file_store_open(location, err), &stored->base.arena};
    if (stored->shelves.store)
        return &stored->base;
    endpoint_close(&stored->base);
    return NULL;
}

bool files_are_stored(const struct location *location)
{
    const char *stated = location_option(location, "stored");
    struct path mark;
    struct error ignored;
    return stated ? strcmp(stated, "true") == 0
                  : location->path && path_join(&mark, location->path, CATALOG_MARK, &ignored) == 0 &&
                        access(mark.text, F_OK) == 0;
}

struct endpoint *files_open(const struct location *location, struct error *err)
{
    return (files_are_stored(location) ? stored_open : csv_files_open)(location, err);
}
