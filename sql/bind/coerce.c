#include "sql/bind/binder.h"
#include "types/array.h"

struct expr *coerce(struct binder *binder, struct expr *expr, const struct type *type,
                    enum cast_context context)
{
    if (!expr || expr->type == type)
        return expr;
    if (expr->type == &type_unknown)
        return settle_unknown(binder, expr, type);
    const struct routine *routine;
    if (resolve_cast(expr->type, type, context, binder->arena, &routine, binder->err) != 0)
        return NULL;
    struct expr *cast = make_expr(binder, EXPR_CAST, type, -1, &expr, 1);
    if (cast && routine) {
        cast->routine = routine;
        cast->traits |= routine_traits(routine);
    }
    return cast;
}

struct expr *coerce_argument(struct binder *binder, struct expr *expr, const struct type *type,
                             const char *construct)
{
    if (!expr)
        return NULL;
    struct expr *cast = coerce(binder, expr, type, CAST_ASSIGNMENT);
    if (cast || !error_is(binder->err, "42846"))
        return cast;
    return bind_fail(binder, expr->location, "42804", "argument of %s must be type %s, not type %s",
                     construct, type->sql_name, expr->type->sql_name);
}

struct expr *coerce_unknown_to_text(struct binder *binder, struct expr *expr)
{
    return expr && expr->type == &type_unknown ? settle_unknown(binder, expr, &type_text) : expr;
}

/* The type within it that has no equality, or NULL. */
static const struct type *find_incomparable(const struct type *type, const struct fields *fields,
                                            size_t depth)
{
    const struct type *found = type->incomparable ? type : NULL;
    for (size_t i = 0; fields && depth < 2 && !found && i < fields->count; i++)
        found = find_incomparable(fields->list[i].type, fields->list[i].inner, depth + 1);
    return found;
}

int check_comparable(struct binder *binder, const struct expr *expr, bool ordered)
{
    if (expr->collating.derivation == DERIVED_IN_CONFLICT && !type_holds_records(expr->type))
        return bind_error(binder, expr->location, "42P21", "collation mismatch between implicit collations");
    const struct type *type = find_incomparable(expr->type, expr->fields, 0);
    if (!type)
        return 0;
    return bind_error(binder, expr->location, "42883", "could not identify an %s operator for type %s",
                      ordered ? "ordering" : "equality", type->sql_name);
}

int coerce_to_common(struct binder *binder, struct expr **exprs, size_t count, const char *construct,
                     int32_t *typmod)
{
    const struct type **types = bind_alloc(binder, count, sizeof(const struct type *));
    if (!types)
        return -1;
    for (size_t i = 0; i < count; i++)
        types[i] = exprs[i]->type;
    const struct type *common = resolve_common_type(types, count, construct, binder->err);
    if (!common)
        return syntax_locate(binder->err, exprs[count - 1]->location);

    for (size_t i = 0; i < count; i++) {
        struct expr *cast = coerce(binder, exprs[i], common, CAST_IMPLICIT);
        if (!cast && error_is(binder->err, "42846"))
            return bind_error(binder, exprs[i]->location, "42846", "%s could not convert type %s to %s",
                              construct, types[i]->sql_name, common->sql_name);
        if (!(exprs[i] = cast))
            return -1;
        *typmod = i == 0 || cast->typmod == *typmod ? cast->typmod : NO_TYPMOD;
    }
    return 0;
}

struct expr *coerce_typmod(struct binder *binder, struct expr *expr, int32_t typmod)
{
    if (!expr || expr->typmod == typmod)
        return expr;
    struct expr *fitted =
        make_expr(binder, typmod == NO_TYPMOD ? EXPR_CAST : EXPR_FIT, expr->type, -1, &expr, 1);
    if (fitted)
        fitted->typmod = typmod;
    return fitted;
}

/* An index has no catalog to go by, only the enums of its table. */
static const struct type *find_column_enum(const struct table *table, const PgQuery__TypeName *name)
{
    for (size_t i = 0; table && i < table->column_count; i++) {
        const struct type *type =
            table->columns[i].type->element ? table->columns[i].type->element : table->columns[i].type;
        if (type->family == KEY_ENUM &&
            strcmp(type->name, syntax_string(name->names[name->n_names - 1])) == 0)
            return name->n_array_bounds > 0 ? type_array_of(type) : type;
    }
    return NULL;
}

struct expr *bind_cast(struct binder *binder, const PgQuery__TypeCast *cast)
{
    const struct type *type = find_column_enum(binder->indexed_table, cast->type_name);
    int32_t typmod = NO_TYPMOD;
    if (!type && parse_type_name(cast->type_name, binder->input->catalog, binder->input->environment, &type,
                                 &typmod, binder->err) != 0)
        return NULL;
    if (type == &type_unknown)
        return bind_fail(binder, cast->location, "0A000", "casts to type unknown are not supported");
    struct expr *arg = type->element && NODE_IS(cast->arg, A_ARRAY_EXPR)
                           ? bind_array(binder, cast->arg->a_array_expr, type)
                           : bind_expr(binder, cast->arg);
    if (!arg)
        return NULL;
    /* In INTERVAL '1' YEAR the modifier says how the text is read. */
    if (type == &type_interval && arg->kind == EXPR_LITERAL && arg->type == &type_unknown)
        arg->literal->typmod = typmod;
    struct expr *result = coerce(binder, arg, type, CAST_EXPLICIT);
    return result ? coerce_typmod(binder, result, typmod) : bind_locate(binder, cast->location);
}
