#include "sql/bind/binder.h"

#include <assert.h>

/* Nested BETWEENs and the like share their parts, and would take exponential time to walk. */
enum { EXPR_MAX_WEIGHT = 1 << 20 };

const char *bind_copy_string(struct binder *binder, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = bind_alloc(binder, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

struct range *make_range(struct binder *binder, const char *name, size_t count)
{
    struct range *range = bind_alloc(binder, 1, sizeof *range);
    bool *used = bind_alloc(binder, count + 1, sizeof *used);
    if (!range || !used)
        return NULL;
    *range = (struct range){.name = name,
                            .first_slot = binder->plan->slot_count,
                            .count = count,
                            .used = used,
                            .owner = binder->select};
    binder->plan->slot_count += count + 1;
    return range;
}

struct expr *make_expr(struct binder *binder, enum expr_kind kind, const struct type *type, int location,
                       struct expr *const *args, size_t arg_count)
{
    for (size_t i = 0; i < arg_count; i++)
        if (!args[i])
            return NULL;
    struct expr *expr = bind_alloc(binder, 1, sizeof *expr);
    struct expr **own_args = bind_alloc(binder, arg_count, sizeof(struct expr *));
    if (!expr || !own_args)
        return NULL;
    *expr = (struct expr){.kind = kind,
                          .type = type,
                          .typmod = NO_TYPMOD,
                          .location = location,
                          .weight = 1,
                          .args = own_args,
                          .arg_count = arg_count};
    for (size_t i = 0; i < arg_count; i++) {
        own_args[i] = args[i];
        expr->traits |= args[i]->traits;
        expr->weight += args[i]->weight;
        if (!expr->fields && type_holds_records(type))
            expr->fields = args[i]->fields;
        if (args[i]->location >= 0 && (expr->location < 0 || args[i]->location < expr->location))
            expr->location = args[i]->location;
    }
    if (expr->weight > EXPR_MAX_WEIGHT)
        return bind_fail(binder, location, "54001", "expression has more than %d parts", EXPR_MAX_WEIGHT);
    return derive_collation(binder, expr) == 0 ? expr : NULL;
}

struct expr *make_null(struct binder *binder, const struct type *type, int location)
{
    struct expr *expr = make_expr(binder, EXPR_CONSTANT, type, location, NULL, 0);
    if (expr)
        expr->value = value_null();
    return expr;
}

struct expr *make_column(struct binder *binder, struct range *range, size_t place, const char *name,
                         const struct type *type, int32_t typmod)
{
    struct expr *expr = make_expr(binder, EXPR_COLUMN, type, -1, NULL, 0);
    if (!expr)
        return NULL;
    expr->typmod = typmod;
    expr->traits = HAS_ROW_INPUT;
    expr->column.range = range;
    expr->column.slot = range->first_slot + place;
    expr->column.name = name;
    return expr;
}

void set_collation(struct expr *expr, const struct collation *collation)
{
    if (expr && collation)
        expr->collating = (struct collating){collation, DERIVED_IMPLICITLY};
}

struct expr *make_column_like(struct binder *binder, struct range *range, size_t place, const char *name,
                              const struct expr *model)
{
    struct expr *column = make_column(binder, range, place, name, model->type, model->typmod);
    if (column) {
        column->fields = model->fields;
        column->collating = collating_of_result(model->collating);
    }
    return column;
}

struct expr *make_computed_column(struct binder *binder, struct expr *source, bool after_grouping)
{
    struct range *range = source ? make_range(binder, NULL, 1) : NULL;
    struct expr *column = range ? make_column_like(binder, range, 0, "?column?", source) : NULL;
    if (column) {
        range->after_grouping = after_grouping;
        column->column.source = source;
        column->location = source->location;
        column->weight = source->weight;
        column->collating = source->collating;
    }
    return column;
}

struct expr *make_integer(struct binder *binder, int32_t number)
{
    struct expr *expr = make_null(binder, &type_int4, -1);
    if (expr)
        expr->value = value_integer(number);
    return expr;
}

struct expr *make_construct(struct binder *binder, struct routine model, struct expr *const *args,
                            size_t arg_count, int location)
{
    struct expr *call = make_expr(binder, EXPR_CALL, model.result_type, location, args, arg_count);
    struct routine *routine = call ? bind_alloc(binder, 1, sizeof *routine) : NULL;
    const struct type **types = routine ? bind_alloc(binder, arg_count, sizeof(const struct type *)) : NULL;
    if (!types)
        return NULL;
    for (size_t i = 0; i < arg_count; i++)
        types[i] = args[i]->type;
    *routine = model;
    routine->arg_types = types;
    routine->arg_count = arg_count;
    call->routine = routine;
    return call;
}

struct expr *make_logic(struct binder *binder, enum expr_kind kind, struct expr *const *args,
                        size_t arg_count)
{
    if (arg_count == 1 && (kind == EXPR_AND || kind == EXPR_OR))
        return args[0];
    return make_expr(binder, kind, &type_bool, -1, args, arg_count);
}

struct expr *make_not(struct binder *binder, struct expr *arg)
{
    return make_logic(binder, EXPR_NOT, &arg, 1);
}

unsigned routine_traits(const struct routine *routine)
{
    return routine->volatility == VOLATILE ? HAS_VOLATILE_CALL
           : routine->volatility == STABLE ? HAS_STABLE_CALL
                                           : 0;
}

struct expr *make_call(struct binder *binder, const struct routine *routine, struct expr **args, int location)
{
    if (!routine)
        return bind_locate(binder, location);
    for (size_t i = 0; i < routine->arg_count; i++)
        if (!(args[i] = coerce(binder, args[i], routine->arg_types[i], CAST_IMPLICIT)))
            return NULL;
    struct expr *call =
        make_expr(binder, EXPR_CALL, routine->result_type, location, args, routine->arg_count);
    if (!call || !(call->routine = collate_routine(binder, routine, args)))
        return bind_locate(binder, location);
    call->traits |= routine_traits(routine);
    if (routine->volatility == VOLATILE)
        for (struct select *select = binder->select; select; select = select->parent)
            select->is_volatile = true;
    return call;
}

struct expr *make_operator(struct binder *binder, const char *name, struct expr *left, struct expr *right,
                           int location)
{
    if (!left || !right)
        return NULL;
    const struct routine *routine =
        resolve_operator(name, left->type, right->type, binder->arena, binder->err);
    assert(!routine || routine->arg_count == 2);
    return make_call(binder, routine, (struct expr *[]){left, right}, location);
}
