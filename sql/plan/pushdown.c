/* Lets a view or a subquery in FROM use its tables' indexes for the conditions and the order of the query
 * around it. Only copies go down, so the conditions are still tested above. */
#include "sql/plan/planning.h"

enum { UNMOVABLE = HAS_VOLATILE_CALL | HAS_SUBQUERY | HAS_AGGREGATE | HAS_WINDOW_CALL | HAS_GENERATOR };

/* The place of the range's column that the expression is, or -1. */
static ptrdiff_t place_in(const struct range *range, const struct expr *expr)
{
    expr = expr_key_source(expr);
    size_t place = expr->kind == EXPR_COLUMN && expr->column.range == range
                       ? expr->column.slot - range->first_slot
                       : SIZE_MAX;
    return place < range->count ? (ptrdiff_t)place : -1;
}

/* A copy in which `source` takes the place of the column under the casts. */
static struct expr *replace_column(struct planner *planner, const struct expr *expr, size_t arg,
                                   struct expr *source)
{
    if (expr->kind == EXPR_COLUMN)
        return source;
    struct expr *copy = planner_alloc(planner, 1, sizeof *copy);
    struct expr **args = planner_alloc(planner, expr->arg_count, sizeof(struct expr *));
    if (!copy || !args)
        return NULL;
    *copy = *expr;
    copy->args = memcpy(args, expr->args, expr->arg_count * sizeof(struct expr *));
    copy->weight += source->weight - 1;
    copy->traits |= source->traits;
    return (args[arg] = replace_column(planner, args[arg], 0, source)) ? copy : NULL;
}

/* Of the kinds that an index can serve: which argument is a column of the range, while no other reads it. */
static ptrdiff_t find_subject(const struct expr *condition, const struct range *range)
{
    bool compares = condition->kind == EXPR_CALL && condition->routine->comparison;
    if ((condition->traits & UNMOVABLE) || !(compares || condition->kind == EXPR_IN ||
                                             condition->kind == EXPR_ANY || condition->kind == EXPR_IS_NULL))
        return -1;
    ptrdiff_t subject = compares && place_in(range, condition->args[1]) >= 0;
    for (size_t i = 0; i < condition->arg_count; i++)
        if ((ptrdiff_t)i == subject ? place_in(range, condition->args[i]) < 0
                                    : expr_reads_range(condition->args[i], range))
            return -1;
    return subject;
}

static bool leads_index(const struct table *table, size_t column)
{
    for (size_t i = 0; i <= table->index_count; i++) {
        const struct index *index = i < table->index_count ? &table->indexes[i] : &table->key;
        if (index->column_count > 0 && index->sql.bytes.size == 0 && index->columns[0].column == column &&
            (index->layout == LAYOUT_SORTED || index->column_count == 1))
            return true;
    }
    return false;
}

static bool is_plain(const struct select *select)
{
    return !select->grouped && !select->limit && !select->offset && !select->distinct_on &&
           select->windows.count == 0 && select->generators.count == 0;
}

static struct expr *target_at(const struct select *select, size_t place)
{
    return ((const struct target *)select->targets.items[place])->expr;
}

/* Whether the rows of FROM that have a value in the expression can be looked up. */
static bool is_indexed(const struct from *from, const struct expr *expr)
{
    if (!from || !from->range)
        return from && from->kind != FROM_FULL_JOIN &&
               (is_indexed(from->left, expr) ||
                (from->kind == FROM_INNER_JOIN && is_indexed(from->right, expr)));
    ptrdiff_t place = place_in(from->range, expr);
    if (place < 0 || from->kind == FROM_TABLE)
        return place >= 0 && leads_index(from->range->table, (size_t)place);
    return from->kind == FROM_SUBQUERY && is_plain(from->select) && !from->select->is_volatile &&
           is_indexed(from->select->from, target_at(from->select, (size_t)place));
}

/* What the target is in terms of FROM, if leaving out rows by it changes no other row; or NULL. */
static struct expr *source_of(const struct select *select, size_t place)
{
    struct expr *expr = target_at(select, place);
    if (select->limit || select->offset || select->distinct_on || select->windows.count > 0)
        return NULL;
    if (select->grouped) {
        struct expr *key = NULL;
        for (size_t i = 0; select->grouping_sets.count == 1 && i < select->group.count; i++)
            if (select->group.items[i] == expr)
                key = select->group_exprs.items[i];
        expr = key;
    }
    return expr && !(expr->traits & UNMOVABLE) ? expr : NULL;
}

bool can_look_up(const struct from *from, const struct expr *condition)
{
    ptrdiff_t subject = find_subject(condition, from->range);
    return subject >= 0 && expr_is_comparison(condition, COMPARE_EQ) &&
           is_indexed(from, condition->args[subject]);
}

int push_conditions(struct planner *planner, const struct from *from, const struct list *conditions,
                    const struct list *local, struct list *pushed)
{
    for (size_t i = 0; i < conditions->count; i++) {
        const struct expr *condition = conditions->items[i];
        ptrdiff_t subject = find_subject(condition, from->range);
        if (subject < 0)
            continue;
        /* One that reads other rows has the subquery run again for each of them. */
        if (!list_has(local, condition) && !can_look_up(from, condition))
            continue;
        struct expr *source =
            source_of(from->select, (size_t)place_in(from->range, condition->args[subject]));
        struct expr *copy = source ? replace_column(planner, condition, (size_t)subject, source) : NULL;
        if (source && (planner_push(planner, pushed, copy) != 0 || prepare_expr(planner, copy) != 0))
            return -1;
    }
    return 0;
}

int push_to_side(struct planner *planner, const struct from *from, size_t side, const struct list *conditions,
                 struct list *pushed)
{
    struct list on_side = {0};
    for (size_t i = 0; !from->common && i < conditions->count; i++) {
        const struct expr *condition = conditions->items[i];
        ptrdiff_t subject = find_subject(condition, from->range);
        struct expr *const *columns = from->rows.items[side];
        if (subject >= 0 &&
            planner_push(planner, &on_side,
                         replace_column(planner, condition, (size_t)subject,
                                        columns[place_in(from->range, condition->args[subject])])) != 0)
            return -1;
    }
    return push_conditions(planner, side == 0 ? from->left : from->right, &on_side, &on_side, pushed);
}

int push_order(struct planner *planner, const struct from *from, const struct wish *outer, struct wish *inner)
{
    if (!is_plain(from->select) || from->select->order.count > 0)
        return 0;
    struct list order = {0};
    for (size_t i = 0; i < outer->order.count; i++) {
        const struct sort_key *wanted = outer->order.items[i];
        ptrdiff_t place = place_in(from->range, wanted->expr);
        struct expr *source = place < 0 ? NULL : source_of(from->select, (size_t)place);
        if (!source)
            return 0;
        struct sort_key *key = planner_alloc(planner, 1, sizeof *key);
        if (planner_push(planner, &order, key) != 0)
            return -1;
        *key = (struct sort_key){source, wanted->order};
    }
    inner->order = order;
    inner->limit = outer->limit;
    return 0;
}
