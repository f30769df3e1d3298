/* Chooses how a scan finds its rows: by which index, or by one for each arm of an OR. */
#include "sql/plan/estimates.h"
#include "sql/plan/statistics.h"
#include "storage/scan.h"

#include <math.h>

/* A table that is nearly empty tells nothing of what it will hold. It is taken to be larger, with each
 * condition keeping a fixed share, so that its indexes are used. */
static const double TELLING_ROWS = 2000, ASSUMED_ROWS = 10000;
static const double EQUAL_SHARE = 0.005, BOUND_SHARE = 0.1, PARTIAL_SHARE = 0.1;

static bool finds_one_row_a_key(const struct access_path *access)
{
    const struct index *index = access->index;
    for (size_t i = 0; i < access->equal_count; i++)
        if (!access->equal[i])
            return false;
    return index->column_count > 0 && access->equal_count == index->column_count &&
           (index->unique || index == &access->range->table->key);
}

static double assumed_share(const struct access_choice *choice, double seeks)
{
    const struct access_path *access = &choice->access;
    double share = 1;
    for (size_t i = 0; i < choice->used_count; i++)
        share *= i >= access->equal_count || !access->equal[i] ? BOUND_SHARE
                 : (int)i == access->list_column               ? fmin(EQUAL_SHARE * seeks, BOUND_SHARE)
                                                               : EQUAL_SHARE;
    return share;
}

static void estimate_cost(struct planner *planner, struct access_choice *choice)
{
    struct access_path *access = &choice->access;
    const struct range *range = access->range;
    const struct table *table = range->table;
    double seeks =
        access->list_column < 0 ? 1 : estimate_list_length(planner, access->equal[access->list_column]);
    double seek_cost = estimate_seek_cost(planner, table), scale = 1;
    if (finds_one_row_a_key(access)) {
        access->rows_read = seeks;
    } else {
        double rows = estimate_table_rows(planner, table);
        double share = rows < TELLING_ROWS ? assumed_share(choice, seeks)
                                           : estimate_share(planner, range, choice->used, choice->used_count);
        if (access_is_of_expressions(access) && range->indexes[access->index - table->indexes].predicate)
            share *= PARTIAL_SHARE;
        scale = rows < TELLING_ROWS ? ASSUMED_ROWS / fmax(rows, 1) : 1;
        access->rows_read = fmax(rows, 1) * share;
    }
    double row_cost = scan_is_covered(access->index, table, range->used) ? 1 : 1 + seek_cost;
    choice->cost = seeks * seek_cost + access->rows_read * row_cost;
    choice->rank = seeks * seek_cost + access->rows_read * row_cost * scale;
}

static void choose_index(struct planner *planner, const struct range *range, const struct list *conditions,
                         const struct list *order, struct access_choice *best)
{
    const struct table *table = range->table;
    best->cost = best->rank = INFINITY;
    for (size_t i = 0; i <= table->index_count; i++) {
        struct access_choice other;
        const struct index *index = i == 0 ? &table->key : &table->indexes[i - 1];
        bool matches = match_index_to(planner, range, index, conditions, order, &other);
        if (matches)
            estimate_cost(planner, &other);
        else
            other.cost = other.rank = INFINITY;
        if (i == 0 || other.rank < best->rank)
            *best = other;
        /* Nothing beats the key, and so a point read samples nothing. */
        if (i == 0 && matches && finds_one_row_a_key(&best->access) && best->access.list_column < 0)
            return;
    }
}

/* The conditions, with one arm in place of the OR. */
static int list_for_arm(struct planner *planner, const struct list *conditions, const struct expr *either,
                        size_t arm, struct list *listed)
{
    listed->count = 0;
    if (expr_split_and(either->args[arm], listed, planner->arena, planner->err) != 0)
        return -1;
    for (size_t i = 0; i < conditions->count; i++)
        if (conditions->items[i] != either && planner_push(planner, listed, conditions->items[i]) != 0)
            return -1;
    return 0;
}

static void consider_arms(struct planner *planner, const struct list *conditions, const struct expr *either,
                          struct access_choice *best)
{
    struct access_choice sum = {.access = {.range = best->access.range}, .either = either};
    for (size_t arm = 0; arm < either->arg_count && sum.rank < best->rank; arm++) {
        struct access_choice one;
        if (list_for_arm(planner, conditions, either, arm, &planner->arm_conditions) != 0)
            return;
        choose_index(planner, sum.access.range, &planner->arm_conditions, NULL, &one);
        sum.cost += one.cost;
        sum.rank += one.rank;
    }
    if (sum.rank < best->rank)
        *best = sum;
}

void choose_access(struct planner *planner, const struct range *range, const struct list *conditions,
                   const struct list *order, struct access_choice *best)
{
    choose_index(planner, range, conditions, order, best);
    for (size_t i = 0; i < conditions->count && !order; i++)
        if (is_splittable(conditions->items[i]) && expr_reads_range(conditions->items[i], range))
            consider_arms(planner, conditions, conditions->items[i], best);
}

static bool stands_for(const struct access_choice *choice, const struct expr *condition)
{
    for (size_t i = 0; i < choice->used_count; i++)
        if (choice->used[i] == condition)
            return true;
    return false;
}

static struct node *make_index_scan(struct planner *planner, const struct access_choice *choice,
                                    const struct list *conditions)
{
    struct node *node = make_leaf(planner, NODE_SCAN);
    struct access_path *access = planner_alloc(planner, 1, sizeof *access);
    if (!node || !access || used_slots(planner, choice->access.range, &node->writes) != 0)
        return NULL;
    *access = choice->access;
    node->scan = access;
    node->rows = fmax(access->rows_read, 1);
    node->cost = choice->cost;
    for (size_t i = 0; i < conditions->count; i++) {
        struct expr *condition = conditions->items[i];
        bool is_used = stands_for(choice, condition);
        /* An expression that fails on a row is kept as NULL. */
        bool is_sure = is_used && condition->kind != EXPR_OR &&
                       (condition->kind != EXPR_IS_NULL || !access_is_of_expressions(access));
        if ((is_used && planner_push(planner, &access->conditions, condition) != 0) ||
            (!is_sure && planner_push(planner, &node->filter, condition) != 0))
            return NULL;
    }
    return node;
}

/* Each arm's scan leaves out the rows that an earlier one has given. */
static struct node *make_scans_of_arms(struct planner *planner, const struct access_choice *choice,
                                       const struct list *conditions)
{
    const struct expr *either = choice->either;
    struct node *node = make_leaf(planner, NODE_APPEND);
    struct list unmet = {0};
    for (size_t arm = 0; node && arm < either->arg_count; arm++) {
        struct access_choice one;
        struct list listed = {0};
        if (list_for_arm(planner, conditions, either, arm, &listed) != 0)
            return NULL;
        choose_index(planner, choice->access.range, &listed, NULL, &one);
        struct node *scan = make_index_scan(planner, &one, &listed);
        for (size_t i = 0; scan && i < unmet.count; i++)
            if (planner_push(planner, &scan->filter, unmet.items[i]) != 0)
                return NULL;
        void *met = make_condition(planner, EXPR_IS_TRUE, &(struct list){(void **)&either->args[arm], 1});
        if (!met || planner_push(planner, &node->inputs, scan) != 0 ||
            planner_push(planner, &unmet, make_condition(planner, EXPR_NOT, &(struct list){&met, 1})) != 0)
            return NULL;
        node->writes = scan->writes;
    }
    return node;
}

struct node *make_scan(struct planner *planner, const struct access_choice *choice,
                       const struct list *conditions)
{
    return choice->either ? make_scans_of_arms(planner, choice, conditions)
                          : make_index_scan(planner, choice, conditions);
}
