/* A source, a connector that crashes and a node that restarts, on one thread and a clock of their own. Every
 * state that the node publishes must be one that the source had, and no earlier than the one before. */
#include "base/log.h"
#include "fake_log.h"
#include "ingest/sources.h"
#include "ingest/status_board.h"
#include "storage/scan.h"
#include "support.h"

enum { ROUNDS = 150, COMMITS = 40, KEYS = 6, RECORDS = 1024, SECOND_US = 1000000 };

/* The topics. The node has a table for each of the first three. */
enum { A, B, KEYLESS, UNFOLLOWED, MARKS, TABLES = UNFOLLOWED };
static const char *const topics[] = {"p.public.a", "p.public.b", "p.public.h", "p.public.u", "p.transaction"};

struct entry {
    int topic, commit;
    char op; /* Debezium's, or B and E for the marks */
    int key, value;
    uint64_t lsn;
};

struct world {
    uint64_t random;
    bool mysql, crashes, recounts, compacts;

    int values[COMMITS + 1][KEYLESS][KEYS]; /* after each commit; 0 where there is no row */
    uint64_t sums[COMMITS + 1][TABLES], commit_lsns[COMMITS + 1];
    struct entry records[RECORDS];
    int record_count;

    struct fake_log *log;
    int sent, durable;     /* records: the next, and the first that a crash can repeat */
    int counts[MARKS + 1]; /* the last is the total */
    struct fake_partition *sent_to[RECORDS];
    int64_t sent_at[RECORDS];

    struct path folder;
    struct store *store;
    struct status *status;
    struct sources *sources;
    struct transaction *half;
    int table_count, shown;
};

static int64_t now_us;

static int64_t read_clock(void)
{
    return now_us;
}

static int below(struct world *world, int limit)
{
    return (int)(check_random(&world->random) % (uint64_t)limit);
}

static uint64_t row_hash(int64_t key, int64_t value)
{
    return check_random(&(uint64_t){(uint64_t)(key << 32 | value)});
}

static void add_change(struct world *world, struct entry record)
{
    world->records[world->record_count++] = record;
    if (record.topic >= TABLES)
        return;
    uint64_t *sum = &world->sums[record.commit][record.topic];
    if (record.topic != KEYLESS) {
        int *value = &world->values[record.commit][record.topic][record.key];
        *sum -= *value ? row_hash(record.key, *value) : 0;
        *value = record.op == 'd' ? 0 : record.value;
    }
    *sum += record.op == 'd' ? 0 : row_hash(record.key, record.value);
}

/* An insert, an update, a delete, a change of key, or a COPY of rows that are all alike. */
static void add_statement(struct world *world, int commit, uint64_t lsn)
{
    struct entry record = {below(world, MARKS), commit, 'c', below(world, KEYS), world->record_count, lsn};
    if (record.topic >= KEYLESS) {
        for (int count = 1 + below(world, 3); count > 0; count--)
            add_change(world, record);
        return;
    }
    const int *values = world->values[commit][record.topic];
    if (values[record.key])
        record.op = below(world, 3) ? 'u' : 'd';
    add_change(world, record);
    int other = below(world, KEYS);
    if (record.op == 'd' && !values[other] && other != record.key)
        add_change(world, (struct entry){record.topic, commit, 'c', other, record.value, lsn});
}

/* Transactions overlap, so that an event's LSN is often below those of the commits before. */
static void make_history(struct world *world)
{
    world->commit_lsns[0] = 100000;
    for (int commit = 1; commit <= COMMITS; commit++) {
        memcpy(world->values[commit], world->values[commit - 1], sizeof world->values[0]);
        memcpy(world->sums[commit], world->sums[commit - 1], sizeof world->sums[0]);
        uint64_t end = world->commit_lsns[commit] = world->commit_lsns[commit - 1] + 1000;
        uint64_t lsn = end - 900 - (world->mysql ? 0 : (uint64_t)below(world, 4) * 1010);
        add_change(world, (struct entry){MARKS, commit, 'B', .lsn = lsn});
        for (int count = below(world, 6); count > 0; count--)
            add_statement(world, commit, ++lsn);
        add_change(world, (struct entry){MARKS, commit, 'E', .lsn = end});
    }
}

static struct fake_partition *send(struct world *world, int topic, int spread, const char *key,
                                   const char *value)
{
    struct log_topic *to = &world->log->topics[topic];
    struct fake_partition *partition = &to->partitions[spread % to->partition_count];
    fake_log_write(partition, key, value);
    return partition;
}

static void print_id(const struct world *world, const struct entry *record, struct buffer *out)
{
    if (world->mysql)
        buffer_printf(out, "\"id\":\"0-1-%d\"", record->commit);
    else
        buffer_printf(out, "\"id\":\"%d:%" PRIu64 "\"", 700 + (record->commit ^ 1), record->lsn);
}

static struct fake_partition *send_mark(struct world *world, const struct entry *record)
{
    struct buffer text = {0};
    buffer_printf(&text, "{\"status\":\"%s\",", record->op == 'B' ? "BEGIN" : "END");
    print_id(world, record, &text);
    buffer_printf(&text, ",\"event_count\":%d,\"data_collections\":[", world->counts[MARKS]);
    for (int i = 0, listed = 0; i < MARKS; i++)
        if (world->counts[i])
            buffer_printf(&text, "%s{\"data_collection\":\"%s\",\"event_count\":%d}", listed++ ? "," : "",
                          topics[i] + 2, world->counts[i]);
    buffer_append_string(&text, "]}");
    struct fake_partition *partition =
        send(world, MARKS, (int)(row_hash(0, (int64_t)record->lsn) >> 40), NULL, buffer_string(&text));
    buffer_free(&text);
    return partition;
}

/* `snapshot` is NULL for the stream. */
static struct fake_partition *send_change(struct world *world, const struct entry *record,
                                          const char *snapshot)
{
    struct buffer text = {0};
    char key[32];
    snprintf(key, sizeof key, "{\"id\":%d}", record->key);
    buffer_printf(
        &text, "{\"op\":\"%c\",\"%s\":{\"id\":%d,\"v\":%d},\"source\":{\"snapshot\":\"%s\",\"table\":\"%s\",",
        record->op, record->op == 'd' ? "before" : "after", record->key, record->value,
        snapshot ? snapshot : "false", topics[record->topic] + 9);
    buffer_printf(&text, "\"ts_ms\":%d,", 1 + record->commit);
    if (world->mysql)
        buffer_printf(&text,
                      "\"connector\":\"mysql\",\"db\":\"public\",\"gtid\":\"0-1-%d\",\"file\":\"log.01\","
                      "\"pos\":%" PRIu64 "}",
                      record->commit, record->lsn);
    else
        buffer_printf(&text,
                      "\"connector\":\"postgresql\",\"schema\":\"public\",\"sequence\":\"[\\\"%" PRIu64
                      "\\\"]\",\"lsn\":%" PRIu64 "}",
                      snapshot ? 0 : world->commit_lsns[record->commit - 1], record->lsn);
    if (!snapshot) {
        buffer_append_string(&text, ",\"transaction\":{");
        print_id(world, record, &text);
        buffer_printf(&text, ",\"total_order\":%d,\"data_collection_order\":%d}", world->counts[MARKS],
                      world->counts[record->topic]);
    }
    buffer_append_byte(&text, '}');
    bool keyed = record->topic < KEYLESS;
    int spread = keyed ? record->key : below(world, FAKE_PARTITIONS);
    struct fake_partition *partition =
        send(world, record->topic, spread, keyed ? key : NULL, buffer_string(&text));
    if (record->op == 'd')
        send(world, record->topic, spread, key, NULL);
    buffer_free(&text);
    return partition;
}

static void count(struct world *world, const struct entry *record)
{
    if (record->op == 'B')
        memset(world->counts, 0, sizeof world->counts);
    if (record->topic == MARKS)
        return;
    world->counts[record->topic]++;
    world->counts[MARKS]++;
}

static void send_next(struct world *world)
{
    const struct entry *record = &world->records[world->sent];
    count(world, record);
    struct fake_partition *to =
        record->topic == MARKS ? send_mark(world, record) : send_change(world, record, NULL);
    world->sent_to[world->sent] = to;
    world->sent_at[world->sent++] = to->written;
}

static struct fake_partition *partition_at(struct world *world, int number)
{
    return &world->log->topics[number / FAKE_PARTITIONS].partitions[number % FAKE_PARTITIONS];
}

enum { PARTITIONS = (MARKS + 1) * FAKE_PARTITIONS };

static void store_all(struct world *world)
{
    for (int i = 0; i < PARTITIONS; i++)
        partition_at(world, i)->stored = partition_at(world, i)->written;
}

static void step_node(struct world *world);

static void let_time_pass(struct world *world, int64_t duration_us)
{
    for (int64_t end_us = now_us + duration_us; now_us < end_us; now_us += SECOND_US / 8)
        step_node(world);
}

static void stop_lagging(struct world *world)
{
    for (int i = 0; i < PARTITIONS; i++)
        partition_at(world, i)->lagging = false;
}

/* Sends the tables as they were after a commit, or only the first `limit` rows. The stream goes on from
 * there. */
static void send_snapshot(struct world *world, int commit, int limit)
{
    struct entry rows[RECORDS];
    int total = 0;
    uint64_t lsn = world->commit_lsns[commit] + 1;
    for (int table = A; table < KEYLESS; table++)
        for (int key = 0; key < KEYS; key++)
            if (world->values[commit][table][key])
                rows[total++] =
                    (struct entry){table, commit, 'r', key, world->values[commit][table][key], lsn};
    for (world->sent = 0; world->records[world->sent].commit <= commit; world->sent++) {
        const struct entry *record = &world->records[world->sent];
        if (record->topic == KEYLESS)
            rows[total++] = (struct entry){KEYLESS, commit, 'r', record->key, record->value, lsn};
    }
    world->durable = world->sent;
    for (int i = 0; i < total && i < limit; i++) {
        bool first = i == 0 || rows[i - 1].topic != rows[i].topic;
        bool last = i == total - 1 || rows[i + 1].topic != rows[i].topic;
        send_change(world, &rows[i],
                    i == total - 1 ? "last"
                    : last         ? "last_in_data_collection"
                    : first        ? "first_in_data_collection"
                                   : "true");
        store_all(world);
        if (world->sources && below(world, 3) == 0)
            let_time_pass(world, SECOND_US);
    }
}

/* What was on its way is lost, and the connector goes back to some record before the first of those. */
static void crash_connector(struct world *world)
{
    int lost = world->durable;
    while (lost < world->sent && world->sent_to[lost]->stored >= world->sent_at[lost])
        lost++;
    for (int i = 0; i < PARTITIONS; i++)
        fake_log_lose(partition_at(world, i));
    int from = world->durable + below(world, lost - world->durable + 1);
    while (from > world->durable && world->records[from].lsn == world->records[from - 1].lsn)
        from--;
    world->sent = world->durable = from;
    let_time_pass(world, below(world, 3) * (int64_t)SECOND_US);
    int begin = from;
    while (world->records[begin].op != 'B')
        begin--;
    for (int i = begin; i < from; i++)
        count(world, &world->records[i]);
    if (from == begin || !world->recounts)
        return;
    count(world, &world->records[begin]);
    send_mark(world, &world->records[begin]);
    while (world->records[world->sent - 1].op != 'E')
        send_next(world);
    store_all(world);
    world->durable = world->sent;
}

static void add_table(struct world *world)
{
    static const struct column columns[] = {{"id", &type_int4, NO_TYPMOD, true},
                                            {"v", &type_int4, NO_TYPMOD}};
    static const struct key_column by_id = {0};
    int number = world->table_count++;
    const struct table table = {
        .schema = "public",
        .name = topics[number] + 9,
        .columns = columns,
        .column_count = 2,
        .key = {.name = topics[number], .columns = &by_id, .column_count = number != KEYLESS},
        .topic = topics[number]};
    struct error err;
    struct transaction *transaction = transaction_begin(world->store, &err);
    CHECK_OK(transaction_create_table(transaction, &table, &err), err);
    CHECK_OK(sources_follow_new(world->sources, transaction, &err), err);
    transaction_commit(transaction);
}

static void discard_half(struct world *world)
{
    if (!world->half)
        return;
    transaction_discard(world->half);
    sources_discard(world->sources);
    world->half = NULL;
}

static void stop_node(struct world *world, struct buffer *saved)
{
    if (saved)
        sources_save(world->sources, saved);
    discard_half(world);
    sources_destroy(world->sources);
    status_destroy(world->status);
    if (!saved)
        store_destroy(world->store);
}

/* A warm start keeps the rows, as a checkpoint would. */
static void start_node(struct world *world, bool warm)
{
    struct error err;
    struct buffer saved = {0};
    if (world->sources)
        stop_node(world, warm ? &saved : NULL);
    if (!warm)
        world->store = store_create(64 << 20, &err);
    world->status = status_create(&err);
    const struct sources_options options = {&world->log->base, world->status,         world->folder.text, "p",
                                            topics[MARKS],     .clock_us = read_clock};
    world->sources = sources_create(&options, &err);
    CHECK(world->sources, err.message);
    int table_count = world->table_count;
    for (world->table_count = warm ? table_count : 0; world->table_count < table_count;)
        add_table(world);
    if (!warm)
        return;
    struct transaction *transaction = transaction_begin(world->store, &err);
    CHECK_OK(sources_follow_new(world->sources, transaction, &err), err);
    CHECK_OK(sources_restore(world->sources, buffer_slice(&saved), &err), err);
    transaction_commit(transaction);
    buffer_free(&saved);
}

static uint64_t sum_rows(struct snapshot *snapshot, const struct table *table)
{
    static const bool wanted[] = {true, true};
    struct arena arena = {0};
    struct error err;
    struct value row[2];
    uint64_t sum = 0;
    struct scan *scan = scan_create(snapshot, table, &table->key, wanted, &arena);
    scan_seek(scan, &(struct key_range){0}, false);
    while (scan_next(scan, row, &arena, &err) > 0)
        sum += row_hash(row[0].integer, row[1].integer);
    arena_free(&arena);
    return sum;
}

/* Finds the first commit from `from` on that the readable tables agree with. Returns how many they are. */
static int check_published(struct world *world, int from)
{
    struct error err;
    uint64_t sums[TABLES];
    bool open[TABLES] = {false};
    int open_count = 0;
    struct snapshot *snapshot = snapshot_create(world->store, &err);
    snapshot_pin(snapshot);
    for (int i = 0; i < world->table_count; i++) {
        const struct table *table = catalog_table_at(snapshot_catalog(snapshot), (size_t)i);
        open_count += open[i] = snapshot_check_table(snapshot, table, &err) == 0;
        sums[i] = sum_rows(snapshot, table);
    }
    snapshot_unpin(snapshot);
    snapshot_destroy(snapshot);
    for (world->shown = from; world->shown <= COMMITS; world->shown++) {
        bool same = true;
        for (int i = 0; i < world->table_count; i++)
            same = same && (!open[i] || sums[i] == world->sums[world->shown][i]);
        if (same)
            break;
    }
    CHECK(world->shown <= COMMITS, "the source had this state, and no earlier than the last one shown");
    return open_count;
}

/* The first commit that the published position does not rule out. */
static int commit_reached(struct world *world)
{
    for (int commit = COMMITS; commit > 0; commit--) {
        char text[32];
        struct error err;
        if (world->mysql)
            snprintf(text, sizeof text, "0-1-%d", commit);
        else
            snprintf(text, sizeof text, "0/%" PRIX64, world->commit_lsns[commit]);
        if (status_reached(world->status, slice_of_string(text), &err) > 0)
            return commit;
    }
    return 0;
}

static void step_node(struct world *world)
{
    for (int outcome = READ_WHOLE, turns = 0; outcome != READ_NOTHING && outcome != READ_HALF_WAITING;
         turns++) {
        struct error err;
        size_t taken;
        CHECK(turns < 10000, "the writer comes to rest");
        struct transaction *transaction = world->half ? world->half : transaction_begin(world->store, &err);
        outcome = sources_read(world->sources, transaction, 1 + (size_t)below(world, 20), &taken, &err);
        CHECK(outcome >= 0 || error_is(&err, "40000"), err.message);
        world->half = transaction;
        if (outcome == READ_HALF || outcome == READ_HALF_WAITING)
            continue;
        if (outcome != READ_WHOLE || below(world, 20) == 0) { /* as when memory is short */
            discard_half(world);
            continue;
        }
        world->half = NULL;
        transaction_commit(transaction);
        sources_commit(world->sources);
        int reached = commit_reached(world);
        if (!sources_loading(world->sources, ANY_TABLE) || check_published(world, world->shown) > 0)
            check_published(world, reached > world->shown ? reached : world->shown);
    }
}

static void restart_cold(struct world *world)
{
    if (world->compacts) {
        while (world->records[world->sent - 1].op != 'E')
            send_next(world);
        store_all(world);
        for (int i = 0; i < PARTITIONS; i++)
            fake_log_compact(partition_at(world, i));
        struct fake_partition *marks = &world->log->topics[MARKS].partitions[0];
        for (int64_t i = below(world, (int)marks->stored); i > 0; i--)
            marks->messages[i - 1].removed = true;
    }
    start_node(world, false);
}

/* MySQL's events do not name the commit before theirs, so a late END in another partition can go unnoticed.
 */
static bool may_lag(const struct world *world, const struct fake_partition *partition)
{
    const struct log_topic *marks = &world->log->topics[MARKS];
    return !world->mysql || marks->partition_count == 1 || partition < marks->partitions;
}

static void take_random_step(struct world *world)
{
    int roll = below(world, 200);
    struct fake_partition *partition = partition_at(world, below(world, PARTITIONS));
    if (roll < 80) {
        send_next(world);
        if (world->compacts) /* Events that are late cannot be told from those that are gone. */
            store_all(world);
    } else if (roll < 140) {
        partition->stored = partition->written;
    } else if (roll < 150) {
        partition->lagging = below(world, 3) == 0 && may_lag(world, partition);
    } else if (roll < 188) {
        now_us += below(world, 3000);
        step_node(world);
    } else if (roll < 194) {
        store_all(world);
        let_time_pass(world, SECOND_US);
        stop_lagging(world);
    } else if (roll < 197 && world->crashes) {
        crash_connector(world);
    } else if (roll == 197 && !world->half && world->table_count < TABLES) {
        if (world->log->topics[KEYLESS].partition_count > 1)
            store_all(world);
        add_table(world);
    } else if (roll == 198) {
        start_node(world, true);
    } else if (roll == 199 && world->sent > 0) {
        restart_cold(world);
    }
}

static void set_up(struct world *world)
{
    world->mysql = below(world, 4) == 0;
    world->crashes = below(world, 3) > 0;
    world->recounts = below(world, 2);
    world->compacts = !world->crashes && below(world, 2);
    world->log = fake_log_create(&world->random, below(world, 2));
    for (int i = 0; i <= MARKS; i++) {
        bool single = (i == KEYLESS && world->crashes) || (i == MARKS && (world->crashes || world->compacts));
        world->log->topics[i].name = topics[i];
        world->log->topics[i].partition_count = single || below(world, 2) ? 1 : FAKE_PARTITIONS;
    }
    make_history(world);
    world->table_count = 2 + below(world, 2);
}

static void run_round(uint64_t seed)
{
    struct world *world = calloc(1, sizeof *world);
    CHECK(world, "there is memory");
    world->random = seed;
    world->folder = scratch_create();
    now_us = SECOND_US;
    set_up(world);
    start_node(world, false);
    if (below(world, 2)) {
        /* Compaction can remove all of a second snapshot, and with it every trace of the rows' end. */
        if (world->log->topics[KEYLESS].partition_count == 1 && below(world, 2) && !world->compacts)
            send_snapshot(world, 8, below(world, 8));
        send_snapshot(world, 12, RECORDS);
    }
    while (world->sent < world->record_count)
        take_random_step(world);
    store_all(world);
    stop_lagging(world);
    int seconds = 0;
    do
        let_time_pass(world, SECOND_US);
    while (++seconds < 150 &&
           (commit_reached(world) < COMMITS || sources_loading(world->sources, ANY_TABLE)));
    int open_count = check_published(world, COMMITS);
    CHECK(commit_reached(world) == COMMITS, "the last commit is reached");
    CHECK(open_count == world->table_count || world->compacts, "every table is served");
    stop_node(world, NULL);
    fake_log_free(world->log);
    scratch_remove(&world->folder);
    free(world);
}

int main(void)
{
    uint64_t seed = check_seed();
    log_set_level(LOG_ERROR);
    for (uint64_t round = 0; round < ROUNDS; round++) {
        fprintf(stderr, "round %" PRIu64 "\n", seed + round);
        run_round(seed + round);
    }
    return 0;
}
