/* What one index can do for some conditions and an order. */
#include "sql/plan/match.h"
#include "sql/plan/planning.h"

/* NULL unless the index has expressions or a predicate. */
static const struct bound_index *expressions_of(const struct range *range, const struct index *index)
{
    return index->sql.bytes.size > 0 ? &range->indexes[index - range->table->indexes] : NULL;
}

/* Whether the expression is that column of the index, or of the table's key. */
static bool is_key(const struct access_path *access, const struct key_column *key, const struct expr *expr)
{
    expr = expr_key_source(expr);
    if (!key->computed)
        return expr->kind == EXPR_COLUMN && expr->column.slot == access->range->first_slot + key->column;
    const struct bound_index *bound = expressions_of(access->range, access->index);
    return exprs_match(bound->fingerprint, expr, expr_key_source(bound->keys[key - access->index->columns]));
}

/* Reads a condition as `key op value`, or returns COMPARE_NONE. */
static enum comparison read_comparison(const struct expr *condition, const struct access_path *access,
                                       const struct key_column *key, struct expr **value)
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
        if (is_key(access, key, condition->args[side]) && !expr_reads_range(*value, access->range))
            return side == 0 ? condition->routine->comparison : mirrored[condition->routine->comparison];
    }
    return COMPARE_NONE;
}

static bool is_lower_bound(enum comparison comparison)
{
    return comparison == COMPARE_GT || comparison == COMPARE_GE;
}

static bool is_upper_bound(enum comparison comparison)
{
    return comparison == COMPARE_LT || comparison == COMPARE_LE;
}

/* The subject of a list test whose list is at hand when the scan starts; or NULL. */
static const struct expr *listed_subject(const struct expr *condition, const struct range *range)
{
    if ((condition->traits & HAS_VOLATILE_CALL) ||
        (condition->kind == EXPR_ANY && expr_reads_range(condition->args[1], range)))
        return NULL;
    return list_test_subject(condition);
}

/* The condition that best fixes the next column. */
static struct expr *find_fixing(const struct access_path *access, const struct list *conditions,
                                struct expr **value)
{
    const struct key_column *key = &access->index->columns[access->equal_count];
    struct expr *found = NULL;
    for (size_t i = 0; i < conditions->count; i++) {
        struct expr *condition = conditions->items[i], *other;
        if (read_comparison(condition, access, key, &other) == COMPARE_EQ) {
            *value = other;
            return condition;
        }
        const struct expr *listed = access->list_column < 0 ? listed_subject(condition, access->range) : NULL;
        if (!found && (listed || condition->kind == EXPR_IS_NULL) &&
            is_key(access, key, listed ? listed : condition->args[0])) {
            found = condition;
            *value = listed ? condition : NULL;
        }
    }
    return found;
}

static void fix_columns(struct access_choice *choice, const struct list *conditions)
{
    struct access_path *access = &choice->access;
    while (access->equal_count < access->index->column_count) {
        size_t place = access->equal_count;
        struct expr *condition = find_fixing(access, conditions, &access->equal[place]);
        if (!condition)
            return;
        if (access->equal[place] == condition)
            access->list_column = (int)place;
        choice->used[choice->used_count++] = condition;
        access->equal_count++;
    }
}

static void bound_next_column(struct access_choice *choice, const struct list *conditions)
{
    struct access_path *access = &choice->access;
    const struct key_column *key = &access->index->columns[access->equal_count];
    for (size_t i = 0; i < conditions->count; i++) {
        struct expr *condition = conditions->items[i], *value;
        enum comparison comparison = read_comparison(condition, access, key, &value);
        struct key_bound *bound = is_lower_bound(comparison)   ? &access->low
                                  : is_upper_bound(comparison) ? &access->high
                                                               : NULL;
        if (!bound || bound->value || condition->routine->collation != key->order.collation)
            continue;
        *bound = (struct key_bound){value, comparison == COMPARE_GT || comparison == COMPARE_LT};
        choice->used[choice->used_count++] = condition;
    }
}

static bool is_single_valued(const struct access_path *access, const struct expr *expr)
{
    for (size_t i = 0; i < access->equal_count; i++)
        if ((int)i != access->list_column && is_key(access, &access->index->columns[i], expr))
            return true;
    return false;
}

static bool is_fixed(const struct access_path *access, const struct key_column *key)
{
    for (size_t i = 0; i < access->equal_count; i++) {
        const struct key_column *fixed = &access->index->columns[i];
        if ((int)i != access->list_column &&
            (fixed == key || (!fixed->computed && !key->computed && fixed->column == key->column)))
            return true;
    }
    return false;
}

static bool gives_order(const struct access_path *access, const struct list *order, bool backward)
{
    const struct range *range = access->range;
    size_t place = 0;
    for (size_t i = 0; i < order->count; i++) {
        const struct sort_key *wanted = order->items[i];
        if (is_single_valued(access, wanted->expr))
            continue;
        const struct key_column *next = access_order_column(access, place++);
        while (next && is_fixed(access, next))
            next = access_order_column(access, place++);
        if (access->index->layout != LAYOUT_SORTED || !next || !is_key(access, next, wanted->expr) ||
            next->order.collation != wanted->order.collation ||
            (next->order.descending != backward) != wanted->order.descending ||
            ((next->computed || !range->table->columns[next->column].not_null) &&
             (next->order.nulls_first != backward) != wanted->order.nulls_first))
            return false;
    }
    return true;
}

/* Reads `a > x OR (a = x AND b > y)`, to any depth, as a bound on the columns from `place` on. */
static bool read_keyset(struct planner *planner, const struct access_path *access, size_t place, bool is_low,
                        const struct expr *condition, struct list *values)
{
    const struct key_column *first = &access->index->columns[access->equal_count],
                            *key = access_order_column(access, place);
    bool goes_on = condition->kind == EXPR_OR && condition->arg_count == 2;
    const struct expr *decisive = goes_on ? condition->args[0] : condition;
    struct expr *value, *tied_value;
    enum comparison comparison = key ? read_comparison(decisive, access, key, &value) : COMPARE_NONE;
    if (!key || !(is_low ? is_lower_bound(comparison) : is_upper_bound(comparison)) ||
        decisive->routine->collation != key->order.collation ||
        key->order.descending != first->order.descending)
        return false;
    const struct expr *tied = goes_on ? condition->args[1] : NULL;
    if (tied && (tied->kind != EXPR_AND || tied->arg_count != 2 ||
                 read_comparison(tied->args[0], access, key, &tied_value) != COMPARE_EQ ||
                 !exprs_match(planner->fingerprint, value, tied_value)))
        return false;
    if (planner_push(planner, values, value) != 0)
        return false;
    /* With >= here, rows that are tied meet the condition whatever follows. */
    if (tied && (comparison == COMPARE_GT || comparison == COMPARE_LT))
        read_keyset(planner, access, place + 1, is_low, tied->args[1], values);
    return true;
}

/* The bound takes in the row that it names, so the condition is still tested. */
static void bound_by_keyset(struct planner *planner, struct access_choice *choice,
                            const struct expr *condition)
{
    struct access_path *access = &choice->access;
    for (int is_low = 0; is_low < 2; is_low++) {
        struct key_bound *bound = is_low ? &access->low : &access->high;
        struct list values = {0};
        if (bound->exclusive || bound->more.count > 0 ||
            !read_keyset(planner, access, access->equal_count, is_low, condition, &values) ||
            values.count < 2 ||
            (bound->value && !exprs_match(planner->fingerprint, bound->value, values.items[0])))
            continue;
        *bound = (struct key_bound){values.items[0], false, {values.items + 1, values.count - 1}};
        choice->used[choice->used_count++] = condition;
    }
}

bool match_index_to(struct planner *planner, const struct range *range, const struct index *index,
                    const struct list *conditions, const struct list *order, struct access_choice *choice)
{
    const struct bound_index *bound = expressions_of(range, index);
    const struct access_choice whole = {.access = {.range = range, .index = index, .list_column = -1}};
    struct access_path *access = &choice->access;
    *choice = whole;
    if (bound && bound->predicate && !conditions_imply(bound->fingerprint, conditions, bound->predicate))
        return false;
    fix_columns(choice, conditions);
    if (access->equal_count < index->column_count && index->layout == LAYOUT_HASHED) {
        *choice = whole;
    } else if (access->equal_count < index->column_count) {
        bound_next_column(choice, conditions);
        for (size_t i = 0; i < conditions->count; i++)
            if (is_splittable(conditions->items[i]))
                bound_by_keyset(planner, choice, conditions->items[i]);
    }
    return !order || gives_order(access, order, false) ||
           (access->backward = gives_order(access, order, true));
}

bool access_is_of_expressions(const struct access_path *access)
{
    return expressions_of(access->range, access->index) != NULL;
}
