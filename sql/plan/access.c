/* Chooses the index of a scan. There are no statistics: each kind of condition keeps a fixed share of the
 * rows. */
#include "sql/plan/match.h"
#include "sql/plan/planning.h"

#include <math.h>

static const double EQUAL_SHARE = 0.005, NULL_SHARE = 0.2, BOUND_SHARE = 0.2, PARTIAL_SHARE = 0.2;
static const double LOOK_UP_COST = 4, SORT_COST = 5; /* for each row, where reading one in place costs 1 */
static const double LIMIT_ROWS = 100, ARRAY_LENGTH = 10;
/* So that a plan made while a table is empty still uses its indexes. */
static const double LEAST_TABLE_ROWS = 10000;

static int stop_in_range(const struct expr *column, void *range)
{
    return column->column.range == range;
}

bool expr_reads_range(const struct expr *expr, const struct range *range)
{
    return expr_visit_columns(expr, stop_in_range, (void *)range) != 0;
}

/* NULL unless the index has expressions or a predicate. */
static const struct bound_index *expressions_of(const struct range *range, const struct index *index)
{
    return index->sql.bytes.size > 0 ? &range->indexes[index - range->table->indexes] : NULL;
}

/* Whether the expression is that column of the index, or of the table's key. */
static bool is_key(const struct access *access, const struct key_column *key, const struct expr *expr)
{
    expr = expr_key_source(expr);
    if (!key->computed)
        return expr->kind == EXPR_COLUMN && expr->column.slot == access->range->first_slot + key->column;
    const struct bound_index *bound = expressions_of(access->range, access->index);
    return exprs_match(bound->fingerprint, expr, expr_key_source(bound->keys[key - access->index->columns]));
}

/* Reads a condition as `key op value`, for the next column of the index, or returns COMPARE_NONE. */
static enum comparison read_comparison(const struct expr *condition, const struct access *access,
                                       struct expr **value)
{
    static const enum comparison mirrored[] = {
        [COMPARE_EQ] = COMPARE_EQ, [COMPARE_NE] = COMPARE_NE, [COMPARE_LT] = COMPARE_GT,
        [COMPARE_LE] = COMPARE_GE, [COMPARE_GT] = COMPARE_LT, [COMPARE_GE] = COMPARE_LE,
    };
    if (condition->kind != EXPR_CALL || !condition->routine->comparison ||
        (condition->traits & HAS_VOLATILE_CALL))
        return COMPARE_NONE;
    for (size_t side = 0; side < 2; side++) {
        *value = condition->args[1 - side];
        if (is_key(access, &access->index->columns[access->equal_count], condition->args[side]) &&
            !expr_reads_range(*value, access->range))
            return side == 0 ? condition->routine->comparison : mirrored[condition->routine->comparison];
    }
    return COMPARE_NONE;
}

/* IN, or = ANY of an array that is at hand when the scan starts. */
static bool is_list_test(const struct expr *condition, const struct range *range)
{
    return condition->kind == EXPR_IN ||
           (condition->kind == EXPR_ANY && condition->routine->comparison == COMPARE_EQ &&
            !(condition->traits & HAS_VOLATILE_CALL) && !expr_reads_range(condition->args[1], range));
}

static double list_length(const struct expr *list_test)
{
    return list_test->kind == EXPR_IN ? (double)list_test->arg_count - 1 : ARRAY_LENGTH;
}

/* The condition that best fixes a column, and the share of rows that it keeps. */
static struct expr *find_fixing(const struct access *access, const struct list *conditions,
                                struct expr **value, double *share)
{
    struct expr *found = NULL;
    for (size_t i = 0; i < conditions->count; i++) {
        struct expr *condition = conditions->items[i], *other;
        if (read_comparison(condition, access, &other) == COMPARE_EQ) {
            *value = other;
            *share = EQUAL_SHARE;
            return condition;
        }
        bool is_list = access->list_column < 0 && is_list_test(condition, access->range);
        if (!found && (is_list || condition->kind == EXPR_IS_NULL) &&
            is_key(access, &access->index->columns[access->equal_count], condition->args[0])) {
            found = condition;
            *value = is_list ? condition : NULL;
            *share = is_list ? fmin(EQUAL_SHARE * list_length(condition), BOUND_SHARE) : NULL_SHARE;
        }
    }
    return found;
}

static void fix_columns(struct access_choice *choice, const struct list *conditions)
{
    struct access *access = &choice->access;
    while (access->equal_count < access->index->column_count) {
        size_t place = access->equal_count;
        double share = 1;
        struct expr *condition = find_fixing(access, conditions, &access->equal[place], &share);
        if (!condition)
            return;
        if (access->equal[place] == condition)
            access->list_column = (int)place;
        choice->used[choice->used_count++] = condition;
        choice->rows_read *= share;
        access->equal_count++;
    }
}

static void bound_next_column(struct access_choice *choice, const struct list *conditions)
{
    struct access *access = &choice->access;
    for (size_t i = 0; i < conditions->count; i++) {
        struct expr *value;
        enum comparison comparison = read_comparison(conditions->items[i], access, &value);
        struct key_bound *bound = comparison == COMPARE_GT || comparison == COMPARE_GE   ? &access->low
                                  : comparison == COMPARE_LT || comparison == COMPARE_LE ? &access->high
                                                                                         : NULL;
        if (!bound || bound->value ||
            ((struct expr *)conditions->items[i])->routine->collation !=
                access->index->columns[access->equal_count].order.collation)
            continue;
        *bound = (struct key_bound){value, comparison == COMPARE_GT || comparison == COMPARE_LT};
        choice->used[choice->used_count++] = conditions->items[i];
        choice->rows_read *= access->low.value && access->high.value ? BOUND_SHARE / 4 : BOUND_SHARE;
    }
}

static bool is_single_valued(const struct access *access, const struct expr *expr)
{
    for (size_t i = 0; i < access->equal_count; i++)
        if ((int)i != access->list_column && is_key(access, &access->index->columns[i], expr))
            return true;
    return false;
}

static bool is_fixed(const struct access *access, const struct key_column *key)
{
    for (size_t i = 0; i < access->equal_count; i++) {
        const struct key_column *fixed = &access->index->columns[i];
        if ((int)i != access->list_column &&
            (fixed == key || (!fixed->computed && !key->computed && fixed->column == key->column)))
            return true;
    }
    return false;
}

/* A secondary index is ordered by its own columns and then by the table's key. */
static const struct key_column *order_column(const struct access *access, size_t place)
{
    const struct index *index = access->index, *key = &access->range->table->key;
    if (place < index->column_count)
        return &index->columns[place];
    place -= index->column_count;
    return index != key && place < key->column_count ? &key->columns[place] : NULL;
}

static bool gives_order(const struct access *access, const struct list *order, bool backward)
{
    const struct range *range = access->range;
    size_t place = 0;
    for (size_t i = 0; i < order->count; i++) {
        const struct sort_key *wanted = order->items[i];
        if (is_single_valued(access, wanted->expr))
            continue;
        const struct key_column *next = order_column(access, place++);
        while (next && is_fixed(access, next))
            next = order_column(access, place++);
        if (access->index->layout != LAYOUT_SORTED || !next || !is_key(access, next, wanted->expr) ||
            next->order.collation != wanted->order.collation ||
            (next->order.descending != backward) != wanted->order.descending ||
            ((next->computed || !range->table->columns[next->column].not_null) &&
             (next->order.nulls_first != backward) != wanted->order.nulls_first))
            return false;
    }
    return true;
}

static void consider_index(const struct range *range, const struct index *index, double table_rows,
                           const struct list *conditions, const struct wish *wish,
                           struct access_choice *choice)
{
    const struct bound_index *bound = expressions_of(range, index);
    const struct expr *predicate = bound ? bound->predicate : NULL;
    if (predicate && !conditions_imply(bound->fingerprint, conditions, predicate)) {
        *choice = (struct access_choice){.rows_read = INFINITY, .cost = INFINITY};
        return;
    }
    const struct access_choice whole = {.access = {.range = range, .index = index, .list_column = -1},
                                        .rows_read = table_rows * (predicate ? PARTIAL_SHARE : 1)};
    struct access *access = &choice->access;
    *choice = whole;
    fix_columns(choice, conditions);
    bool is_primary = index == &range->table->key;
    if (access->equal_count < index->column_count && index->layout == LAYOUT_HASHED)
        *choice = whole;
    else if (access->equal_count < index->column_count)
        bound_next_column(choice, conditions);
    else if (index->column_count > 0 && (is_primary || index->unique))
        choice->rows_read = access->list_column < 0 ? 1 : list_length(access->equal[access->list_column]);

    choice->ordered = gives_order(access, &wish->order, false);
    if (!choice->ordered)
        choice->ordered = access->backward = gives_order(access, &wish->order, true);
    choice->cost = choice->rows_read * (is_primary ? 1 : LOOK_UP_COST);
}

/* What it costs to give the wished rows, of which there are at most `result_rows`. */
static double total_cost(const struct access_choice *choice, const struct wish *wish, double result_rows)
{
    if (wish->order.count > 0 && !choice->ordered)
        return choice->cost + result_rows * SORT_COST;
    return wish->few_rows ? choice->cost * fmin(1, LIMIT_ROWS / result_rows) : choice->cost;
}

void choose_access(const struct range *range, double table_rows, const struct list *conditions,
                   const struct wish *wish, struct access_choice *best)
{
    const struct table *table = range->table;
    double planned_rows = fmax(table_rows, LEAST_TABLE_ROWS), result_rows = planned_rows;
    struct access_choice other;
    consider_index(range, &table->key, planned_rows, conditions, wish, best);
    result_rows = fmin(result_rows, best->rows_read);
    for (size_t i = 0; i < table->index_count; i++) {
        consider_index(range, &table->indexes[i], planned_rows, conditions, wish, &other);
        result_rows = fmin(result_rows, other.rows_read);
    }
    for (size_t i = 0; i < table->index_count; i++) {
        consider_index(range, &table->indexes[i], planned_rows, conditions, wish, &other);
        if (total_cost(&other, wish, result_rows) < total_cost(best, wish, result_rows))
            *best = other;
    }
    best->rows_read = fmax(1, best->rows_read * table_rows / planned_rows);
}

bool access_stands_for(const struct access_choice *choice, const struct expr *condition)
{
    for (size_t i = 0; i < choice->used_count; i++)
        if (choice->used[i] == condition)
            return true;
    return false;
}

struct node *make_scan(struct planner *planner, const struct access_choice *choice,
                       const struct list *conditions)
{
    struct node *node = make_leaf(planner, NODE_SCAN);
    struct access *access = planner_alloc(planner, 1, sizeof *access);
    if (!node || !access || used_slots(planner, choice->access.range, &node->writes) != 0)
        return NULL;
    *access = choice->access;
    node->scan = access;
    for (size_t i = 0; i < conditions->count; i++) {
        struct expr *condition = conditions->items[i];
        bool is_used = access_stands_for(choice, condition);
        /* An expression that fails on a row is kept as NULL. */
        bool is_sure =
            is_used && (condition->kind != EXPR_IS_NULL || !expressions_of(access->range, access->index));
        if ((is_used && planner_push(planner, &access->conditions, condition) != 0) ||
            (!is_sure && planner_push(planner, &node->filter, condition) != 0))
            return NULL;
    }
    return add_mark(planner, node, access->range);
}
