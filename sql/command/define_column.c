#include "sql/command/definitions.h"
#include "sql/node_facts.h"
#include "types/collation.h"
#include "types/system.h"

#include <stdio.h>
#include <strings.h>

const struct collation *define_ordering(const struct command *command, const struct column *column)
{
    if (!type_is_collatable(column->type))
        return NULL;
    return collation_ordering(column->collation ? column->collation : command->environment->node->collation);
}

int define_check_key_column(struct command *command, const struct column *column)
{
    if (!column->type->incomparable)
        return 0;
    return error_set(command->err, "42704", "Use jsonb.",
                     "data type %s has no default operator class for access method \"btree\"",
                     column->type->sql_name);
}

static const struct type *serial_type(const PgQuery__TypeName *name)
{
    static const struct {
        const char *name;
        const struct type *type;
    } serials[] = {{"smallserial", &type_int2}, {"serial2", &type_int2},   {"serial", &type_int4},
                   {"serial4", &type_int4},     {"bigserial", &type_int8}, {"serial8", &type_int8}};
    if (name->n_names != 1 || name->n_typmods || name->n_array_bounds)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(serials); i++)
        if (strcmp(name->names[0]->string->sval, serials[i].name) == 0)
            return serials[i].type;
    return NULL;
}

static bool is_text(const struct type *type)
{
    return type->family == KEY_TEXT || type->family == KEY_BPCHAR;
}

/* The literal as text, if reading that text as `type` gives just what PostgreSQL's assignment would. */
static const char *literal_text(const PgQuery__AConst *literal, const struct type *type, char digits[16])
{
    bool takes_fractions = type->family == KEY_NUMERIC || type->family == KEY_FLOAT;
    switch (literal->val_case) {
    case PG_QUERY__A__CONST__VAL_SVAL:
        return literal->sval->sval;
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
        return type != &type_bool ? NULL : literal->boolval->boolval ? "true" : "false";
    case PG_QUERY__A__CONST__VAL_IVAL:
        snprintf(digits, 16, "%d", literal->ival->ival);
        return takes_fractions || type->family == KEY_INTEGER || is_text(type) ? digits : NULL;
    case PG_QUERY__A__CONST__VAL_FVAL: {
        const char *text = literal->fval->fval;
        bool minus_zero = text[0] == '-' && !strpbrk(text, "123456789");
        return (takes_fractions && !minus_zero) || (type == &type_int8 && !strpbrk(text, ".eE")) ? text
                                                                                                 : NULL;
    }
    default:
        return NULL;
    }
}

/* Looks through a cast that changes nothing, as in pg_dump's 'new'::character varying. */
static const PgQuery__Node *without_cast(const struct command *command, const PgQuery__Node *expression,
                                         const struct type *column_type)
{
    const struct type *type;
    int32_t typmod;
    struct error ignored;
    if (expression->node_case == PG_QUERY__NODE__NODE_TYPE_CAST &&
        parse_type_name(expression->type_cast->type_name, command->catalog, command->environment, &type,
                        &typmod, &ignored) == 0 &&
        type == column_type && typmod == NO_TYPMOD && type != &type_interval)
        return expression->type_cast->arg;
    return expression;
}

/* A constant is read now, in this session's time zone, and kept in a form that needs no settings. */
static int keep_constant(struct command *command, const char *text, struct column *column)
{
    struct value value;
    struct buffer printed = {0};
    int32_t typmod = column->type == &type_interval ? column->typmod : NO_TYPMOD; /* it names the unit */
    if (value_from_text(column->type, typmod, slice_of_string(text), &command->environment->format,
                        &command->arena, &value, command->err) != 0)
        return -1;
    value_to_text(column->type, &value, &format_default, &printed);
    column->default_text = buffer_keep(&printed, &command->arena, command->err);
    return column->default_text ? 0 : -1;
}

/* Any other expression is only noted, and COPY then refuses to leave the column out. */
static int read_default(struct command *command, const PgQuery__Node *expression, struct column *column)
{
    expression = without_cast(command, expression, column->type);
    const PgQuery__AConst *literal =
        expression->node_case == PG_QUERY__NODE__NODE_A_CONST ? expression->a_const : NULL;
    char digits[16];
    column->has_default = !literal || !literal->isnull;
    const char *text = literal && !literal->isnull ? literal_text(literal, column->type, digits) : NULL;
    return text && keep_constant(command, text, column) != 0 ? command_blame(command, literal->location) : 0;
}

static int read_constraints(struct command *command, const PgQuery__ColumnDef *definition,
                            const char *table_name, struct column *column)
{
    bool nullable = false;
    int default_count = column->has_default;
    for (size_t i = 0; i < definition->n_constraints; i++) {
        const PgQuery__Constraint *constraint = definition->constraints[i]->constraint;
        PgQuery__ConstrType kind = constraint->contype;
        bool identity = kind == PG_QUERY__CONSTR_TYPE__CONSTR_IDENTITY;
        nullable = nullable || kind == PG_QUERY__CONSTR_TYPE__CONSTR_NULL;
        column->not_null = column->not_null || identity || kind == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL;
        column->has_default = column->has_default || identity;
        default_count += identity || kind == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT;
        if (kind == PG_QUERY__CONSTR_TYPE__CONSTR_GENERATED)
            return command_refuse(command, constraint->location, "a generated column");
        if ((nullable && column->not_null) || default_count > 1) {
            error_describe(command->err, "42601", NULL, "%s for column \"%s\" of table \"%s\"",
                           default_count > 1 ? "multiple default values specified"
                                             : "conflicting NULL/NOT NULL declarations",
                           column->name, table_name);
            return command_blame(command, constraint->location);
        }
        if (kind == PG_QUERY__CONSTR_TYPE__CONSTR_DEFAULT &&
            read_default(command, constraint->raw_expr, column) != 0)
            return -1;
    }
    return 0;
}

int define_column(struct command *command, const PgQuery__ColumnDef *definition, const char *table_name,
                  struct column *column)
{
    const struct type *serial = serial_type(definition->type_name);
    const PgQuery__CollateClause *collation = definition->coll_clause;
    *column = (struct column){definition->colname, serial, NO_TYPMOD, serial != NULL, serial != NULL};
    if (!serial && parse_type_name(definition->type_name, command->catalog, command->environment,
                                   &column->type, &column->typmod, command->err) != 0)
        return -1;
    if (column->type == &type_unknown)
        return error_set(command->err, "42P16", NULL, "column \"%s\" has pseudo-type unknown", column->name);
    if (type_names_objects(column->type) && column->type != &type_regtype &&
        column->type->element != &type_regtype)
        return command_refuse(command, -1, "a column that holds the OIDs of the source's objects");
    if (column->type == &type_aclitem || column->type->element == &type_aclitem)
        return command_refuse(command, -1, "a column of type aclitem");
    if (column->type == &type_name || column->type->element == &type_name)
        column->collation = &collation_c;
    if (collation && parse_collation(collation->collname, collation->n_collname, column->type,
                                     &column->collation, command->err) != 0)
        return command_blame(command, collation->location);
    return read_constraints(command, definition, table_name, column);
}
