/* SEARCH and CYCLE. Each adds columns to both sides of a recursive UNION, which the second side computes from
 * the same columns of the working table's row. */
#include "sql/bind/binder.h"

/* One side of the UNION. */
struct side {
    const struct common_table *table;
    struct expr **row;
    struct list *columns; /* struct target: those that it has, and then those that are added */
    size_t count;         /* of the former */
    bool recurses;
};

static const char *column_name(const struct side *side, size_t place)
{
    const PgQuery__CommonTableExpr *syntax = side->table->syntax;
    return place < syntax->n_aliascolnames
               ? syntax_string(syntax->aliascolnames[place])
               : ((const struct target *)side->table->first_columns->items[place])->name;
}

/* ROW(depth, the named columns), or without `depth`. */
static struct expr *make_step(struct binder *binder, const struct side *side, struct expr *depth,
                              PgQuery__Node *const *names, size_t count)
{
    struct list fields = {0};
    if (depth && bind_push(binder, &fields, make_target(binder, depth, "*DEPTH*")) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = syntax_string(names[i]);
        size_t place = 0;
        while (place < side->count && strcmp(column_name(side, place), name) != 0)
            place++;
        if (place == side->count)
            return bind_fail(binder, side->table->syntax->location, "42601",
                             "column \"%s\" not in WITH query column list", name);
        const struct expr *first = ((const struct target *)side->table->first_columns->items[place])->expr;
        struct expr *value = coerce(binder, side->row[place],
                                    first->type == &type_unknown ? &type_text : first->type, CAST_IMPLICIT);
        if (bind_push(binder, &fields, make_target(binder, value, bind_copy_string(binder, name))) != 0)
            return NULL;
    }
    return make_record(binder, &fields, -1);
}

/* The working table's column for the one that is added next, or `skip` after that. */
static struct expr *previous(struct binder *binder, const struct side *side, size_t skip)
{
    size_t place = side->columns->count + skip;
    const struct target *first = side->table->first_columns->items[place];
    struct range *range = side->table->working_table->range;
    range->used[place] = true;
    return make_column_like(binder, range, place, first->name, first->expr);
}

static int add_column(struct binder *binder, const struct side *side, const char *name, struct expr *value)
{
    for (size_t i = 0; value && !side->recurses && i < side->columns->count; i++)
        if (strcmp(i < side->count ? column_name(side, i) : ((struct target *)side->columns->items[i])->name,
                   name) == 0)
            return bind_error(binder, side->table->syntax->location, "42601",
                              "column name \"%s\" already used in WITH query column list", name);
    return bind_push(binder, side->columns, make_target(binder, value, bind_copy_string(binder, name)));
}

static struct expr *make_path(struct binder *binder, const struct side *side, struct expr *step)
{
    struct expr *path = make_array(binder, bind_array_type(binder, &type_record, -1), &step, 1, -1);
    return path && side->recurses ? make_operator(binder, "||", previous(binder, side, 0), path, -1) : path;
}

static int add_search(struct binder *binder, const struct side *side, const PgQuery__CTESearchClause *search)
{
    struct expr *depth = NULL;
    if (search->search_breadth_first) {
        struct expr *last = side->recurses ? previous(binder, side, 0) : NULL;
        depth = last ? make_operator(binder, "+", make_field(binder, last, 0), make_integer(binder, 1), -1)
                     : coerce(binder, make_integer(binder, 0), &type_int8, CAST_IMPLICIT);
        if (!depth)
            return -1;
    }
    struct expr *step = make_step(binder, side, depth, search->search_col_list, search->n_search_col_list);
    return add_column(binder, side, search->search_seq_column, depth ? step : make_path(binder, side, step));
}

/* A row that closes a cycle is given, but leads to no more. */
static int add_cycle(struct binder *binder, const struct side *side, const PgQuery__CTECycleClause *cycle,
                     struct select *select)
{
    struct expr **marks =
        bind_exprs(binder, (PgQuery__Node *[]){cycle->cycle_mark_value, cycle->cycle_mark_default}, 2);
    struct expr *step =
        marks ? make_step(binder, side, NULL, cycle->cycle_col_list, cycle->n_cycle_col_list) : NULL;
    int32_t typmod = NO_TYPMOD;
    if (!step || coerce_to_common(binder, marks, 2, "CYCLE", &typmod) != 0)
        return -1;
    struct expr *mark = marks[1];
    if (side->recurses) {
        struct expr *choice[] = {make_quantified(binder, "=", step, previous(binder, side, 1), true, -1),
                                 marks[0], marks[1]};
        struct expr *conditions[] = {make_operator(binder, "<>", previous(binder, side, 0), marks[0], -1),
                                     select->where};
        if (!(select->where = make_logic(binder, EXPR_AND, conditions, select->where ? 2 : 1)) ||
            !(mark = make_expr(binder, EXPR_CASE, mark->type, -1, choice, COUNT_OF(choice))))
            return -1;
        mark->typmod = typmod;
    }
    if (add_column(binder, side, cycle->cycle_mark_column, mark) != 0)
        return -1;
    return add_column(binder, side, cycle->cycle_path_column, make_path(binder, side, step));
}

/* The added columns read the working table's slots above the query, so nothing may hold rows back in it. */
static int check_recursive_term(struct binder *binder, const struct common_table *table,
                                const struct select *select)
{
    int location = table->syntax->location;
    if (!table->working_table)
        return bind_error(binder, location, "42601", "WITH query is not recursive");
    if (table->working_table->range->owner != select)
        return bind_error(binder, location, "0A000",
                          "with a SEARCH or CYCLE clause, the recursive reference must be at the top level "
                          "of the right-hand SELECT");
    if (select->grouped || select->windows.count > 0 || select->order.count > 0 || select->distinct)
        return bind_error(binder, location, "0A000",
                          "SEARCH and CYCLE are not supported if the recursive term groups or sorts");
    return 0;
}

int add_search_and_cycle(struct binder *binder, const struct common_table *table, struct from *operation,
                         struct list *columns)
{
    const PgQuery__CommonTableExpr *syntax = table->syntax;
    size_t place = operation->rows.count - 1;
    struct side side = {table, operation->rows.items[place], columns, columns->count, place > 0};
    struct select *select = (side.recurses ? operation->right : operation->left)->select;
    if (!syntax->search_clause && !syntax->cycle_clause)
        return 0;
    if (side.recurses && side.count != table->written_count)
        return bind_error(binder, -1, "42601", "each UNION query must have the same number of columns");
    if ((side.recurses && check_recursive_term(binder, table, select) != 0) ||
        (syntax->search_clause && add_search(binder, &side, syntax->search_clause) != 0) ||
        (syntax->cycle_clause && add_cycle(binder, &side, syntax->cycle_clause, select) != 0))
        return -1;
    struct expr **row = operation->rows.items[place] =
        bind_alloc(binder, columns->count, sizeof(struct expr *));
    for (size_t i = 0; row && i < columns->count; i++)
        row[i] = i < side.count ? side.row[i] : ((struct target *)columns->items[i])->expr;
    return row ? 0 : -1;
}
