#include "sql/plan/estimates.h"

#include "sql/plan/statistics.h"

#include <math.h>

/* For what no sample can tell. */
static const double EQUAL_SHARE = 0.005, OTHER_SHARE = 0.3, GUESSED_ROWS = 1000, FUNCTION_ROWS = 10;
static const double GUESSED_GROUPS = 200, ARRAY_LENGTH = 10;
/* A larger table is not in the processor's cache. A line of another node may well be in this one's. */
static const double CACHED_ROWS = 100000, COLD_SEEK_COST = 8, REMOTE_SEEK_COST = 60;

enum { MOST_CONDITIONS = 64, DEEPEST_GUESS = 8 };

double estimate_table_rows(struct planner *planner, const struct table *table)
{
    double rows = statistics_rows(planner->statistics, table);
    struct list *assumptions = &planner->plan->assumptions;
    for (size_t i = 0; i < assumptions->count; i++)
        if (((const struct size_assumption *)assumptions->items[i])->table == table)
            return rows;
    struct size_assumption *assumed = planner_alloc(planner, 1, sizeof *assumed);
    if (planner_push(planner, assumptions, assumed) == 0)
        *assumed = (struct size_assumption){table, (uint64_t)rows};
    return rows;
}

double estimate_seek_cost(struct planner *planner, const struct table *table)
{
    if (statistics_rows(planner->statistics, table) < CACHED_ROWS)
        return SEEK_COST / 2;
    return SEEK_COST + COLD_SEEK_COST +
           REMOTE_SEEK_COST * statistics_remote_share(planner->statistics, table);
}

double estimate_list_length(struct planner *planner, const struct expr *test)
{
    if (test->kind == EXPR_SUBQUERY)
        return test->subquery->node ? fmax(test->subquery->node->rows, 1) : GUESSED_ROWS;
    return test->kind == EXPR_IN
               ? (double)test->arg_count - 1
               : fmax(statistics_constant(planner->statistics, test->args[1], ARRAY_LENGTH), 1);
}

/* A column of a subquery is taken to have the values of what it shows. */
static double count_values(struct planner *planner, const struct expr *expr)
{
    while ((expr = expr_key_source(expr))->kind == EXPR_COLUMN && expr_source(expr))
        expr = expr_source(expr);
    return statistics_distinct(planner->statistics, expr);
}

static double share_of_one_value(struct planner *planner, const struct expr *expr)
{
    double distinct = count_values(planner, expr);
    return distinct > 0 ? 1 / distinct : EQUAL_SHARE;
}

static double guess_share(struct planner *planner, const struct range *range, const struct expr *condition)
{
    if (expr_is_comparison(condition, COMPARE_EQ)) {
        bool is_right =
            range ? statistics_subject(condition->args[1]) == range : !statistics_subject(condition->args[0]);
        return share_of_one_value(planner, condition->args[is_right]);
    }
    const struct expr *subject = list_test_subject(condition);
    if (subject)
        return fmin(estimate_list_length(planner, condition) * share_of_one_value(planner, subject), 0.5);
    if (condition->kind != EXPR_OR && condition->kind != EXPR_AND)
        return expr_is_comparison(condition, COMPARE_NE) ? 0.9 : OTHER_SHARE;
    double share = condition->kind == EXPR_AND;
    for (size_t i = 0; i < condition->arg_count && i < MOST_CONDITIONS; i++) {
        double part = condition->weight < MOST_CONDITIONS ? guess_share(planner, range, condition->args[i])
                                                          : EQUAL_SHARE;
        share = condition->kind == EXPR_AND ? share * part : share + part - share * part;
    }
    return share;
}

/* A common value shows in the sample as often as it occurs. One that does not show is taken to be rarer than
 * any that does, and as rare as the number of values suggests. */
static double share_below_sample(struct planner *planner, const struct range *range,
                                 const struct expr *const *conditions, const bool *tried, size_t count)
{
    double unseen = statistics_resolution(planner->statistics, range->table) / 2, share = 1;
    for (size_t i = 0; i < count; i++) {
        bool again;
        double own = tried[i] ? statistics_share(planner->statistics, range, &conditions[i], 1, &again) : 1;
        share *= own > 0 ? own : fmin(unseen, guess_share(planner, range, conditions[i]));
    }
    return fmin(share, unseen);
}

double estimate_share(struct planner *planner, const struct range *range,
                      const struct expr *const *conditions, size_t count)
{
    bool tried[MOST_CONDITIONS] = {0};
    count = count < MOST_CONDITIONS ? count : MOST_CONDITIONS;
    double share =
        range && range->table ? statistics_share(planner->statistics, range, conditions, count, tried) : 1;
    if (range && share == 0)
        share = share_below_sample(planner, range, conditions, tried, count);
    for (size_t i = 0; i < count; i++)
        share *= tried[i] ? 1 : guess_share(planner, range, conditions[i]);
    return share;
}

/* Puts in `keys` those of `others` that meet the index's first columns, marks them, and returns how many. */
static size_t match_index(const struct range *range, const struct index *index, const struct expr *const *own,
                          const struct expr *const *others, size_t count, const struct expr **keys,
                          bool *matched)
{
    size_t length = 0;
    for (size_t i = 0; i < count && length < index->column_count && index->sql.bytes.size == 0;) {
        const struct expr *column = expr_key_source(own[i]);
        if (column->kind == EXPR_COLUMN &&
            column->column.slot == range->first_slot + index->columns[length].column) {
            keys[length++] = others[i];
            matched[i] = true;
            i = 0;
        } else {
            i++;
        }
    }
    return index->layout == LAYOUT_HASHED && length < index->column_count ? 0 : length;
}

struct way_in {
    const struct range *range;
    const struct index *index;
    const struct expr *keys[KEY_MAX_COLUMNS];
    bool matched[KEY_MAX_COLUMNS], is_unique;
    size_t length;
};

static void find_way_in(const struct expr *const *own, const struct expr *const *others, size_t count,
                        struct way_in *best)
{
    const struct range *range = statistics_subject(own[0]);
    for (size_t i = 0; range && i <= range->table->index_count; i++) {
        struct way_in way = {range, i == 0 ? &range->table->key : &range->table->indexes[i - 1]};
        way.length = match_index(range, way.index, own, others, count, way.keys, way.matched);
        way.is_unique =
            way.length > 0 && way.length == way.index->column_count && (i == 0 || way.index->unique);
        if (way.is_unique != best->is_unique ? way.is_unique : way.length > best->length)
            *best = way;
    }
}

double estimate_join_share(struct planner *planner, const struct expr *const *left,
                           const struct expr *const *right, size_t count, double left_rows, double right_rows)
{
    struct way_in way = {0};
    count = count < KEY_MAX_COLUMNS ? count : KEY_MAX_COLUMNS;
    find_way_in(left, right, count, &way);
    find_way_in(right, left, count, &way);
    double fan_out = way.length ? statistics_fan_out(planner->statistics, way.range->table, way.index,
                                                     way.keys, way.length)
                                : -1;
    if (fan_out < 0 && way.is_unique)
        fan_out = 1;
    double share = fan_out < 0 || !way.range
                       ? 1
                       : fan_out / fmax(statistics_rows(planner->statistics, way.range->table), 1);
    for (size_t i = 0; i < count; i++) {
        if (fan_out >= 0 && way.matched[i])
            continue;
        double one = count_values(planner, left[i]);
        double other = count_values(planner, right[i]);
        share /= fmax(1, fmax(one > 0 ? one : fmin(left_rows, right_rows), other));
    }
    return fmin(share, 1);
}

double estimate_groups(struct planner *planner, const struct list *exprs, double rows)
{
    double groups = 1;
    for (size_t i = 0; i < exprs->count && groups < rows; i++) {
        double distinct = count_values(planner, exprs->items[i]);
        groups *= distinct > 0 ? distinct : GUESSED_GROUPS;
    }
    return fmax(fmin(groups, rows), 1);
}

static double subquery_cost(const struct expr *expr)
{
    double cost = 0;
    if (expr->kind == EXPR_SUBQUERY && expr->subquery->node)
        cost = expr->subquery->select->outer_columns.count > 0 ? expr->subquery->node->cost : HASH_PROBE_COST;
    for (size_t i = 0; i < expr->arg_count && (expr->traits & HAS_SUBQUERY); i++)
        cost += subquery_cost(expr->args[i]);
    return cost;
}

double estimate_test_cost(const struct list *conditions)
{
    double cost = 0;
    for (size_t i = 0; i < conditions->count; i++)
        cost += subquery_cost(conditions->items[i]);
    return cost;
}

static struct estimate guess_from(struct planner *planner, const struct from *from,
                                  const struct list *conditions, int depth);

static struct estimate guess_select(struct planner *planner, const struct select *select, int depth)
{
    struct list conditions = {0};
    struct estimate guess = {1, 1};
    select->result->result_of = select;
    if (select->from && expr_split_and(select->where, &conditions, planner->arena, planner->err) == 0)
        guess = guess_from(planner, select->from, &conditions, depth + 1);
    if (select->grouped)
        guess.rows =
            estimate_groups(planner, &select->group_exprs, guess.rows) * (select->having ? OTHER_SHARE : 1);
    if (select->limit)
        guess.rows =
            fmin(guess.rows, statistics_constant(planner->statistics, select->limit, GUESSED_GROUPS));
    guess.rows = fmax(guess.rows, 1);
    return guess;
}

static struct estimate guess_table(struct planner *planner, const struct range *range,
                                   const struct list *conditions)
{
    const struct expr *own[MOST_CONDITIONS];
    size_t count = 0;
    for (size_t i = 0; i < conditions->count && count < MOST_CONDITIONS; i++)
        if (statistics_subject(conditions->items[i]) == range)
            own[count++] = conditions->items[i];
    double rows = estimate_table_rows(planner, range->table);
    return (struct estimate){rows * estimate_share(planner, range, own, count), rows};
}

/* A join is taken to follow a foreign key. */
static struct estimate guess_from(struct planner *planner, const struct from *from,
                                  const struct list *conditions, int depth)
{
    if (from->kind == FROM_TABLE)
        return guess_table(planner, from->range, conditions);
    if (from->kind == FROM_VALUES)
        return (struct estimate){(double)from->rows.count, (double)from->rows.count};
    if (from->kind == FROM_FUNCTIONS || from->kind == FROM_WORKING_TABLE)
        return (struct estimate){FUNCTION_ROWS, FUNCTION_ROWS};
    if (depth > DEEPEST_GUESS || (!from->select && !from->left))
        return (struct estimate){GUESSED_ROWS, GUESSED_ROWS};
    if (from->select)
        return guess_select(planner, from->select, depth);
    struct estimate left = guess_from(planner, from->left, conditions, depth);
    struct estimate right = guess_from(planner, from->right, conditions, depth);
    return (struct estimate){from->kind == FROM_UNION ? left.rows + right.rows : fmax(left.rows, right.rows),
                             left.cost + right.cost};
}

struct estimate estimate_from(struct planner *planner, const struct from *from)
{
    return guess_from(planner, from, &(struct list){0}, 0);
}
