/* Readers, who hold the cluster to its promises:
 *
 *   1, 2  a read fails, or gives exactly the rows that the source had at the snapshot's transaction
 *   3     no node goes back to an earlier transaction, and in the end all show the last
 *   4     a reader that has its lines at hand never waits, and one that keeps a snapshot holds up nobody
 *
 * A node that has lost touch may also serve stale rows only for the time that is stated. */
#include "check.h"
#include "storage/scan.h"
#include "types/key.h"
#include "world.h"

enum { ANY = -2, STALE_SLACK_MS = 2500 /* a link's silence, and delay */ };

struct reading {
    struct node *node;
    struct snapshot *snapshot;
    struct arena arena;
    struct error err;
};

/* Fills `values` from the rows whose key, or else whose indexed value, is `wanted`. */
static int read_rows(struct reading *reading, size_t place, bool by_index, int wanted, int16_t values[KEYS])
{
    static const bool columns[] = {true, true, true};
    const struct table *table = catalog_table_at(snapshot_catalog(reading->snapshot), place);
    if (snapshot_check_table(reading->snapshot, table, &reading->err) != 0)
        return -1;
    uint8_t space[16];
    struct buffer key = buffer_over(space, sizeof space);
    struct value row[COUNT_OF(columns)] = {value_integer(wanted)};
    if (wanted != ANY)
        key_append(&type_int4, row, (struct key_order){0}, &key);
    arena_reset(&reading->arena);
    struct scan *scan = scan_create(reading->snapshot, table, by_index ? table->indexes : &table->key,
                                    columns, &reading->arena);
    scan_seek(scan, &(struct key_range){buffer_slice(&key), buffer_slice(&key)}, place == 0 && pick(2));
    memset(values, NO_ROW, KEYS * sizeof *values);
    int status;
    while ((status = scan_next(scan, row, &reading->arena, &reading->err)) > 0) {
        require(values[row[0].integer] == NO_ROW, reading->node, "a row comes once");
        values[row[0].integer] = (int16_t)row[1].integer;
    }
    return status;
}

static int check_some_rows(struct reading *reading, size_t position, bool may_scan)
{
    size_t place = pick(TABLES);
    bool by_index = place == 0 && pick(3) == 0 &&
                    catalog_table_at(snapshot_catalog(reading->snapshot), 0)->index_count > 0;
    int wanted = may_scan && pick(10) == 0 ? ANY : (int)pick(by_index ? VALUES : pick(2) ? KEYS : 8);
    int16_t values[KEYS];
    if (read_rows(reading, place, by_index, wanted, values) != 0)
        return -1;
    const int16_t *truth = world->states[position].values[place];
    for (int key = 0; key < KEYS; key++) {
        int expected = wanted == ANY || wanted == (by_index ? truth[key] : key) ? truth[key] : NO_ROW;
        if (values[key] != expected)
            require(false, reading->node, "a read of table %zu at transaction %zu gives row %d as %d, not %d",
                    place, position, key, expected, values[key]);
    }
    return 0;
}

/* Pins a snapshot. Returns its transaction, or 0 if the node does not serve. */
static size_t begin(struct reading *reading)
{
    const struct node *node = reading->node;
    snapshot_pin(reading->snapshot);
    const struct catalog *catalog = snapshot_catalog(reading->snapshot);
    if (catalog_table_count(catalog) == 0 ||
        snapshot_check_table(reading->snapshot, catalog_table_at(catalog, 0), &reading->err) != 0)
        return 0;
    require(node->position >= node->highest_read, node, "no going back from %zu to %zu", node->highest_read,
            node->position);
    int64_t outdated_us = node->position < MAX_TRANSACTIONS ? world->published_us[node->position + 1] : 0;
    require(!outdated_us || world->now_us - outdated_us < MS(CLUSTER_LEASE_MS + STALE_SLACK_MS), node,
            "transaction %zu is not served long after the next is published", node->position);
    return node->position;
}

static void check_refusal(const struct reading *reading)
{
    const struct error *err = &reading->err;
    require(error_is(err, "57P03") || error_is(err, "57P01") || error_is(err, "72000") ||
                error_is(err, "08006"),
            reading->node, "a read fails only for want of a node: %s %s", err->sqlstate, err->message);
    world->tally.refusals++;
}

void readers_inspect(struct node *node)
{
    struct reading reading = {node, node->inspection};
    size_t position = begin(&reading);
    snapshot_set_patience(reading.snapshot, (struct patience){.never_waits = true});
    if (position && check_some_rows(&reading, position, false) != 0 && !snapshot_has_missed(reading.snapshot))
        check_refusal(&reading);
    snapshot_unpin(reading.snapshot);
    arena_free(&reading.arena);
}

static void run_transaction(struct reading *reading, bool lingers)
{
    struct node *node = reading->node;
    size_t position = begin(reading);
    int status = position ? 0 : -1;
    for (size_t left = 1 + pick(4);
         status == 0 && !node->is_dying && (left > 0 || (lingers && world->is_recovering));
         left -= left > 0) {
        status = check_some_rows(reading, position, true);
        if (status != 0)
            check_refusal(reading);
        else if (position > node->highest_read)
            node->highest_read = position;
        world->tally.reads += status == 0;
        thread_sleep(pick_between(1, lingers ? MS(300) : MS(3)));
    }
    snapshot_unpin(reading->snapshot);
}

void readers_run(void *argument)
{
    struct thread *thread = argument;
    struct reading reading = {thread->node};
    CHECK(reading.snapshot = snapshot_create(thread->node->store, &reading.err), reading.err.message);
    while (!thread->node->is_dying) {
        run_transaction(&reading, thread == &thread->node->threads[READERS]);
        thread_sleep(pick_between(1, MS(8) * (int64_t)world->scenario.node_count));
    }
    snapshot_destroy(reading.snapshot);
    arena_free(&reading.arena);
}
