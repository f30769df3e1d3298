#include "sql/bind/binder.h"

struct from *make_join(struct binder *binder, enum from_kind kind, struct from *left, struct from *right)
{
    struct from *join = bind_alloc(binder, 1, sizeof *join);
    if (join)
        *join = (struct from){.kind = kind, .left = left, .right = right};
    return join;
}

static bool has_name(const struct list *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (strcmp(((const struct target *)columns->items[i])->name, name) == 0)
            return true;
    return false;
}

static const struct target *find_shared(struct binder *binder, const struct relation *side,
                                        const char *side_name, const char *name)
{
    const struct target *found = NULL;
    for (size_t i = 0; i < side->columns.count; i++) {
        const struct target *column = side->columns.items[i];
        if (strcmp(column->name, name) != 0)
            continue;
        if (found)
            return bind_fail(binder, -1, "42702",
                             "common column name \"%s\" appears more than once in %s table", name, side_name);
        found = column;
    }
    return found ? found
                 : bind_fail(binder, -1, "42703",
                             "column \"%s\" specified in USING clause does not exist in %s table", name,
                             side_name);
}

/* The one column that stands for two of the same name. */
static struct target *merge_columns(struct binder *binder, PgQuery__JoinType type, const struct target *left,
                                    const struct target *right)
{
    struct expr *sides[] = {left->expr, right->expr};
    int32_t typmod = NO_TYPMOD;
    if (coerce_to_common(binder, sides, 2, "JOIN/USING", &typmod) != 0)
        return NULL;
    sides[0] = coerce_typmod(binder, sides[0], typmod);
    sides[1] = coerce_typmod(binder, sides[1], typmod);
    if (type == PG_QUERY__JOIN_TYPE__JOIN_FULL) {
        struct expr *either =
            make_expr(binder, EXPR_COALESCE, sides[0] ? sides[0]->type : NULL, -1, sides, 2);
        if (either)
            either->typmod = typmod;
        return make_target(binder, either, left->name);
    }
    /* An inner join may take either side, and PostgreSQL prefers one that needs no cast. */
    bool take_right =
        type == PG_QUERY__JOIN_TYPE__JOIN_RIGHT ||
        (type == PG_QUERY__JOIN_TYPE__JOIN_INNER && sides[0] != left->expr && sides[1] == right->expr);
    const struct target *taken = take_right ? right : left;
    return sides[take_right] == taken->expr ? (struct target *)taken
                                            : make_target(binder, sides[take_right], left->name);
}

static int list_shared_names(struct binder *binder, const PgQuery__JoinExpr *syntax,
                             const struct relation *left, const struct relation *right, struct list *names)
{
    for (size_t i = 0; i < syntax->n_using_clause; i++)
        if (bind_push(binder, names, (void *)syntax_string(syntax->using_clause[i])) != 0)
            return -1;
    for (size_t i = 0; syntax->is_natural && i < left->columns.count; i++) {
        const struct target *column = left->columns.items[i];
        if (has_name(&right->columns, column->name) && bind_push(binder, names, (void *)column->name) != 0)
            return -1;
    }
    return 0;
}

static int append_unshared(struct binder *binder, const struct relation *side, const struct list *shared,
                           struct relation *joined)
{
    for (size_t i = 0; i < side->columns.count; i++) {
        struct target *column = side->columns.items[i];
        if (!has_name(shared, column->name) && bind_push(binder, &joined->columns, column) != 0)
            return -1;
    }
    return 0;
}

int bind_join_columns(struct binder *binder, const PgQuery__JoinExpr *syntax, const struct relation *left,
                      const struct relation *right, struct from *join, struct relation *joined)
{
    struct list names = {0}, equalities = {0};
    if (list_shared_names(binder, syntax, left, right, &names) != 0)
        return -1;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (!syntax->is_natural && has_name(&joined->columns, name))
            return bind_error(binder, -1, "42701",
                              "column name \"%s\" appears more than once in USING clause", name);
        const struct target *from_left = find_shared(binder, left, "left", name);
        const struct target *from_right = from_left ? find_shared(binder, right, "right", name) : NULL;
        if (!from_right)
            return -1;
        struct expr *equal = make_operator(binder, "=", use_column(binder, from_left, -1),
                                           use_column(binder, from_right, -1), -1);
        if (bind_push(binder, &equalities, equal) != 0 ||
            bind_push(binder, &joined->columns,
                      merge_columns(binder, syntax->jointype, from_left, from_right)) != 0)
            return -1;
    }
    if (names.count > 0 &&
        !(join->on = make_logic(binder, EXPR_AND, (struct expr **)equalities.items, names.count)))
        return -1;
    struct list shared = joined->columns;
    return append_unshared(binder, left, &shared, joined) != 0
               ? -1
               : append_unshared(binder, right, &shared, joined);
}
