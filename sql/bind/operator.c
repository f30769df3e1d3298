#include "sql/bind/binder.h"

const char *bind_operator_name(struct binder *binder, PgQuery__Node *const *parts, size_t count, int location)
{
    const char *name = syntax_builtin_name(parts, count);
    return name ? name
                : bind_fail(binder, location, "0A000", "operators outside pg_catalog are not supported");
}

struct expr **bind_fields(struct binder *binder, const PgQuery__Node *node, size_t *count)
{
    if (is_row_constructor(node)) {
        const struct expr *row = bind_expr(binder, node);
        *count = row ? row->arg_count : 0;
        if (row && *count == 0)
            return bind_fail(binder, row->location, "0A000", "cannot compare rows of zero length");
        return row ? row->args : NULL;
    }
    *count = 1;
    return bind_exprs(binder, (PgQuery__Node *const *)&node, 1);
}

static struct expr *make_comparison(struct binder *binder, const char *name, struct expr *left,
                                    struct expr *right, int location)
{
    struct expr *comparison = make_operator(binder, name, left, right, location);
    if (comparison && comparison->type != &type_bool)
        return bind_fail(binder, location, "42804",
                         "row comparison operator must yield type boolean, not type %s",
                         comparison->type->sql_name);
    return comparison;
}

/* (a, b) < (x, y) is a < x OR (a = x AND b < y). */
static struct expr *order_rows(struct binder *binder, const char *name, struct expr **left,
                               struct expr **right, size_t count, int location)
{
    if (count > KEY_MAX_COLUMNS)
        return bind_fail(binder, location, "54011", "rows of more than %d fields cannot be ordered",
                         KEY_MAX_COLUMNS);
    if (count == 1)
        return make_comparison(binder, name, *left, *right, location);
    if (((*left)->traits | (*right)->traits) & HAS_VOLATILE_CALL)
        return bind_fail(binder, location, "0A000",
                         "volatile functions in row comparisons are not supported");
    struct expr *decided = make_comparison(binder, name[0] == '<' ? "<" : ">", *left, *right, location);
    struct expr *tied = decided ? make_comparison(binder, "=", *left, *right, location) : NULL;
    struct expr *rest = tied ? order_rows(binder, name, left + 1, right + 1, count - 1, location) : NULL;
    rest = make_logic(binder, EXPR_AND, (struct expr *[]){tied, rest}, 2);
    return make_logic(binder, EXPR_OR, (struct expr *[]){decided, rest}, 2);
}

struct expr *compare_rows(struct binder *binder, const char *name, struct expr **left, struct expr **right,
                          size_t count, int location)
{
    bool is_equal = strcmp(name, "=") == 0;
    if (count == 1 || is_equal || strcmp(name, "<>") == 0) {
        struct expr **pairs = bind_alloc(binder, count, sizeof(struct expr *));
        for (size_t i = 0; pairs && i < count; i++)
            if (!(pairs[i] = make_comparison(binder, name, left[i], right[i], location)))
                return NULL;
        return pairs ? make_logic(binder, is_equal ? EXPR_AND : EXPR_OR, pairs, count) : NULL;
    }
    if ((name[0] == '<' || name[0] == '>') && (name[1] == '\0' || strcmp(name + 1, "=") == 0)) {
        /* The bound on the first field says nothing new, but an index can use it. */
        struct expr *whole = order_rows(binder, name, left, right, count, location);
        struct expr *bound =
            whole ? make_comparison(binder, name[0] == '<' ? "<=" : ">=", *left, *right, location) : NULL;
        return make_logic(binder, EXPR_AND, (struct expr *[]){bound, whole}, 2);
    }
    return bind_fail(binder, location, "0A000",
                     "could not determine interpretation of row comparison operator %s", name);
}

/* Binds two rows of one length, or two plain values, and returns that length; 0 on failure. */
static size_t bind_sides(struct binder *binder, const PgQuery__Node *left_node,
                         const PgQuery__Node *right_node, struct expr ***left, struct expr ***right,
                         int location)
{
    size_t left_count = 1, right_count = 1;
    bool are_rows = NODE_IS(left_node, ROW_EXPR) && NODE_IS(right_node, ROW_EXPR);
    if (are_rows && left_node->row_expr->n_args + right_node->row_expr->n_args == 0) {
        bind_fail(binder, location, "0A000", "cannot compare rows of zero length");
        return 0;
    }
    if (!(*left = are_rows ? bind_fields(binder, left_node, &left_count)
                           : bind_exprs(binder, (PgQuery__Node *const *)&left_node, 1)) ||
        !(*right = are_rows ? bind_fields(binder, right_node, &right_count)
                            : bind_exprs(binder, (PgQuery__Node *const *)&right_node, 1)))
        return 0;
    if (left_count != right_count) {
        bind_fail(binder, location, "42601", "unequal number of entries in row expressions");
        return 0;
    }
    return left_count;
}

static struct expr *compare_with_subquery(struct binder *binder, const char *name, const PgQuery__Node *row,
                                          const PgQuery__SubLink *sublink, int location)
{
    size_t count;
    struct expr **left = bind_fields(binder, row, &count);
    struct expr *subject = left ? bind_row_subquery(binder, sublink) : NULL,
                *shared = share_subject(binder, subject);
    struct expr **right = subject && shared ? bind_alloc(binder, count, sizeof(struct expr *)) : NULL;
    if (!right)
        return NULL;
    if (count != subject->fields->count)
        return bind_fail(binder, sublink->location, "42601", "subquery has too %s columns",
                         count < subject->fields->count ? "many" : "few");
    for (size_t i = 0; i < count; i++)
        if (!(right[i] = make_field(binder, shared, i)))
            return NULL;
    return with_subject(binder, subject, shared, compare_rows(binder, name, left, right, count, location));
}

static struct expr *bind_binary(struct binder *binder, const char *name, const PgQuery__Node *left_node,
                                const PgQuery__Node *right_node, int location)
{
    if (is_row_constructor(left_node) && NODE_IS(right_node, SUB_LINK) &&
        right_node->sub_link->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK)
        return compare_with_subquery(binder, name, left_node, right_node->sub_link, location);
    struct expr **left, **right;
    size_t count = bind_sides(binder, left_node, right_node, &left, &right, location);
    if (count == 0)
        return NULL;
    if (NODE_IS(left_node, ROW_EXPR) && NODE_IS(right_node, ROW_EXPR))
        return compare_rows(binder, name, left, right, count, location);
    return make_operator(binder, name, *left, *right, location);
}

static struct expr *bind_prefix(struct binder *binder, const char *name, const PgQuery__AExpr *syntax)
{
    struct expr *arg = bind_expr(binder, syntax->rexpr);
    if (!arg)
        return NULL;
    return make_call(binder, resolve_operator(name, NULL, arg->type, binder->arena, binder->err), &arg,
                     syntax->location);
}

static bool is_null_constant(const PgQuery__Node *node)
{
    return NODE_IS(node, A_CONST) && node->a_const->isnull;
}

static struct expr *bind_distinct_from(struct binder *binder, const PgQuery__AExpr *syntax)
{
    if (is_null_constant(syntax->lexpr) || is_null_constant(syntax->rexpr)) {
        struct expr *other =
            bind_expr(binder, is_null_constant(syntax->rexpr) ? syntax->lexpr : syntax->rexpr);
        return make_not(binder, make_logic(binder, EXPR_IS_NULL, &other, 1));
    }
    struct expr **left, **right;
    size_t count = bind_sides(binder, syntax->lexpr, syntax->rexpr, &left, &right, syntax->location);
    for (size_t i = 0; i < count; i++) {
        if (!(left[i] = make_operator(binder, "=", left[i], right[i], syntax->location)))
            return NULL;
        left[i]->kind = EXPR_DISTINCT;
    }
    return count ? make_logic(binder, EXPR_OR, left, count) : NULL;
}

static struct expr *bind_nullif(struct binder *binder, const PgQuery__AExpr *syntax)
{
    struct expr *left = bind_expr(binder, syntax->lexpr);
    struct expr *right = left ? bind_expr(binder, syntax->rexpr) : NULL;
    struct expr *equal = make_operator(binder, "=", left, right, syntax->location);
    if (!equal)
        return NULL;
    /* The result is the first argument as the operator takes it. */
    struct expr *subject = equal->args[0], *shared = share_subject(binder, subject);
    if (!shared)
        return NULL;
    equal = make_call(binder, equal->routine, (struct expr *[]){shared, equal->args[1]}, syntax->location);
    struct expr *args[] = {equal, make_null(binder, subject->type, -1), shared};
    struct expr *choice = make_expr(binder, EXPR_CASE, subject->type, syntax->location, args, COUNT_OF(args));
    if (choice)
        choice->typmod = subject->typmod;
    return with_subject(binder, subject, shared, choice);
}

static struct expr *bind_bounds(struct binder *binder, const PgQuery__AExpr *syntax, bool negated,
                                bool swapped)
{
    PgQuery__Node *const *bounds = syntax->rexpr->list->items;
    struct expr *low =
        bind_binary(binder, negated ? "<" : ">=", syntax->lexpr, bounds[swapped], syntax->location);
    struct expr *high =
        low ? bind_binary(binder, negated ? ">" : "<=", syntax->lexpr, bounds[!swapped], syntax->location)
            : NULL;
    return make_logic(binder, negated ? EXPR_OR : EXPR_AND, (struct expr *[]){low, high}, 2);
}

static struct expr *bind_between(struct binder *binder, const PgQuery__AExpr *syntax, bool negated,
                                 bool symmetric)
{
    struct expr *forward = bind_bounds(binder, syntax, negated, false);
    if (!forward || !symmetric)
        return forward;
    struct expr *either[] = {forward, bind_bounds(binder, syntax, negated, true)};
    return make_logic(binder, negated ? EXPR_AND : EXPR_OR, either, 2);
}

/* The type that PostgreSQL gives a list's items that read no column, or NULL if it takes them one by one. */
static const struct type *list_type(struct binder *binder, const struct expr *left, const struct list *items)
{
    const struct type **types = bind_alloc(binder, items->count + 1, sizeof(const struct type *));
    if (items->count < 2 || !types)
        return NULL;
    types[0] = left->type;
    for (size_t i = 0; i < items->count; i++)
        types[i + 1] = ((const struct expr *)items->items[i])->type;
    struct error ignored;
    const struct type *common = resolve_common_type(types, items->count + 1, "IN", &ignored);
    for (size_t i = 0; common && i <= items->count; i++) {
        const struct routine *cast;
        if (types[i] != &type_unknown && types[i] != common &&
            resolve_cast(types[i], common, CAST_IMPLICIT, binder->arena, &cast, &ignored) != 0)
            return NULL;
    }
    return common;
}

/* `left` against items of one type: a set look-up if they are constant and keys can decide it. */
static struct expr *match_list(struct binder *binder, struct expr *left, const struct list *items,
                               const struct type *type, int location)
{
    const struct routine *equal = resolve_operator("=", left->type, type, binder->arena, binder->err);
    struct expr **args = bind_alloc(binder, items->count + 1, sizeof(struct expr *));
    if (!equal || !args || !(args[0] = coerce(binder, left, equal->arg_types[0], CAST_IMPLICIT)))
        return bind_locate(binder, location);
    bool is_set = equal->comparison == COMPARE_EQ;
    for (size_t i = 1; i <= items->count; i++) {
        struct expr *item = coerce(binder, items->items[i - 1], type, CAST_IMPLICIT);
        if (!(args[i] = coerce(binder, item, equal->arg_types[1], CAST_IMPLICIT)))
            return NULL;
        is_set = is_set && expr_is_constant(args[i]);
    }
    if (is_set) {
        struct expr *in = make_expr(binder, EXPR_IN, &type_bool, location, args, items->count + 1);
        if (in)
            in->set = binder->plan->set_count++;
        return in;
    }
    struct expr *shared = share_subject(binder, args[0]);
    for (size_t i = 1; i <= items->count; i++)
        args[i] = make_call(binder, equal, (struct expr *[]){shared, args[i]}, location);
    return with_subject(binder, args[0], shared, make_logic(binder, EXPR_OR, args + 1, items->count));
}

static int match_values(struct binder *binder, const PgQuery__AExpr *syntax, const char *name,
                        struct list *matches)
{
    const PgQuery__List *list = syntax->rexpr->list;
    struct expr *left = bind_expr(binder, syntax->lexpr);
    struct expr **items = left ? bind_exprs(binder, list->items, list->n_items) : NULL;
    if (!items)
        return -1;
    struct list fixed = {0}, varying = {0};
    for (size_t i = 0; i < list->n_items; i++) {
        if (bind_push(binder, reads_own_columns(binder, items[i]) ? &varying : &fixed, items[i]) != 0)
            return -1;
    }
    /* Each comparison settles the type of an untyped left side for itself, so each needs its own. */
    bool untyped = left->type == &type_unknown;
    const struct type *type = list_type(binder, left, &fixed);
    if (type) {
        struct expr *match = match_list(binder, left, &fixed, type, syntax->location);
        if (bind_push(binder, matches, name[0] == '=' ? match : make_not(binder, match)) != 0)
            return -1;
    }
    for (size_t i = 0; i < (type ? varying.count : list->n_items); i++) {
        if (untyped && matches->count > 0)
            left = bind_expr(binder, syntax->lexpr);
        struct expr *item = type ? varying.items[i] : items[i];
        if (bind_push(binder, matches, make_operator(binder, name, left, item, syntax->location)) != 0)
            return -1;
    }
    return 0;
}

/* `name` is = for IN and <> for NOT IN. */
static struct expr *bind_in(struct binder *binder, const PgQuery__AExpr *syntax, const char *name)
{
    const PgQuery__List *list = syntax->rexpr->list;
    struct list matches = {0};
    if (NODE_IS(syntax->lexpr, ROW_EXPR)) {
        for (size_t i = 0; i < list->n_items; i++)
            if (bind_push(binder, &matches,
                          bind_binary(binder, name, syntax->lexpr, list->items[i], syntax->location)) != 0)
                return NULL;
    } else if (match_values(binder, syntax, name, &matches) != 0) {
        return NULL;
    }
    return make_logic(binder, name[0] == '=' ? EXPR_OR : EXPR_AND, (struct expr **)matches.items,
                      matches.count);
}

struct expr *bind_operator(struct binder *binder, const PgQuery__AExpr *syntax)
{
    const char *name = bind_operator_name(binder, syntax->name, syntax->n_name, syntax->location);
    if (!name)
        return NULL;
    switch (syntax->kind) {
    case PG_QUERY__A__EXPR__KIND__AEXPR_OP:
    case PG_QUERY__A__EXPR__KIND__AEXPR_LIKE:
    case PG_QUERY__A__EXPR__KIND__AEXPR_ILIKE:
    case PG_QUERY__A__EXPR__KIND__AEXPR_SIMILAR:
        if (!syntax->lexpr)
            return bind_prefix(binder, name, syntax);
        return bind_binary(binder, name, syntax->lexpr, syntax->rexpr, syntax->location);
    case PG_QUERY__A__EXPR__KIND__AEXPR_DISTINCT:
        return bind_distinct_from(binder, syntax);
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT:
        return make_not(binder, bind_distinct_from(binder, syntax));
    case PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF:
        return bind_nullif(binder, syntax);
    case PG_QUERY__A__EXPR__KIND__AEXPR_IN:
        return bind_in(binder, syntax, name);
    case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN:
        return bind_between(binder, syntax, false, false);
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN:
        return bind_between(binder, syntax, true, false);
    case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN_SYM:
        return bind_between(binder, syntax, false, true);
    case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN_SYM:
        return bind_between(binder, syntax, true, true);
    default:
        return bind_quantified(binder, syntax, name);
    }
}
