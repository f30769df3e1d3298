/* While FROM is bound, the query's scope lists the relations to the left, which is what LATERAL may see.
 * Each item appends its relations, and the last one that it appends has the item's columns. */
#include "sql/bind/binder.h"
#include "sql/catalog/relations.h"

static struct from *bind_item(struct binder *binder, const PgQuery__Node *node);

static struct relation *relation_at(const struct binder *binder, size_t place)
{
    return binder->scope->relations.items[place];
}

int rename_columns(struct binder *binder, struct list *columns, PgQuery__Node *const *names, size_t count,
                   const char *relation_name)
{
    if (count > columns->count)
        return bind_error(binder, -1, "42P10",
                          "table \"%s\" has %zu columns available but %zu columns specified", relation_name,
                          columns->count, count);
    for (size_t i = 0; i < count; i++) {
        struct target *renamed = bind_alloc(binder, 1, sizeof *renamed);
        if (!renamed)
            return -1;
        *renamed = *(struct target *)columns->items[i];
        if (!(renamed->name = bind_copy_string(binder, syntax_string(names[i]))))
            return -1;
        columns->items[i] = renamed;
    }
    return 0;
}

static int add_relation(struct binder *binder, struct relation *relation, const PgQuery__Alias *alias)
{
    if (alias) {
        relation->schema = NULL;
        if (!(relation->name = bind_copy_string(binder, alias->aliasname)) ||
            rename_columns(binder, &relation->columns, alias->colnames, alias->n_colnames, relation->name) !=
                0)
            return -1;
    }
    return bind_push(binder, &binder->scope->relations, relation);
}

/* Compares the names of the relations from `middle` on with those from `first` to there. */
static int check_names_differ(struct binder *binder, size_t first, size_t middle)
{
    for (size_t i = middle; i < binder->scope->relations.count; i++) {
        for (size_t j = first; j < middle; j++) {
            const struct relation *a = relation_at(binder, i), *b = relation_at(binder, j);
            if (a->name && b->name && strcmp(a->name, b->name) == 0 &&
                !(a->schema && b->schema && strcmp(a->schema, b->schema) != 0))
                return bind_error(binder, -1, "42712", "table name \"%s\" specified more than once", a->name);
        }
    }
    return 0;
}

int list_columns_like(struct binder *binder, struct range *range, const struct list *targets, size_t count,
                      struct list *columns)
{
    for (size_t i = 0; i < count; i++) {
        const struct target *inner = targets->items[i];
        struct target *column =
            make_target(binder, make_column_like(binder, range, i, inner->name, inner->expr), inner->name);
        if (bind_push(binder, columns, column) != 0)
            return -1;
        column->table_id = inner->table_id;
        column->column_number = inner->column_number;
    }
    return 0;
}

struct from *bind_from_subquery(struct binder *binder, const PgQuery__SelectStmt *syntax, struct scope *scope,
                                bool keep_unknown, struct list *columns)
{
    struct from *from = bind_alloc(binder, 1, sizeof *from);
    struct select *select = from ? bind_select(binder, syntax, scope, keep_unknown) : NULL;
    if (!select)
        return NULL;
    *from = (struct from){FROM_SUBQUERY, select->result, .select = select};
    return list_columns_like(binder, from->range, &select->targets, select->visible_count, columns) == 0
               ? from
               : NULL;
}

static int find_relation(struct binder *binder, const PgQuery__RangeVar *name, struct catalog_relation *found)
{
    const struct environment *environment = binder->input->environment;
    const char *schema = name->schemaname;
    if (name->catalogname[0])
        return bind_error(binder, name->location, "0A000", "cross-database references are not implemented");

    const struct stored_source *source = find_stored_source(binder, name->location);
    if (source) {
        *found =
            (struct catalog_relation){.table = catalog_table_by_id(binder->input->catalog, source->table_id)};
        return found->table ? 0
                            : bind_error(binder, -1, "42P01", "a view reads \"%s\", which has been dropped",
                                         name->relname);
    }
    /* What a view names, and has no source for, is a system relation. */
    const struct catalog *catalog = binder->stored && !binder->stored->is_new ? NULL : binder->input->catalog;
    if (!relation_find(catalog, environment, schema[0] ? schema : NULL, name->relname, found))
        return bind_error(binder, name->location, "42P01", "relation \"%s%s%s\" does not exist", schema,
                          schema[0] ? "." : "", name->relname);
    return found->index ? bind_error(binder, name->location, "42809", "\"%s\" is an index", name->relname)
                        : 0;
}

static const struct system_view *find_system_view(const struct binder *binder, const PgQuery__RangeVar *name)
{
    const struct node_facts *node = binder->input->environment->node;
    for (size_t i = 0; strcmp(name->schemaname, "ectype") == 0 && i < node->view_count; i++)
        if (strcmp(node->views[i].name, name->relname) == 0)
            return &node->views[i];
    return NULL;
}

int list_table_columns(struct binder *binder, struct range *range, const struct column *columns,
                       uint32_t table_id, struct list *targets)
{
    for (size_t i = 0; i < range->count; i++) {
        struct expr *expr =
            make_column(binder, range, i, columns[i].name, columns[i].type, columns[i].typmod);
        set_collation(expr, columns[i].collation);
        struct target *column = make_target(binder, expr, columns[i].name);
        if (bind_push(binder, targets, column) != 0)
            return -1;
        column->table_id = table_id;
        column->column_number = (int16_t)(table_id ? i + 1 : 0);
    }
    return 0;
}

static int require_grant(struct binder *binder, const char *schema, const char *name)
{
    if (binder->open_views.count > 0)
        return 0;
    struct named_relation *named = bind_alloc(binder, 1, sizeof *named);
    if (!named || !(named->schema = bind_copy_string(binder, schema)) ||
        !(named->name = bind_copy_string(binder, name)))
        return -1;
    named->next = binder->named;
    binder->named = named;
    return 0;
}

static struct from *bind_system_view(struct binder *binder, const struct system_view *view,
                                     struct relation *relation)
{
    struct from *from = make_join(binder, FROM_VIEW, NULL, NULL);
    if (!from || !(from->range = make_range(binder, NULL, view->column_count)) ||
        require_grant(binder, "ectype", view->name) != 0)
        return NULL;
    from->view = view;
    relation->schema = "ectype";
    return list_table_columns(binder, from->range, view->columns, 0, &relation->columns) == 0 ? from : NULL;
}

static struct from *bind_table(struct binder *binder, const struct table *table, struct list *columns)
{
    struct from *from = make_join(binder, FROM_TABLE, NULL, NULL);
    if (!from || !(from->range = make_range(binder, NULL, table->column_count)))
        return NULL;
    from->range->table = table;
    if (list_table_columns(binder, from->range, table->columns, table->id, columns) != 0 ||
        bind_table_indexes(binder, from->range) != 0 ||
        (!list_has(&binder->plan->tables, table) &&
         bind_push(binder, &binder->plan->tables, (void *)table) != 0))
        return NULL;
    return from;
}

static struct from *bind_from_catalog(struct binder *binder, const PgQuery__RangeVar *name,
                                      struct relation *relation)
{
    struct catalog_relation found;
    if (find_relation(binder, name, &found) != 0)
        return NULL;
    if (found.system)
        return bind_system_relation(binder, found.system, relation, name->location);
    const struct table *table = found.table;
    if (require_grant(binder, table->schema, table->name) != 0)
        return NULL;
    relation->schema = table->schema;
    struct from *from = table_is_view(table) ? bind_view(binder, table, &relation->columns)
                                             : bind_table(binder, table, &relation->columns);
    return from && keep_stored_columns(binder, table, from->range, relation, name->location) == 0 ? from
                                                                                                  : NULL;
}

static struct from *name_item(struct binder *binder, struct from *from, struct relation *relation,
                              const PgQuery__Alias *alias)
{
    if (!from || add_relation(binder, relation, alias) != 0)
        return NULL;
    from->range->name = relation->name;
    relation->range = from->range;
    return from;
}

static struct from *bind_named_item(struct binder *binder, const PgQuery__RangeVar *name,
                                    struct relation *relation)
{
    if (!(relation->name = bind_copy_string(binder, name->relname)))
        return NULL;
    struct common_table *common =
        name->schemaname[0] ? NULL : find_common_table(binder->scope, name->relname);
    const struct system_view *view = find_system_view(binder, name);
    struct from *from = common ? bind_common_table(binder, common, &relation->columns, name->location)
                        : view ? bind_system_view(binder, view, relation)
                               : bind_from_catalog(binder, name, relation);
    return name_item(binder, from, relation, name->alias);
}

static struct from *bind_subquery_item(struct binder *binder, const PgQuery__RangeSubselect *syntax,
                                       struct relation *relation)
{
    struct scope *scope = syntax->lateral ? binder->scope : binder->scope->outer;
    struct from *from =
        bind_from_subquery(binder, syntax->subquery->select_stmt, scope, false, &relation->columns);
    return name_item(binder, from, relation, syntax->alias);
}

static struct from *bind_right_side(struct binder *binder, const PgQuery__JoinExpr *syntax, size_t first)
{
    size_t middle = binder->scope->relations.count;
    bool refuse_lateral = syntax->jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT ||
                          syntax->jointype == PG_QUERY__JOIN_TYPE__JOIN_FULL;
    for (size_t i = first; i < middle; i++)
        relation_at(binder, i)->lateral_refused = refuse_lateral;
    struct from *right = bind_item(binder, syntax->rarg);
    for (size_t i = first; i < middle; i++)
        relation_at(binder, i)->lateral_refused = false;
    return right && check_names_differ(binder, first, middle) == 0 ? right : NULL;
}

/* ON sees only the join's own sides, which are the relations from `first` on. */
static struct expr *bind_on(struct binder *binder, const PgQuery__Node *condition, size_t first)
{
    struct scope *whole = binder->scope;
    struct scope sides = {
        .outer = whole->outer,
        .relations = {.items = whole->relations.items + first, .count = whole->relations.count - first},
    };
    binder->scope = &sides;
    struct expr *on = bind_in_clause(binder, condition, "JOIN conditions");
    binder->scope = whole;
    return coerce_argument(binder, on, &type_bool, "JOIN/ON");
}

/* USING (...) AS name. The merged columns come first among the join's. */
static int name_using_columns(struct binder *binder, const PgQuery__JoinExpr *syntax,
                              const struct relation *joined, size_t first)
{
    struct relation *relation = bind_alloc(binder, 1, sizeof *relation);
    if (!relation)
        return -1;
    *relation = (struct relation){.columns = {joined->columns.items, syntax->n_using_clause}};
    if (add_relation(binder, relation, syntax->join_using_alias) != 0)
        return -1;
    return check_names_differ(binder, first, binder->scope->relations.count - 1);
}

static struct from *bind_join(struct binder *binder, const PgQuery__JoinExpr *syntax, struct relation *joined)
{
    struct list *relations = &binder->scope->relations;
    size_t first = relations->count;
    struct from *left = bind_item(binder, syntax->larg);
    size_t middle = relations->count;
    struct from *right = left ? bind_right_side(binder, syntax, first) : NULL;
    if (!right)
        return NULL;

    struct from *join =
        syntax->jointype == PG_QUERY__JOIN_TYPE__JOIN_LEFT    ? make_join(binder, FROM_LEFT_JOIN, left, right)
        : syntax->jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT ? make_join(binder, FROM_LEFT_JOIN, right, left)
        : syntax->jointype == PG_QUERY__JOIN_TYPE__JOIN_FULL
            ? make_join(binder, FROM_FULL_JOIN, left, right)
            : make_join(binder, FROM_INNER_JOIN, left, right);
    if (!join || (syntax->quals && !(join->on = bind_on(binder, syntax->quals, first))) ||
        bind_join_columns(binder, syntax, relation_at(binder, middle - 1),
                          relation_at(binder, relations->count - 1), join, joined) != 0)
        return NULL;
    if (syntax->join_using_alias && name_using_columns(binder, syntax, joined, first) != 0)
        return NULL;

    for (size_t i = first; i < relations->count; i++)
        relation_at(binder, i)->columns_hidden = true;
    if (syntax->alias)
        relations->count = first;
    return add_relation(binder, joined, syntax->alias) == 0 ? join : NULL;
}

static struct from *bind_item(struct binder *binder, const PgQuery__Node *node)
{
    struct relation *relation = bind_alloc(binder, 1, sizeof *relation);
    if (!relation)
        return NULL;
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_RANGE_VAR:
        return bind_named_item(binder, node->range_var, relation);
    case PG_QUERY__NODE__NODE_RANGE_SUBSELECT:
        return bind_subquery_item(binder, node->range_subselect, relation);
    case PG_QUERY__NODE__NODE_RANGE_FUNCTION:
        return name_item(binder, bind_from_functions(binder, node->range_function, relation), relation,
                         node->range_function->alias);
    case PG_QUERY__NODE__NODE_JOIN_EXPR:
        return bind_join(binder, node->join_expr, relation);
    case PG_QUERY__NODE__NODE_RANGE_TABLE_SAMPLE:
        return bind_fail(binder, node->range_table_sample->location, "0A000", "TABLESAMPLE is not supported");
    default:
        return bind_fail(binder, -1, "0A000", "XMLTABLE is not supported");
    }
}

int bind_from(struct binder *binder, PgQuery__Node *const *items, size_t count)
{
    if (count > JOIN_MAX_INPUTS)
        return bind_error(binder, -1, "54001", "a query can join at most %d tables", JOIN_MAX_INPUTS);
    struct from **all = &binder->select->from;
    for (size_t i = 0; i < count; i++) {
        size_t middle = binder->scope->relations.count;
        struct from *item = bind_item(binder, items[i]);
        if (!item || check_names_differ(binder, 0, middle) != 0 ||
            !(*all = *all ? make_join(binder, FROM_INNER_JOIN, *all, item) : item))
            return -1;
    }
    return 0;
}
