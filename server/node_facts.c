#include "server/node_facts.h"

#include "server/cluster/views.h"
#include "types/datetime.h"

/* clang-format off */
static const struct column table_columns[] = {
    {"schema_name", &type_text, NO_TYPMOD}, {"table_name", &type_text, NO_TYPMOD},
    {"layout", &type_text, NO_TYPMOD},      {"topic", &type_text, NO_TYPMOD},
    {"format", &type_text, NO_TYPMOD},      {"rows", &type_int8, NO_TYPMOD},
    {"indexes", &type_int4, NO_TYPMOD},     {"readable", &type_bool, NO_TYPMOD},
};
static const struct column source_columns[] = {
    {"schema_name", &type_text, NO_TYPMOD}, {"table_name", &type_text, NO_TYPMOD},
    {"topic", &type_text, NO_TYPMOD},       {"partition", &type_int4, NO_TYPMOD},
    {"state", &type_text, NO_TYPMOD},       {"consistency", &type_text, NO_TYPMOD},
    {"next_offset", &type_int8, NO_TYPMOD}, {"end_offset", &type_int8, NO_TYPMOD},
    {"lag", &type_int8, NO_TYPMOD},         {"position", &type_text, NO_TYPMOD},
};
static const struct column batch_columns[] = {
    {"batch", &type_int8, NO_TYPMOD},         {"topic", &type_text, NO_TYPMOD},
    {"partition", &type_int4, NO_TYPMOD},     {"first_offset", &type_int8, NO_TYPMOD},
    {"last_offset", &type_int8, NO_TYPMOD},   {"rows", &type_int8, NO_TYPMOD},
    {"duration_ms", &type_float8, NO_TYPMOD}, {"published_at", &type_timestamptz, NO_TYPMOD},
};
static const struct column reject_columns[] = {
    {"schema_name", &type_text, NO_TYPMOD}, {"table_name", &type_text, NO_TYPMOD},
    {"topic", &type_text, NO_TYPMOD},       {"partition", &type_int4, NO_TYPMOD},
    {"offset", &type_int8, NO_TYPMOD},      {"sqlstate", &type_text, NO_TYPMOD},
    {"cause", &type_text, NO_TYPMOD},       {"hint", &type_text, NO_TYPMOD},
    {"skipped", &type_bool, NO_TYPMOD},     {"rejected_at", &type_timestamptz, NO_TYPMOD},
};
static const struct column seed_columns[] = {
    {"schema_name", &type_text, NO_TYPMOD}, {"table_name", &type_text, NO_TYPMOD},
    {"rows", &type_int8, NO_TYPMOD},        {"position", &type_text, NO_TYPMOD},
    {"seed", &type_bytea, NO_TYPMOD},
};
/* clang-format on */

static struct status *status_of(void *node)
{
    return ((struct node_sources *)node)->status;
}

static struct value text_or_null(const char *text)
{
    return text && *text ? value_bytes(text, strlen(text)) : value_null();
}

/* A cause can quote an event, whose bytes may be anything. */
static struct value readable_text(char *text)
{
    struct error ignored;
    if (text_check(slice_of_string(text), &ignored) != 0)
        for (char *at = text; *at; at++)
            *at = (unsigned char)*at < 0x80 ? *at : '?';
    return text_or_null(text);
}

static struct value count_or_null(int64_t count)
{
    return count < 0 ? value_null() : value_integer(count);
}

static int make_room(struct view_rows *rows, size_t width, struct arena *arena, struct error *err)
{
    return (rows->values = arena_array(arena, rows->count, width * sizeof(struct value)))
               ? 0
               : error_no_memory(err);
}

/* Moves `*at` past the next table that is not a view, and gives that; or NULL. */
static const struct table *next_table(struct snapshot *snapshot, size_t *at)
{
    const struct catalog *catalog = snapshot_catalog(snapshot);
    while (*at < catalog_table_count(catalog)) {
        const struct table *table = catalog_table_at(catalog, (*at)++);
        if (!table_is_view(table))
            return table;
    }
    return NULL;
}

/* Room for a row of each such table. */
static int make_table_room(struct snapshot *snapshot, struct view_rows *rows, size_t width,
                           struct arena *arena, struct error *err)
{
    rows->count = 0;
    for (size_t at = 0; next_table(snapshot, &at);)
        rows->count++;
    return make_room(rows, width, arena, err);
}

static int read_tables(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                       struct error *err)
{
    (void)node;
    if (make_table_room(snapshot, rows, COUNT_OF(table_columns), arena, err) != 0)
        return -1;
    for (size_t i = 0, at = 0; i < rows->count; i++) {
        const struct table *table = next_table(snapshot, &at);
        struct error ignored;
        struct value row[COUNT_OF(table_columns)] = {
            text_or_null(table->schema),
            text_or_null(table->name),
            text_or_null(table->key.layout == LAYOUT_HASHED ? "hashed" : "sorted"),
            text_or_null(table->topic),
            text_or_null(table->topic ? table->format : NULL),
            value_integer((int64_t)snapshot_row_count(snapshot, table)),
            value_integer((int64_t)table->index_count),
            value_integer(snapshot_check_table(snapshot, table, &ignored) == 0),
        };
        memcpy(&rows->values[i * COUNT_OF(row)], row, sizeof row);
    }
    return 0;
}

static int read_sources(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                        struct error *err)
{
    (void)snapshot;
    struct source_row *source;
    if (status_sources(status_of(node), arena, &source, &rows->count, err) != 0 ||
        make_room(rows, COUNT_OF(source_columns), arena, err) != 0)
        return -1;
    for (size_t i = 0; i < rows->count; i++, source++) {
        struct value row[COUNT_OF(source_columns)] = {
            text_or_null(source->schema),       text_or_null(source->table),
            text_or_null(source->topic),        count_or_null(source->partition),
            text_or_null(source->state),        text_or_null(source->consistency),
            count_or_null(source->next_offset), count_or_null(source->end_offset),
            count_or_null(source->lag),         readable_text(source->position),
        };
        memcpy(&rows->values[i * COUNT_OF(row)], row, sizeof row);
    }
    return 0;
}

static int read_batches(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                        struct error *err)
{
    (void)snapshot;
    struct batch_row *batch;
    if (status_batches(status_of(node), arena, &batch, &rows->count, err) != 0 ||
        make_room(rows, COUNT_OF(batch_columns), arena, err) != 0)
        return -1;
    for (size_t i = 0; i < rows->count; i++, batch++) {
        struct value row[COUNT_OF(batch_columns)] = {
            value_integer((int64_t)batch->batch),
            text_or_null(batch->topic),
            value_integer(batch->partition),
            value_integer(batch->first_offset),
            value_integer(batch->last_offset),
            value_integer(batch->rows),
            value_real((double)batch->duration_us / 1000),
            value_integer(timestamp_of_clock(batch->published_us)),
        };
        memcpy(&rows->values[i * COUNT_OF(row)], row, sizeof row);
    }
    return 0;
}

static int read_rejects(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                        struct error *err)
{
    (void)snapshot;
    struct reject_row *reject;
    if (status_rejects(status_of(node), arena, &reject, &rows->count, err) != 0 ||
        make_room(rows, COUNT_OF(reject_columns), arena, err) != 0)
        return -1;
    for (size_t i = 0; i < rows->count; i++, reject++) {
        struct value row[COUNT_OF(reject_columns)] = {
            text_or_null(reject->schema),   text_or_null(reject->table),
            text_or_null(reject->topic),    count_or_null(reject->partition),
            count_or_null(reject->offset),  text_or_null(reject->sqlstate),
            readable_text(reject->cause),   readable_text(reject->hint),
            value_integer(reject->skipped), value_integer(timestamp_of_clock(reject->rejected_us)),
        };
        memcpy(&rows->values[i * COUNT_OF(row)], row, sizeof row);
    }
    return 0;
}

static int read_seeds(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                      struct error *err)
{
    struct seeding seeding = {0};
    if (snapshot_check_store(snapshot, err) != 0 ||
        make_table_room(snapshot, rows, COUNT_OF(seed_columns), arena, err) != 0)
        return -1;
    for (size_t i = 0, at = 0; i < rows->count; i++) {
        const struct table *table = next_table(snapshot, &at);
        if (ingest_seed(((struct node_sources *)node)->ingest, snapshot_epoch(snapshot), table, arena,
                        &seeding, err) != 0)
            return -1;
        char *position = arena_string(arena, slice_of_string(seeding.position));
        if (!position)
            return error_no_memory(err);
        struct value row[COUNT_OF(seed_columns)] = {
            text_or_null(table->schema),
            text_or_null(table->name),
            value_integer((int64_t)snapshot_row_count(snapshot, table)),
            readable_text(position),
            value_bytes(seeding.seed.data, seeding.seed.size),
        };
        memcpy(&rows->values[i * COUNT_OF(row)], row, sizeof row);
    }
    return 0;
}

static int has_reached(void *node, struct slice position, struct error *err)
{
    return status_reached(status_of(node), position, err);
}

static int64_t fresh_as_of_us(void *node)
{
    return status_fresh_as_of_us(status_of(node));
}

static int read_statements(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                           struct error *err)
{
    (void)snapshot;
    return statements_read(((struct node_sources *)node)->statements, arena, rows, err);
}

static int forward(void *node, uint64_t member, uint64_t epoch, struct slice request,
                   const struct patience *patience, struct buffer *reply, struct error *err)
{
    return cluster_forward(((struct node_sources *)node)->cluster, member, epoch, request, patience, reply,
                           err);
}

struct node_facts node_facts_over(struct node_sources *sources)
{
    const struct system_view views[NODE_VIEW_COUNT] = {
        {"tables", table_columns, COUNT_OF(table_columns), read_tables},
        {"sources", source_columns, COUNT_OF(source_columns), read_sources},
        {"batches", batch_columns, COUNT_OF(batch_columns), read_batches},
        {"rejects", reject_columns, COUNT_OF(reject_columns), read_rejects},
        {"statements", statement_columns, STATEMENT_COLUMN_COUNT, read_statements},
        {"seeds", seed_columns, COUNT_OF(seed_columns), read_seeds},
        view_of_nodes(),
        view_of_shards(),
    };
    memcpy(sources->views, views, sizeof views);
    return (struct node_facts){sources,
                               sources->views,
                               COUNT_OF(views),
                               has_reached,
                               fresh_as_of_us,
                               .statements = sources->statements,
                               .forward = sources->cluster ? forward : NULL};
}
