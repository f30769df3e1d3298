/* Binds stored statements: a view's query, and an index's expressions. */
#include "sql/bind/binder.h"

/* The writer's thread evaluates them, on an ordinary stack. */
enum { INDEX_MAX_DEPTH = 50 };

/* Makes the binder read a stored statement in its own terms, until leave(). */
struct visit {
    struct binder before;
    struct environment environment;
    struct query_source source;
    struct bind_input input;
    struct arena tree;
};

/* Returns the statement's tree. Call leave() even if it fails. */
static const PgQuery__Node *enter(struct binder *binder, struct stored_statement *stored, struct visit *visit)
{
    *visit = (struct visit){
        *binder,
        {stored->format, .search_path = stored->search_path, .search_path_count = stored->search_path_count},
        {stored->text},
        {binder->input->catalog, &visit->environment, &visit->source},
        {.budget = binder->arena->budget}};
    visit->environment.node = binder->input->environment ? binder->input->environment->node : NULL;
    binder->input = &visit->input;
    binder->stored = stored;
    binder->common_table = NULL;
    const PgQuery__ParseResult *tree = parse_sql(stored->text, &visit->tree, binder->err);
    return tree ? tree->stmts[0]->stmt : NULL;
}

static void leave(struct binder *binder, struct visit *visit, bool failed)
{
    if (failed && !binder->stored->is_new)
        binder->err->position = 0; /* It is in a text that the client did not send. */
    arena_free(&visit->tree);
    visit->before.param_types = binder->param_types;
    visit->before.param_uses = binder->param_uses;
    visit->before.deepest = binder->deepest > visit->before.deepest ? binder->deepest : visit->before.deepest;
    *binder = visit->before;
}

const struct stored_source *find_stored_source(const struct binder *binder, int location)
{
    for (size_t i = 0; binder->stored && !binder->stored->is_new && i < binder->stored->sources.count; i++) {
        const struct stored_source *source = binder->stored->sources.items[i];
        if (source->location == location)
            return source;
    }
    return NULL;
}

static int record_source(struct binder *binder, const struct table *table, const struct range *range,
                         int location)
{
    struct stored_source *source = bind_alloc(binder, 1, sizeof *source);
    struct stored_column *columns = bind_alloc(binder, table->column_count, sizeof *columns);
    if (!source || !columns)
        return -1;
    for (size_t i = 0; i < table->column_count; i++)
        columns[i] = (struct stored_column){table->columns[i].lineage.number, table->columns[i].name};
    *source = (struct stored_source){location, table->id,           table->lineage.version,
                                     columns,  table->column_count, range};
    return bind_push(binder, &binder->stored->sources, source);
}

static struct target *former_column(struct binder *binder, const struct table *table,
                                    const struct list *present, const struct stored_column *former)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].lineage.number == former->number)
            return make_target(binder, ((struct target *)present->items[i])->expr, former->name);
    if (former->used)
        return bind_fail(binder, -1, "42703", "a view reads column \"%s\", which table \"%s\" no longer has",
                         former->name, table->name);
    return make_target(binder, make_null(binder, &type_text, -1), former->name);
}

int keep_stored_columns(struct binder *binder, const struct table *table, const struct range *range,
                        struct relation *relation, int location)
{
    if (binder->stored && binder->stored->is_new)
        return record_source(binder, table, range, location);
    const struct stored_source *source = find_stored_source(binder, location);
    if (!source || source->version == table->lineage.version)
        return 0;
    relation->present_columns = relation->columns;
    relation->columns = (struct list){0};
    for (size_t i = 0; i < source->column_count; i++)
        if (bind_push(binder, &relation->columns,
                      former_column(binder, table, &relation->present_columns, &source->columns[i])) != 0)
            return -1;
    return 0;
}

struct from *bind_stored_query(struct binder *binder, struct stored_statement *stored, struct list *columns)
{
    struct visit visit;
    const PgQuery__Node *tree = enter(binder, stored, &visit);
    if (tree && NODE_IS(tree, VIEW_STMT))
        tree = tree->view_stmt->query;
    struct from *from = tree ? bind_from_subquery(binder, tree->select_stmt, NULL, false, columns) : NULL;
    leave(binder, &visit, !from);
    return from;
}

struct from *bind_view(struct binder *binder, const struct table *view, struct list *columns)
{
    struct stored_statement stored;
    if (list_has(&binder->open_views, view))
        return bind_fail(binder, -1, "42P17", "infinite recursion detected in rules for relation \"%s\"",
                         view->name);
    if (stored_decode(&view->view, binder->arena, &stored, binder->err) != 0 ||
        bind_push(binder, &binder->open_views, (void *)view) != 0)
        return NULL;
    struct from *from = bind_stored_query(binder, &stored, columns);
    binder->open_views.count--;
    if (from && columns->count != view->column_count)
        return bind_fail(binder, -1, "0A000", "view \"%s\" no longer fits what it reads", view->name);
    for (size_t i = 0; from && i < view->column_count; i++) {
        struct target *column = columns->items[i];
        column->name = column->expr->column.name = view->columns[i].name;
        column->table_id = view->id;
        column->column_number = (int16_t)(i + 1);
    }
    return from;
}

int bind_new_view(const struct catalog *catalog, const struct environment *environment,
                  struct stored_statement *stored, struct arena *arena, struct list *columns,
                  struct error *err)
{
    struct plan plan = {0};
    struct binder binder = {&(struct bind_input){catalog, environment}, arena, err, &plan,
                            .default_collation = stored->collation};
    return bind_stored_query(&binder, stored, columns) ? 0 : -1;
}

static struct expr *bind_index_part(struct binder *binder, const PgQuery__Node *node, const char *part)
{
    size_t depth = binder->deepest = binder->depth;
    struct expr *expr = bind_in_clause(binder, node, part);
    if (expr && (expr->traits & (HAS_STABLE_CALL | HAS_VOLATILE_CALL)))
        return bind_fail(binder, -1, "42P17", "functions in %s must be marked IMMUTABLE", part);
    if (expr && binder->deepest > depth + INDEX_MAX_DEPTH)
        return bind_fail(binder, -1, "54001", "%s can nest at most %d deep", part, INDEX_MAX_DEPTH);
    return expr;
}

static int bind_index_parts(struct binder *binder, const PgQuery__IndexStmt *syntax, void *context)
{
    struct bound_index *index = context;
    for (size_t i = 0; i < syntax->n_index_params; i++) {
        const PgQuery__Node *node = syntax->index_params[i]->index_elem->expr;
        if (node &&
            (!(index->keys[i] =
                   coerce_unknown_to_text(binder, bind_index_part(binder, node, "index expressions"))) ||
             !(index->names[i] = bind_copy_string(binder, default_column_name(node, index->keys[i])))))
            return -1;
    }
    if (!syntax->where_clause)
        return 0;
    index->predicate = coerce_argument(
        binder, bind_index_part(binder, syntax->where_clause, "index predicates"), &type_bool, "WHERE");
    return index->predicate ? 0 : -1;
}

/* The expressions read the slots of `range`, as a query of their own. */
static int visit_index(struct binder *binder, const struct table *table, struct stored_statement *stored,
                       struct range *range, index_visitor *visitor, void *context)
{
    struct visit visit;
    struct select select = {0};
    struct relation relation = {table->name, table->schema, .range = range};
    struct scope scope = {.relations = {(void *[]){&relation}, 1}};
    const PgQuery__Node *tree = enter(binder, stored, &visit);
    visit.input.catalog = NULL;
    binder->indexed_table = table;
    binder->default_collation = stored->collation;
    binder->select = range->owner = &select;
    binder->scope = &scope;
    bool failed = !tree || list_table_columns(binder, range, table->columns, 0, &relation.columns) != 0 ||
                  keep_stored_columns(binder, table, range, &relation, -1) != 0 ||
                  visitor(binder, tree->index_stmt, context) != 0;
    if (!failed && range->used[range->count])
        failed = bind_error(binder, -1, "0A000", "a whole row in an index is not supported");
    range->owner = NULL;
    leave(binder, &visit, failed);
    return failed ? -1 : 0;
}

int visit_stored_index(const struct table *table, const struct index *index, struct arena *arena,
                       index_visitor *visitor, void *context, struct error *err)
{
    struct plan plan = {0};
    struct binder binder = {&(struct bind_input){0}, arena, err, &plan};
    struct stored_statement stored;
    struct range *range = make_range(&binder, table->name, table->column_count);
    if (!range || stored_decode(&index->sql, arena, &stored, err) != 0)
        return -1;
    return visit_index(&binder, table, &stored, range, visitor, context);
}

int bind_stored_index(const struct table *table, struct stored_statement *stored, struct arena *arena,
                      struct plan *plan, struct bound_index *index, struct error *err)
{
    struct binder binder = {&(struct bind_input){0}, arena, err, plan};
    *index = (struct bound_index){make_range(&binder, table->name, table->column_count)};
    return index->range ? visit_index(&binder, table, stored, index->range, bind_index_parts, index) : -1;
}

int bind_table_indexes(struct binder *binder, struct range *range)
{
    const struct table *table = range->table;
    size_t literal_count = binder->plan->literals.count;
    for (size_t i = 0; i < table->index_count; i++) {
        struct stored_statement stored;
        if (table->indexes[i].sql.bytes.size == 0)
            continue;
        if (!range->indexes &&
            !(range->indexes = bind_alloc(binder, table->index_count, sizeof *range->indexes)))
            return -1;
        /* The same slots, but what the index reads is not what the query reads. */
        struct bound_index *index = &range->indexes[i];
        if (!(index->range = make_range(binder, table->name, range->count)))
            return -1;
        index->range->first_slot = range->first_slot;
        index->fingerprint = binder->fingerprint;
        if (stored_decode(&table->indexes[i].sql, binder->arena, &stored, binder->err) != 0 ||
            visit_index(binder, table, &stored, index->range, bind_index_parts, index) != 0)
            return -1;
    }
    binder->plan->literals.count = literal_count; /* Theirs are only compared, never read. */
    return 0;
}
