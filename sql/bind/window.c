#include "sql/bind/binder.h"

/* The grammar's bits for a frame. Those of the end are each one place higher than those of the start. */
enum {
    OPTION_STATED = 1 << 0,
    OPTION_ROWS = 1 << 2,
    OPTION_GROUPS = 1 << 3,
    OPTION_CURRENT_ROW = 1 << 9,
    OPTION_PRECEDING = 1 << 11,
    OPTION_FOLLOWING = 1 << 13,
    OPTION_EXCLUDE_CURRENT_ROW = 1 << 15,
    OPTION_EXCLUDE_GROUP = 1 << 16,
    OPTION_EXCLUDE_TIES = 1 << 17,
};

enum { MAX_WINDOWS = 100 };

struct window_definition {
    const PgQuery__WindowDef *syntax;
    struct window *window;
    struct frame frame;
};

int check_row_by_row(struct binder *binder, const struct expr *expr, const char *clause)
{
    if (expr->traits & HAS_WINDOW_CALL)
        return bind_error(binder, expr->location, "42P20", "window functions are not allowed in %s", clause);
    if (expr->traits & HAS_GENERATOR)
        return bind_error(binder, expr->location, "0A000", "set-returning functions are not allowed in %s",
                          clause);
    return 0;
}

static const struct window_definition *find_definition(const struct binder *binder, const char *name)
{
    for (size_t i = 0; i < binder->scope->windows.count; i++) {
        const struct window_definition *definition = binder->scope->windows.items[i];
        if (strcmp(definition->syntax->name, name) == 0)
            return definition;
    }
    return NULL;
}

static const struct window_definition *need_definition(struct binder *binder, const char *name, int location)
{
    const struct window_definition *found = find_definition(binder, name);
    return found ? found : bind_fail(binder, location, "42704", "window \"%s\" does not exist", name);
}

/* `node` is an item of ORDER BY or of PARTITION BY. */
static int add_key(struct binder *binder, const PgQuery__Node *node, struct list *keys)
{
    const PgQuery__SortBy *sort = NODE_IS(node, SORT_BY) ? node->sort_by : NULL;
    struct sort_key *key = bind_alloc(binder, 1, sizeof *key);
    if (bind_push(binder, keys, key) != 0 ||
        !(key->expr = coerce_unknown_to_text(binder, bind_expr(binder, sort ? sort->node : node))) ||
        check_row_by_row(binder, key->expr, "window definitions") != 0)
        return -1;
    return sort ? bind_sort_order(binder, sort, key->expr, &key->order)
                : check_comparable(binder, key->expr, false);
}

static int inherit_keys(struct binder *binder, const PgQuery__WindowDef *syntax, struct window *window)
{
    const struct window_definition *base = need_definition(binder, syntax->refname, syntax->location);
    if (!base)
        return -1;
    const struct list *keys = &base->window->keys;
    const char *overridden = syntax->n_partition_clause > 0 ? "PARTITION BY"
                             : syntax->n_order_clause > 0 && keys->count > base->window->partition_count
                                 ? "ORDER BY"
                                 : NULL;
    if (overridden)
        return bind_error(binder, syntax->location, "42P20", "cannot override %s clause of window \"%s\"",
                          overridden, syntax->refname);
    if (base->syntax->frame_options & OPTION_STATED)
        return bind_error(binder, syntax->location, "42P20",
                          "cannot copy window \"%s\" because it has a frame clause", syntax->refname);
    window->partition_count = base->window->partition_count;
    for (size_t i = 0; i < keys->count; i++) {
        struct sort_key *key = bind_alloc(binder, 1, sizeof *key);
        if (bind_push(binder, &window->keys, key) != 0)
            return -1;
        *key = *(const struct sort_key *)keys->items[i];
    }
    return 0;
}

/* The query's window with those keys. */
static struct window *bind_keys(struct binder *binder, const PgQuery__WindowDef *syntax)
{
    struct window *window = bind_alloc(binder, 1, sizeof *window);
    if (!window || (syntax->refname[0] && inherit_keys(binder, syntax, window) != 0))
        return NULL;
    for (size_t i = 0; i < syntax->n_partition_clause; i++, window->partition_count++)
        if (add_key(binder, syntax->partition_clause[i], &window->keys) != 0)
            return NULL;
    for (size_t i = 0; i < syntax->n_order_clause; i++)
        if (add_key(binder, syntax->order_clause[i], &window->keys) != 0)
            return NULL;
    struct list *known = &binder->select->windows;
    for (size_t i = 0; i < known->count; i++) {
        struct window *other = known->items[i];
        if (other->partition_count == window->partition_count &&
            sort_keys_match(binder->fingerprint, &other->keys, &window->keys))
            return other;
    }
    return bind_push_bounded(binder, known, window, MAX_WINDOWS, "windows") == 0 ? window : NULL;
}

/* What the distance between two values is measured in, or NULL. */
static const struct type *distance_type(const struct type *key)
{
    switch (key->family) {
    case KEY_INTEGER:
        return key == &type_int2 || key == &type_int4 || key == &type_int8 ? &type_int8 : NULL;
    case KEY_FLOAT:
        return &type_float8;
    case KEY_NUMERIC:
        return &type_numeric;
    case KEY_DATE:
    case KEY_TIMESTAMP:
    case KEY_TIMESTAMPTZ:
    case KEY_TIME:
    case KEY_TIMETZ:
    case KEY_INTERVAL:
        return &type_interval;
    default:
        return NULL;
    }
}

static struct expr *bind_distance(struct binder *binder, const struct window *window, struct expr *offset,
                                  struct frame_bound *bound)
{
    if (window->keys.count != window->partition_count + 1)
        return bind_fail(binder, offset->location, "42P20",
                         "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    const struct sort_key *key = window->keys.items[window->partition_count];
    const struct type *key_type = key->expr->type, *type = distance_type(key_type);
    if (type == &type_int8 && offset->type == &type_unknown && !settle_unknown(binder, offset, key_type))
        return NULL;
    struct expr *distance = type ? coerce(binder, offset, type, CAST_IMPLICIT) : NULL;
    if (!type || (!distance && error_is(binder->err, "42846")))
        return bind_fail(
            binder, offset->location, "0A000",
            "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s and offset type %s",
            key_type->sql_name, offset->type->sql_name);
    const char *sign = (bound->kind == BOUND_PRECEDING) != key->order.descending ? "-" : "+";
    bound->shift = distance ? resolve_operator(sign, key_type, type, binder->arena, binder->err) : NULL;
    return bound->shift ? distance : NULL;
}

static int bind_bound(struct binder *binder, struct window_definition *definition, int options,
                      const PgQuery__Node *node, struct frame_bound *bound)
{
    static const char *const units[] = {
        [FRAME_RANGE] = "RANGE", [FRAME_ROWS] = "ROWS", [FRAME_GROUPS] = "GROUPS"};
    bound->kind = options & OPTION_CURRENT_ROW ? BOUND_CURRENT_ROW
                  : options & OPTION_PRECEDING ? BOUND_PRECEDING
                  : options & OPTION_FOLLOWING ? BOUND_FOLLOWING
                                               : BOUND_UNBOUNDED;
    if (!node)
        return 0;
    const char *unit = units[definition->frame.unit];
    struct expr *offset = bind_in_clause(binder, node, unit);
    if (!offset)
        return -1;
    bound->offset = definition->frame.unit == FRAME_RANGE
                        ? bind_distance(binder, definition->window, offset, bound)
                        : coerce_argument(binder, offset, &type_int8, unit);
    if (bound->offset && reads_own_columns(binder, offset))
        return bind_error(binder, offset->location, "42P10", "argument of %s must not contain variables",
                          unit);
    return bound->offset ? 0 : -1;
}

static struct window_definition *bind_definition(struct binder *binder, const PgQuery__WindowDef *syntax)
{
    struct window_definition *definition = bind_alloc(binder, 1, sizeof *definition);
    struct window *window = definition ? bind_keys(binder, syntax) : NULL;
    if (!window)
        return NULL;
    int options = syntax->frame_options;
    *definition = (struct window_definition){syntax, window};
    struct frame *frame = &definition->frame;
    frame->unit = options & OPTION_ROWS ? FRAME_ROWS : options & OPTION_GROUPS ? FRAME_GROUPS : FRAME_RANGE;
    frame->exclusion = options & OPTION_EXCLUDE_CURRENT_ROW ? EXCLUDE_CURRENT_ROW
                       : options & OPTION_EXCLUDE_GROUP     ? EXCLUDE_GROUP
                       : options & OPTION_EXCLUDE_TIES      ? EXCLUDE_TIES
                                                            : EXCLUDE_NOTHING;
    if (frame->unit == FRAME_GROUPS && window->keys.count == window->partition_count)
        return bind_fail(binder, syntax->location, "42P20", "GROUPS mode requires an ORDER BY clause");
    if (bind_bound(binder, definition, options, syntax->start_offset, &frame->start) != 0 ||
        bind_bound(binder, definition, options >> 1, syntax->end_offset, &frame->end) != 0)
        return NULL;
    return definition;
}

int bind_window_clause(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    for (size_t i = 0; i < syntax->n_window_clause; i++) {
        const PgQuery__WindowDef *window = syntax->window_clause[i]->window_def;
        if (find_definition(binder, window->name))
            return bind_error(binder, window->location, "42P20", "window \"%s\" is already defined",
                              window->name);
        if (bind_push_bounded(binder, &binder->scope->windows, bind_definition(binder, window), MAX_TARGETS,
                              "named windows") != 0)
            return -1;
    }
    return 0;
}

static bool calls_match(struct binder *binder, const struct window_call *a, const struct window_call *b)
{
    const struct frame *x = &a->frame, *y = &b->frame;
    return x->unit == y->unit && x->exclusion == y->exclusion && x->start.kind == y->start.kind &&
           x->end.kind == y->end.kind && aggregates_match(binder->fingerprint, &a->function, &b->function) &&
           exprs_match(binder->fingerprint, x->start.offset, y->start.offset) &&
           exprs_match(binder->fingerprint, x->end.offset, y->end.offset);
}

static int check_call(struct binder *binder, const PgQuery__FuncCall *call, const struct expr *as_call)
{
    const char *missing = call->agg_distinct                             ? "DISTINCT"
                          : call->n_agg_order > 0                        ? "aggregate ORDER BY"
                          : call->agg_filter && as_call->routine->window ? "FILTER"
                                                                         : NULL;
    if (missing)
        return bind_error(binder, call->location, "0A000", "%s is not implemented for window function %s",
                          missing, as_call->routine->name);
    if (as_call->traits & HAS_WINDOW_CALL)
        return bind_error(binder, call->location, "42P20", "window function calls cannot be nested");
    if (binder->clause)
        return bind_error(binder, call->location, "42P20", "window functions are not allowed in %s",
                          binder->clause);
    return 0;
}

/* Where ties are excluded from a frame that lacks the current row, PostgreSQL 15 looks for that row all the
 * same, and gives a wrong NULL or an internal error. */
static int check_ties(struct binder *binder, const struct frame *frame, const char *name, int location)
{
    bool picks_row =
        strcmp(name, "first_value") == 0 || strcmp(name, "last_value") == 0 || strcmp(name, "nth_value") == 0;
    if (!picks_row || frame->unit != FRAME_ROWS || frame->exclusion != EXCLUDE_TIES ||
        (frame->start.kind != BOUND_FOLLOWING && frame->end.kind != BOUND_PRECEDING))
        return 0;
    return bind_error(binder, location, "0A000",
                      "%s with EXCLUDE TIES is not supported in a ROWS frame without the current row", name);
}

struct expr *bind_window_call(struct binder *binder, const PgQuery__FuncCall *syntax, struct expr *as_call)
{
    struct window_call *call = bind_alloc(binder, 1, sizeof *call);
    if (!call || check_call(binder, syntax, as_call) != 0 ||
        fill_aggregate(binder, syntax, as_call, &call->function) != 0)
        return NULL;
    const PgQuery__WindowDef *over = syntax->over;
    const struct window_definition *definition =
        over->name[0] ? need_definition(binder, over->name, over->location) : bind_definition(binder, over);
    if (!definition || check_ties(binder, &definition->frame, as_call->routine->name, syntax->location) != 0)
        return NULL;
    call->frame = definition->frame;
    struct list *known = &definition->window->calls;
    for (size_t i = 0; i < known->count && !(as_call->traits & HAS_VOLATILE_CALL); i++)
        if (calls_match(binder, call, known->items[i]))
            return ((struct window_call *)known->items[i])->column;
    if (!(call->column = make_computed_column(binder, as_call, true)) ||
        bind_push_bounded(binder, known, call, MAX_TARGETS, "functions over one window") != 0)
        return NULL;
    call->column->traits |= HAS_WINDOW_CALL;
    return call->column;
}
