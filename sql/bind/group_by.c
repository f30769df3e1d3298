/* GROUP BY, spelled out as a list of grouping sets. A set is a list of the keys' columns. */
#include "sql/bind/binder.h"

enum { MAX_GROUPING_SETS = 4096, MAX_KEYS_OF_ALL_SETS = 1 << 17, CUBE_MAX_ELEMENTS = 12 };

static struct expr *bind_key(struct binder *binder, const PgQuery__Node *node)
{
    struct select *select = binder->select;
    size_t place = 0;
    if (find_target(binder, node, "GROUP BY", &place) != 0)
        return NULL;
    struct expr *expr = ((struct target *)select->targets.items[place])->expr;
    if (expr->traits & HAS_WINDOW_CALL)
        return bind_fail(binder, expr->location, "42P20", "window functions are not allowed in GROUP BY");
    if (expr->traits & HAS_AGGREGATE)
        return bind_fail(binder, expr->location, "42803", "aggregate functions are not allowed in GROUP BY");
    for (size_t i = 0; i < select->group.count; i++)
        if (exprs_match(binder->fingerprint, expr, select->group_exprs.items[i]))
            return select->group.items[i];
    generate_before_grouping(binder, expr);
    /* A set that leaves the key out clears its slot, which must not be another query's. */
    bool is_own_column = expr->kind == EXPR_COLUMN && expr->column.range->owner == select;
    struct expr *column = is_own_column ? expr : make_computed_column(binder, expr, false);
    if (bind_push(binder, &select->group, column) != 0 || bind_push(binder, &select->group_exprs, expr) != 0)
        return NULL;
    return column;
}

/* Adds an expression to the set, or those of a list in brackets. */
static int add_keys(struct binder *binder, const PgQuery__Node *node, struct list *set)
{
    if (NODE_IS(node, ROW_EXPR) &&
        node->row_expr->row_format == PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
        for (size_t i = 0; i < node->row_expr->n_args; i++)
            if (add_keys(binder, node->row_expr->args[i], set) != 0)
                return -1;
        return 0;
    }
    struct expr *key = bind_key(binder, node);
    return key && list_has(set, key) ? 0 : bind_push(binder, set, key);
}

static int unite(struct binder *binder, struct list *set, const struct list *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!list_has(set, more->items[i]) && bind_push(binder, set, more->items[i]) != 0)
            return -1;
    return 0;
}

static struct list *add_empty_set(struct binder *binder, struct list *sets)
{
    if (sets->count == MAX_GROUPING_SETS)
        return bind_fail(binder, -1, "54001", "too many grouping sets present (maximum %d)",
                         MAX_GROUPING_SETS);
    if (sets->count * binder->select->group.count > MAX_KEYS_OF_ALL_SETS)
        return bind_fail(binder, -1, "54001", "too many grouping sets for so many keys");
    struct list *set = bind_alloc(binder, 1, sizeof *set);
    return bind_push(binder, sets, set) == 0 ? set : NULL;
}

static int add_rollup_or_cube(struct binder *binder, const PgQuery__GroupingSet *syntax, struct list *sets)
{
    bool is_cube = syntax->kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_CUBE;
    size_t count = syntax->n_content;
    if (is_cube && count > CUBE_MAX_ELEMENTS)
        return bind_error(binder, syntax->location, "54011", "CUBE is limited to %d elements",
                          CUBE_MAX_ELEMENTS);
    struct list *elements = bind_alloc(binder, count, sizeof *elements);
    if (!elements)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (add_keys(binder, syntax->content[i], &elements[i]) != 0)
            return -1;
    /* For a cube `choice` has a bit for each element, and for a rollup it is how many are taken. */
    for (size_t choice = is_cube ? (size_t)1 << count : count + 1; choice-- > 0;) {
        struct list *set = add_empty_set(binder, sets);
        if (!set)
            return -1;
        for (size_t i = 0; i < count; i++)
            if ((is_cube ? choice >> (count - 1 - i) & 1 : i < choice) &&
                unite(binder, set, &elements[i]) != 0)
                return -1;
    }
    return 0;
}

static int add_sets(struct binder *binder, const PgQuery__Node *node, struct list *sets)
{
    const PgQuery__GroupingSet *syntax = NODE_IS(node, GROUPING_SET) ? node->grouping_set : NULL;
    if (!syntax || syntax->kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_EMPTY) {
        struct list *set = add_empty_set(binder, sets);
        return !set ? -1 : syntax ? 0 : add_keys(binder, node, set);
    }
    if (syntax->kind != PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_SETS)
        return add_rollup_or_cube(binder, syntax, sets);
    for (size_t i = 0; i < syntax->n_content; i++)
        if (add_sets(binder, syntax->content[i], sets) != 0)
            return -1;
    return 0;
}

/* Replaces the sets with their unions with each of `factors`. */
static int multiply(struct binder *binder, struct list *sets, const struct list *factors)
{
    struct list product = {0};
    for (size_t i = 0; i < sets->count; i++) {
        for (size_t j = 0; j < factors->count; j++) {
            struct list *set = add_empty_set(binder, &product);
            if (!set || unite(binder, set, sets->items[i]) != 0 || unite(binder, set, factors->items[j]) != 0)
                return -1;
        }
    }
    *sets = product;
    return 0;
}

static bool is_same_set(const struct list *a, const struct list *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = list_has(b, a->items[i]);
    return same;
}

static void drop_repeated_sets(struct list *sets)
{
    size_t kept = 0;
    for (size_t i = 0; i < sets->count; i++) {
        size_t earlier = 0;
        while (earlier < kept && !is_same_set(sets->items[earlier], sets->items[i]))
            earlier++;
        if (earlier == kept)
            sets->items[kept++] = sets->items[i];
    }
    sets->count = kept;
}

int bind_group_by(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct select *select = binder->select;
    size_t target_count = select->targets.count;
    select->grouped = syntax->n_group_clause > 0;
    if (!add_empty_set(binder, &select->grouping_sets))
        return -1;
    for (size_t i = 0; i < syntax->n_group_clause; i++) {
        struct list factors = {0};
        if (add_sets(binder, syntax->group_clause[i], &factors) != 0 ||
            multiply(binder, &select->grouping_sets, &factors) != 0)
            return -1;
    }
    if (syntax->group_distinct)
        drop_repeated_sets(&select->grouping_sets);
    select->targets.count = target_count; /* nothing reads those that it added */
    return 0;
}
