#include "sql/bind/binder.h"

enum { MAX_TARGETS = 1664 };

struct target *make_target(struct binder *binder, struct expr *expr, const char *name)
{
    struct target *target = expr && name ? bind_alloc(binder, 1, sizeof *target) : NULL;
    if (target)
        *target = (struct target){.expr = expr, .name = name};
    return target;
}

/* Returns the scope that the rest of the query starts from. Each WITH query sees those before it. */
static struct scope *bind_with(struct binder *binder, const PgQuery__WithClause *with, struct scope *scope)
{
    if (with->recursive)
        return bind_fail(binder, with->location, "0A000", "WITH RECURSIVE is not supported");
    for (size_t i = 0; i < with->n_ctes; i++) {
        const PgQuery__CommonTableExpr *syntax = with->ctes[i]->common_table_expr;
        for (size_t j = 0; j < i; j++)
            if (strcmp(with->ctes[j]->common_table_expr->ctename, syntax->ctename) == 0)
                return bind_fail(binder, syntax->location, "42712",
                                 "WITH query name \"%s\" specified more than once", syntax->ctename);
        if (!NODE_IS(syntax->ctequery, SELECT_STMT))
            return bind_fail(binder, -1, "25006", "cannot modify data in a read-only transaction");
        if (syntax->search_clause || syntax->cycle_clause)
            return bind_fail(binder, syntax->location, "42601", "WITH query is not recursive");

        struct common_table *table = bind_alloc(binder, 1, sizeof *table);
        if (!table)
            return NULL;
        *table = (struct common_table){.syntax = syntax, .scope = scope};
        /* Bound here only for its errors, which count even if nothing names it. */
        struct list columns = {0};
        if (!bind_common_table(binder, table, &columns) || !(scope = make_scope(binder, scope)) ||
            bind_push(binder, &scope->common_tables, table) != 0)
            return NULL;
    }
    return scope;
}

static struct target *bind_target(struct binder *binder, const PgQuery__ResTarget *syntax)
{
    struct expr *expr = bind_expr(binder, syntax->val);
    if (!expr)
        return NULL;
    const char *name = syntax->name[0] ? syntax->name : default_column_name(syntax->val, expr);
    struct target *target = make_target(binder, expr, bind_copy_string(binder, name));
    const struct target *origin =
        NODE_IS(syntax->val, COLUMN_REF) ? find_column(binder, syntax->val->column_ref) : NULL;
    if (target && origin) {
        target->table_id = origin->table_id;
        target->column_number = origin->column_number;
    }
    return target;
}

static int bind_targets(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct list *targets = &binder->select->targets;
    for (size_t i = 0; i < syntax->n_target_list; i++) {
        const PgQuery__ResTarget *target = syntax->target_list[i]->res_target;
        const PgQuery__ColumnRef *column = NODE_IS(target->val, COLUMN_REF) ? target->val->column_ref : NULL;
        bool is_star = column && NODE_IS(column->fields[column->n_fields - 1], A_STAR);
        if ((is_star ? expand_star(binder, column, targets)
                     : bind_push(binder, targets, bind_target(binder, target))) != 0)
            return -1;
    }
    return 0;
}

static int bind_plain_select(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    if (bind_from(binder, syntax->from_clause, syntax->n_from_clause) != 0 ||
        bind_targets(binder, syntax) != 0)
        return -1;
    if (syntax->where_clause &&
        !(select->where = coerce_argument(binder, bind_in_clause(binder, syntax->where_clause, "WHERE"),
                                          &type_bool, "WHERE")))
        return -1;
    if (syntax->having_clause &&
        !(select->having =
              coerce_argument(binder, bind_expr(binder, syntax->having_clause), &type_bool, "HAVING")))
        return -1;
    return 0;
}

static int refuse_clauses(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    if (syntax->into_clause)
        return bind_error(binder, -1, "25006", "cannot execute SELECT INTO in a read-only transaction");
    if (syntax->n_locking_clause > 0)
        return bind_error(binder, -1, "25006",
                          "cannot execute SELECT FOR UPDATE or SHARE in a read-only transaction");
    if (syntax->n_window_clause > 0)
        return bind_error(binder, -1, "0A000", "window functions are not supported");
    return 0;
}

static int bind_clauses(struct binder *binder, const PgQuery__SelectStmt *syntax, bool keep_unknown)
{
    struct select *select = binder->select;
    int status = syntax->op != PG_QUERY__SET_OPERATION__SETOP_NONE ? bind_set_operation(binder, syntax)
                 : syntax->n_values_lists > 0                      ? bind_values(binder, syntax)
                                                                   : bind_plain_select(binder, syntax);
    select->visible_count = select->targets.count;
    if (status != 0 || bind_order_by(binder, syntax) != 0 || bind_group_by(binder, syntax) != 0 ||
        bind_distinct(binder, syntax) != 0 || bind_limit(binder, syntax) != 0)
        return -1;
    if (select->targets.count > MAX_TARGETS)
        return bind_error(binder, -1, "54011", "target lists can have at most %d entries", MAX_TARGETS);
    for (size_t i = 0; i < select->targets.count && !keep_unknown; i++)
        if (!coerce_unknown_to_text(binder, ((struct target *)select->targets.items[i])->expr))
            return -1;
    select->grouped = select->grouped || select->aggregates.count > 0 || select->having;
    return select->grouped ? check_grouping(binder) : 0;
}

static int bind_query(struct binder *binder, const PgQuery__SelectStmt *syntax, struct scope *outer,
                      bool keep_unknown)
{
    if (bind_enter(binder) != 0 || refuse_clauses(binder, syntax) != 0 ||
        (syntax->with_clause && !(outer = bind_with(binder, syntax->with_clause, outer))) ||
        !(binder->scope = make_scope(binder, outer)))
        return -1;
    return bind_clauses(binder, syntax, keep_unknown);
}

struct select *bind_select(struct binder *binder, const PgQuery__SelectStmt *syntax, struct scope *outer,
                           bool keep_unknown)
{
    struct select *select = bind_alloc(binder, 1, sizeof *select);
    if (!select)
        return NULL;
    struct scope *scope = binder->scope;
    const char *clause = binder->clause;
    select->parent = binder->select;
    binder->select = select;
    binder->clause = NULL;
    int status = bind_query(binder, syntax, outer, keep_unknown);
    binder->depth--;
    binder->select = select->parent;
    binder->scope = scope;
    binder->clause = clause;
    return status == 0 && (select->result = make_range(binder, NULL, select->targets.count)) ? select : NULL;
}
