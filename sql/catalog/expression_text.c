/* It follows the parse tree, since binding rewrites too much, and binds each part again to learn its type. */
#include "sql/catalog/expression_text.h"

#include "sql/catalog/type_facts.h"
#include "sql/functions/implementation.h"
#include "sql/functions/overload.h"
#include "sql/functions/quote.h"
#include "types/array.h"
#include "types/ascii.h"

/* What an expression is a part of. It decides which brackets the pretty form keeps. */
enum place {
    IN_LIST, /* at the top, or an argument of a function */
    IN_AND,
    IN_OR,
    IN_NOT,
    IN_SUM_LEFT,
    IN_SUM_RIGHT,
    IN_PRODUCT_LEFT,
    IN_PRODUCT_RIGHT,
    IN_OTHER,
};

static int print_node(const struct expression_printer *printer, const PgQuery__Node *node, enum place place);

static int refuse(const struct expression_printer *printer)
{
    return error_set(printer->call->err, "0A000", NULL,
                     "describing an index with this kind of expression is not supported");
}

static int put(const struct expression_printer *printer, const char *text)
{
    buffer_append_string(printer->out, text);
    return 0;
}

static int print_label(const struct expression_printer *printer, const struct type *type, int32_t typmod)
{
    const struct call *call = printer->call;
    put(printer, "::");
    int found = type_append_name(snapshot_catalog(call->environment->snapshot), call->environment, type->oid,
                                 &typmod, printer->out, call->err);
    return found > 0 ? 0 : found < 0 ? -1 : refuse(printer);
}

int constant_print(const struct expression_printer *printer, const struct type *type, int32_t typmod,
                   const struct value *value)
{
    if (value->null)
        return put(printer, "NULL") || print_label(printer, type, typmod);
    if (type == &type_bool)
        return put(printer, value->integer ? "true" : "false");
    struct buffer text = {0};
    value_to_text(type, value, &printer->call->environment->format, &text);
    bool is_bare = text.size > 0 && ascii_is_digit(text.data[0]) &&
                   (type == &type_int4 || (type == &type_numeric && memchr(text.data, '.', text.size)));
    if (is_bare)
        buffer_append(printer->out, text.data, text.size);
    else
        append_quoted_string(buffer_slice(&text), printer->out);
    printer->out->failed |= text.failed;
    buffer_free(&text);
    return is_bare && typmod == NO_TYPMOD ? 0 : print_label(printer, type, typmod);
}

static int print_literal(const struct expression_printer *printer, const struct expr *expr, int32_t typmod)
{
    struct value value = expr->value;
    if (expr->kind == EXPR_LITERAL &&
        value_from_text(expr->type, NO_TYPMOD, slice_of_string(expr->literal->text), &format_default,
                        printer->binder->arena, &value, printer->call->err) != 0)
        return -1;
    return constant_print(printer, expr->type, typmod, &value);
}

static const char *operator_of(const PgQuery__AExpr *syntax)
{
    return syntax_string(syntax->name[syntax->n_name - 1]);
}

/* Where the left operand of the operator is. The right one's is the next, unless it is IN_OTHER. */
static enum place left_of(const PgQuery__AExpr *syntax)
{
    const char *name = operator_of(syntax);
    if (!syntax->lexpr || name[1])
        return IN_OTHER;
    return strchr("+-", name[0]) ? IN_SUM_LEFT : strchr("*/%", name[0]) ? IN_PRODUCT_LEFT : IN_OTHER;
}

static bool is_list_test(const PgQuery__Node *node)
{
    return NODE_IS(node, A_EXPR) && node->a_expr->kind == PG_QUERY__A__EXPR__KIND__AEXPR_IN &&
           node->a_expr->rexpr->list->n_items > 1;
}

/* For an operator or a test. */
static bool needs_brackets(const struct expression_printer *printer, const PgQuery__Node *node,
                           enum place place)
{
    if (!printer->pretty || place == IN_LIST)
        return !printer->pretty;
    if (NODE_IS(node, BOOL_EXPR))
        return place != IN_OR &&
               (place != IN_AND || node->bool_expr->boolop == PG_QUERY__BOOL_EXPR_TYPE__OR_EXPR);
    if (is_list_test(node) || place <= IN_NOT)
        return is_list_test(node);
    enum place own = NODE_IS(node, A_EXPR) ? left_of(node->a_expr) : IN_OTHER;
    return own == IN_SUM_LEFT ? place != IN_SUM_LEFT : own != IN_PRODUCT_LEFT || place > IN_PRODUCT_LEFT;
}

/* Whether the pretty form of the node, as the operand of a cast, has brackets. */
static bool is_compound(const PgQuery__Node *node)
{
    return NODE_IS(node, A_EXPR) || NODE_IS(node, BOOL_EXPR) || NODE_IS(node, NULL_TEST) ||
           NODE_IS(node, BOOLEAN_TEST);
}

static const PgQuery__Node *without_casts(const PgQuery__Node *node)
{
    while (NODE_IS(node, TYPE_CAST))
        node = node->type_cast->arg;
    return node;
}

/* A cast that changes nothing leaves no trace. NULL on failure. */
static const PgQuery__Node *without_idle_casts(const struct expression_printer *printer,
                                               const PgQuery__Node *node)
{
    for (; NODE_IS(node, TYPE_CAST) && !NODE_IS(node->type_cast->arg, A_ARRAY_EXPR);
         node = node->type_cast->arg) {
        const struct expr *cast = bind_expr(printer->binder, node);
        const struct expr *operand = cast ? bind_expr(printer->binder, node->type_cast->arg) : NULL;
        if (!operand)
            return NULL;
        if (cast->type != operand->type || cast->typmod != operand->typmod)
            break;
    }
    return node;
}

/* Prints the node as a value of the type. `typmod` is NULL unless the cast is written. */
static int print_as(const struct expression_printer *printer, const PgQuery__Node *node,
                    const struct type *type, const int32_t *typmod, enum place place)
{
    node = call_charge(printer->call, 10) == 0 ? without_idle_casts(printer, node) : NULL;
    struct expr *expr = node ? bind_expr(printer->binder, node) : NULL;
    if (!expr)
        return -1;
    int32_t wanted = typmod ? *typmod : NO_TYPMOD;
    if (expr->type == &type_unknown && NODE_IS(node, A_CONST) && !(type == &type_interval && wanted >= 0))
        return settle_unknown(printer->binder, expr, type ? type : &type_text)
                   ? print_literal(printer, expr, wanted)
                   : -1;
    if (!type || (expr->type == type && (!typmod || expr->typmod == wanted)))
        return print_node(printer, node, place);
    struct builtin_cast cast = {.method = CAST_BY_FUNCTION};
    if (expr->type != type && !find_cast(expr->type, type->oid, &cast))
        return refuse(printer);
    /* In the pretty form, only a cast by a function stands as one piece whatever it holds. */
    bool is_loose = printer->pretty && cast.method != CAST_BY_FUNCTION;
    if ((wanted >= 0 && NODE_IS(without_casts(node), A_CONST)) ||
        (is_loose && NODE_IS(node, TYPE_CAST) && is_compound(without_casts(node))))
        return refuse(printer);
    is_loose = is_loose && is_compound(node);
    bool encloses_operand = !printer->pretty || (is_loose && wanted >= 0);
    bool encloses_all = is_loose && wanted < 0 && place != IN_LIST;
    return put(printer, encloses_operand || encloses_all ? "(" : "") || print_node(printer, node, IN_OTHER) ||
           put(printer, encloses_operand ? ")" : "") || print_label(printer, type, wanted) ||
           put(printer, encloses_all ? ")" : "");
}

/* Each as the type that `bound` takes it for. */
static int print_list(const struct expression_printer *printer, PgQuery__Node *const *nodes, size_t count,
                      struct expr *const *bound)
{
    for (size_t i = 0; i < count; i++)
        if (put(printer, i ? ", " : "") || print_as(printer, nodes[i], bound[i]->type, NULL, IN_LIST) != 0)
            return -1;
    return 0;
}

static int print_call(const struct expression_printer *printer, const PgQuery__FuncCall *call,
                      const struct expr *expr)
{
    const char *name = syntax_string(call->funcname[call->n_funcname - 1]);
    struct overloads overloads = builtin_functions(name);
    bool is_plain = call->funcformat != PG_QUERY__COERCION_FORM__COERCE_SQL_SYNTAX &&
                    expr->kind == EXPR_CALL && expr->arg_count >= call->n_args && !builtin_type_named(name);
    for (size_t i = 0; i < overloads.count; i++)
        is_plain = is_plain && !overloads.list[i].variadic;
    if (!is_plain)
        return refuse(printer);
    append_quoted_name(slice_of_string(name), printer->out);
    return put(printer, "(") || print_list(printer, call->args, call->n_args, expr->args) ||
           put(printer, ")");
}

static int print_binary(const struct expression_printer *printer, const PgQuery__AExpr *syntax,
                        const PgQuery__Node *right)
{
    struct binder *binder = printer->binder;
    const struct expr *call = make_operator(binder, operator_of(syntax), bind_expr(binder, syntax->lexpr),
                                            bind_expr(binder, right), -1);
    enum place left = left_of(syntax);
    if (!call || print_as(printer, syntax->lexpr, call->args[0]->type, NULL, left) != 0)
        return -1;
    buffer_printf(printer->out, " %s ", operator_of(syntax));
    return print_as(printer, right, call->args[1]->type, NULL, left == IN_OTHER ? left : left + 1);
}

/* PostgreSQL makes an array of the items, in the type that they have in common with the left side. */
static int print_in(const struct expression_printer *printer, const PgQuery__AExpr *syntax)
{
    struct binder *binder = printer->binder;
    const PgQuery__List *list = syntax->rexpr->list;
    const struct type **types = bind_alloc(binder, list->n_items + 1, sizeof(const struct type *));
    for (size_t i = 0; i <= list->n_items; i++) {
        const struct expr *expr = types ? bind_expr(binder, i ? list->items[i - 1] : syntax->lexpr) : NULL;
        if (!expr || (i > 0 && !expr_is_constant(expr)))
            return expr ? refuse(printer) : -1;
        types[i] = expr->type;
    }
    const struct type *common = resolve_common_type(types, list->n_items + 1, "IN", binder->err);
    const struct routine *test =
        common ? resolve_operator(operator_of(syntax), types[0], common, binder->arena, binder->err) : NULL;
    if (!test || !type_array_of(common))
        return refuse(printer);
    if (print_as(printer, syntax->lexpr, test->arg_types[0], NULL, IN_OTHER) != 0)
        return -1;
    bool is_cast = test->arg_types[1] != common, encloses = is_cast && !printer->pretty;
    buffer_printf(printer->out, " %s (%sARRAY[", operator_of(syntax)[0] == '=' ? "= ANY" : "<> ALL",
                  encloses ? "(" : "");
    for (size_t i = 0; i < list->n_items; i++)
        if (put(printer, i ? ", " : "") || print_as(printer, list->items[i], common, NULL, IN_LIST) != 0)
            return -1;
    put(printer, encloses ? "])" : "]");
    return (is_cast && print_label(printer, type_array_of(test->arg_types[1]), NO_TYPMOD)) ||
           put(printer, ")");
}

static int print_operator(const struct expression_printer *printer, const PgQuery__Node *node,
                          const struct expr *expr)
{
    const PgQuery__AExpr *syntax = node->a_expr;
    if (syntax->kind == PG_QUERY__A__EXPR__KIND__AEXPR_IN)
        return is_list_test(node) ? print_in(printer, syntax)
                                  : print_binary(printer, syntax, syntax->rexpr->list->items[0]);
    if (syntax->kind != PG_QUERY__A__EXPR__KIND__AEXPR_OP &&
        syntax->kind != PG_QUERY__A__EXPR__KIND__AEXPR_LIKE &&
        syntax->kind != PG_QUERY__A__EXPR__KIND__AEXPR_ILIKE)
        return refuse(printer);
    if (syntax->lexpr)
        return print_binary(printer, syntax, syntax->rexpr);
    buffer_printf(printer->out, "%s ", operator_of(syntax));
    return print_as(printer, syntax->rexpr, expr->args[0]->type, NULL, IN_OTHER);
}

static int print_logic(const struct expression_printer *printer, const PgQuery__BoolExpr *syntax)
{
    enum place place = syntax->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR  ? IN_AND
                       : syntax->boolop == PG_QUERY__BOOL_EXPR_TYPE__OR_EXPR ? IN_OR
                                                                             : IN_NOT;
    for (size_t i = 0; i < syntax->n_args; i++) {
        put(printer, place == IN_NOT ? "NOT " : i == 0 ? "" : place == IN_AND ? " AND " : " OR ");
        if (print_as(printer, syntax->args[i], &type_bool, NULL, place) != 0)
            return -1;
    }
    return 0;
}

static int print_compound(const struct expression_printer *printer, const PgQuery__Node *node,
                          const struct expr *expr)
{
    static const char *const tests[] = {
        [PG_QUERY__BOOL_TEST_TYPE__IS_TRUE] = " IS TRUE",
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE] = " IS NOT TRUE",
        [PG_QUERY__BOOL_TEST_TYPE__IS_FALSE] = " IS FALSE",
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE] = " IS NOT FALSE",
        [PG_QUERY__BOOL_TEST_TYPE__IS_UNKNOWN] = " IS UNKNOWN",
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_UNKNOWN] = " IS NOT UNKNOWN",
    };
    if (NODE_IS(node, A_EXPR))
        return print_operator(printer, node, expr);
    if (NODE_IS(node, BOOL_EXPR))
        return print_logic(printer, node->bool_expr);
    if (NODE_IS(node, BOOLEAN_TEST))
        return print_as(printer, node->boolean_test->arg, &type_bool, NULL, IN_OTHER) ||
               put(printer, tests[node->boolean_test->booltesttype]);
    if (NODE_IS(node->null_test->arg, A_CONST))
        return refuse(printer);
    bool is_null = node->null_test->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL;
    return print_as(printer, node->null_test->arg, NULL, NULL, IN_OTHER) ||
           put(printer, is_null ? " IS NULL" : " IS NOT NULL");
}

/* Here and above, any result but 0 is a failure. */
static int print_node(const struct expression_printer *printer, const PgQuery__Node *node, enum place place)
{
    const struct expr *expr = bind_expr(printer->binder, node);
    if (!expr || expr->type == &type_unknown)
        return expr ? refuse(printer) : -1;
    if (is_compound(node)) {
        bool encloses = needs_brackets(printer, node, place);
        return put(printer, encloses ? "(" : "") || print_compound(printer, node, expr) ||
               put(printer, encloses ? ")" : "");
    }
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
        return print_literal(printer, expr, NO_TYPMOD);
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        if (expr->kind != EXPR_COLUMN)
            return refuse(printer);
        append_quoted_name(slice_of_string(expr->column.name), printer->out);
        return 0;
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return NODE_IS(node->type_cast->arg, A_ARRAY_EXPR)
                   ? refuse(printer)
                   : print_as(printer, node->type_cast->arg, expr->type, &expr->typmod, place);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return print_call(printer, node->func_call, expr);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return put(printer, "COALESCE(") ||
               print_list(printer, node->coalesce_expr->args, expr->arg_count, expr->args) ||
               put(printer, ")");
    default:
        return refuse(printer);
    }
}

int expression_print(const struct expression_printer *printer, const PgQuery__Node *node,
                     const struct type *type, bool as_key)
{
    if (!(node = without_idle_casts(printer, node)))
        return -1;
    bool encloses =
        as_key && !NODE_IS(node, FUNC_CALL) && !NODE_IS(node, COALESCE_EXPR) && !NODE_IS(node, COLUMN_REF);
    bool failed = put(printer, encloses ? "(" : "") || print_as(printer, node, type, NULL, IN_LIST) ||
                  put(printer, encloses ? ")" : "");
    return failed ? -1 : 0;
}
