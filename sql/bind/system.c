/* The relations of pg_catalog and information_schema, and the latter's one function. */
#include "sql/bind/binder.h"
#include "sql/catalog/relations.h"
#include "sql/functions/row_functions.h"
#include "types/array.h"

static struct target *fit_column(struct binder *binder, const struct list *given, const struct column *column)
{
    for (size_t i = 0; i < given->count; i++) {
        const struct target *target = given->items[i];
        if (strcmp(target->name, column->name) == 0)
            return make_target(binder, coerce(binder, target->expr, column->type, CAST_EXPLICIT),
                               column->name);
    }
    return make_target(binder, make_null(binder, column->type, -1), column->name);
}

/* The query's targets are replaced by the relation's columns, so it may not sort them or be DISTINCT. */
static struct from *bind_definition(struct binder *binder, const char *query, const struct column *columns,
                                    size_t count)
{
    struct stored_statement stored = {slice_of_string(query), format_default, binder->default_collation};
    struct from *from = bind_stored_query(binder, &stored, &(struct list){0});
    struct list targets = {0};
    if (!from)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (bind_push(binder, &targets, fit_column(binder, &from->select->targets, &columns[i])) != 0)
            return NULL;
    from->select->targets = targets;
    from->select->visible_count = count;
    return from;
}

struct from *bind_system_relation(struct binder *binder, const struct system_relation *system,
                                  struct relation *relation, int location)
{
    const struct system_contents *contents = system_contents_of(system);
    if (!contents)
        return bind_fail(binder, location, "0A000", "system catalog \"%s\" is not supported", system->name);
    size_t count = system->column_count;
    struct column *columns = bind_alloc(binder, count, sizeof *columns);
    if (!columns)
        return NULL;
    for (size_t i = 0; i < count; i++)
        columns[i] = system_relation_column(system, i);
    struct from *from = contents->query ? bind_definition(binder, contents->query, columns, count)
                                        : make_join(binder, FROM_VIEW, NULL, NULL);
    if (!from || !(from->range = make_range(binder, NULL, count)))
        return NULL;
    if (from->select)
        from->select->result = from->range;
    from->range->system = system;
    relation->schema = system->schema;
    return list_table_columns(binder, from->range, columns, system->oid, &relation->columns) == 0 ? from
                                                                                                  : NULL;
}

struct expansion {
    struct array_reader reader;
    int32_t place;
};

static int start_expanding(const struct call *call, void *state)
{
    ((struct expansion *)state)->reader = array_read(&call->args[0]);
    return 0;
}

/* It counts along the first dimension. One subscript finds no element where there are several. */
static int expand_next(const struct call *call, void *state, struct value *row)
{
    (void)call;
    struct expansion *self = state;
    const struct array_shape *shape = &self->reader.shape;
    if (shape->dimension_count == 0 || self->place == shape->lengths[0])
        return 0;
    array_next(&self->reader, &row[0]);
    row[0] = shape->dimension_count == 1 ? row[0] : value_null();
    row[1] = value_integer(++self->place);
    return 1;
}

/* Its result's type follows its argument's, so the tables of signatures cannot describe it. */
static struct expr *bind_expand_array(struct binder *binder, const PgQuery__FuncCall *call)
{
    static const struct generator_methods methods = {sizeof(struct expansion), start_expanding, expand_next};
    struct expr *array = bind_expr(binder, call->args[0]);
    struct fields *fields = array ? bind_alloc(binder, 1, sizeof *fields) : NULL;
    struct field *list = fields ? bind_alloc(binder, 2, sizeof *list) : NULL;
    if (!list)
        return NULL;
    if (!array->type->element)
        return bind_fail(binder, call->location, array->type == &type_unknown ? "42804" : "42883",
                         "function information_schema._pg_expandarray(%s) does not exist",
                         array->type->sql_name);
    list[0] = (struct field){"x", array->type->element, NO_TYPMOD, array->fields, array->collating.collation};
    list[1] = (struct field){"n", &type_int4, NO_TYPMOD};
    *fields = (struct fields){list, 2};
    struct routine routine = {"_pg_expandarray", .result_type = &type_record, .strict = true,
                              .generator = &methods, .fields = fields};
    struct expr *expr = make_construct(binder, routine, &array, 1, call->location);
    if (expr)
        expr->fields = fields;
    return expr;
}

struct expr *bind_outside_call(struct binder *binder, const PgQuery__FuncCall *call)
{
    bool is_plain = !call->over && !call->agg_distinct && !call->n_agg_order && !call->agg_filter;
    if (is_plain && call->n_funcname == 2 && call->n_args == 1 &&
        strcmp(syntax_string(call->funcname[0]), "information_schema") == 0 &&
        strcmp(syntax_string(call->funcname[1]), "_pg_expandarray") == 0)
        return bind_expand_array(binder, call);
    return bind_fail(binder, call->location, "0A000", "functions outside pg_catalog are not supported");
}
