/* ORDER BY, DISTINCT and LIMIT. */
#include "sql/bind/binder.h"

static struct target *target_at(const struct binder *binder, size_t place)
{
    return binder->select->targets.items[place];
}

/* Each returns 1 and sets `place` if the node names a visible target in its way, 0 if it does not, or -1. */
static int target_by_name(struct binder *binder, const PgQuery__ColumnRef *column, const char *clause,
                          size_t *place)
{
    const char *name = syntax_string(column->fields[0]);
    if (column->n_fields > 1 || (strcmp(clause, "GROUP BY") == 0 && scope_has_column(binder->scope, name)))
        return 0;
    int found = 0;
    for (size_t i = 0; i < binder->select->visible_count; i++) {
        if (strcmp(target_at(binder, i)->name, name) != 0)
            continue;
        if (found &&
            !exprs_match(binder->fingerprint, target_at(binder, *place)->expr, target_at(binder, i)->expr))
            return bind_error(binder, column->location, "42702", "%s \"%s\" is ambiguous", clause, name);
        if (!found)
            *place = i;
        found = 1;
    }
    return found;
}

static int target_by_position(struct binder *binder, const PgQuery__AConst *constant, const char *clause,
                              size_t *place)
{
    if (constant->isnull || constant->val_case != PG_QUERY__A__CONST__VAL_IVAL)
        return bind_error(binder, constant->location, "42601", "non-integer constant in %s", clause);
    int32_t position = constant->ival->ival;
    if (position < 1 || (size_t)position > binder->select->visible_count)
        return bind_error(binder, constant->location, "42P10", "%s position %d is not in select list", clause,
                          position);
    *place = (size_t)position - 1;
    return 1;
}

/* Adds a hidden target if no other has the expression. */
static int target_by_expr(struct binder *binder, const PgQuery__Node *node, size_t *place)
{
    struct list *targets = &binder->select->targets;
    struct expr *expr = bind_expr(binder, node);
    if (!expr)
        return -1;
    for (*place = 0; *place < targets->count; ++*place)
        if (exprs_match(binder->fingerprint, target_at(binder, *place)->expr, expr))
            return 1;
    return bind_push_bounded(binder, targets, make_target(binder, expr, "?column?"), MAX_TARGETS,
                             "columns and keys") == 0
               ? 1
               : -1;
}

int find_target(struct binder *binder, const PgQuery__Node *node, const char *clause, size_t *place)
{
    int found = NODE_IS(node, COLUMN_REF) ? target_by_name(binder, node->column_ref, clause, place)
                : NODE_IS(node, A_CONST)  ? target_by_position(binder, node->a_const, clause, place)
                                          : 0;
    if (found == 0)
        found = target_by_expr(binder, node, place);
    if (found < 0 || !coerce_unknown_to_text(binder, target_at(binder, *place)->expr))
        return -1;
    return check_comparable(binder, target_at(binder, *place)->expr, strcmp(clause, "ORDER BY") == 0);
}

static bool has_target(const struct list *keys, size_t target)
{
    for (size_t i = 0; i < keys->count; i++)
        if (((const struct target_key *)keys->items[i])->target == target)
            return true;
    return false;
}

static int add_key(struct binder *binder, struct list *keys, struct target_key key)
{
    if (has_target(keys, key.target))
        return 0;
    struct target_key *copy = bind_alloc(binder, 1, sizeof *copy);
    if (copy)
        *copy = key;
    return bind_push(binder, keys, copy);
}

/* Returns 1 if ORDER BY ... USING descends, 0 if it ascends, or -1. */
static int direction_of_operator(struct binder *binder, const PgQuery__SortBy *syntax,
                                 const struct type *type)
{
    const char *name = bind_operator_name(binder, syntax->use_op, syntax->n_use_op, syntax->location);
    if (!name || !resolve_operator(name, type, type, binder->arena, binder->err))
        return syntax_locate(binder->err, syntax->location);
    if (strcmp(name, "<") == 0 || strcmp(name, ">") == 0)
        return name[0] == '>';
    if (strcmp(name, "~<~") == 0 || strcmp(name, "~>~") == 0)
        return bind_error(binder, syntax->location, "0A000", "ORDER BY USING %s is not supported", name);
    return bind_error(binder, syntax->location, "42809", "operator %s is not a valid ordering operator",
                      name);
}

int bind_sort_order(struct binder *binder, const PgQuery__SortBy *syntax, struct expr *sorted,
                    struct key_order *order)
{
    int descending = syntax->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_USING
                         ? direction_of_operator(binder, syntax, sorted->type)
                         : syntax->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
    if (descending < 0 || check_comparable(binder, sorted, true) != 0 ||
        bind_ordering(binder, &sorted, 1, &order->collation) != 0)
        return -1;
    order->descending = descending;
    order->nulls_first = syntax->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                             ? order->descending
                             : syntax->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    return 0;
}

int bind_order_by(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    for (size_t i = 0; i < syntax->n_sort_clause; i++) {
        const PgQuery__SortBy *sort = syntax->sort_clause[i]->sort_by;
        struct target_key key = {0};
        if (find_target(binder, sort->node, "ORDER BY", &key.target) != 0 ||
            bind_sort_order(binder, sort, target_at(binder, key.target)->expr, &key.order) != 0 ||
            add_key(binder, &select->order, key) != 0)
            return -1;
        if (syntax->op != PG_QUERY__SET_OPERATION__SETOP_NONE && key.target >= select->visible_count)
            return bind_error(binder, target_at(binder, key.target)->expr->location, "0A000",
                              "invalid UNION/INTERSECT/EXCEPT ORDER BY clause");
    }
    return 0;
}

/* ORDER BY must start with the DISTINCT ON keys. If it has only some of them, it gains the rest. */
static int bind_distinct_on(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    select->distinct_on = true;
    for (size_t i = 0; i < syntax->n_distinct_clause; i++) {
        struct target_key key = {0};
        if (find_target(binder, syntax->distinct_clause[i], "DISTINCT ON", &key.target) != 0 ||
            bind_ordering(binder, &target_at(binder, key.target)->expr, 1, &key.order.collation) != 0 ||
            add_key(binder, &select->distinct_keys, key) != 0)
            return -1;
    }
    for (size_t i = 0; i < select->order.count && i < select->distinct_keys.count; i++)
        if (!has_target(&select->distinct_keys, ((struct target_key *)select->order.items[i])->target))
            return bind_error(binder, -1, "42P10",
                              "SELECT DISTINCT ON expressions must match initial ORDER BY expressions");
    for (size_t i = 0; i < select->distinct_keys.count; i++)
        if (add_key(binder, &select->order, *(struct target_key *)select->distinct_keys.items[i]) != 0)
            return -1;
    /* PostgreSQL puts them off until after DISTINCT ON, unless they are sorted by. */
    bool put_off = select->generators.count > 0 && syntax->n_sort_clause > 0;
    for (size_t i = 0; put_off && i < select->order.count; i++)
        put_off = !(target_at(binder, ((struct target_key *)select->order.items[i])->target)->expr->traits &
                    HAS_GENERATOR);
    if (put_off)
        return bind_error(binder, -1, "0A000", "set-returning functions above DISTINCT ON are not supported");
    return 0;
}

int bind_distinct(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    if (syntax->n_distinct_clause == 0)
        return 0;
    if (syntax->distinct_clause[0]->node_case != PG_QUERY__NODE__NODE__NOT_SET)
        return bind_distinct_on(binder, syntax);
    select->distinct = true;
    if (select->targets.count > select->visible_count)
        return bind_error(binder, target_at(binder, select->visible_count)->expr->location, "42P10",
                          "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    if (select->visible_count == 0)
        return bind_error(binder, -1, "42601", "SELECT DISTINCT must have at least one column");
    for (size_t i = 0; i < select->visible_count; i++)
        if (!coerce_unknown_to_text(binder, target_at(binder, i)->expr) ||
            check_comparable(binder, target_at(binder, i)->expr, false) != 0 ||
            add_key(binder, &select->distinct_keys, (struct target_key){.target = i}) != 0)
            return -1;
    return 0;
}

static struct expr *bind_row_count(struct binder *binder, const PgQuery__Node *node, const char *clause)
{
    struct expr *count = coerce_argument(binder, bind_in_clause(binder, node, clause), &type_int8, clause);
    if (count && reads_own_columns(binder, count))
        return bind_fail(binder, count->location, "42P10", "argument of %s must not contain variables",
                         clause);
    return count;
}

int bind_limit(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    select->with_ties = syntax->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES;
    if (select->with_ties && NODE_IS(syntax->limit_count, A_CONST) && syntax->limit_count->a_const->isnull)
        return bind_error(binder, -1, "2201W",
                          "row count cannot be null in FETCH FIRST ... WITH TIES clause");
    if (syntax->limit_offset && !(select->offset = bind_row_count(binder, syntax->limit_offset, "OFFSET")))
        return -1;
    if (syntax->limit_count && !(select->limit = bind_row_count(binder, syntax->limit_count, "LIMIT")))
        return -1;
    return 0;
}
