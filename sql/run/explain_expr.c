#include "sql/run/explain.h"

#include <assert.h>
#include <ctype.h>

static void explain_value(const struct execution *execution, const struct type *type,
                          const struct value *value, struct buffer *out)
{
    if (value->null || type == &type_bool) {
        buffer_append_string(out, value->null ? "NULL" : value->integer ? "true" : "false");
        return;
    }
    struct buffer text = {0};
    value_to_text(type, value, &execution->environment->format, &text);
    const char *quote = type->family == KEY_INTEGER || type->family == KEY_NUMERIC ? "" : "'";
    buffer_append_string(out, quote);
    for (size_t i = 0; i < text.size; i++)
        buffer_append(out, text.data[i] == '\'' ? "''" : (const char *)&text.data[i],
                      text.data[i] == '\'' ? 2 : 1);
    buffer_append_string(out, quote);
    out->failed = out->failed || text.failed;
    buffer_free(&text);
}

static void explain_list(const struct execution *execution, const char *before, struct expr *const *exprs,
                         size_t count, const char *between, const char *after, struct buffer *out)
{
    buffer_append_string(out, before);
    for (size_t i = 0; i < count; i++) {
        buffer_append_string(out, i ? between : "");
        explain_expr(execution, exprs[i], out);
    }
    buffer_append_string(out, after);
}

static void explain_call(const struct execution *execution, const struct expr *expr, struct buffer *out)
{
    const char *name = expr->routine->name;
    if (isalpha((unsigned char)name[0]) || expr->arg_count != 2) {
        buffer_append_string(out, name);
        explain_list(execution, "(", expr->args, expr->arg_count, ", ", ")", out);
        return;
    }
    explain_list(execution, "(", expr->args, 1, "", " ", out);
    buffer_append_string(out, name);
    explain_list(execution, " ", expr->args + 1, 1, "", ")", out);
}

static void explain_case(const struct execution *execution, const struct expr *expr, struct buffer *out)
{
    buffer_append_string(out, "CASE");
    for (size_t i = 0; i + 1 < expr->arg_count; i += 2)
        explain_list(execution, " WHEN ", expr->args + i, 2, " THEN ", "", out);
    explain_list(execution, " ELSE ", expr->args + expr->arg_count - 1, 1, "", " END", out);
}

static void explain_column(const struct execution *execution, const struct expr *expr, struct buffer *out)
{
    const char *relation = expr->column.range->name;
    if (expr->column.source)
        explain_expr(execution, expr->column.source, out);
    else if (relation && (execution->plan->tables.count > 1 || execution->plan->has_joins))
        buffer_printf(out, "%s.%s", relation, expr->column.name);
    else
        buffer_append_string(out, expr->column.name);
}

void explain_expr(const struct execution *execution, const struct expr *expr, struct buffer *out)
{
    static const struct {
        const char *before, *between, *after;
    } forms[] = {
        [EXPR_AND] = {"(", " AND ", ")"},
        [EXPR_OR] = {"(", " OR ", ")"},
        [EXPR_NOT] = {"(NOT ", "", ")"},
        [EXPR_IS_NULL] = {"(", "", " IS NULL)"},
        [EXPR_IS_TRUE] = {"(", "", " IS TRUE)"},
        [EXPR_DISTINCT] = {"(", " IS DISTINCT FROM ", ")"},
        [EXPR_COALESCE] = {"COALESCE(", ", ", ")"},
        [EXPR_GREATEST] = {"GREATEST(", ", ", ")"},
        [EXPR_LEAST] = {"LEAST(", ", ", ")"},
        [EXPR_WITH] = {"(WITH VALUE = ", ": ", ")"},
        [EXPR_SUBJECT] = {"VALUE", "", ""},
    };
    switch (expr->kind) {
    case EXPR_CONSTANT:
        explain_value(execution, expr->type, &expr->value, out);
        break;
    case EXPR_LITERAL:
        explain_value(execution, expr->type, &execution->literals[expr->literal->number], out);
        break;
    case EXPR_PARAM:
        buffer_printf(out, "$%zu", expr->param + 1);
        break;
    case EXPR_COLUMN:
        explain_column(execution, expr, out);
        break;
    case EXPR_AGGREGATE: {
        const struct aggregate *aggregate = expr->aggregate;
        buffer_printf(out, "%s(%s", aggregate->routine->name, aggregate->distinct ? "DISTINCT " : "");
        explain_list(execution, aggregate->routine->arg_count ? "" : "*", aggregate->args,
                     aggregate->routine->arg_count, ", ", ")", out);
        break;
    }
    case EXPR_SUBQUERY:
        buffer_printf(out, "(%sSubPlan %zu)", expr->subquery->probe_keys.count ? "hashed " : "",
                      expr->subquery->number + 1);
        break;
    case EXPR_CALL:
        explain_call(execution, expr, out);
        break;
    case EXPR_CAST:
    case EXPR_FIT:
        explain_list(execution, "(", expr->args, 1, "", ")::", out);
        type_describe(expr->type, expr->typmod, out);
        break;
    case EXPR_IN:
        explain_list(execution, "(", expr->args, 1, "", " IN ", out);
        explain_list(execution, "(", expr->args + 1, expr->arg_count - 1, ", ", "))", out);
        break;
    case EXPR_ANY:
    case EXPR_ALL:
        explain_list(execution, "(", expr->args, 1, "", " ", out);
        buffer_printf(out, "%s %s", expr->routine->name, expr->kind == EXPR_ANY ? "ANY" : "ALL");
        explain_list(execution, " (", expr->args + 1, 1, "", "))", out);
        break;
    case EXPR_CASE:
        explain_case(execution, expr, out);
        break;
    default:
        assert(forms[expr->kind].before);
        explain_list(execution, forms[expr->kind].before, expr->args, expr->arg_count,
                     forms[expr->kind].between, forms[expr->kind].after, out);
    }
}
