/* Set-returning functions in the select list, and functions of any kind in FROM. */
#include "sql/bind/binder.h"

#include "sql/functions/row_functions.h"
#include <assert.h>

static const char *const IN_FROM = "functions in FROM";

static int set_fields(struct binder *binder, struct expr *call, const struct fields *fields)
{
    struct routine *routine = bind_alloc(binder, 1, sizeof *routine);
    if (!routine)
        return -1;
    *routine = *call->routine;
    routine->fields = call->fields = fields;
    call->routine = routine;
    return 0;
}

/* Several OUT parameters make a record. */
static int adopt_columns(struct binder *binder, struct expr *call)
{
    const struct generator_methods *methods = call->kind == EXPR_CALL ? call->routine->generator : NULL;
    return methods && methods->columns.count > 1 ? set_fields(binder, call, &methods->columns) : 0;
}

static struct generator *generator_of(const struct binder *binder, const struct expr *column)
{
    for (size_t i = 0; i < binder->select->generators.count; i++) {
        struct generator *generator = binder->select->generators.items[i];
        if (generator->range == column->column.range)
            return generator;
    }
    return NULL;
}

struct level_search {
    const struct binder *binder;
    size_t level;
};

static int raise_level(const struct expr *column, void *context)
{
    struct level_search *search = context;
    const struct generator *inner = generator_of(search->binder, column);
    if (inner && inner->level >= search->level)
        search->level = inner->level + 1;
    return 0;
}

struct expr *add_generator(struct binder *binder, struct expr *call)
{
    if (binder->clause)
        return bind_fail(binder, call->location, "0A000", "set-returning functions are not allowed in %s",
                         binder->clause);
    struct expr *column = adopt_columns(binder, call) == 0 ? make_computed_column(binder, call, true) : NULL;
    struct generator *generator = column ? bind_alloc(binder, 1, sizeof *generator) : NULL;
    if (!generator)
        return NULL;
    if (call->type == &type_record && !call->fields)
        return bind_fail(binder, call->location, "0A000",
                         "function returning record called in context that cannot accept type record");
    column->traits |= HAS_GENERATOR | (call->traits & (HAS_AGGREGATE | HAS_WINDOW_CALL));
    struct list *known = &binder->select->generators;
    for (size_t i = 0; i < known->count; i++) {
        const struct generator *other = known->items[i];
        if (exprs_match(binder->fingerprint, call, other->call)) {
            column->column.range = other->range;
            column->column.slot = other->range->first_slot;
            return column;
        }
    }
    struct level_search search = {binder};
    expr_visit_columns(call, raise_level, &search);
    *generator = (struct generator){call, column->column.range, .level = search.level};
    return bind_push_bounded(binder, known, generator, MAX_TARGETS, "set-returning functions") == 0 ? column
                                                                                                    : NULL;
}

static int move_before_grouping(const struct expr *column, void *binder)
{
    struct generator *generator = generator_of(binder, column);
    if (generator && generator->range->after_grouping) {
        generator->range->after_grouping = false;
        generate_before_grouping(binder, generator->call);
    }
    return 0;
}

void generate_before_grouping(struct binder *binder, const struct expr *key)
{
    expr_visit_columns(key, move_before_grouping, binder);
}

static const struct fields *bind_column_definitions(struct binder *binder, PgQuery__Node *const *nodes,
                                                    size_t count)
{
    if (count > TABLE_MAX_COLUMNS)
        return bind_fail(binder, -1, "54011", "column definition lists can have at most %d entries",
                         TABLE_MAX_COLUMNS);
    struct fields *fields = bind_alloc(binder, 1, sizeof *fields);
    struct field *list = bind_alloc(binder, count, sizeof *list);
    if (!fields || !list)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const PgQuery__ColumnDef *column = nodes[i]->column_def;
        if (column->coll_clause)
            return bind_fail(binder, column->location, "0A000",
                             "COLLATE in a column definition list is not supported");
        for (size_t j = 0; j < i; j++)
            if (strcmp(list[j].name, column->colname) == 0)
                return bind_fail(binder, -1, "42701", "column name \"%s\" specified more than once",
                                 column->colname);
        if (!(list[i].name = bind_copy_string(binder, column->colname)) ||
            parse_type_name(column->type_name, binder->input->catalog, binder->input->environment,
                            &list[i].type, &list[i].typmod, binder->err) != 0)
            return NULL;
    }
    *fields = (struct fields){list, count};
    return fields;
}

/* A function of FROM, as it is written. */
struct function_item {
    const PgQuery__Node *node;
    PgQuery__Node *const *definitions;
    size_t definition_count;
};

static int define_columns(struct binder *binder, const struct function_item *item, struct expr *call)
{
    bool has_own = call->kind == EXPR_CALL && call->routine->fields;
    if (item->definition_count == 0 && call->type == &type_record && !call->fields)
        return bind_error(binder, call->location, "42601",
                          "a column definition list is required for functions returning \"record\"");
    if (item->definition_count == 0)
        return 0;
    if (call->type != &type_record || has_own)
        return bind_error(binder, call->location, "42601",
                          "a column definition list is only allowed for functions returning \"record\"");
    const struct fields *fields = bind_column_definitions(binder, item->definitions, item->definition_count);
    if (!fields)
        return -1;
    /* One that is given records passes them on. Any other makes its rows to order. */
    bool is_given_records =
        call->kind != EXPR_CALL || (call->arg_count > 0 && type_holds_records(call->args[0]->type));
    call->fields = fields;
    return is_given_records ? 0 : set_fields(binder, call, fields);
}

/* `names` gets the function's. */
static int add_function(struct binder *binder, const struct function_item *item, struct expr *call,
                        struct from *from, struct list *names)
{
    struct generator *generator = call ? bind_alloc(binder, 1, sizeof *generator) : NULL;
    if (!generator || adopt_columns(binder, call) != 0 || define_columns(binder, item, call) != 0 ||
        bind_push(binder, names, (void *)bind_copy_string(binder, default_column_name(item->node, call))) !=
            0)
        return -1;
    *generator = (struct generator){call, .expanded = call->type == &type_record ? call->fields : NULL};
    return bind_push(binder, &from->generators, generator);
}

/* unnest(a, b) is ROWS FROM (unnest(a), unnest(b)). */
static int bind_item(struct binder *binder, const struct function_item *item, struct from *from,
                     struct list *names)
{
    const PgQuery__FuncCall *call = NODE_IS(item->node, FUNC_CALL) ? item->node->func_call : NULL;
    if (!call || call->n_funcname > 1 || strcmp(syntax_string(call->funcname[0]), "unnest") != 0 ||
        call->n_args < 2 || item->definition_count > 0)
        return add_function(binder, item, call ? bind_call(binder, call) : bind_expr(binder, item->node),
                            from, names);
    for (size_t i = 0; i < call->n_args; i++) {
        PgQuery__FuncCall single = *call;
        single.args += i;
        single.n_args = 1;
        if (add_function(binder, item, bind_call(binder, &single), from, names) != 0)
            return -1;
    }
    return 0;
}

static int add_column(struct binder *binder, struct range *range, struct field field, struct list *columns)
{
    struct expr *column = make_column(binder, range, columns->count, field.name, field.type, field.typmod);
    if (column)
        column->fields = field.inner;
    set_collation(column, field.collation);
    return bind_push(binder, columns, make_target(binder, column, field.name));
}

static int list_columns(struct binder *binder, struct generator *generator, const char *name,
                        struct list *columns)
{
    const struct expr *call = generator->call;
    generator->place = columns->count;
    for (size_t i = 0; generator->expanded && i < generator->expanded->count; i++)
        if (add_column(binder, generator->range, generator->expanded->list[i], columns) != 0)
            return -1;
    if (generator->expanded)
        return 0;
    if (generator_returns_set(generator) && call->routine->generator->columns.count == 1)
        name = call->routine->generator->columns.list[0].name;
    return add_column(binder, generator->range,
                      (struct field){name, call->type, call->typmod, call->fields, call->collating.collation},
                      columns);
}

static int bind_items(struct binder *binder, const PgQuery__RangeFunction *syntax, struct from *from,
                      struct list *names)
{
    for (size_t i = 0; i < syntax->n_functions; i++) {
        PgQuery__Node *const *pair = syntax->functions[i]->list->items;
        struct function_item item = {pair[0], syntax->coldeflist, syntax->n_coldeflist};
        if (syntax->n_coldeflist > 0 &&
            (syntax->n_functions > 1 || syntax->ordinality || NODE_IS(pair[1], LIST)))
            return bind_error(binder, -1, "42601", "the column definition list must be inside ROWS FROM ()");
        if (NODE_IS(pair[1], LIST))
            item = (struct function_item){pair[0], pair[1]->list->items, pair[1]->list->n_items};
        if (bind_item(binder, &item, from, names) != 0)
            return -1;
    }
    return 0;
}

struct from *bind_from_functions(struct binder *binder, const PgQuery__RangeFunction *syntax,
                                 struct relation *relation)
{
    struct from *from = make_join(binder, FROM_FUNCTIONS, NULL, NULL);
    struct list names = {0};
    const char *outer_clause = binder->clause;
    binder->clause = IN_FROM;
    int status = from ? bind_items(binder, syntax, from, &names) : -1;
    binder->clause = outer_clause;
    if (status != 0)
        return NULL;
    assert(names.count > 0);
    size_t width = from->ordinality = syntax->ordinality;
    for (size_t i = 0; i < names.count; i++) {
        const struct fields *expanded = ((struct generator *)from->generators.items[i])->expanded;
        width += expanded ? expanded->count : 1;
    }
    if (!(from->range = make_range(binder, NULL, width)) ||
        !(relation->name =
              syntax->alias ? bind_copy_string(binder, syntax->alias->aliasname) : names.items[0]))
        return NULL;
    for (size_t i = 0; i < names.count; i++) {
        struct generator *generator = from->generators.items[i];
        generator->range = from->range;
        relation->is_scalar = width == 1 && !generator->expanded;
        if (list_columns(binder, generator, names.count == 1 ? relation->name : names.items[i],
                         &relation->columns) != 0)
            return NULL;
    }
    struct field ordinality = {"ordinality", &type_int8, NO_TYPMOD};
    return !from->ordinality || add_column(binder, from->range, ordinality, &relation->columns) == 0 ? from
                                                                                                     : NULL;
}
