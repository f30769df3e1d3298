/* Plans FROM as nested loops. Each condition goes to the first place where all that it reads is at hand. */
#include "sql/plan/joining.h"

#include <math.h>

/* For so few rows of the loops around it, a hash table is built only once a second has come. */
static const double LAZY_ROWS = 2;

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
    return split_conditions(planner, on, &exprs) == 0 ? add_conditions(joining, &exprs, conditions) : -1;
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

/* The side of an equality that reads only that item, while the other does not read it; or -1. */
static int hashed_side(const struct joining *joining, const struct expr *condition, size_t item)
{
    if (!expr_is_comparison(condition, COMPARE_EQ) || (condition->traits & HAS_VOLATILE_CALL))
        return -1;
    for (int side = 0; side < 2; side++) {
        struct reading own = read_expr(joining, condition->args[side]);
        if (own.items == only(item) && !own.outside &&
            !(read_expr(joining, condition->args[1 - side]).items & only(item)))
            return side;
    }
    return -1;
}

static bool runs_for_each_row(struct condition *condition)
{
    return estimate_test_cost(&(struct list){(void **)&condition->expr, 1}) > SEEK_COST;
}

static void survey_conditions(const struct joining *joining, const struct list *conditions, item_set last)
{
    for (size_t i = 0; i < conditions->count; i++) {
        struct condition *condition = conditions->items[i];
        struct reading reading = read_expr(joining, condition->expr);
        /* A volatile condition is tested once for each joined row. */
        condition->reads = reading.items | (condition->expr->traits & HAS_VOLATILE_CALL ? last : 0);
        /* One that runs a subquery for each row is not tested on all of an item just to hash it. */
        condition->reads_outside =
            reading.outside || (condition->expr->traits & HAS_VOLATILE_CALL) || runs_for_each_row(condition);
        for (size_t item = 0; item < joining->count; item++)
            if ((reading.items & only(item)) && hashed_side(joining, condition->expr, item) >= 0)
                condition->hashes |= only(item);
    }
}

static int estimate_alone(struct joining *joining, size_t number)
{
    struct planner *planner = joining->planner;
    struct item *item = &joining->items[number];
    const struct list *conditions = item->is_outer ? &item->on : &joining->conditions;
    for (size_t i = 0; i < conditions->count; i++)
        if (is_local(conditions->items[i], number) &&
            planner_push(planner, &item->local, ((struct condition *)conditions->items[i])->expr) != 0)
            return -1;
    const struct range *range = item->from->range;
    if (item->from->kind == FROM_TABLE) {
        struct access_choice choice;
        choose_access(planner, range, &item->local, NULL, &choice);
        item->alone = (struct estimate){1, choice.cost};
        if (!choice.either && choice.access.rows_read == 1 && choice.used_count > 0)
            return 0;
        item->alone.rows = estimate_table_rows(planner, range->table);
    } else {
        item->alone = estimate_from(planner, item->from);
    }
    item->alone.rows *=
        estimate_share(planner, range, (const struct expr *const *)item->local.items, item->local.count);
    item->alone.rows = fmax(item->alone.rows, 1);
    return 0;
}

/* The equalities between two items are taken together, since they may be one foreign key. */
static void estimate_pair(struct joining *joining, const struct list *conditions, size_t first)
{
    struct condition *leader = conditions->items[first];
    size_t one = (size_t)__builtin_ctzll(leader->hashes),
           other = 63 - (size_t)__builtin_clzll(leader->hashes), count = 0;
    const struct expr *left[KEY_MAX_COLUMNS], *right[KEY_MAX_COLUMNS];
    for (size_t i = first; i < conditions->count && count < KEY_MAX_COLUMNS; i++) {
        struct condition *condition = conditions->items[i];
        if (condition->hashes != leader->hashes)
            continue;
        int side = hashed_side(joining, condition->expr, one);
        left[count] = condition->expr->args[side == 1];
        right[count++] = condition->expr->args[side != 1];
        condition->share = 1;
    }
    leader->share = estimate_join_share(joining->planner, left, right, count, joining->items[one].alone.rows,
                                        joining->items[other].alone.rows);
}

static void estimate_shares(struct joining *joining, const struct list *conditions)
{
    for (size_t i = 0; i < conditions->count; i++) {
        struct condition *condition = conditions->items[i];
        size_t item = condition->reads ? (size_t)__builtin_ctzll(condition->reads) : 0;
        if (condition->share > 0)
            continue;
        if (__builtin_popcountll(condition->hashes) == 2)
            estimate_pair(joining, conditions, i);
        else if (!condition->reads || (is_local(condition, item) && !joining->items[item].is_outer))
            condition->share = 1;
        else
            condition->share = estimate_share(joining->planner, joining->items[item].from->range,
                                              (const struct expr *const *)&condition->expr, 1);
    }
}

/* A subquery that runs for each row waits for the whole join, if that has fewer rows than the item it reads.
 */
static void defer_subqueries(struct joining *joining, item_set all)
{
    double rows = joining_rows(joining);
    for (size_t i = 0; i < joining->conditions.count; i++) {
        struct condition *condition = joining->conditions.items[i];
        if (condition->reads && runs_for_each_row(condition) &&
            rows / condition->share < joining->items[__builtin_ctzll(condition->reads)].alone.rows)
            condition->reads = all;
    }
}

static int survey(struct joining *joining)
{
    item_set all = ~(item_set)0 >> (JOIN_MAX_INPUTS - joining->count);
    survey_conditions(joining, &joining->conditions, all);
    for (size_t i = 0; i < joining->count; i++) {
        struct item *item = &joining->items[i];
        struct reading reading = {joining};
        read_from(item->from, &reading);
        item->needs |= reading.items & ~only(i);
        item->is_correlated = reading.outside || (reading.items & ~only(i));
        survey_conditions(joining, &item->on, 0);
        if (estimate_alone(joining, i) != 0)
            return -1;
    }
    estimate_shares(joining, &joining->conditions);
    for (size_t i = 0; i < joining->count; i++)
        estimate_shares(joining, &joining->items[i].on);
    defer_subqueries(joining, all);
    return 0;
}

int joining_gather(struct joining *joining, item_set placed, size_t next, struct list *all)
{
    const struct item *item = &joining->items[next];
    const struct list *conditions = item->is_outer ? &item->on : &joining->conditions;
    all->count = 0;
    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = conditions->items[i];
        if ((item->is_outer || arrives_with(condition, placed, next)) &&
            planner_push(joining->planner, all, condition->expr) != 0)
            return -1;
    }
    return 0;
}

/* Sorts the equalities between `build` and the rest into the node's hash keys. */
static int find_hash_keys(const struct joining *joining, size_t build, struct node *node)
{
    for (size_t i = 0; i < node->hash.conditions.count; i++) {
        const struct expr *condition = node->hash.conditions.items[i];
        int side = hashed_side(joining, condition, build);
        if (side >= 0 &&
            (planner_push(joining->planner, &node->hash.build_keys, condition->args[side]) != 0 ||
             planner_push(joining->planner, &node->hash.probe_keys, condition->args[1 - side]) != 0))
            return -1;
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

static struct node *plan_table(struct joining *joining, const struct step *step,
                               const struct list *conditions, struct wish *wish)
{
    const struct item *item = &joining->items[step->item];
    struct access_choice choice;
    choose_access(joining->planner, item->from->range, conditions, step->ordered ? &wish->order : NULL,
                  &choice);
    wish->ordered = step->ordered;
    return make_scan(joining->planner, &choice, conditions);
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

/* The item's rows that meet the conditions. */
static struct node *plan_item(struct joining *joining, const struct step *step, const struct list *conditions,
                              struct wish *wish)
{
    struct planner *planner = joining->planner;
    const struct item *item = &joining->items[step->item];
    enum from_kind kind = item->from->kind;
    if (kind == FROM_TABLE)
        return plan_table(joining, step, conditions, wish);
    if (kind == FROM_INNER_JOIN || kind == FROM_LEFT_JOIN)
        return plan_from(planner, item->from, conditions, wish);

    struct list pushed = item->local;
    struct wish inner = {.repeated = wish->repeated && !step->hashes};
    if (is_planned_in_place(item->from)) {
        pushed = (struct list){0};
        if (push_conditions(planner, item->from, conditions, &item->local, &pushed) != 0 ||
            (!step->hashes && push_order(planner, item->from, wish, &inner) != 0))
            return NULL;
    }
    struct node *node = kind == FROM_FULL_JOIN ? plan_full_join(planner, item->from, inner.repeated)
                                               : plan_rows(planner, item->from, &pushed, &inner);
    wish->ordered = inner.ordered;
    return node;
}

/* Its estimates are for one row of the loops before it, whose totals are `before`. */
static struct node *plan_step(struct joining *joining, item_set placed, const struct step *step,
                              struct estimate before, struct wish *wish)
{
    struct planner *planner = joining->planner;
    const struct item *item = &joining->items[step->item];
    struct list all = {0};
    if (joining_gather(joining, placed, step->item, &all) != 0)
        return NULL;
    const struct list *own = step->hashes ? &item->local : &all;
    enum from_kind kind = item->from->kind;
    bool tests_all = kind == FROM_TABLE || kind == FROM_INNER_JOIN || kind == FROM_LEFT_JOIN;
    struct node *node = plan_item(joining, step, own, wish);
    if (!node)
        return NULL;
    if (kind == FROM_TABLE || node->cost == 0) {
        node->rows = step->hashes ? item->alone.rows : step->total.rows / before.rows;
        node->cost = step->hashes ? item->alone.cost : (step->total.cost - before.cost) / before.rows;
    }
    node = add_mark(planner, node, item->from->range);
    node = tests_all ? node : add_filter(planner, node, own);
    if (step->hashes && (node = make_hash(joining, step->item, node, &all, own))) {
        node->hash.lazy = kind == FROM_TABLE && before.rows <= LAZY_ROWS;
        node->rows = step->total.rows / before.rows;
        node->cost = (step->total.cost - before.cost) / before.rows;
    }
    if (!node)
        return NULL;
    node->is_outer = item->is_outer;
    for (size_t i = 0; i < joining->conditions.count && node->is_outer; i++) {
        const struct condition *condition = joining->conditions.items[i];
        if (arrives_with(condition, placed, step->item) &&
            planner_push(planner, &node->outer_filter, condition->expr) != 0)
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
    join->join_sql = buffer_keep(&sql, planner->arena, planner->err);
    return join->join_sql ? 0 : -1;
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
    struct step *steps = joining->steps;
    if (flatten(joining, from) != 0 || add_conditions(joining, conditions, &joining->conditions) != 0 ||
        survey(joining) != 0 || joining_search(joining, wish) != 0)
        return NULL;
    /* The outermost loop decides the order of the rows. */
    struct node *first = plan_step(joining, 0, &steps[0], (struct estimate){1, 0}, wish);
    struct node *join = joining->count > 1 ? make_node(planner, NODE_JOIN, first) : first;
    item_set placed = only(steps[0].item);
    planner->plan->has_joins |= joining->count > 1;
    for (size_t i = 1; join && i < joining->count; placed |= only(steps[i++].item)) {
        if (add_input(planner, join,
                      plan_step(joining, placed, &steps[i], steps[i - 1].total,
                                &(struct wish){.repeated = true})) != 0)
            return NULL;
        join->rows = steps[i].total.rows;
        join->cost = steps[i].total.cost;
    }
    return join && (join == first || write_join_sql(planner, join) == 0) ? join : NULL;
}
