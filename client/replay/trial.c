#include "client/replay/trial.h"

#include "client/replay/ties.h"
#include "sql/functions/builtins.h"
#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"
#include "types/ascii.h"

#include <stdio.h>

enum { SHOWN_ROW_BYTES = 300 };

struct trial {
    struct trial_setup *setup;
    const char *sql;
    const PgQuery__SelectStmt *query; /* NULL for a setting, or if it does not parse */
    bool is_setting;
    struct answer source, target;
    struct finding *finding;
    struct arena arena;
    struct error *err;
};

/* Gives the verdict and its remark, and is worth 0. */
#define conclude(trial, outcome, ...)                                                                        \
    ((trial)->finding->verdict = (outcome), buffer_printf(&(trial)->finding->remark, __VA_ARGS__), 0)

/* The caller ends the transaction. */
static int begin(struct trial *trial, struct database *database)
{
    char sql[128];
    snprintf(sql, sizeof sql,
             "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL statement_timeout = %lld",
             (long long)(trial->setup->timeout_us + 999) / 1000);
    return database_command(database, sql, trial->err);
}

static int end(struct trial *trial, struct database *database)
{
    return PQtransactionStatus(database->connection) == PQTRANS_IDLE
               ? 0
               : database_command(database, "ROLLBACK", trial->err);
}

static int ask(struct trial *trial, struct database *database, struct answer *answer)
{
    if (end(trial, database) != 0 || (!trial->is_setting && begin(trial, database) != 0))
        return -1;
    return database_ask(database, trial->sql, answer, trial->err);
}

/* Whether the error says that ectype will not or cannot, rather than that the statement is wrong. */
static bool is_refusal(const struct error *error)
{
    return error_is(error, "0A000") || error_is(error, "25006") || error_is(error, "53200") ||
           error_is(error, "57014") || strncmp(error->sqlstate, "54", 2) == 0;
}

static void describe_outcome(const char *role, const struct answer *answer, struct buffer *out)
{
    if (answer_is_error(answer))
        buffer_printf(out, "\n  %s: %s %s", role, answer->refusal.sqlstate, answer->refusal.message);
    else
        buffer_printf(out, "\n  %s: %zu row%s", role, answer->row_count, answer->row_count == 1 ? "" : "s");
}

static int differ_in_outcome(struct trial *trial, const char *what)
{
    (void)conclude(trial, VERDICT_DIFFERENT, "%s", what);
    describe_outcome("source", &trial->source, &trial->finding->remark);
    describe_outcome("target", &trial->target, &trial->finding->remark);
    return 0;
}

/* Beyond the built-in types, an OID is each server's own choice. */
static bool same_columns(const PGresult *a, const PGresult *b)
{
    bool same = PQnfields(a) == PQnfields(b);
    for (int i = 0; same && i < PQnfields(a); i++)
        same = strcmp(PQfname(a, i), PQfname(b, i)) == 0 &&
               (PQftype(a, i) == PQftype(b, i) ||
                (PQftype(a, i) >= FIRST_USER_OID && PQftype(b, i) >= FIRST_USER_OID));
    return same;
}

static void describe_columns(const char *role, const PGresult *heading, struct buffer *out)
{
    buffer_printf(out, "\n  %s:", role);
    for (int i = 0; i < PQnfields(heading); i++) {
        const struct builtin_type *type =
            PQftype(heading, i) < FIRST_USER_OID ? builtin_type(PQftype(heading, i)) : NULL;
        buffer_printf(out, "%s %s %s", i ? "," : "", PQfname(heading, i),
                      type ? type->sql_name : "user-defined");
    }
}

static void describe_row(const char *role, struct slice row, struct buffer *out)
{
    size_t size = row.size < SHOWN_ROW_BYTES ? row.size : SHOWN_ROW_BYTES;
    while (size < row.size && (row.data[size] & 0xc0) == 0x80)
        size--;
    buffer_printf(out, "\n  %s: %.*s%s", role, (int)size, row.data, size < row.size ? "..." : "");
}

static bool same_sequence(const struct answer *a, const struct answer *b)
{
    return slice_equal(buffer_slice(&a->text), buffer_slice(&b->text));
}

/* Finds a row of each that the other lacks, or gives the row count. Both have as many rows. */
static int find_strays(struct trial *trial, const struct answer *other, size_t *of_source, size_t *of_other)
{
    struct row_tally tally;
    if (row_tally_init(&tally, other, &trial->arena, trial->err) != 0)
        return -1;
    *of_source = other->row_count;
    for (size_t i = 0; i < other->row_count; i++)
        if (!row_tally_offer(&tally, answer_row(&trial->source, i)) && *of_source > i)
            *of_source = i;
    *of_other = row_tally_match(&tally, 0, other->row_count);
    return 0;
}

/* Takes back a difference if the source does not agree with itself, as with now() or rows that are changing.
 */
static int check_steady(struct trial *trial)
{
    struct answer again = {0};
    size_t count = trial->source.row_count, stray = 0, ignored;
    int status = ask(trial, &trial->setup->source, &again);
    bool answered = status == 0 && !answer_is_error(&again) && !answer_is_too_large(&again);
    if (answered && again.row_count == count)
        status = find_strays(trial, &again, &stray, &ignored);
    if (answered && (again.row_count != count || stray < count)) {
        buffer_clear(&trial->finding->remark);
        (void)conclude(trial, VERDICT_SKIPPED, "the source's own answer changes from run to run");
    }
    answer_free(&again);
    return status;
}

static int judge_ties(struct trial *trial)
{
    struct row_tally tally;
    struct uncut uncut;
    struct error cause;
    size_t row = 0;
    if (row_tally_init(&tally, &trial->target, &trial->arena, trial->err) != 0)
        return -1;
    enum ties_outcome outcome = TIES_UNKNOWN;
    if (uncut_make(slice_of_string(trial->sql), trial->query, trial->source.heading, &trial->arena, &uncut,
                   &cause) == 0)
        outcome = ties_check(&trial->setup->source, &uncut, &tally, trial->setup->timeout_us, &row, &cause);
    if (outcome == TIES_ALLOW)
        return 0;
    if (outcome == TIES_UNKNOWN)
        return conclude(trial, VERDICT_DIFFERENT,
                        "the rows or their order, though ties could not be checked: %s", cause.message);
    (void)conclude(trial, VERDICT_DIFFERENT, "row %zu", row + 1);
    describe_row("source", answer_row(&trial->source, row), &trial->finding->remark);
    describe_row("target", answer_row(&trial->target, row), &trial->finding->remark);
    return 0;
}

static int judge_rows(struct trial *trial)
{
    if (trial->source.row_count != trial->target.row_count)
        return differ_in_outcome(trial, "the number of rows");
    if (same_sequence(&trial->source, &trial->target))
        return 0;
    const PgQuery__SelectStmt *query = trial->query;
    if (query && (query->n_sort_clause > 0 || query->limit_count || query->limit_offset))
        return judge_ties(trial);
    size_t of_source, of_target;
    if (find_strays(trial, &trial->target, &of_source, &of_target) != 0)
        return -1;
    if (of_target == trial->target.row_count)
        return 0;
    (void)conclude(trial, VERDICT_DIFFERENT, "each has a row that the other lacks");
    describe_row("source", answer_row(&trial->source, of_source), &trial->finding->remark);
    describe_row("target", answer_row(&trial->target, of_target), &trial->finding->remark);
    return 0;
}

static int judge(struct trial *trial)
{
    const struct answer *source = &trial->source, *target = &trial->target;
    if (error_is(&source->refusal, "57014"))
        return conclude(trial, VERDICT_SKIPPED, "on the source: %s", source->refusal.message);
    if (strcmp(source->refusal.sqlstate, target->refusal.sqlstate) != 0)
        return differ_in_outcome(trial, "an error");
    if (answer_is_error(source))
        return conclude(trial, VERDICT_SAME, "both fail: %s %s", source->refusal.sqlstate,
                        source->refusal.message);
    trial->finding->verdict = trial->is_setting ? VERDICT_NONE : VERDICT_SAME;
    if (trial->is_setting)
        return 0;
    if (answer_is_too_large(source) || answer_is_too_large(target))
        return conclude(trial, VERDICT_SKIPPED, "its answer is larger than 1 GiB");
    if (!same_columns(source->heading, target->heading)) {
        (void)conclude(trial, VERDICT_DIFFERENT, "the columns");
        describe_columns("source", source->heading, &trial->finding->remark);
        describe_columns("target", target->heading, &trial->finding->remark);
        return 0;
    }
    if (judge_rows(trial) != 0)
        return -1;
    return trial->finding->verdict == VERDICT_DIFFERENT ? check_steady(trial) : 0;
}

static bool has_parameters(struct slice statement)
{
    for (struct token token; (token = lexer_next(&statement)).kind != TOKEN_END;)
        if (token.text.size > 1 && token.text.data[0] == '$' && ascii_is_digit(token.text.data[1]))
            return true;
    return false;
}

/* Why the statement is not to be sent, or NULL. A query that does not parse is sent, for the source may. */
static const char *examine(struct trial *trial, struct slice statement)
{
    static const char *const queries[] = {"select", "with", "values", "table", NULL};
    static const char *const settings[] = {"set", "reset", NULL};
    struct slice rest = statement;
    struct token first = lexer_next(&rest);
    trial->is_setting = token_is_one_of(&first, settings);
    if (!trial->is_setting && !token_is_one_of(&first, queries) && !token_is_symbol(&first, '('))
        return memmem(first.text.data, first.text.size, "\u00a0", 2)
                   ? "its first word has a non-breaking space"
                   : "not a query";
    if (has_parameters(statement))
        return "it has parameters; write their values in";
    struct error fault;
    const PgQuery__ParseResult *tree = parse_sql(statement, &trial->arena, &fault);
    trial->finding->is_syntax_error = !tree && error_is(&fault, "42601");
    if (!tree)
        return trial->is_setting ? "not a valid setting" : NULL;
    const PgQuery__Node *node = tree->n_stmts == 1 ? tree->stmts[0]->stmt : NULL;
    trial->query = node && NODE_IS(node, SELECT_STMT) ? node->select_stmt : NULL;
    return trial->query || (node && NODE_IS(node, VARIABLE_SET_STMT)) ? NULL : "not a query";
}

static int try_statement(struct trial *trial, struct slice statement)
{
    const char *objection = examine(trial, statement);
    if (objection)
        return conclude(trial, VERDICT_SKIPPED, "%s", objection);
    if (!(trial->sql = arena_string(&trial->arena, statement)))
        return error_no_memory(trial->err);

    if (ask(trial, &trial->setup->target, &trial->target) != 0 || end(trial, &trial->setup->target) != 0)
        return -1;
    const struct error *refusal = &trial->target.refusal;
    if (is_refusal(refusal))
        return conclude(trial, VERDICT_REFUSED, "%s %s", refusal->sqlstate, refusal->message);
    if (ask(trial, &trial->setup->source, &trial->source) != 0 || judge(trial) != 0)
        return -1;
    return end(trial, &trial->setup->source);
}

int trial_run(struct trial_setup *setup, struct slice statement, struct finding *finding, struct error *err)
{
    struct trial trial = {.setup = setup, .finding = finding, .err = err};
    int status = try_statement(&trial, statement);
    answer_free(&trial.source);
    answer_free(&trial.target);
    arena_free(&trial.arena);
    return status;
}
