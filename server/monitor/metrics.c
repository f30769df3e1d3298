#include "server/monitor/metrics.h"

#include "server/proc_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void introduce(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* By Prometheus's convention, the name tells a counter. */
static void introduce_number(struct buffer *out, const char *name, const char *help)
{
    introduce(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
}

static void write_number(struct buffer *out, const char *name, const char *help, uint64_t number)
{
    introduce_number(out, name, help);
    buffer_printf(out, "%s %" PRIu64 "\n", name, number);
}

static void write_histogram(struct buffer *out, const char *name, const char *help,
                            const struct histogram *histogram)
{
    introduce(out, name, "histogram", help);
    uint64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++)
        buffer_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, (double)histogram_bounds_us[i] / 1e6,
                      count += histogram->counts[i]);
    count += histogram->counts[HISTOGRAM_BOUNDS];
    buffer_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum %.6f\n%s_count %" PRIu64 "\n", name, count,
                  name, (double)histogram->sum_us / 1e6, name, count);
}

static void write_label(struct buffer *out, char before, const char *name, struct slice text)
{
    buffer_printf(out, "%c%s=\"", before, name);
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        buffer_append(out, "\\", byte == '\\' || byte == '"' || byte == '\n');
        buffer_append_byte(out, byte == '\n' ? 'n' : byte);
    }
    buffer_append_byte(out, '"');
}

static void begin_source(struct buffer *out, const char *name, const struct source_row *source)
{
    buffer_append_string(out, name);
    write_label(out, '{', "schema", slice_of_string(source->schema));
    write_label(out, ',', "table", slice_of_string(source->table));
    write_label(out, ',', "topic", slice_of_string(source->topic));
    buffer_printf(out, ",partition=\"%d\"", source->partition);
}

static int write_ingest(struct status *status, struct arena *arena, struct buffer *out, struct error *err)
{
    const struct status_totals *totals = status_totals(status);
    write_number(out, "ectype_rows_loaded_total", "Events applied from topics.", totals->rows);
    write_number(out, "ectype_rejects_total", "Events that could not be applied.", totals->rejects);
    write_histogram(out, "ectype_batch_duration_seconds", "Time to apply a batch of events.",
                    &totals->batches);
    int64_t fresh_us = status_fresh_as_of_us(status);
    introduce_number(out, "ectype_source_timestamp_seconds",
                     "The source's time of the last commit or heartbeat.");
    if (fresh_us)
        buffer_printf(out, "ectype_source_timestamp_seconds %.3f\n", (double)fresh_us / 1e6);

    struct source_row *sources;
    size_t count;
    if (status_sources(status, arena, &sources, &count, err) != 0)
        return -1;
    introduce_number(out, "ectype_source_lag_events", "Events in a partition that are not applied yet.");
    for (size_t i = 0; i < count; i++) {
        if (sources[i].lag >= 0) {
            begin_source(out, "ectype_source_lag_events", &sources[i]);
            buffer_printf(out, "} %" PRId64 "\n", sources[i].lag);
        }
    }
    introduce_number(out, "ectype_source_state",
                     "1 for a partition's state: loading, following, paused or stopped.");
    for (size_t i = 0; i < count; i++) {
        begin_source(out, "ectype_source_state", &sources[i]);
        buffer_printf(out, ",state=\"%s\"} 1\n", sources[i].state);
    }
    return 0;
}

struct listed_view {
    const struct system_view *view;
    struct view_rows rows;
};

static int list_view(const struct metric_sources *sources, const char *name, struct arena *arena,
                     struct listed_view *listed, struct error *err)
{
    for (listed->view = sources->facts->views; strcmp(listed->view->name, name) != 0;)
        listed->view++;
    return listed->view->read(sources->facts->self, sources->snapshot, arena, &listed->rows, err);
}

static const struct value *cell(const struct listed_view *listed, size_t row, const char *column)
{
    size_t place = 0;
    while (strcmp(listed->view->columns[place].name, column) != 0)
        place++;
    return &listed->rows.values[row * listed->view->column_count + place];
}

static int write_store(const struct metric_sources *sources, struct arena *arena, struct buffer *out,
                       struct error *err)
{
    static const char *const numbers[][3] = {
        {"memory_bytes", "ectype_memory_store_bytes",
         "Memory that rows and indexes take, with old versions."},
        {"memory_limit_bytes", "ectype_memory_limit_bytes", "The limit on that."},
        {"cache_bytes", "ectype_memory_line_cache_bytes", "Memory that data from other nodes takes."},
        {"shards", "ectype_shards", "Shards that this node holds."},
        {"cache_hits", "ectype_coherence_cache_hits_total",
         "Reads of other nodes' data that the cache served."},
        {"fetches", "ectype_coherence_fetches_total", "Lines fetched from other nodes."},
        {"invalidations", "ectype_coherence_invalidations_total", "Cached lines that were invalidated."},
        {"messages_sent", "ectype_peer_messages_sent_total", "Messages sent to other nodes."},
    };
    struct listed_view nodes = {0}, tables = {0};
    if (list_view(sources, "nodes", arena, &nodes, err) != 0 ||
        list_view(sources, "tables", arena, &tables, err) != 0)
        return -1;
    write_number(out, "ectype_nodes", "Members of the cluster.", nodes.rows.count);
    for (size_t row = 0; row < nodes.rows.count; row++) {
        for (size_t i = 0; cell(&nodes, row, "self")->integer && i < COUNT_OF(numbers); i++) {
            const struct value *number = cell(&nodes, row, numbers[i][0]);
            write_number(out, numbers[i][1], numbers[i][2], number->null ? 0 : (uint64_t)number->integer);
        }
    }
    introduce_number(out, "ectype_table_rows", "Rows in a table.");
    for (size_t row = 0; row < tables.rows.count; row++) {
        buffer_append_string(out, "ectype_table_rows");
        write_label(out, '{', "schema", value_slice(cell(&tables, row, "schema_name")));
        write_label(out, ',', "table", value_slice(cell(&tables, row, "table_name")));
        buffer_printf(out, "} %" PRId64 "\n", cell(&tables, row, "rows")->integer);
    }
    return 0;
}

static uint64_t resident_bytes(void)
{
    return (uint64_t)proc_file_second_number("/proc/self/statm") * (uint64_t)sysconf(_SC_PAGESIZE);
}

int metrics_write(const struct metric_sources *sources, struct buffer *out, struct error *err)
{
    introduce_number(out, "ectype_build_info", "The version, as a label.");
    buffer_append_string(out, "ectype_build_info{version=\"" ECTYPE_VERSION "\"} 1\n");
    write_number(out, "ectype_ready", "Whether the node answers queries.", sources->snapshot != NULL);
    write_number(out, "ectype_sessions", "Sessions that are open.", registry_count(sources->registry));
    write_number(out, "ectype_sessions_limit", "The limit on that.", sources->registry->limit);
    write_number(out, "process_resident_memory_bytes", "Memory that the whole process takes.",
                 resident_bytes());
    write_number(out, "ectype_memory_query_bytes", "Memory that counts against --query-memory.",
                 budget_pool_used_bytes());
    struct execution_totals totals;
    executions_total(sources->executions, &totals);
    write_histogram(out, "ectype_query_duration_seconds", "Time to execute a statement.", &totals.durations);
    write_number(out, "ectype_query_errors_total", "Statements that failed while executing.",
                 totals.failures);
    write_number(out, "ectype_slow_queries_total", "Statements that outlasted --slow-query.", totals.slow);

    struct arena arena = {0};
    bool written = write_ingest(sources->status, &arena, out, err) == 0 &&
                   (!sources->snapshot || write_store(sources, &arena, out, err) == 0);
    arena_free(&arena);
    return written ? 0 : -1;
}
