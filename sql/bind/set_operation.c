/* A set operation and VALUES each become the FROM of a query that selects all its columns, so that ORDER BY
 * and LIMIT need nothing of their own. */
#include "sql/bind/binder.h"

#include <stdio.h>

/* Gives each column of `from->rows` its common type, and makes the columns the query's targets. */
static int select_all(struct binder *binder, struct from *from, const char *const *names, size_t width,
                      const char *construct)
{
    struct relation *relation = bind_alloc(binder, 1, sizeof *relation);
    struct expr **cells = bind_alloc(binder, from->rows.count, sizeof(struct expr *));
    if (!relation || !cells || !(from->range = make_range(binder, NULL, width)))
        return -1;
    for (size_t column = 0; column < width; column++) {
        for (size_t row = 0; row < from->rows.count; row++)
            cells[row] = ((struct expr **)from->rows.items[row])[column];
        int32_t typmod = NO_TYPMOD;
        if (coerce_to_common(binder, cells, from->rows.count, construct, &typmod) != 0)
            return -1;
        for (size_t row = 0; row < from->rows.count; row++)
            ((struct expr **)from->rows.items[row])[column] = cells[row];
        struct expr *expr = make_column_like(binder, from->range, column, names[column], cells[0]);
        if (!expr || merge_collations(binder, cells, from->rows.count, &expr->collating) != 0)
            return -1;
        expr->typmod = typmod;
        expr->collating = collating_of_result(expr->collating);
        if (bind_push(binder, &relation->columns, make_target(binder, expr, names[column])) != 0 ||
            bind_push(binder, &binder->select->targets, make_target(binder, expr, names[column])) != 0)
            return -1;
        from->range->used[column] = true;
    }
    binder->select->from = from;
    return bind_push(binder, &binder->scope->relations, relation);
}

/* The side's columns, except that a literal without a type stands for itself, for the other side to settle.
 */
static struct from *bind_side(struct binder *binder, const PgQuery__SelectStmt *syntax, struct list *rows,
                              struct list *columns)
{
    struct from *side = bind_from_subquery(binder, syntax, binder->scope->outer, true, columns);
    struct expr **row = side ? bind_alloc(binder, columns->count, sizeof(struct expr *)) : NULL;
    if (!row || bind_push(binder, rows, row) != 0)
        return NULL;
    for (size_t i = 0; i < columns->count; i++) {
        struct expr *inner = ((struct target *)side->select->targets.items[i])->expr;
        row[i] =
            inner->type == &type_unknown ? inner : use_column(binder, columns->items[i], inner->location);
        if (!row[i])
            return NULL;
        row[i]->collating = inner->collating;
    }
    return side;
}

int bind_set_operation(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    static const struct {
        enum from_kind kind;
        const char *name;
    } operations[] = {
        [PG_QUERY__SET_OPERATION__SETOP_UNION] = {FROM_UNION, "UNION"},
        [PG_QUERY__SET_OPERATION__SETOP_INTERSECT] = {FROM_INTERSECT, "INTERSECT"},
        [PG_QUERY__SET_OPERATION__SETOP_EXCEPT] = {FROM_EXCEPT, "EXCEPT"},
    };
    struct from *from = make_join(binder, operations[syntax->op].kind, NULL, NULL);
    struct list left = {0}, right = {0};
    struct common_table *recursing = recursing_table(binder, syntax);
    if (!from || !(from->left = bind_side(binder, syntax->larg, &from->rows, &left)))
        return -1;
    if (recursing && begin_recursion(binder, recursing, from, &left) != 0)
        return -1;
    if (!(from->right = bind_side(binder, syntax->rarg, &from->rows, &right)) ||
        (recursing && add_search_and_cycle(binder, recursing, from, &right) != 0))
        return -1;
    from->all = syntax->all;
    if (left.count != right.count)
        return bind_error(binder, -1, "42601", "each %s query must have the same number of columns",
                          operations[syntax->op].name);
    const char **names = bind_alloc(binder, left.count, sizeof(const char *));
    if (!names)
        return -1;
    for (size_t i = 0; i < left.count; i++)
        names[i] = ((const struct target *)left.items[i])->name;
    if (select_all(binder, from, names, left.count, operations[syntax->op].name) != 0)
        return -1;
    for (size_t i = 0; i < left.count && !(from->kind == FROM_UNION && from->all); i++)
        if (check_comparable(binder, ((struct target *)binder->select->targets.items[i])->expr, false) != 0)
            return -1;
    return recursing ? finish_recursion(binder, recursing, from) : 0;
}

int bind_values(struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    size_t width = syntax->values_lists[0]->list->n_items;
    struct from *from = make_join(binder, FROM_VALUES, NULL, NULL);
    const char **names = bind_alloc(binder, width, sizeof(const char *));
    if (!from || !names)
        return -1;
    binder->clause = "VALUES";
    for (size_t i = 0; i < syntax->n_values_lists; i++) {
        const PgQuery__List *list = syntax->values_lists[i]->list;
        struct expr **row = bind_exprs(binder, list->items, list->n_items);
        if (bind_push(binder, &from->rows, row) != 0)
            return -1;
        if (list->n_items != width)
            return bind_error(binder, row[0]->location, "42601", "VALUES lists must all be the same length");
    }
    for (size_t i = 0; i < width; i++) {
        char name[32];
        snprintf(name, sizeof name, "column%zu", i + 1);
        if (!(names[i] = bind_copy_string(binder, name)))
            return -1;
    }
    return select_all(binder, from, names, width, "VALUES");
}
