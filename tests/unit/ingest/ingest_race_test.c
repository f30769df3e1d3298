/* Ingest as a whole, on the embedded log. */
#include "ingest/ingest.h"
#include "ingest/log/topic_file.h"
#include "storage/snapshot.h"
#include "support.h"

#include <pthread.h>
#include <sched.h>

enum { PATIENCE_MS = 200000 };

struct node {
    struct store *store;
    struct ingest *ingest; /* NULL if it would not start */
    struct error err;
};

static const struct column columns[] = {{"id", &type_int4, NO_TYPMOD, true},
                                        {"name", &type_text, NO_TYPMOD, false, true, "a default"}};
static const struct key_column by_id = {0}, by_name = {1, {true, true}};

static struct node start(const struct path *folder)
{
    struct node node;
    node.store = store_create(256 << 20, &node.err);
    node.ingest = ingest_start(node.store, &(struct ingest_options){folder->text}, &node.err);
    CHECK(!node.ingest || ingest_wait_ready(node.ingest, PATIENCE_MS), "the node gets ready");
    return node;
}

static void stop(struct node *node)
{
    if (node->ingest)
        ingest_stop(node->ingest);
    store_destroy(node->store);
}

static struct snapshot *pin(const struct node *node)
{
    struct error err;
    struct snapshot *snapshot = snapshot_create(node->store, &err);
    CHECK(snapshot, err.message);
    snapshot_pin(snapshot);
    return snapshot;
}

static void release(struct snapshot *snapshot)
{
    snapshot_unpin(snapshot);
    snapshot_destroy(snapshot);
}

static const struct table *table_of(struct snapshot *snapshot, const char *name)
{
    const struct table *table = catalog_find_table(snapshot_catalog(snapshot), "public", name);
    CHECK(table, name);
    return table;
}

static void define(const struct node *node, struct change change)
{
    struct error err, notice = {0};
    CHECK_OK(ingest_define(node->ingest, &change, 1, &notice, &err), err);
}

static void create_table(const struct node *node, const char *name, const char *topic)
{
    struct table table = {.schema = "public",
                          .name = name,
                          .columns = columns,
                          .column_count = COUNT_OF(columns),
                          .key = {.columns = &by_id, .column_count = 1},
                          .topic = topic};
    define(node, (struct change){CHANGE_CREATE_TABLE, .table = &table});
}

static void change_table(const struct node *node, const char *name, enum change_kind kind)
{
    struct snapshot *snapshot = pin(node);
    struct index index = {.name = "by_name", .columns = &by_name, .column_count = 1};
    define(node, (struct change){kind, .index = &index, .table_id = table_of(snapshot, name)->id});
    release(snapshot);
}

/* Returns the line that was refused, or 0. */
static uint64_t copy_rows(const struct node *node, const char *name, int first, int count)
{
    struct error err;
    uint64_t failed_line;
    struct snapshot *snapshot = pin(node);
    struct load *load = ingest_load_begin(node->ingest, table_of(snapshot, name), &err);
    release(snapshot);
    CHECK(load, err.message);
    for (int i = 0; i < count; i++) {
        struct value row[] = {value_integer(first + i), i % 2 ? value_null() : value_bytes("even", 4)};
        CHECK_OK(ingest_load_row(load, row, (uint64_t)i + 1, &err), err);
    }
    CHECK((ingest_load_commit(load, &failed_line, &err) == 0) == (failed_line == 0), "a refusal has a line");
    ingest_load_free(load);
    return failed_line;
}

static struct buffer describe(const struct node *node)
{
    struct buffer text = {0};
    struct snapshot *snapshot = pin(node);
    for (size_t i = 0; i < catalog_table_count(snapshot_catalog(snapshot)); i++) {
        const struct table *table = catalog_table_at(snapshot_catalog(snapshot), i);
        buffer_printf(&text, "%s has id %u, %zu indexes, %d rows and %s; ", table->name, table->id,
                      table->index_count, (int)snapshot_row_count(snapshot, table),
                      table->columns[1].default_text);
    }
    release(snapshot);
    return text;
}

static void run_step(const struct node *node, int step)
{
    if (step == 1 || step == 3)
        create_table(node, step == 1 ? "a" : "b", NULL);
    else if (step == 2)
        change_table(node, "a", CHANGE_DROP_TABLE);
    else if (step == 4)
        CHECK(copy_rows(node, "b", 10, 5) == 0 && copy_rows(node, "b", 8, 5) == 3,
              "a repeated key is refused");
    else if (step == 5)
        change_table(node, "b", CHANGE_CREATE_INDEX);
}

/* As a node would leave it that was killed before its first checkpoint. */
static void stop_with_only_the_log(struct node *node, const struct path *folder)
{
    struct path checkpoints = path_in(folder, "checkpoints");
    stop(node);
    scratch_remove(&checkpoints);
}

/* It cuts from the end backward, because a start removes the rows that the log does not name. */
static void test_control_log_cut_at_every_byte(void)
{
    enum { STEP_COUNT = 6 };
    struct path folder = scratch_create(), control = path_in(&folder, "control.log");
    struct buffer states[STEP_COUNT], logs[STEP_COUNT];
    struct node node = start(&folder);
    for (int step = 0; step < STEP_COUNT; step++) {
        run_step(&node, step);
        states[step] = describe(&node);
        logs[step] = file_read(control.text);
    }
    stop_with_only_the_log(&node, &folder);
    CHECK(strstr(buffer_string(&states[STEP_COUNT - 1]), "1 indexes, 5 rows and a default"),
          "the steps worked");

    int step = STEP_COUNT - 1;
    for (size_t size = logs[step].size + 1; size-- > 0;) {
        step -= size < logs[step].size;
        file_write(control.text, slice_of(logs[STEP_COUNT - 1].data, size));
        node = start(&folder);
        CHECK(node.ingest, node.err.message);
        struct buffer state = describe(&node);
        CHECK(slice_equal(buffer_slice(&state), buffer_slice(&states[step])),
              "just the whole statements count");
        buffer_free(&state);
        stop_with_only_the_log(&node, &folder);
    }
    for (step = 0; step < STEP_COUNT; step++) {
        buffer_free(&states[step]);
        buffer_free(&logs[step]);
    }
    scratch_remove(&folder);
}

static void check_refuses_to_start(const struct path *folder, const char *sqlstate, const char *claim)
{
    struct node node = start(folder);
    CHECK(!node.ingest && error_is(&node.err, sqlstate), claim);
    stop(&node);
}

static void test_damage_keeps_a_node_from_starting(void)
{
    struct path folder = scratch_create();
    struct node node = start(&folder);
    char name[64];
    check_refuses_to_start(&folder, "55006", "one node has the folder");
    create_table(&node, "t", NULL);
    copy_rows(&node, "t", 0, 100);
    struct snapshot *snapshot = pin(&node);
    snprintf(name, sizeof name, "rows/%u-1.log", table_of(snapshot, "t")->id);
    release(snapshot);
    stop_with_only_the_log(&node, &folder);

    struct path paths[] = {path_in(&folder, "control.log"), path_in(&folder, name)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct buffer contents = file_read(paths[i].text);
        contents.data[contents.size / 2] ^= 1;
        file_write(paths[i].text, buffer_slice(&contents));
        check_refuses_to_start(&folder, "XX001", "a changed byte is found");
        contents.data[contents.size / 2] ^= 1;
        file_write(paths[i].text, slice_of(contents.data, contents.size - i));
        buffer_free(&contents);
    }
    check_refuses_to_start(&folder, "XX001", "committed rows may not have a torn tail");
    remove(paths[1].text);
    check_refuses_to_start(&folder, "58P01", "committed rows may not be missing");
    scratch_remove(&folder);
}

enum { ROUND_COUNT = 20, ROUND_ROWS = 200 };

static void *feed_rounds(void *folder)
{
    struct topic_appender appender;
    struct error err;
    CHECK_OK(topic_appender_open(&appender, ((struct path *)folder)->text, "topic", &err), err);
    for (int id = 0; id < ROUND_COUNT * ROUND_ROWS; id++) {
        char event[80];
        snprintf(event, sizeof event, "{\"op\":\"c\",\"after\":{\"id\":%d,\"name\":\"n%d\"}}", id, id % 7);
        CHECK_OK(topic_appender_add(&appender, slice_of(NULL, 0), slice_of_string(event), &err), err);
        if ((id + 1) % ROUND_ROWS == 0)
            CHECK_OK(topic_appender_flush(&appender, &err), err);
    }
    topic_appender_close(&appender);
    return NULL;
}

static void *copy_rounds(void *node)
{
    for (int round = 0; round < ROUND_COUNT; round++)
        CHECK(copy_rows(node, "copied", round * ROUND_ROWS, ROUND_ROWS) == 0, "rows are copied");
    return NULL;
}

static bool all_arrived(const struct node *node)
{
    struct snapshot *snapshot = pin(node);
    uint64_t copied = snapshot_row_count(snapshot, table_of(snapshot, "copied"));
    uint64_t total = copied + snapshot_row_count(snapshot, table_of(snapshot, "early")) +
                     snapshot_row_count(snapshot, table_of(snapshot, "late"));
    release(snapshot);
    CHECK(copied % ROUND_ROWS == 0, "a COPY shows whole or not at all");
    return total == 3 * ROUND_COUNT * ROUND_ROWS;
}

static void test_events_copies_and_definitions_at_once(void)
{
    struct path folder = scratch_create();
    struct node node = start(&folder);
    pthread_t feeder, copier;
    create_table(&node, "early", "topic");
    create_table(&node, "copied", NULL);
    pthread_create(&feeder, NULL, feed_rounds, &folder);
    pthread_create(&copier, NULL, copy_rounds, &node);
    change_table(&node, "early", CHANGE_CREATE_INDEX);
    create_table(&node, "late", "topic");
    while (!all_arrived(&node))
        sched_yield();
    pthread_join(feeder, NULL);
    pthread_join(copier, NULL);

    struct error err, notice;
    ingest_interrupt(node.ingest);
    CHECK(ingest_define(node.ingest, &(struct change){CHANGE_CREATE_SCHEMA, "s"}, 1, &notice, &err) == -1 &&
              error_is(&err, "57P01"),
          "a statement fails once the writer is ending");
    stop(&node);
    node = start(&folder);
    CHECK(all_arrived(&node), "a node that is ready has caught up");
    stop(&node);
    scratch_remove(&folder);
}

int main(void)
{
    test_control_log_cut_at_every_byte();
    test_damage_keeps_a_node_from_starting();
    test_events_copies_and_definitions_at_once();
    return 0;
}
