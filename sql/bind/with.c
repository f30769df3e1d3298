/* WITH. Each query in it is bound once, and each place that names it gets slots of its own. */
#include "sql/bind/binder.h"

enum { WITH_MAX_QUERIES = 10000 };

struct common_table *find_common_table(const struct scope *scope, const char *name)
{
    for (; scope; scope = scope->outer) {
        for (size_t i = 0; i < scope->common_tables.count; i++) {
            struct common_table *table = scope->common_tables.items[i];
            if (strcmp(table->syntax->ctename, name) == 0)
                return table;
        }
    }
    return NULL;
}

/* In WITH RECURSIVE, a query that is named before its turn is bound from there. */
static int bind_table(struct binder *binder, struct common_table *table)
{
    if (table->progress != COMMON_UNBOUND)
        return 0;
    const PgQuery__CommonTableExpr *syntax = table->syntax;
    struct binder before = *binder;
    binder->select = table->owner;
    binder->common_table = table;
    binder->clause = "WITH";
    binder->deepest = binder->depth;
    table->progress = COMMON_BINDING;
    struct select *select = table->query.select =
        bind_select(binder, syntax->ctequery->select_stmt, table->scope, false);
    table->progress = COMMON_BOUND;
    table->depth = binder->deepest - binder->depth;
    binder->select = before.select;
    binder->common_table = before.common_table;
    binder->clause = before.clause;
    binder->deepest = before.deepest;
    if (!select)
        return -1;
    if (syntax->n_aliascolnames > select->visible_count)
        return bind_error(binder, syntax->location, "42P10",
                          "WITH query \"%s\" has %zu columns available but %zu columns specified",
                          syntax->ctename, select->visible_count, syntax->n_aliascolnames);
    if ((syntax->search_clause || syntax->cycle_clause) && !table->working_table)
        return bind_error(binder, syntax->location, "42601", "WITH query is not recursive");
    return 0;
}

static struct common_table *declare_table(struct binder *binder, const PgQuery__WithClause *with,
                                          size_t place, struct scope *scope)
{
    const PgQuery__CommonTableExpr *syntax = with->ctes[place]->common_table_expr;
    for (size_t i = 0; i < place; i++)
        if (strcmp(with->ctes[i]->common_table_expr->ctename, syntax->ctename) == 0)
            return bind_fail(binder, syntax->location, "42712",
                             "WITH query name \"%s\" specified more than once", syntax->ctename);
    if (!NODE_IS(syntax->ctequery, SELECT_STMT))
        return bind_fail(binder, -1, "25006", "cannot modify data in a read-only transaction");
    struct common_table *table = bind_alloc(binder, 1, sizeof *table);
    const char *name = bind_copy_string(binder, syntax->ctename);
    if (!table || !name)
        return NULL;
    *table = (struct common_table){syntax, scope, binder->select, with->recursive, .query.name = name};
    return bind_push(binder, &binder->select->common_queries, &table->query) == 0 ? table : NULL;
}

/* Without RECURSIVE each query sees those before it, and with it all of them. */
struct scope *bind_with(struct binder *binder, const PgQuery__WithClause *with, struct scope *scope)
{
    if (with->n_ctes > WITH_MAX_QUERIES)
        return bind_fail(binder, with->location, "54001", "WITH can have at most %d queries",
                         WITH_MAX_QUERIES);
    if (!(scope = make_scope(binder, scope)))
        return NULL;
    for (size_t i = 0; i < with->n_ctes; i++) {
        struct common_table *table = declare_table(binder, with, i, scope);
        if (!table || (!with->recursive && bind_table(binder, table) != 0) ||
            bind_push(binder, &scope->common_tables, table) != 0)
            return NULL;
    }
    for (size_t i = 0; i < with->n_ctes; i++)
        if (bind_table(binder, scope->common_tables.items[i]) != 0)
            return NULL;
    return scope;
}

static struct from *make_reference(struct binder *binder, struct common_table *table, enum from_kind kind,
                                   const struct list *targets, size_t count, struct list *columns)
{
    const PgQuery__CommonTableExpr *syntax = table->syntax;
    struct from *from = make_join(binder, kind, NULL, NULL);
    if (!from || !(from->range = make_range(binder, NULL, count)) ||
        list_columns_like(binder, from->range, targets, count, columns) != 0 ||
        rename_columns(binder, columns, syntax->aliascolnames, syntax->n_aliascolnames, syntax->ctename) != 0)
        return NULL;
    from->common = &table->query;
    return from;
}

static int refuse_recursion(struct binder *binder, const struct common_table *table, const char *where,
                            int location)
{
    return bind_error(binder, location, "42P19", "recursive reference to query \"%s\" must not appear %s",
                      table->query.name, where);
}

static int check_may_recurse(struct binder *binder, const struct common_table *table, int location)
{
    const PgQuery__SelectStmt *syntax = table->syntax->ctequery->select_stmt;
    if (binder->common_table != table && binder->common_table->owner == table->owner)
        return bind_error(binder, location, "0A000",
                          "mutual recursion between WITH items is not implemented");
    if (syntax->op != PG_QUERY__SET_OPERATION__SETOP_UNION)
        return bind_error(
            binder, table->syntax->location, "42P19",
            "recursive query \"%s\" does not have the form non-recursive-term UNION [ALL] recursive-term",
            table->query.name);
    if (syntax->n_sort_clause > 0 || syntax->limit_count || syntax->limit_offset)
        return bind_error(binder, location, "0A000",
                          "ORDER BY, LIMIT and OFFSET in a recursive query are not implemented");
    if (!table->first_columns || table->working_table)
        return refuse_recursion(binder, table,
                                table->working_table ? "more than once" : "within its non-recursive term",
                                location);
    return 0;
}

static struct from *bind_working_table(struct binder *binder, struct common_table *table,
                                       struct list *columns, int location)
{
    if (check_may_recurse(binder, table, location) != 0)
        return NULL;
    for (size_t i = 0; i < table->first_columns->count; i++)
        if (!coerce_unknown_to_text(binder, ((struct target *)table->first_columns->items[i])->expr))
            return NULL;
    /* Reading an outer column keeps the queries around it from being run once and remembered. */
    struct range *range = make_range(binder, NULL, 1);
    if (!range || !(table->round = make_column(binder, range, 0, table->query.name, &type_bool, NO_TYPMOD)))
        return NULL;
    range->owner = table->recursive_union;
    table->round->location = location;
    if (note_uses(binder, table->round) != 0)
        return NULL;
    table->working_table = make_reference(binder, table, FROM_WORKING_TABLE, table->first_columns,
                                          table->first_columns->count, columns);
    for (size_t i = table->written_count; table->working_table && i < columns->count; i++)
        ((struct target *)columns->items[i])->not_in_star = true;
    return table->working_table;
}

struct from *bind_common_table(struct binder *binder, struct common_table *table, struct list *columns,
                               int location)
{
    if (table->progress == COMMON_BINDING)
        return bind_working_table(binder, table, columns, location);
    if (bind_table(binder, table) != 0)
        return NULL;
    /* Planning and running go down into it from here. */
    size_t depth = binder->depth;
    binder->depth += table->depth;
    int status = bind_enter(binder);
    binder->depth = depth;
    struct select *select = table->query.select;
    for (size_t i = 0; status == 0 && i < select->outer_columns.count; i++)
        status = note_uses(binder, select->outer_columns.items[i]);
    struct from *from = status == 0 ? make_reference(binder, table, FROM_COMMON_TABLE, &select->targets,
                                                     select->visible_count, columns)
                                    : NULL;
    if (from) {
        from->select = select;
        table->query.reference_count++;
    }
    return from;
}

struct common_table *recursing_table(const struct binder *binder, const PgQuery__SelectStmt *syntax)
{
    struct common_table *table = binder->common_table;
    return table && table->may_recurse && table->syntax->ctequery->select_stmt == syntax ? table : NULL;
}

int begin_recursion(struct binder *binder, struct common_table *table, struct from *operation,
                    struct list *columns)
{
    struct list *first = bind_alloc(binder, 1, sizeof *first);
    table->recursive_union = binder->select;
    table->written_count = columns->count;
    table->first_columns = &operation->left->select->targets;
    if (!first || add_search_and_cycle(binder, table, operation, columns) != 0)
        return -1;
    for (size_t i = 0; i < columns->count; i++)
        if (bind_push(binder, first,
                      i < table->written_count ? table->first_columns->items[i] : columns->items[i]) != 0)
            return -1;
    table->first_columns = first;
    return 0;
}

/* Looks for the working table in the FROM of `select`. `trouble` names what is around that which makes a
 * round's rows depend on more than the last round's. Returns 1 if it is there, 0 or -1. */
static int find_working_table(struct binder *binder, const struct common_table *table,
                              const struct select *select, const struct from *from, const char *trouble)
{
    int location = table->round->location;
    if (from == table->working_table && select->aggregates.count > 0)
        return bind_error(binder, location, "42P19",
                          "aggregate functions are not allowed in a recursive query's recursive term");
    if (from == table->working_table)
        return trouble ? refuse_recursion(binder, table, trouble, location) : 1;
    if (from && from->select)
        return list_has(&from->select->outer_columns, table->round)
                   ? find_working_table(binder, table, from->select, from->select->from, trouble)
                   : 0;
    if (!from || !from->left)
        return 0;
    const char *left = from->kind == FROM_FULL_JOIN                ? "within an outer join"
                       : from->kind == FROM_INTERSECT && from->all ? "within INTERSECT"
                       : from->kind == FROM_EXCEPT && from->all    ? "within EXCEPT"
                                                                   : trouble;
    const char *right = from->kind == FROM_LEFT_JOIN ? "within an outer join"
                        : from->kind == FROM_EXCEPT  ? "within EXCEPT"
                                                     : left;
    int found = find_working_table(binder, table, select, from->left, left);
    return found ? found : find_working_table(binder, table, select, from->right, right);
}

int finish_recursion(struct binder *binder, struct common_table *table, struct from *operation)
{
    if (!table->working_table)
        return 0;
    int found = find_working_table(binder, table, binder->select, operation->right, NULL);
    if (found <= 0)
        return found < 0 ? -1 : refuse_recursion(binder, table, "within a subquery", table->round->location);
    for (size_t i = 0; i < table->first_columns->count; i++) {
        const struct expr *first = ((const struct target *)table->first_columns->items[i])->expr;
        const struct expr *overall = ((const struct target *)binder->select->targets.items[i])->expr;
        if (first->type != overall->type || first->typmod != overall->typmod)
            return bind_error(
                binder, first->location, "42804",
                "recursive query \"%s\" column %zu has type %s in non-recursive term but type %s overall",
                table->query.name, i + 1, first->type->sql_name, overall->type->sql_name);
    }
    operation->common = &table->query;
    return 0;
}
