/* sql/query.h: SELECT, VALUES, TABLE and EXPLAIN, from text to rows. This is all that sessions see of
 * binding, planning and running. Queries and runs may move between threads, but one uses them at a time. */
#pragma once

#include "sql/environment.h"
#include "sql/parse/parser.h"
#include "storage/snapshot.h"

#include <stdatomic.h>

/* Plans and SQLite handles that sessions share. Any thread may use it; one for each loop avoids contention.
 */
struct engine;

struct engine *engine_create(struct error *err);
/* Before its first use: about how much its cached plans may take. */
void engine_limit_plans(struct engine *engine, size_t limit_bytes);
/* After every query and run that used it. */
void engine_destroy(struct engine *engine);

struct query_context {
    struct engine *engine;
    struct snapshot *snapshot; /* pinned */
    const struct environment *environment;
};

struct query_source {
    struct slice text;                     /* as the client sent it; valid UTF-8 */
    const struct type *const *param_types; /* as declared; &type_unknown where it is to be inferred */
    size_t param_count;
    bool allow_params; /* false in the simple protocol, where $1 is an error */
};

struct result_column {
    const char *name;
    const struct type *type;
    int32_t typmod;
    uint32_t table_id;     /* 0 unless it is a plain column of a table */
    int16_t column_number; /* from 1 */
};

/* A table or view that a statement names itself, and so needs a grant for. What a view reads needs none. */
struct named_relation {
    const struct named_relation *next;
    const char *schema, *name;
};

struct query_shape {
    const struct result_column *columns;
    size_t column_count;
    const struct type *const *param_types; /* declared and inferred */
    size_t param_count;
    bool explain; /* the command tag is EXPLAIN */
    bool analyzes, shows_costs;
    bool reads_tables;
    const struct named_relation *named;
};

/* A plan with the values of its literals. It copies what it needs of its source. */
struct query;

/* The quick path, with no parsing: returns 1 if the text is a single query whose plan is cached, 0 if the
 * caller must parse it, or -1 (a literal is bad). */
int query_find(const struct query_context *context, const struct query_source *source, struct query **query,
               struct error *err);
/* Plans one SelectStmt or ExplainStmt out of parse_sql(source->text), and caches the plan. An ExecuteStmt
 * becomes one row of its arguments, cast to the types of the source's parameters. */
struct query *query_prepare(const struct query_context *context, const struct query_source *source,
                            const PgQuery__RawStmt *statement, struct error *err);
/* After its runs have ended. */
void query_free(struct query *query);

/* Valid until the query is freed. */
const struct query_shape *query_shape(const struct query *query);

struct run_limits {
    size_t memory_bytes;            /* beyond it, 53200 */
    int64_t deadline_us;            /* on the monotonic clock, or 0; beyond it, 57014 */
    const atomic_bool *interrupted; /* optional; any thread may set it; then 57014 */
};

/* One execution of a query. */
struct run;

/* Plans again if definitions have changed (0A000 if that changes the shape). The snapshot, the environment
 * and `params`, one for each of the shape's, are borrowed until run_end(). */
struct run *run_start(const struct query_context *context, struct query *query, const struct value *params,
                      const struct run_limits *limits, struct error *err);

enum run_status { RUN_FAILED = -1, RUN_DONE, RUN_ROW, RUN_OVER_BUDGET };

/* Limits the steps, about one for each row looked at, that the run may take from now on. There is no limit
 * at first. A run that has reported RUN_OVER_BUDGET can only be ended; start it again on a worker. */
void run_set_budget(struct run *run, int64_t steps);
/* For a portal that is executed again. */
void run_set_deadline(struct run *run, int64_t deadline_us);

/* The row has a value for each result column, and is borrowed until the next call. */
enum run_status run_next(struct run *run, const struct value **row, struct error *err);
void run_end(struct run *run);

enum { READY_MAX_COLUMNS = 64 };

/* Rows that are next and need no more work, by column. Row r has the value columns[c][places[r]]. */
struct ready_rows {
    size_t count;
    const uint8_t *places;
    const struct value *columns[READY_MAX_COLUMNS];
};

/* A short cut for results that come straight from a table. After RUN_ROW it shows any such rows, which last
 * until run_next(). That goes on after those that the caller has passed. */
bool run_peek_ready(struct run *run, struct ready_rows *rows);
void run_pass_ready(struct run *run, size_t count);
