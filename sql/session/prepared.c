#include "sql/session/state.h"

#include "base/clock.h"
#include "sql/command/command.h"
#include "sql/session/cursor.h"
#include "sql/session/opening.h"
#include "sql/session/set.h"
#include "sql/session/utility.h"

#include <stdlib.h>
#include <xxhash.h>

struct prepared *prepared_create(struct session *session, struct slice text, struct error *err)
{
    struct prepared *statement = session->statements.spare;
    session->statements.spare = NULL;
    if (!statement && !(statement = calloc(1, sizeof *statement))) {
        (void)error_no_memory(err);
        return NULL;
    }
    struct arena arena = statement->arena;
    *statement = (struct prepared){.references = 1, .text = text, .arena = arena};
    statement->arena.budget = statement->tree.budget = &session->budget;
    return statement;
}

static void free_spare(struct prepared_set *set)
{
    if (set->spare)
        arena_free(&set->spare->arena);
    free(set->spare);
    set->spare = NULL;
}

void prepared_release(struct session *session, struct prepared *statement)
{
    if (!statement || --statement->references > 0)
        return;
    if (statement->query)
        query_free(statement->query);
    prepared_release(session, statement->inner);
    arena_free(&statement->tree);
    arena_reset(&statement->arena);
    free_spare(&session->statements);
    session->statements.spare = statement;
}

const struct query_shape *prepared_parameters(const struct prepared *statement)
{
    statement = statement->inner ? statement->inner : statement;
    return statement->query ? query_shape(statement->query) : &statement->shape;
}

struct description prepared_description(const struct prepared *statement, const struct prepared *source)
{
    return (struct description){
        .shape = source ? query_shape(source->query) : &statement->shape,
        .parameters = prepared_parameters(statement),
        .returns_rows = source || statement->kind == PREPARED_SHOW,
    };
}

int prepared_check_allowed(const struct session *session, const struct prepared *statement, struct error *err)
{
    return statement->transaction && xact_is_exit(statement->transaction) ? 0
                                                                          : xact_check_alive(session, err);
}

int prepared_recognise(struct session *session, struct prepared *statement, const struct query_source *source,
                       struct error *err)
{
    statement->transaction = opening_plain_transaction(source->text);
    if (statement->transaction) {
        statement->kind = PREPARED_TRANSACTION;
        return prepared_check_allowed(session, statement, err) != 0 ? -1 : 1;
    }
    if (session->xact.state == SESSION_IN_FAILED_BLOCK)
        return 0;

    bool was_pinned = session->xact.pinned;
    xact_pin(session);
    int found = query_find(&session->context, source, &statement->query, err);
    if (found > 0)
        statement->kind = PREPARED_QUERY;
    else if (!was_pinned)
        xact_unpin(session); /* It may not be a query, and only a query fixes a block's snapshot. */
    return found;
}

static int refuse_write(const char *command, struct error *err)
{
    return error_set(err, "25006", "Write to the source database; ectype follows its log.",
                     "cannot execute %s in a read-only transaction", command);
}

static int classify(struct session *session, struct prepared *statement, const struct query_source *source,
                    struct error *err)
{
    const PgQuery__Node *node = statement->raw->stmt;
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_INSERT_STMT:
        return refuse_write("INSERT", err);
    case PG_QUERY__NODE__NODE_UPDATE_STMT:
        return refuse_write("UPDATE", err);
    case PG_QUERY__NODE__NODE_DELETE_STMT:
        return refuse_write("DELETE", err);
    case PG_QUERY__NODE__NODE_MERGE_STMT:
        return refuse_write("MERGE", err);
    case PG_QUERY__NODE__NODE_TRUNCATE_STMT:
        return refuse_write("TRUNCATE TABLE", err);
    case PG_QUERY__NODE__NODE_TRANSACTION_STMT:
        statement->kind = PREPARED_TRANSACTION;
        return 0;
    case PG_QUERY__NODE__NODE_VARIABLE_SHOW_STMT:
        statement->kind = PREPARED_SHOW;
        return show_describe(session, node->variable_show_stmt, &statement->arena, &statement->shape, err);
    case PG_QUERY__NODE__NODE_CHECK_POINT_STMT:
    case PG_QUERY__NODE__NODE_CALL_STMT:
        statement->kind = PREPARED_COMMAND;
        return 0;
    case PG_QUERY__NODE__NODE_COPY_STMT:
        statement->kind = node->copy_stmt->is_from ? PREPARED_COMMAND : PREPARED_COPY_TO;
        return 0;
    case PG_QUERY__NODE__NODE_DECLARE_CURSOR_STMT:
        return cursor_analyse(session, statement, source, err);
    case PG_QUERY__NODE__NODE_FETCH_STMT:
        statement->kind = PREPARED_FETCH;
        return 0;
    case PG_QUERY__NODE__NODE_PREPARE_STMT:
        statement->kind = PREPARED_PREPARE;
        return 0;
    case PG_QUERY__NODE__NODE_EXECUTE_STMT:
        statement->kind = PREPARED_EXECUTE;
        return 0;
    default:
        break;
    }
    statement->kind = utility_accepts(node) ? PREPARED_UTILITY : PREPARED_COMMAND;
    if (statement->kind == PREPARED_UTILITY || command_is_definition(node))
        return 0;
    char command[OPENING_NAME_BYTES];
    opening_name(statement->text, statement->raw, command);
    return error_set(err, "0A000", NULL, "%s is not supported", command);
}

int prepared_analyse(struct session *session, struct prepared *statement, const struct query_source *source,
                     const PgQuery__RawStmt *raw, struct error *err)
{
    PgQuery__Node__NodeCase node_case = raw->stmt->node_case;
    if (node_case == PG_QUERY__NODE__NODE_TRANSACTION_STMT)
        statement->transaction = raw->stmt->transaction_stmt;
    if (prepared_check_allowed(session, statement, err) != 0)
        return -1;
    if (node_case != PG_QUERY__NODE__NODE_SELECT_STMT && node_case != PG_QUERY__NODE__NODE_EXPLAIN_STMT) {
        statement->raw = raw;
        return classify(session, statement, source, err);
    }
    xact_pin(session);
    statement->kind = PREPARED_QUERY;
    statement->query = query_prepare(&session->context, source, raw, err);
    return statement->query ? 0 : -1;
}

struct prepared *prepared_of_query(struct session *session, const struct query_source *source,
                                   const PgQuery__RawStmt *raw, struct error *err)
{
    /* The grammar's other choices are writes, which analysis refuses. */
    struct prepared *statement = prepared_create(session, slice_of(NULL, 0), err);
    if (statement && prepared_analyse(session, statement, source, raw, err) == 0)
        return statement;
    prepared_release(session, statement);
    return NULL;
}

/* Where the statement of that name is, or would be added. */
static struct prepared **find_link(struct prepared_set *set, const char *name)
{
    if (!*name)
        return &set->unnamed;
    uint64_t hash = XXH3_64bits(name, strnlen(name, SESSION_NAME_BYTES - 1));
    struct prepared **link = &set->buckets[hash % PREPARED_BUCKETS];
    while (*link && !session_name_is((*link)->name, name))
        link = &(*link)->next;
    return link;
}

struct prepared *prepared_named(struct session *session, const char *name)
{
    return *find_link(&session->statements, name);
}

struct prepared *prepared_find(struct session *session, const char *name, struct error *err)
{
    struct prepared *statement = prepared_named(session, name);
    if (!statement && *name)
        error_describe(err, "26000", NULL, "prepared statement \"%s\" does not exist", name);
    else if (!statement)
        error_describe(err, "26000", NULL, "unnamed prepared statement does not exist");
    return statement;
}

struct prepared *prepared_source(struct session *session, struct prepared *statement)
{
    struct prepared *source = statement;
    if (statement->kind == PREPARED_EXECUTE) {
        source = *find_link(&session->statements, statement->raw->stmt->execute_stmt->name);
    } else if (statement->kind == PREPARED_FETCH && !statement->raw->stmt->fetch_stmt->ismove) {
        const struct portal *cursor = portal_named(session, statement->raw->stmt->fetch_stmt->portalname);
        source = cursor ? cursor->statement : NULL;
    }
    return source && source->query ? source : NULL;
}

static void unlink_statement(struct session *session, struct prepared **link)
{
    struct prepared *statement = *link;
    *link = statement->next;
    session->statements.named_count -= link != &session->statements.unnamed;
    prepared_release(session, statement);
}

void session_close_statement(struct session *session, const char *name)
{
    struct prepared **link = find_link(&session->statements, name);
    if (*link)
        unlink_statement(session, link);
}

void prepared_close_named(struct session *session)
{
    for (size_t i = 0; i < PREPARED_BUCKETS; i++)
        while (session->statements.buckets[i])
            unlink_statement(session, &session->statements.buckets[i]);
}

void prepared_set_free(struct session *session)
{
    session_close_statement(session, "");
    prepared_close_named(session);
    free_spare(&session->statements);
}

static int declare_params(struct prepared *statement, const uint32_t *oids, size_t count, struct error *err)
{
    const struct type **types = arena_array(&statement->arena, count, sizeof *types);
    if (!types)
        return error_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        types[i] = oids[i] == 0 || oids[i] == type_unknown.oid ? &type_unknown : type_by_oid(oids[i]);
        if (!types[i])
            return error_set(err, "0A000", NULL, "the type of parameter $%zu, with OID %u, is not supported",
                             i + 1, oids[i]);
    }
    statement->shape.param_types = types;
    statement->shape.param_count = count;
    return 0;
}

static int fill_from_text(struct session *session, struct prepared *statement, struct error *err)
{
    struct query_source source = {statement->text, statement->shape.param_types, statement->shape.param_count,
                                  .allow_params = true};
    int found = prepared_recognise(session, statement, &source, err);
    if (found != 0)
        return found < 0 ? -1 : 0;
    session->planning_us = clock_monotonic_us();
    const PgQuery__ParseResult *tree = parse_sql(source.text, &statement->tree, err);
    if (!tree)
        return -1;
    if (tree->n_stmts > 1)
        return error_set(err, "42601", NULL, "cannot insert multiple commands into a prepared statement");
    if (tree->n_stmts == 1 && prepared_analyse(session, statement, &source, tree->stmts[0], err) != 0)
        return -1;
    if (!statement->raw)
        arena_free(&statement->tree);
    return 0;
}

int prepared_add(struct session *session, const char *name, struct prepared *statement, struct error *err)
{
    struct prepared_set *set = &session->statements;
    struct prepared **link = find_link(set, name);
    if (*link)
        return error_set(err, "42P05", NULL, "prepared statement \"%s\" already exists", name);
    if (*name && set->named_count == SESSION_MAX_STATEMENTS)
        return error_set(err, "54000", "Close the statements that are no longer needed.",
                         "a session can have at most %d prepared statements", SESSION_MAX_STATEMENTS);
    memcpy(statement->name, name, strnlen(name, SESSION_NAME_BYTES - 1));
    set->named_count += *name != '\0';
    *link = statement;
    return 0;
}

int session_prepare(struct session *session, const char *name, struct slice text, const uint32_t *param_oids,
                    size_t param_count, struct error *err)
{
    xact_note_statement(session);
    if (!*name)
        session_close_statement(session, name);
    struct prepared *statement = text_check(text, err) == 0 ? prepared_create(session, text, err) : NULL;
    if (!statement)
        return -1;
    statement->text.data = (const uint8_t *)arena_string(&statement->arena, text);
    if ((!statement->text.data && error_no_memory(err) != 0) ||
        declare_params(statement, param_oids, param_count, err) != 0 ||
        fill_from_text(session, statement, err) != 0 || prepared_add(session, name, statement, err) != 0) {
        prepared_release(session, statement);
        return session_locate_error(text, err);
    }
    xact_relax(session);
    return 0;
}

int session_describe_statement(struct session *session, const char *name, struct description *description,
                               struct error *err)
{
    struct prepared *statement = prepared_find(session, name, err);
    if (!statement)
        return -1;
    *description = prepared_description(statement, prepared_source(session, statement));
    return description->returns_rows ? xact_check_alive(session, err) : 0;
}
