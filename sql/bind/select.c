#include "sql/bind/binder.h"

struct target *make_target(struct binder *binder, struct expr *expr, const char *name)
{
    struct target *target = expr && name ? bind_alloc(binder, 1, sizeof *target) : NULL;
    if (target)
        *target = (struct target){.expr = expr, .name = name};
    return target;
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
        int expanded = expand_stars(binder, target->val, targets);
        if (expanded < 0 || (!expanded && bind_push(binder, targets, bind_target(binder, target)) != 0))
            return -1;
    }
    return 0;
}

static int bind_plain_select(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    binder->clause = "FROM clause of their own query level";
    int status = bind_from(binder, syntax->from_clause, syntax->n_from_clause);
    binder->clause = NULL;
    if (status != 0 || bind_window_clause(binder, syntax) != 0 || bind_targets(binder, syntax) != 0)
        return -1;
    if (syntax->where_clause &&
        !(select->where = coerce_argument(binder, bind_in_clause(binder, syntax->where_clause, "WHERE"),
                                          &type_bool, "WHERE")))
        return -1;
    if (syntax->having_clause &&
        !(select->having =
              coerce_argument(binder, bind_expr(binder, syntax->having_clause), &type_bool, "HAVING")))
        return -1;
    return select->having ? check_row_by_row(binder, select->having, "HAVING") : 0;
}

static int refuse_clauses(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    if (syntax->into_clause)
        return bind_error(binder, -1, "25006", "cannot execute SELECT INTO in a read-only transaction");
    if (syntax->n_locking_clause > 0)
        return bind_error(binder, -1, "25006",
                          "cannot execute SELECT FOR UPDATE or SHARE in a read-only transaction");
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

static int bind_argument(struct binder *binder, const PgQuery__Node *node, size_t place)
{
    const struct type *wanted = binder->param_types.items[place];
    struct expr *given = bind_in_clause(binder, node, "EXECUTE parameters");
    if (given && given->traits & HAS_SUBQUERY)
        return bind_error(binder, given->location, "0A000", "cannot use subquery in EXECUTE parameter");
    struct expr *cast = coerce(binder, given, wanted, CAST_ASSIGNMENT);
    if (given && !cast && error_is(binder->err, "42846"))
        return bind_error(binder, given->location, "42804",
                          "parameter $%zu of type %s cannot be coerced to the expected type %s", place + 1,
                          given->type->sql_name, wanted->sql_name);
    return bind_push(binder, &binder->select->targets, make_target(binder, cast, ""));
}

struct select *bind_execute_arguments(struct binder *binder, const PgQuery__ExecuteStmt *syntax)
{
    struct select *select = binder->select = bind_alloc(binder, 1, sizeof *select);
    if (!select || !(binder->scope = make_scope(binder, NULL)) || bind_from(binder, NULL, 0) != 0)
        return NULL;
    for (size_t i = 0; i < syntax->n_params; i++)
        if (bind_argument(binder, syntax->params[i], i) != 0)
            return NULL;
    select->visible_count = select->targets.count;
    return (select->result = make_range(binder, NULL, select->targets.count)) ? select : NULL;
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
    select->parent_clause = clause;
    binder->select = select;
    binder->clause = NULL;
    int status = bind_query(binder, syntax, outer, keep_unknown);
    binder->depth--;
    binder->select = select->parent;
    binder->scope = scope;
    binder->clause = clause;
    return status == 0 && (select->result = make_range(binder, NULL, select->targets.count)) ? select : NULL;
}
