#include "server/cluster/views.h"

#include "storage/placement.h"

/* clang-format off */
static const struct column node_columns[] = {
    {"name", &type_text, NO_TYPMOD},               {"sql_address", &type_text, NO_TYPMOD},
    {"http_address", &type_text, NO_TYPMOD},       {"role", &type_text, NO_TYPMOD},
    {"state", &type_text, NO_TYPMOD},              {"self", &type_bool, NO_TYPMOD},
    {"view", &type_int8, NO_TYPMOD},               {"epoch", &type_int8, NO_TYPMOD},
    {"shards", &type_int8, NO_TYPMOD},             {"memory_bytes", &type_int8, NO_TYPMOD},
    {"memory_limit_bytes", &type_int8, NO_TYPMOD}, {"cache_bytes", &type_int8, NO_TYPMOD},
    {"cache_hits", &type_int8, NO_TYPMOD},         {"fetches", &type_int8, NO_TYPMOD},
    {"invalidations", &type_int8, NO_TYPMOD},      {"messages_sent", &type_int8, NO_TYPMOD},
};
static const struct column shard_columns[] = {
    {"schema_name", &type_text, NO_TYPMOD}, {"table_name", &type_text, NO_TYPMOD},
    {"index_name", &type_text, NO_TYPMOD},  {"shard", &type_int8, NO_TYPMOD},
    {"node", &type_text, NO_TYPMOD},        {"role", &type_text, NO_TYPMOD},
    {"rows", &type_int8, NO_TYPMOD},        {"bytes", &type_int8, NO_TYPMOD},
};
/* clang-format on */

static struct value text_of(const char *text)
{
    return text ? value_bytes(text, strlen(text)) : value_null();
}

static struct value number_of(uint64_t number)
{
    return value_integer((int64_t)number);
}

struct survey {
    struct cluster_census census;
    uint64_t copy_counts[CLUSTER_MAX_MEMBERS];
    size_t copy_count;
    struct value *next;
};

static int count_copies(void *context, const struct shard_info *shard)
{
    struct survey *survey = context;
    for (size_t i = 0; i < shard->copy_count; i++) {
        size_t place = view_find(&survey->census.view, shard->copies[i].home);
        if (place == NO_MEMBER)
            continue;
        survey->copy_counts[place]++;
        survey->copy_count++;
    }
    return 0;
}

/* A lone node is the only member of a view numbered 0. NULL if the arena is full. */
static struct survey *take_survey(const struct node_sources *node, struct snapshot *snapshot,
                                  struct arena *arena)
{
    struct survey *survey = arena_array(arena, 1, sizeof *survey);
    if (!survey)
        return NULL;
    struct cluster_census *census = &survey->census;
    if (node->cluster) {
        cluster_count(node->cluster, census);
    } else {
        census->view.members[census->view.count++] = node->self;
        census->figures[0][FIGURE_EPOCH] = snapshot_epoch(snapshot);
        census->figures[0][FIGURE_MEMORY_BYTES] = store_used_bytes(node->store);
        census->figures[0][FIGURE_MEMORY_LIMIT_BYTES] = store_budget_bytes(node->store);
    }
    placement_visit_snapshot(snapshot, count_copies, survey);
    return survey;
}

static int read_nodes(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                      struct error *err)
{
    const struct survey *survey = take_survey(node, snapshot, arena);
    if (!survey || !(rows->values = arena_array(arena, survey->census.view.count,
                                                sizeof(struct value[COUNT_OF(node_columns)]))))
        return error_no_memory(err);
    const struct cluster_view *view = &survey->census.view;
    rows->count = view->count;
    for (size_t i = 0; i < view->count; i++) {
        const struct member *member = &view->members[i];
        const uint64_t *figures = survey->census.figures[i];
        struct value row[COUNT_OF(node_columns)] = {
            text_of(member->name),
            text_of(member->sql_address),
            text_of(member->http_address),
            text_of(i == 0 ? "sequencer" : "member"),
            text_of(member->draining ? "draining" : "up"),
            value_integer(i == survey->census.self),
            number_of(view->number),
            number_of(figures[FIGURE_EPOCH]),
            number_of(survey->copy_counts[i]),
            number_of(figures[FIGURE_MEMORY_BYTES]),
            number_of(figures[FIGURE_MEMORY_LIMIT_BYTES]),
            number_of(figures[FIGURE_CACHE_BYTES]),
            number_of(figures[FIGURE_CACHE_HITS]),
            number_of(figures[FIGURE_FETCHES]),
            number_of(figures[FIGURE_INVALIDATIONS]),
            number_of(figures[FIGURE_MESSAGES_SENT]),
        };
        memcpy(&rows->values[i * COUNT_OF(row)], row, sizeof row);
    }
    return 0;
}

static int add_copies(void *context, const struct shard_info *shard)
{
    struct survey *survey = context;
    bool has_owner = false;
    for (size_t i = 0; i < shard->copy_count; i++) {
        size_t place = view_find(&survey->census.view, shard->copies[i].home);
        if (place == NO_MEMBER)
            continue;
        struct value row[COUNT_OF(shard_columns)] = {
            text_of(shard->table->schema),
            text_of(shard->table->name),
            text_of(shard->index == &shard->table->key ? NULL : shard->index->name),
            number_of(shard->id),
            text_of(survey->census.view.members[place].name),
            text_of(has_owner ? "backup" : "owner"),
            number_of(shard->entry_count),
            number_of(shard->bytes),
        };
        memcpy(survey->next, row, sizeof row);
        survey->next += COUNT_OF(row);
        has_owner = true;
    }
    return 0;
}

static int read_shards(void *node, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                       struct error *err)
{
    struct survey *survey = take_survey(node, snapshot, arena);
    if (!survey || !(rows->values = arena_array(arena, survey->copy_count,
                                                sizeof(struct value[COUNT_OF(shard_columns)]))))
        return error_no_memory(err);
    rows->count = survey->copy_count;
    survey->next = rows->values;
    return placement_visit_snapshot(snapshot, add_copies, survey);
}

struct system_view view_of_nodes(void)
{
    return (struct system_view){"nodes", node_columns, COUNT_OF(node_columns), read_nodes};
}

struct system_view view_of_shards(void)
{
    return (struct system_view){"shards", shard_columns, COUNT_OF(shard_columns), read_shards};
}
