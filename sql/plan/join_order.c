/* Plans FROM as nested loops. Inner joins, and the left sides of left joins, are flattened into one list of
 * items; anything else is an item with a plan of its own. Items are placed greedily, the one that adds the
 * fewest rows first, and each condition goes to the first place where all that it reads is at hand. An item
 * that is read again and again without the help of an index is kept in a hash table. */
#include "sql/plan/planning.h"

#include <math.h>

static const double SUBQUERY_ROWS = 1000, FUNCTION_ROWS = 10, EQUAL_SHARE = 0.05, OTHER_SHARE = 0.4;

typedef uint64_t item_set;

struct condition {
    struct expr *expr;
    item_set reads;
    bool reads_outside; /* of these items */
    bool placed;
};

struct item {
    const struct from *from;
    item_set needs; /* those that must come before it */
    bool is_outer;
    bool is_correlated;
    struct list on; /* struct condition, if it is outer */
    double rows;
};

struct joining {
    struct planner *planner;
    struct item items[JOIN_MAX_INPUTS];
    size_t count;
    struct list conditions; /* struct condition: WHERE, and ON of inner joins */
    item_set placed;
};

static item_set only(size_t item)
{
    return (item_set)1 << item;
}

static bool writes_range(const struct from *from, const struct range *range)
{
    return from->range ? from->range == range
                       : writes_range(from->left, range) || writes_range(from->right, range);
}

struct reading {
    const struct joining *joining;
    item_set items;
    bool outside;
};

static int note_read(const struct expr *column, void *context)
{
    struct reading *reading = context;
    for (size_t i = 0; i < reading->joining->count; i++) {
        if (writes_range(reading->joining->items[i].from, column->column.range)) {
            reading->items |= only(i);
            return 0;
        }
    }
    reading->outside = true;
    return 0;
}

static struct reading read_expr(const struct joining *joining, const struct expr *expr)
{
    struct reading reading = {joining};
    expr_visit_columns(expr, note_read, &reading);
    return reading;
}

/* What LATERAL and correlation make an item read beside its own slots. */
static void read_from(const struct from *from, struct reading *reading)
{
    for (size_t i = 0; from->select && i < from->select->outer_columns.count; i++)
        note_read(from->select->outer_columns.items[i], reading);
    for (size_t i = 0; i < from->generators.count; i++)
        expr_visit_columns(((const struct generator *)from->generators.items[i])->call, note_read, reading);
    if (from->on)
        expr_visit_columns(from->on, note_read, reading);
    if (from->left) {
        read_from(from->left, reading);
        read_from(from->right, reading);
    }
}

static int add_conditions(struct joining *joining, const struct list *exprs, struct list *conditions)
{
    for (size_t i = 0; i < exprs->count; i++) {
        struct condition *condition = planner_alloc(joining->planner, 1, sizeof *condition);
        if (planner_push(joining->planner, conditions, condition) != 0)
            return -1;
        condition->expr = exprs->items[i];
    }
    return 0;
}

static int add_on(struct joining *joining, struct expr *on, struct list *conditions)
{
    struct planner *planner = joining->planner;
    struct list exprs = {0};
    if (prepare_expr(planner, on) != 0 || expr_split_and(on, &exprs, planner->arena, planner->err) != 0)
        return -1;
    return add_conditions(joining, &exprs, conditions);
}

static int add_item(struct joining *joining, struct item item)
{
    if (joining->count == JOIN_MAX_INPUTS)
        return error_set(joining->planner->err, "54001", NULL, "a query can join at most %d tables",
                         JOIN_MAX_INPUTS);
    joining->items[joining->count++] = item;
    return 0;
}

static int flatten(struct joining *joining, const struct from *from)
{
    if (from->kind != FROM_INNER_JOIN && from->kind != FROM_LEFT_JOIN)
        return add_item(joining, (struct item){.from = from});
    size_t first = joining->count;
    if (flatten(joining, from->left) != 0)
        return -1;
    if (from->kind == FROM_INNER_JOIN)
        return flatten(joining, from->right) != 0 ? -1 : add_on(joining, from->on, &joining->conditions);
    struct item outer = {.from = from->right, .is_outer = true};
    for (size_t i = first; i < joining->count; i++)
        outer.needs |= only(i);
    return add_on(joining, from->on, &outer.on) != 0 ? -1 : add_item(joining, outer);
}

static void survey_conditions(const struct joining *joining, const struct list *conditions, item_set last)
{
    for (size_t i = 0; i < conditions->count; i++) {
        struct condition *condition = conditions->items[i];
        struct reading reading = read_expr(joining, condition->expr);
        /* A volatile condition is tested once for each joined row. */
        condition->reads = reading.items | (condition->expr->traits & HAS_VOLATILE_CALL ? last : 0);
        condition->reads_outside = reading.outside || (condition->expr->traits & HAS_VOLATILE_CALL);
    }
}

static int survey(struct joining *joining)
{
    struct planner *planner = joining->planner;
    survey_conditions(joining, &joining->conditions, ~(item_set)0 >> (JOIN_MAX_INPUTS - joining->count));
    for (size_t i = 0; i < joining->count; i++) {
        struct item *item = &joining->items[i];
        struct reading reading = {joining};
        read_from(item->from, &reading);
        item->needs |= reading.items & ~only(i);
        item->is_correlated = reading.outside || (reading.items & ~only(i));
        survey_conditions(joining, &item->on, 0);
        /* The working table leads, so that what it joins is looked up, or hashed once for all rounds. */
        item->rows = item->from->kind == FROM_WORKING_TABLE ? 0
                     : item->from->kind == FROM_FUNCTIONS   ? FUNCTION_ROWS
                                                            : SUBQUERY_ROWS;
        if (item->from->kind != FROM_TABLE)
            continue;
        struct size_assumption *assumed = planner_alloc(planner, 1, sizeof *assumed);
        if (!assumed ||
            (joining->count > 1 && planner_push(planner, &planner->plan->assumptions, assumed) != 0))
            return -1;
        assumed->table = item->from->range->table;
        assumed->rows = snapshot_row_count(planner->snapshot, assumed->table);
        item->rows = (double)assumed->rows;
    }
    return 0;
}

/* The conditions that could select the item's rows if it came next. `local` gets those that read nothing
 * else. */
static int gather(struct joining *joining, size_t next, struct list *all, struct list *local)
{
    const struct item *item = &joining->items[next];
    const struct list *conditions = item->is_outer ? &item->on : &joining->conditions;
    all->count = local->count = 0;
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = conditions->items[i];
        if (condition->placed || (condition->reads & ~(joining->placed | only(next))))
            continue;
        if (planner_push(joining->planner, all, condition->expr) != 0 ||
            (condition->reads == only(next) && !condition->reads_outside &&
             planner_push(joining->planner, local, condition->expr) != 0))
            return -1;
    }
    return 0;
}

static double estimate_rows(const struct item *item, const struct list *conditions)
{
    double rows = item->rows;
    struct access_choice choice = {0};
    if (item->from->kind == FROM_TABLE) {
        choose_access(item->from->range, item->rows, conditions, &(struct wish){0}, &choice);
        rows = choice.rows_read;
    }
    for (size_t i = 0; i < conditions->count; i++)
        if (!access_stands_for(&choice, conditions->items[i]))
            rows *= expr_is_comparison(conditions->items[i], COMPARE_EQ) ? EQUAL_SHARE : OTHER_SHARE;
    return item->is_outer ? fmax(rows, 1) : rows;
}

static int choose_next(struct joining *joining, size_t *best)
{
    struct list all = {0}, local = {0};
    double least = INFINITY;
    for (size_t i = 0; i < joining->count; i++) {
        const struct item *item = &joining->items[i];
        if ((joining->placed & only(i)) || (item->needs & ~joining->placed))
            continue;
        if (gather(joining, i, &all, &local) != 0)
            return -1;
        double rows = estimate_rows(item, &all);
        /* Estimates are rough, so a cross product waits for every item that a condition ties in. */
        if (joining->placed && all.count == local.count && rows > 1)
            rows *= 1e12;
        if (rows < least) {
            least = rows;
            *best = i;
        }
    }
    return 0;
}

/* Sorts the equalities between `build` and the rest into the node's hash keys. */
static int find_hash_keys(const struct joining *joining, size_t build, struct node *node)
{
    for (size_t i = 0; i < node->hash.conditions.count; i++) {
        const struct expr *condition = node->hash.conditions.items[i];
        if (!expr_is_comparison(condition, COMPARE_EQ) || (condition->traits & HAS_VOLATILE_CALL))
            continue;
        for (size_t side = 0; side < 2; side++) {
            struct reading own = read_expr(joining, condition->args[side]);
            if (own.items == only(build) && !own.outside &&
                !(read_expr(joining, condition->args[1 - side]).items & only(build)) &&
                (planner_push(joining->planner, &node->hash.build_keys, condition->args[side]) != 0 ||
                 planner_push(joining->planner, &node->hash.probe_keys, condition->args[1 - side]) != 0))
                return -1;
        }
    }
    return 0;
}

static struct node *make_hash(struct joining *joining, size_t item, struct node *input,
                              const struct list *all, const struct list *local)
{
    struct node *node = make_node(joining->planner, NODE_HASH, input);
    for (size_t i = 0; node && i < all->count; i++)
        if (!list_has(local, all->items[i]) &&
            planner_push(joining->planner, &node->hash.conditions, all->items[i]) != 0)
            return NULL;
    return node && find_hash_keys(joining, item, node) == 0 ? node : NULL;
}

static struct node *plan_table(struct joining *joining, size_t next, const struct list *all,
                               const struct list *local, struct wish *wish)
{
    const struct item *item = &joining->items[next];
    struct access_choice direct, alone;
    choose_access(item->from->range, item->rows, all, wish, &direct);
    bool follows_outer_row = false;
    for (size_t i = 0; i < direct.used_count; i++)
        follows_outer_row = follows_outer_row || !list_has(local, direct.used[i]);
    if (wish->repeated && !follows_outer_row && all->count > direct.used_count) {
        choose_access(item->from->range, item->rows, local, &(struct wish){0}, &alone);
        struct node *hash = make_hash(joining, next, make_scan(joining->planner, &alone, local), all, local);
        if (!hash)
            return NULL;
        hash->hash.lazy = true;
        if (hash->hash.build_keys.count > 0 || (local->count > 0 && wish->order.count == 0))
            return hash;
    }
    wish->ordered = direct.ordered;
    return make_scan(joining->planner, &direct, all);
}

static struct node *plan_full_join(struct planner *planner, const struct from *from, bool repeated)
{
    struct joining *sides = planner_alloc(planner, 1, sizeof *sides);
    struct node *node = make_leaf(planner, NODE_FULL_JOIN);
    if (!sides || !node)
        return NULL;
    *sides = (struct joining){planner, .items = {{.from = from->left}, {.from = from->right}}, .count = 2};
    for (size_t i = 0; i < sides->count; i++) {
        struct wish wish = {.repeated = repeated};
        if (add_input(planner, node, plan_from(planner, sides->items[i].from, &(struct list){0}, &wish)) != 0)
            return NULL;
    }
    if (prepare_expr(planner, from->on) != 0 ||
        expr_split_and(from->on, &node->hash.conditions, planner->arena, planner->err) != 0)
        return NULL;
    return find_hash_keys(sides, 1, node) == 0 ? node : NULL;
}

static struct node *add_filter(struct planner *planner, struct node *node, const struct list *conditions)
{
    for (size_t i = 0; node && i < conditions->count; i++)
        if (planner_push(planner, &node->filter, conditions->items[i]) != 0)
            return NULL;
    return node;
}

static struct node *plan_item(struct joining *joining, size_t next, struct wish *wish)
{
    struct planner *planner = joining->planner;
    const struct item *item = &joining->items[next];
    struct list all = {0}, local = {0};
    if (gather(joining, next, &all, &local) != 0)
        return NULL;
    enum from_kind kind = item->from->kind;
    if (kind == FROM_TABLE)
        return plan_table(joining, next, &all, &local, wish);
    if (kind == FROM_INNER_JOIN || kind == FROM_LEFT_JOIN)
        return plan_from(planner, item->from, &all, wish);

    struct list pushed = local, pushed_local = {0};
    bool follows_outer_row = false;
    if (is_planned_in_place(item->from)) {
        pushed = (struct list){0};
        if (push_conditions(planner, item->from, &all, &local, &pushed) != 0 ||
            push_conditions(planner, item->from, &local, &local, &pushed_local) != 0)
            return NULL;
        follows_outer_row = pushed.count > pushed_local.count;
    }
    /* VALUES and set operations are alone in their query, which is kept as a whole if at all. */
    bool keep = wish->repeated && !item->is_correlated && !follows_outer_row &&
                (item->from->select || kind == FROM_VIEW || kind == FROM_FUNCTIONS || kind == FROM_FULL_JOIN);
    struct wish inner = {.repeated = wish->repeated && !keep};
    if (!keep && is_planned_in_place(item->from) && push_order(planner, item->from, wish, &inner) != 0)
        return NULL;
    struct node *node = kind == FROM_FULL_JOIN ? plan_full_join(planner, item->from, inner.repeated)
                                               : plan_rows(planner, item->from, &pushed, &inner);
    wish->ordered = inner.ordered;
    node = add_mark(planner, node, item->from->range);
    return keep ? make_hash(joining, next, add_filter(planner, node, &local), &all, &local)
                : add_filter(planner, node, &all);
}

static struct node *place(struct joining *joining, size_t next, struct wish *wish)
{
    struct node *node = plan_item(joining, next, wish);
    if (!node)
        return NULL;
    node->is_outer = joining->items[next].is_outer;
    joining->placed |= only(next);
    for (size_t i = 0; i < joining->conditions.count; i++) {
        struct condition *condition = joining->conditions.items[i];
        if (condition->placed || (condition->reads & ~joining->placed))
            continue;
        condition->placed = true;
        if (node->is_outer && planner_push(joining->planner, &node->outer_filter, condition->expr) != 0)
            return NULL;
    }
    return node;
}

/* SQLite keeps the order of a CROSS JOIN. See sql/run/vm.h for the rest. */
static int write_join_sql(struct planner *planner, struct node *join)
{
    struct buffer sql = {0};
    buffer_append_string(&sql, "SELECT 1 FROM");
    for (size_t i = 1; i <= join->inputs.count; i++) {
        const struct node *input = join->inputs.items[i - 1];
        buffer_printf(&sql, "%s node(?%zu) t%zu",
                      i == 1            ? ""
                      : input->is_outer ? " LEFT JOIN"
                                        : " CROSS JOIN",
                      i, i);
    }
    buffer_append_string(&sql, " WHERE 1");
    for (size_t i = 1; i <= join->inputs.count; i++)
        if (((const struct node *)join->inputs.items[i - 1])->outer_filter.count > 0)
            buffer_printf(&sql, " AND passes(?%zu, t%zu.mark)", i, i);
    join->join_sql = sql.failed ? NULL : arena_string(planner->arena, buffer_slice(&sql));
    buffer_free(&sql);
    return join->join_sql ? 0 : error_no_memory(planner->err);
}

struct node *plan_from(struct planner *planner, const struct from *from, const struct list *conditions,
                       struct wish *wish)
{
    if (!from)
        return add_filter(planner, make_leaf(planner, NODE_ONE_ROW), conditions);
    struct joining *joining = planner_alloc(planner, 1, sizeof *joining);
    if (!joining)
        return NULL;
    joining->planner = planner;
    if (flatten(joining, from) != 0 || add_conditions(joining, conditions, &joining->conditions) != 0 ||
        survey(joining) != 0)
        return NULL;
    if (joining->count == 1)
        return place(joining, 0, wish);

    struct node *join = make_leaf(planner, NODE_JOIN);
    for (size_t i = 0; join && i < joining->count; i++) {
        size_t next = 0;
        /* The outermost loop decides the order of the rows. */
        if (choose_next(joining, &next) != 0 ||
            add_input(planner, join,
                      place(joining, next, i == 0 ? wish : &(struct wish){.repeated = true})) != 0)
            return NULL;
    }
    return join && write_join_sql(planner, join) == 0 ? join : NULL;
}
