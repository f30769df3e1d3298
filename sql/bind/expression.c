#include "sql/bind/binder.h"
#include "sql/functions/constructs.h"

int bind_enter(struct binder *binder)
{
    /* The parser has bounded the text's depth, but WITH queries can name each other in a chain. */
    if (++binder->depth > 2 * SQL_MAX_DEPTH)
        return bind_error(binder, -1, "54001", "statement is nested too deeply");
    binder->deepest = binder->depth > binder->deepest ? binder->depth : binder->deepest;
    return 0;
}

struct expr **bind_exprs(struct binder *binder, PgQuery__Node *const *nodes, size_t count)
{
    struct expr **exprs = bind_alloc(binder, count, sizeof(struct expr *));
    for (size_t i = 0; exprs && i < count; i++)
        if (!(exprs[i] = bind_expr(binder, nodes[i])))
            return NULL;
    return exprs;
}

struct expr *bind_in_clause(struct binder *binder, const PgQuery__Node *node, const char *clause)
{
    const char *outer_clause = binder->clause;
    binder->clause = clause;
    struct expr *expr = bind_expr(binder, node);
    binder->clause = outer_clause;
    return expr;
}

struct expr *share_subject(struct binder *binder, struct expr *subject)
{
    /* Left in the open, a column can be matched with an index and a constant can be folded. */
    if (!subject || expr_is_constant(subject) || expr_key_source(subject)->kind == EXPR_COLUMN)
        return subject;
    struct expr *shared = make_expr(binder, EXPR_SUBJECT, subject->type, subject->location, NULL, 0);
    if (shared) {
        shared->typmod = subject->typmod;
        shared->fields = subject->fields;
        shared->collating = subject->collating;
        shared->traits = HAS_ROW_INPUT;
    }
    return shared;
}

struct expr *with_subject(struct binder *binder, struct expr *subject, const struct expr *shared,
                          struct expr *body)
{
    if (!body || shared == subject)
        return body;
    struct expr *with = make_expr(binder, EXPR_WITH, body->type, -1, (struct expr *[]){subject, body}, 2);
    if (with) {
        with->typmod = body->typmod;
        with->fields = body->fields;
    }
    return with;
}

static struct expr *bind_logic(struct binder *binder, const PgQuery__BoolExpr *syntax)
{
    bool is_and = syntax->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;
    bool is_or = syntax->boolop == PG_QUERY__BOOL_EXPR_TYPE__OR_EXPR;
    const char *name = is_and ? "AND" : is_or ? "OR" : "NOT";
    struct expr **args = bind_alloc(binder, syntax->n_args, sizeof(struct expr *));
    if (!args)
        return NULL;
    for (size_t i = 0; i < syntax->n_args; i++)
        if (!(args[i] = coerce_argument(binder, bind_expr(binder, syntax->args[i]), &type_bool, name)))
            return NULL;
    return make_logic(binder, is_and ? EXPR_AND : is_or ? EXPR_OR : EXPR_NOT, args, syntax->n_args);
}

static struct expr *bind_null_test(struct binder *binder, const PgQuery__NullTest *syntax)
{
    size_t count;
    struct expr **fields = bind_fields(binder, syntax->arg, &count);
    if (!fields)
        return NULL;
    bool is_null = syntax->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL;
    if (!is_row_constructor(syntax->arg) && fields[0]->type == &type_record) {
        struct routine test = {is_null ? "is_null" : "is_not_null", .result_type = &type_bool,
                               .scalar = is_null ? record_is_null : record_is_not_null};
        return make_construct(binder, test, fields, 1, syntax->location);
    }
    for (size_t i = 0; i < count; i++) {
        fields[i] = make_logic(binder, EXPR_IS_NULL, &fields[i], 1);
        if (!is_null)
            fields[i] = make_not(binder, fields[i]);
    }
    return make_logic(binder, EXPR_AND, fields, count);
}

static struct expr *bind_boolean_test(struct binder *binder, const PgQuery__BooleanTest *syntax)
{
    static const struct {
        const char *name;
        enum expr_kind test;
        bool negate_arg, negate_result;
    } tests[] = {
        [PG_QUERY__BOOL_TEST_TYPE__IS_TRUE] = {"IS TRUE", EXPR_IS_TRUE, false, false},
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE] = {"IS NOT TRUE", EXPR_IS_TRUE, false, true},
        [PG_QUERY__BOOL_TEST_TYPE__IS_FALSE] = {"IS FALSE", EXPR_IS_TRUE, true, false},
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE] = {"IS NOT FALSE", EXPR_IS_TRUE, true, true},
        [PG_QUERY__BOOL_TEST_TYPE__IS_UNKNOWN] = {"IS UNKNOWN", EXPR_IS_NULL, false, false},
        [PG_QUERY__BOOL_TEST_TYPE__IS_NOT_UNKNOWN] = {"IS NOT UNKNOWN", EXPR_IS_NULL, false, true},
    };
    size_t which = syntax->booltesttype;
    struct expr *expr =
        coerce_argument(binder, bind_expr(binder, syntax->arg), &type_bool, tests[which].name);
    if (tests[which].negate_arg)
        expr = make_not(binder, expr);
    expr = make_logic(binder, tests[which].test, &expr, 1);
    return tests[which].negate_result ? make_not(binder, expr) : expr;
}

/* A set-returning function would run whether or not its branch is taken. */
static struct expr *refuse_generators(struct binder *binder, struct expr *expr, const char *construct)
{
    if (!expr || !(expr->traits & HAS_GENERATOR))
        return expr;
    return bind_fail(binder, expr->location, "0A000", "set-returning functions are not allowed in %s",
                     construct);
}

static struct expr *bind_case(struct binder *binder, const PgQuery__CaseExpr *syntax)
{
    struct expr *subject = NULL, *shared = NULL;
    if (syntax->arg) {
        subject = coerce_unknown_to_text(binder, bind_expr(binder, syntax->arg));
        if (!(shared = share_subject(binder, subject)))
            return NULL;
    }
    size_t count = syntax->n_args;
    struct expr **args = bind_alloc(binder, 2 * count + 1, sizeof(struct expr *));
    /* ELSE comes first, because it weighs most in the choice of a type. */
    struct expr **results = bind_alloc(binder, count + 1, sizeof(struct expr *));
    if (!args || !results)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const PgQuery__CaseWhen *when = syntax->args[i]->case_when;
        struct expr *condition = bind_expr(binder, when->expr);
        if (shared)
            condition = make_operator(binder, "=", shared, condition, when->location);
        if (!(args[2 * i] = coerce_argument(binder, condition, &type_bool, "CASE/WHEN")) ||
            !(results[i + 1] = bind_expr(binder, when->result)))
            return NULL;
    }
    results[0] =
        syntax->defresult ? bind_expr(binder, syntax->defresult) : make_null(binder, &type_unknown, -1);
    int32_t typmod = NO_TYPMOD;
    if (!results[0] || coerce_to_common(binder, results, count + 1, "CASE", &typmod) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++)
        args[2 * i + 1] = results[i + 1];
    args[2 * count] = results[0];
    struct expr *expr = make_expr(binder, EXPR_CASE, results[0]->type, syntax->location, args, 2 * count + 1);
    if (expr)
        expr->typmod = typmod;
    return refuse_generators(binder, with_subject(binder, subject, shared, expr), "CASE");
}

/* COALESCE, GREATEST or LEAST. */
static struct expr *bind_choice(struct binder *binder, enum expr_kind kind, const char *name,
                                PgQuery__Node *const *nodes, size_t count, int location)
{
    struct expr **args = bind_exprs(binder, nodes, count);
    int32_t typmod = NO_TYPMOD;
    if (!args || coerce_to_common(binder, args, count, name, &typmod) != 0)
        return NULL;
    if ((kind == EXPR_GREATEST || kind == EXPR_LEAST) && args[0]->type->incomparable)
        return bind_fail(binder, -1, "42883", "could not identify a comparison function for type %s",
                         args[0]->type->sql_name);
    struct expr *expr = make_expr(binder, kind, args[0]->type, location, args, count);
    if (!expr || (kind != EXPR_COALESCE && bind_ordering(binder, args, count, &expr->ordering) != 0))
        return NULL;
    expr->typmod = typmod;
    return kind == EXPR_COALESCE ? refuse_generators(binder, expr, name) : expr;
}

static struct expr *refuse(struct binder *binder, const PgQuery__Node *node)
{
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_SET_TO_DEFAULT:
        return bind_fail(binder, node->set_to_default->location, "42601",
                         "DEFAULT is not allowed in this context");
    default:
        return bind_fail(binder, -1, "0A000", "this kind of expression is not supported");
    }
}

static struct expr *bind_node(struct binder *binder, const PgQuery__Node *node)
{
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_A_CONST:
        return bind_constant(binder, node->a_const);
    case PG_QUERY__NODE__NODE_PARAM_REF:
        return bind_param(binder, node->param_ref);
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return bind_column(binder, node->column_ref);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return bind_cast(binder, node->type_cast);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return bind_operator(binder, node->a_expr);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return bind_function(binder, node->func_call);
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return bind_value_function(binder, node->sqlvalue_function);
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return bind_sublink(binder, node->sub_link);
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        return bind_array(binder, node->a_array_expr, NULL);
    case PG_QUERY__NODE__NODE_A_INDIRECTION:
        return bind_indirection(binder, node->a_indirection);
    case PG_QUERY__NODE__NODE_ROW_EXPR:
        return bind_row(binder, node->row_expr);
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        return bind_grouping(binder, node->grouping_func);
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return bind_collate(binder, node->collate_clause);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
        return bind_logic(binder, node->bool_expr);
    case PG_QUERY__NODE__NODE_NULL_TEST:
        return bind_null_test(binder, node->null_test);
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
        return bind_boolean_test(binder, node->boolean_test);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return bind_case(binder, node->case_expr);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return bind_choice(binder, EXPR_COALESCE, "COALESCE", node->coalesce_expr->args,
                           node->coalesce_expr->n_args, node->coalesce_expr->location);
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR: {
        const PgQuery__MinMaxExpr *syntax = node->min_max_expr;
        bool greatest = syntax->op == PG_QUERY__MIN_MAX_OP__IS_GREATEST;
        return bind_choice(binder, greatest ? EXPR_GREATEST : EXPR_LEAST, greatest ? "GREATEST" : "LEAST",
                           syntax->args, syntax->n_args, syntax->location);
    }
    default:
        return refuse(binder, node);
    }
}

struct expr *bind_expr(struct binder *binder, const PgQuery__Node *node)
{
    struct expr *expr = bind_enter(binder) == 0 ? bind_node(binder, node) : NULL;
    binder->depth--;
    return expr;
}
