/* Fails the first allocation of some work, then the second, and so on until the work needs no more. Each time
 * it must be done rightly, or fail for memory and change nothing. The sanitizer looks for leaks at the end.
 *
 * usage: server_allocation_test [STRIDE]    fails only every STRIDEth allocation of queries, from ECTYPE_SEED
 * on
 */
#include "base/log.h"
#include "failing/allocator.h"
#include "failing/bench.h"
#include "ingest/checkpoint/archive.h"
#include "ingest/log/topic_file.h"
#include "ingest/support.h"
#include "ingest/writer.h"
#include "sql/index_program.h"

#include <poll.h>

enum { DEFAULT_STRIDE = 7, LOADING_POLL_MS = 50 };

#define ROWS "1\t10\t1.50\tone\t{\"a\": [1]}\n2\t10\t2.25\ttwo\t[2]\n3\t20\t\\N\tThree\tnull\n"
#define EVENT(op, id, v) "{\"op\":\"" op "\",\"after\":{\"id\":" #id ",\"v\":\"" v "\",\"n\":1.5}}"

static const char tables[] =
    "CREATE TABLE t (id int PRIMARY KEY, g int, n numeric, s text, j jsonb); CREATE INDEX ON t (g);"
    "CREATE TABLE h (id int PRIMARY KEY, s text) WITH (layout = 'hashed'); CREATE INDEX ON h (lower(s));"
    "CREATE VIEW v AS SELECT g, sum(n) FROM t GROUP BY g;"
    "CREATE TABLE e (id int PRIMARY KEY, v text, n numeric) WITH (topic = 'e'); CREATE INDEX ON e (v)";

#define SHOWN(query) "COPY (" query ") TO STDOUT;"

static const char state_query[] =
    SHOWN("SELECT relname, relnatts FROM pg_class WHERE oid >= 16384 ORDER BY 1")
        SHOWN("SELECT nspname FROM pg_namespace ORDER BY 1") SHOWN("TABLE t")
            SHOWN("SELECT id FROM t WHERE g = 10") SHOWN("SELECT * FROM h ORDER BY id")
                SHOWN("SELECT id FROM h WHERE lower(s) = 'b'") SHOWN("TABLE e")
                    SHOWN("SELECT id FROM e WHERE v = 'b'");

static const char *const queries[] = {
    "SELECT * FROM t WHERE id = $1",
    "SELECT s, n FROM t WHERE g = 10 AND s LIKE '%o%' ORDER BY n DESC LIMIT 2",
    "SELECT a.id, b.s FROM t a LEFT JOIN t b ON b.s = a.s JOIN v ON v.g = a.g ORDER BY 1",
    "SELECT g, avg(n), count(DISTINCT s), string_agg(s, ',') FROM t GROUP BY ROLLUP (g) ORDER BY 1",
    "SELECT id, sum(n) OVER (PARTITION BY g ORDER BY id), lag(s) OVER (ORDER BY id) FROM t ORDER BY 1",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 4) TABLE r EXCEPT SELECT id FROM t",
    "SELECT id, (SELECT max(n) FROM t b WHERE b.g = a.g) FROM t a WHERE id IN (SELECT unnest(ARRAY[1, 3]))",
    "SELECT j || '{\"b\": 1}', j @? '$.a', regexp_replace(s, 'o+', '0'), to_char(n, '9D9'), upper(s) FROM t",
    "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'h'::regclass",
    "DECLARE c SCROLL CURSOR WITH HOLD FOR TABLE t; FETCH 2 c; FETCH -1 c; CLOSE c",
    "BEGIN; SET LOCAL search_path = a, public; SAVEPOINT s; COPY t TO STDOUT (FORMAT csv); COMMIT",
    "EXPLAIN (COSTS off) SELECT * FROM t WHERE g = 20",
};

static const struct {
    const char *sql, *rows, *undoing;
} changes[] = {
    {"CREATE SCHEMA s", NULL, "DROP SCHEMA s"},
    {"CREATE TABLE u (id int PRIMARY KEY, s text UNIQUE DEFAULT 'x')", NULL, "DROP TABLE u"},
    {"CREATE INDEX i ON t (lower(s)) WHERE g > 0", NULL, "DROP INDEX i"},
    {"CREATE VIEW w AS SELECT g FROM v", NULL, "DROP VIEW w"},
    {"ALTER TABLE t ADD COLUMN c int DEFAULT 7", NULL, "ALTER TABLE t DROP COLUMN c"},
    {"DROP VIEW v", NULL, "CREATE VIEW v AS SELECT g, sum(n) FROM t GROUP BY g"},
    {"COPY h FROM STDIN (FORMAT csv)", "1,a\n2,\"B\"\n",
     "DROP TABLE h; CREATE TABLE h (id int PRIMARY KEY, s text) WITH (layout = 'hashed'); CREATE INDEX ON h "
     "(lower(s))"},
};

static struct bench bench;
static struct path folder;
static struct arena kept;
static size_t failure_count;

static struct slice keep(struct slice bytes)
{
    return slice_of(arena_copy(&kept, bytes.data, bytes.size), bytes.size);
}

static void require(bool holds, const char *claim, const char *work, size_t allowed, const struct error *err)
{
    if (!holds)
        fprintf(stderr, "%s\n    after %zu allocations: %s %s\n", work, allowed, err->sqlstate, err->message);
    CHECK(holds, claim);
}

/* A node that lacked memory while it started goes on loading after a pause. */
static bool state_is(struct slice expected)
{
    struct error outcome;
    do {
        bench_compose(&bench, state_query, NULL);
        bench_send(&bench, &outcome);
    } while (error_is(&outcome, "55000") && poll(NULL, 0, LOADING_POLL_MS) == 0);
    return slice_equal(buffer_slice(&bench.reply), expected);
}

static bool relent(void)
{
    bool has_failed = allocator_relent();
    failure_count += has_failed;
    return has_failed;
}

/* The second is for a plan that is too large. */
static bool is_for_memory(const struct error *err)
{
    return error_is(err, "53200") || error_is(err, "54001");
}

/* Returns whether an allocation failed. */
static bool attempt(const char *sql, const char *rows, size_t allowed, struct error *outcome)
{
    bench_compose(&bench, sql, rows);
    allocator_fail_after(allowed);
    bench_send(&bench, outcome);
    bool has_failed = relent();
    require(!*outcome->sqlstate || (has_failed && is_for_memory(outcome)), "only memory runs out", sql,
            allowed, outcome);
    return has_failed;
}

static void test_query(const char *sql, size_t first, size_t stride)
{
    struct slice expected = keep(bench_ask(&bench, sql, NULL));
    struct error outcome;
    for (size_t allowed = first, has_failed = true; has_failed; allowed += stride) {
        bench_reconnect(&bench);
        has_failed = attempt(sql, NULL, allowed, &outcome);
        require(*outcome.sqlstate || slice_equal(buffer_slice(&bench.reply), expected), "an answer is right",
                sql, allowed, &outcome);
        bench_ask(&bench, "ROLLBACK; CLOSE ALL", NULL);
        require(slice_equal(bench_ask(&bench, sql, NULL), expected), "the session and its plans are sound",
                sql, allowed, &outcome);
    }
}

static void test_change(const char *sql, const char *rows, const char *undoing)
{
    struct slice before = keep(bench_ask(&bench, state_query, NULL));
    bench_ask(&bench, sql, rows);
    struct slice after = keep(bench_ask(&bench, state_query, NULL));
    bench_ask(&bench, undoing, NULL);
    struct error outcome;
    for (size_t allowed = 0, has_failed = true; has_failed; allowed++) {
        has_failed = attempt(sql, rows, allowed, &outcome);
        bool may_be_done = !*outcome.sqlstate || !bench.is_connected,
             is_done = may_be_done && state_is(after);
        require(is_done || (*outcome.sqlstate && state_is(before)), "a change is whole or absent", sql,
                allowed, &outcome);
        if (is_done)
            bench_ask(&bench, undoing, NULL);
    }
}

static void restart(void)
{
    struct error err;
    bench_stop(&bench);
    CHECK_OK(bench_start(&bench, folder.text, &err), err);
}

static void test_checkpoints(void)
{
    struct slice expected = keep(bench_ask(&bench, state_query, NULL));
    struct error outcome;
    for (size_t allowed = 0, has_failed = true; has_failed; allowed++) {
        bench_ask(&bench, "CREATE SCHEMA s; DROP SCHEMA s", NULL);
        has_failed = attempt("CHECKPOINT", NULL, allowed, &outcome);
        restart();
        require(state_is(expected), "a restart loses nothing", "CHECKPOINT", allowed, &outcome);
    }
    bench_stop(&bench);
    for (size_t allowed = 0, has_failed = true; has_failed; allowed++) {
        allocator_fail_after(allowed);
        int status = bench_start(&bench, folder.text, &outcome);
        has_failed = relent();
        require(status == 0 ? state_is(expected) : is_for_memory(&outcome), "a start is whole or fails",
                "starting", allowed, &outcome);
        if (status == 0)
            bench_stop(&bench);
    }
    CHECK_OK(bench_start(&bench, folder.text, &outcome), outcome);
}

static void send_events(const char *const *events)
{
    struct topic_appender appender;
    struct error err;
    CHECK_OK(topic_appender_open(&appender, folder.text, "e", &err), err);
    for (; *events; events++)
        CHECK_OK(topic_appender_add(&appender, slice_of_string("{\"id\":1}"), slice_of_string(*events), &err),
                 err);
    CHECK_OK(topic_appender_flush(&appender, &err), err);
    topic_appender_close(&appender);
}

/* It sits out no pause. */
static void catch_up(struct writer *writer)
{
    do
        writer->paused_until_us = 0;
    while (writer_step(writer));
}

/* The test takes the writer's place, so that it knows when the events have been read. */
static void test_events(void)
{
    static const char *const events[] = {EVENT("c", 1, "a"), EVENT("c", 2, "a"), EVENT("u", 2, "b"),
                                         "{\"op\":\"d\"}", NULL},
                             *const truncation[] = {"{\"op\":\"t\"}", NULL};
    struct writer writer;
    struct error err;
    struct manifest manifest = {0};
    struct path checkpoints = path_in(&folder, "checkpoints");
    ingest_stop(bench.ingest);
    bench.ingest = NULL;
    struct store *store = store_create(SIZE_MAX / 2, &err), *old = bench.sources.store;
    store_set_index_compiler(store, &sql_index_compiler);
    CHECK_OK(archive_restore(checkpoints.text, store, &manifest, &(int64_t){0}, &err), err);
    CHECK_OK(
        writer_open(&writer, store, &bench.options, embedded_log_open(folder.text, &err), &manifest, &err),
        err);
    bench.host.store = bench.sources.store = store;
    bench.sources.status = writer.status;
    bench_reconnect(&bench);
    store_destroy(old);

    send_events(events);
    catch_up(&writer);
    struct slice expected = keep(bench_ask(&bench, state_query, NULL));
    for (size_t allowed = 0, has_failed = true; has_failed; allowed++) {
        send_events(truncation);
        catch_up(&writer);
        CHECK(!state_is(expected), "the table is emptied");
        send_events(events);
        allocator_fail_after(allowed);
        catch_up(&writer);
        has_failed = relent();
        catch_up(&writer);
        require(state_is(expected), "no event is lost", "events", allowed, &(struct error){0});
    }
    writer_close(&writer);
    manifest_free(&manifest);
}

int main(int argc, char **argv)
{
    size_t stride = argc > 1 ? strtoull(argv[1], NULL, 10) : DEFAULT_STRIDE, first = check_seed() % stride;
    struct error err;
    log_set_level((enum log_level)(LOG_ERROR + 1));
    allocator_begin();
    folder = scratch_create();
    CHECK_OK(bench_start(&bench, folder.text, &err), err);
    bench_ask(&bench, tables, NULL);
    bench_ask(&bench, "COPY t FROM STDIN", ROWS);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        test_query(queries[i], first, stride);
    test_checkpoints();
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        test_change(changes[i].sql, changes[i].rows, changes[i].undoing);
    test_events();
    bench_stop(&bench);
    CHECK(budget_pool_used_bytes() == 0, "all that was charged has been released");
    printf("%zu allocations were failed\n", failure_count);
    scratch_remove(&folder);
    arena_free(&kept);
    return 0;
}
