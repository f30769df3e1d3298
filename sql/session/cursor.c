#include "sql/session/cursor.h"

#include "sql/session/opening.h"
#include "sql/session/rows.h"
#include "sql/session/state.h"

#define DIRECTION(name) PG_QUERY__FETCH_DIRECTION__FETCH_##name

/* The grammar's bits in DeclareCursorStmt.options. */
enum {
    OPTION_BINARY = 1,
    OPTION_SCROLL = 2,
    OPTION_NO_SCROLL = 4,
    OPTION_INSENSITIVE = 8,
    OPTION_ASENSITIVE = 16,
    OPTION_HOLD = 32,
};

static const int64_t ALL_ROWS = INT64_MAX; /* as the grammar has it */

/* A FETCH or MOVE in progress. Each leg is a number of rows, backwards if negative; only the last one's rows
 * are the result. */
struct fetch {
    struct portal *cursor;
    int64_t legs[3];
};

int cursor_analyse(struct session *session, struct prepared *statement, const struct query_source *source,
                   struct error *err)
{
    const PgQuery__DeclareCursorStmt *declare = statement->raw->stmt->declare_cursor_stmt;
    if (declare->options & OPTION_SCROLL && declare->options & OPTION_NO_SCROLL)
        return error_set(err, "42P11", NULL, "cannot specify both SCROLL and NO SCROLL");
    if (declare->options & OPTION_ASENSITIVE && declare->options & OPTION_INSENSITIVE)
        return error_set(err, "42P11", NULL, "cannot specify both ASENSITIVE and INSENSITIVE");
    PgQuery__RawStmt query = opening_query_after(source->text, statement->raw, "for", declare->query);
    statement->kind = PREPARED_DECLARE;
    statement->inner = prepared_of_query(session, source, &query, err);
    return statement->inner ? 0 : -1;
}

/* If this or a later step fails, the end of the transaction or the savepoint closes the cursor. */
int cursor_begin_declare(struct portal *portal, struct error *err)
{
    struct session *session = portal->session;
    const PgQuery__DeclareCursorStmt *declare = portal->statement->raw->stmt->declare_cursor_stmt;
    if (!(declare->options & OPTION_HOLD) && !xact_spans_statements(session))
        return error_set(err, "25P01", NULL, "DECLARE CURSOR can only be used in transaction blocks");
    if (portal_named(session, declare->portalname))
        return error_set(err, "42P03", NULL, "cursor \"%s\" already exists", declare->portalname);
    struct portal *cursor = portal_create(session, declare->portalname, portal->statement->inner, err);
    if (!cursor)
        return -1;
    cursor->binary = declare->options & OPTION_BINARY;
    cursor->life = declare->options & OPTION_HOLD ? LIFE_HELD : LIFE_TRANSACTION;
    cursor->scroll = declare->options & OPTION_SCROLL      ? SCROLL_ALLOWED
                     : declare->options & OPTION_NO_SCROLL ? SCROLL_FORBIDDEN
                                                           : SCROLL_UNSAID;
    cursor->keeps_rows = declare->options & (OPTION_HOLD | OPTION_SCROLL);
    return portal_copy_params(cursor, portal->params, cursor->description.shape->param_count, err);
}

enum portal_status cursor_declare(struct portal *portal, enum thread_kind thread, struct error *err)
{
    const char *name = portal->statement->raw->stmt->declare_cursor_stmt->portalname;
    struct portal *cursor = portal_named(portal->session, name);
    enum portal_status status = rows_open(cursor, thread, err);
    if (status == PORTAL_DONE && cursor->life == LIFE_HELD) {
        const struct value *row;
        do
            status = rows_next(cursor, thread, &row, err);
        while (status == PORTAL_ROW);
        cursor->position = 0;
        cursor->past_end = false;
    }
    if (status == PORTAL_DONE)
        portal->phase = PHASE_FINISHED;
    return status;
}

static struct fetch plan_legs(struct portal *cursor, const PgQuery__FetchStmt *syntax)
{
    int64_t count = syntax->how_many, sign = (count > 0) - (count < 0);
    int64_t place = (int64_t)cursor->position + cursor->past_end;
    if (syntax->direction == DIRECTION(ABSOLUTE)) {
        if (count < 0)
            return (struct fetch){cursor, {ALL_ROWS, count + 1, -1}};
        return (struct fetch){cursor, {0, count - sign - place, sign}};
    }
    if (count == 0) { /* the row that it is on, again */
        bool on_row = cursor->position > 0 && !cursor->past_end;
        return (struct fetch){cursor, {0, on_row && !syntax->ismove ? -1 : 0, on_row && !syntax->ismove}};
    }
    if (syntax->direction == DIRECTION(RELATIVE))
        return (struct fetch){cursor, {0, count - sign, sign}};
    if (syntax->direction == DIRECTION(FORWARD))
        return (struct fetch){cursor, {0, 0, count}};
    bool is_rewound = syntax->ismove && count == ALL_ROWS && place == 0;
    return (struct fetch){cursor, {0, 0, is_rewound ? 0 : -count}};
}

static int check_direction(const struct fetch *fetch, const PgQuery__FetchStmt *syntax, struct error *err)
{
    static const char hint[] = "Declare it with SCROLL option to enable backward scan.";
    bool goes_back = fetch->legs[1] < 0 || fetch->legs[2] < 0 ||
                     (syntax->direction == DIRECTION(BACKWARD) && syntax->how_many == 0 && !syntax->ismove);
    if (!goes_back || fetch->cursor->scroll == SCROLL_ALLOWED)
        return 0;
    if (fetch->cursor->scroll == SCROLL_FORBIDDEN)
        return error_set(err, "55000", hint, "cursor can only scan forward");
    /* PostgreSQL would allow it for some plans, which are not ours. */
    return error_set(err, "0A000", hint, "going backwards in a cursor without SCROLL is not supported");
}

static int fail_cursor(struct portal *cursor)
{
    portal_end_run(cursor);
    cursor->phase = PHASE_FAILED;
    return -1;
}

int cursor_begin_fetch(struct portal *portal, struct error *err)
{
    const PgQuery__FetchStmt *syntax = portal->statement->raw->stmt->fetch_stmt;
    struct portal *cursor = portal_named(portal->session, syntax->portalname);
    if (!cursor)
        return error_set(err, "34000", NULL, "cursor \"%s\" does not exist", syntax->portalname);
    if (cursor->statement->kind != PREPARED_QUERY)
        return error_set(err, "0A000", NULL, "FETCH and MOVE are supported only for the portal of a query");
    if (cursor->phase == PHASE_FAILED)
        return error_set(err, "55000", NULL, "portal \"%s\" cannot be run", cursor->name);
    if (!syntax->ismove && cursor->source != portal->source)
        return error_set(err, "0A000", NULL, "cursor \"%s\" was declared after this FETCH was bound",
                         cursor->name);

    struct fetch fetch = plan_legs(cursor, syntax);
    if (check_direction(&fetch, syntax, err) != 0)
        return fail_cursor(cursor);
    if (syntax->ismove && syntax->how_many == 0 && syntax->direction != DIRECTION(ABSOLUTE))
        portal->row_count = cursor->position > 0 && !cursor->past_end;
    if (cursor->run)
        run_set_deadline(cursor->run, portal->session->deadline_us);
    portal->fetch = arena_copy(&portal->arena, &fetch, sizeof fetch);
    return portal->fetch ? 0 : error_no_memory(err);
}

static enum portal_status next_of_legs(struct fetch *fetch, enum thread_kind thread, const struct value **row,
                                       struct error *err)
{
    enum portal_status status = rows_open(fetch->cursor, thread, err);
    if (status == PORTAL_DONE && thread != THREAD_QUERY)
        return PORTAL_NEEDS_QUERY_THREAD;
    for (size_t i = 0; i < COUNT_OF(fetch->legs) && status == PORTAL_DONE; i++) {
        int64_t *left = &fetch->legs[i];
        while (*left) {
            status =
                *left > 0 ? rows_next(fetch->cursor, thread, row, err) : rows_previous(fetch->cursor, row);
            *left = status != PORTAL_ROW ? 0 : *left > 0 ? *left - 1 : *left + 1;
            if (status == PORTAL_ROW && i + 1 == COUNT_OF(fetch->legs))
                return PORTAL_ROW;
        }
        status = status == PORTAL_ROW ? PORTAL_DONE : status;
    }
    if (status == PORTAL_FAILED)
        fail_cursor(fetch->cursor);
    return status;
}

enum portal_status cursor_fetch(struct portal *portal, enum thread_kind thread, const struct value **row,
                                struct error *err)
{
    while (portal->phase != PHASE_FINISHED) {
        enum portal_status status = next_of_legs(portal->fetch, thread, row, err);
        if (status == PORTAL_DONE)
            portal->phase = PHASE_FINISHED;
        else if (status != PORTAL_ROW || (portal->description.returns_rows && portal->max_rows == UINT64_MAX))
            return status;
        else if (!portal->description.returns_rows)
            portal->row_count++;
        /* A row limit may suspend this portal, and the cursor may then move or close. */
        else if (rows_keep(portal, *row, err) != 0)
            return PORTAL_FAILED;
    }
    return rows_next(portal, thread, row, err);
}
