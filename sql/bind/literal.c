#include "sql/bind/binder.h"

#include <stdio.h>

enum { MAX_PARAMS = 65535 };

static struct expr *make_literal(struct binder *binder, const struct type *type, const char *text,
                                 int location)
{
    struct literal *literal = bind_alloc(binder, 1, sizeof *literal);
    struct expr *expr = make_expr(binder, EXPR_LITERAL, type, location, NULL, 0);
    if (!literal || !expr || !(literal->text = bind_copy_string(binder, text)))
        return NULL;
    literal->number = binder->plan->literals.count;
    literal->type = type;
    literal->typmod = NO_TYPMOD;
    literal->location = binder->stored ? -1 : location;
    literal->is_of_index = binder->indexed_table;
    literal->token =
        binder->stored ? -1 : fingerprint_lift(binder->fingerprint, location, text, &literal->negated);
    expr->literal = literal;
    return bind_push(binder, &binder->plan->literals, literal) == 0 ? expr : NULL;
}

struct expr *make_text_literal(struct binder *binder, const char *text)
{
    return make_literal(binder, &type_unknown, text, -1);
}

struct expr *bind_constant(struct binder *binder, const PgQuery__AConst *constant)
{
    int location = constant->location;
    if (constant->isnull)
        return make_null(binder, &type_unknown, location);
    switch (constant->val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL: {
        char text[16];
        snprintf(text, sizeof text, "%d", constant->ival->ival);
        return make_literal(binder, &type_int4, text, location);
    }
    case PG_QUERY__A__CONST__VAL_FVAL:
        return make_literal(binder, number_type(slice_of_string(constant->fval->fval)), constant->fval->fval,
                            location);
    case PG_QUERY__A__CONST__VAL_SVAL:
        return make_literal(binder, &type_unknown, constant->sval->sval, location);
    case PG_QUERY__A__CONST__VAL_BOOLVAL: {
        struct expr *expr = make_expr(binder, EXPR_CONSTANT, &type_bool, location, NULL, 0);
        if (expr)
            expr->value = value_integer(constant->boolval->boolval != 0);
        return expr;
    }
    default:
        return bind_fail(binder, location, "0A000", "bit strings are not supported");
    }
}

struct expr *bind_param(struct binder *binder, const PgQuery__ParamRef *param)
{
    if (!binder->input->source->allow_params || param->number < 1 || param->number > MAX_PARAMS)
        return bind_fail(binder, param->location, "42P02", "there is no parameter $%d", param->number);
    while (binder->param_types.count < (size_t)param->number)
        if (bind_push(binder, &binder->param_types, (void *)&type_unknown) != 0)
            return NULL;
    size_t place = (size_t)param->number - 1;
    struct expr *expr =
        make_expr(binder, EXPR_PARAM, binder->param_types.items[place], param->location, NULL, 0);
    if (bind_push(binder, &binder->param_uses, expr) != 0)
        return NULL;
    expr->param = place;
    return expr;
}

/* In a stored statement, a date or a time keeps the meaning that its time zone and `now` first gave it. */
static int fix_moment(struct binder *binder, struct literal *literal, const struct value *value)
{
    enum key_family family = (literal->type->element ? literal->type->element : literal->type)->family;
    if (family < KEY_DATE || family > KEY_TIMETZ)
        return 0;
    struct buffer text = {0};
    value_to_text(literal->type, value, &format_default, &text);
    literal->text = text.failed ? NULL : arena_string(binder->arena, buffer_slice(&text));
    buffer_free(&text);
    return literal->text ? 0 : plan_too_large(binder->err);
}

struct expr *settle_unknown(struct binder *binder, struct expr *expr, const struct type *type)
{
    if (expr->kind == EXPR_LITERAL) {
        struct value checked;
        if (value_from_text(type, expr->literal->typmod, slice_of_string(expr->literal->text),
                            &binder->input->environment->format, binder->arena, &checked, binder->err) != 0)
            return bind_locate(binder, expr->location);
        expr->literal->type = type;
        if (binder->stored && fix_moment(binder, expr->literal, &checked) != 0)
            return NULL;
    } else if (expr->kind == EXPR_PARAM) {
        void **deduced = &binder->param_types.items[expr->param];
        if (*deduced != &type_unknown && *deduced != type)
            return bind_fail(binder, expr->location, "42P08", "inconsistent types deduced for parameter $%zu",
                             expr->param + 1);
        *deduced = (void *)type;
    } else if (expr->kind != EXPR_CONSTANT) {
        return bind_fail(binder, expr->location, "0A000",
                         "a computed value of unknown type is not supported");
    }
    expr->type = type;
    if (expr->collating.derivation != DERIVED_EXPLICITLY || !collating_of_type(type).derivation)
        expr->collating = collating_of_type(type);
    return expr;
}
