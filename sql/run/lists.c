/* A value against a list or an array: IN, ANY and ALL. Long constant ones are hashed. */
#include "sql/run/eval.h"
#include "sql/run/key_table.h"
#include "types/array.h"

enum { SHORT_LIST = 8 };

struct value_set {
    struct key_table keys;
    bool has_null;
};

int eval_list(struct execution *execution, const struct expr *test, struct arena *arena,
              struct value_list *items)
{
    const struct type *type = test->args[1]->type;
    struct value array = value_null();
    if (test->kind != EXPR_IN && eval(execution, test->args[1], arena, &array) != 0)
        return -1;
    struct array_reader reader = array.null ? (struct array_reader){0} : array_read(&array);
    *items = test->kind == EXPR_IN ? (struct value_list){type, NULL, test->arg_count - 1}
                                   : (struct value_list){type->element, NULL, reader.left};
    if (!(items->values = execution_alloc(execution, arena, items->count, sizeof(struct value))))
        return -1;
    execution->steps_to_check -= (int64_t)items->count;
    for (size_t i = 0; i < items->count; i++)
        if (!array_next(&reader, &items->values[i]) &&
            eval(execution, test->args[i + 1], arena, &items->values[i]) != 0)
            return -1;
    return 0;
}

static int key_of_value(struct execution *execution, const struct type *type, const struct value *value,
                        struct slice *key)
{
    buffer_clear(&execution->key);
    key_append(type, value, (struct key_order){0}, &execution->key);
    *key = buffer_slice(&execution->key);
    return execution->key.failed ? execution_no_memory(execution) : 0;
}

static struct value_set *build_set(struct execution *execution, const struct expr *test)
{
    struct arena *arena = &execution->arena;
    struct value_set *set = execution_alloc(execution, arena, 1, sizeof *set);
    struct value_list items;
    if (!set || eval_list(execution, test, arena, &items) != 0)
        return NULL;
    for (size_t i = 0; i < items.count; i++) {
        struct slice key;
        if (key_of_value(execution, items.type, &items.values[i], &key) != 0 ||
            !key_table_add(execution, &set->keys, key, 0, arena, NULL))
            return NULL;
        set->has_null = set->has_null || items.values[i].null;
    }
    return set;
}

static int look_up(struct execution *execution, const struct expr *test, const struct value *left,
                   struct value *out)
{
    struct value_set **set = &execution->sets[test->set];
    struct slice key;
    if ((!*set && !(*set = build_set(execution, test))) ||
        key_of_value(execution, test->args[0]->type, left, &key) != 0)
        return -1;
    bool found = key_table_find(&(*set)->keys, key);
    *out = found || !(*set)->has_null ? value_integer(found) : value_null();
    return 0;
}

int eval_in(struct execution *execution, const struct expr *expr, struct arena *arena, struct value *out)
{
    struct value left;
    if (eval(execution, expr->args[0], arena, &left) != 0)
        return -1;
    *out = value_null();
    if (left.null)
        return 0;
    if (expr->arg_count > SHORT_LIST)
        return look_up(execution, expr, &left, out);
    bool found = false, has_null = false;
    for (size_t i = 1; i < expr->arg_count && !found; i++) {
        struct value item;
        if (eval(execution, expr->args[i], arena, &item) != 0)
            return -1;
        has_null = has_null || item.null;
        found = !item.null && value_compare(expr->args[0]->type, &left, &item) == 0;
    }
    if (found || !has_null)
        *out = value_integer(found);
    return 0;
}

int eval_quantified(struct execution *execution, const struct expr *expr, struct arena *arena,
                    struct value *out)
{
    struct value args[2], array;
    if (eval(execution, expr->args[0], arena, &args[0]) != 0 ||
        eval(execution, expr->args[1], arena, &array) != 0)
        return -1;
    bool decisive = expr->kind == EXPR_ANY;
    *out = array.null ? value_null() : value_integer(!decisive);
    if (array.null)
        return 0;
    struct array_reader reader = array_read(&array);
    if (decisive && !args[0].null && reader.left >= SHORT_LIST && expr->routine->comparison == COMPARE_EQ &&
        expr_is_constant(expr->args[1]))
        return look_up(execution, expr, &args[0], out);
    while (array_next(&reader, &args[1])) {
        struct call call = execution_call(execution, expr->routine, args, arena);
        struct value result = value_null();
        bool skipped = expr->routine->strict && (args[0].null || args[1].null);
        if (execution_step(execution) != 0 || (!skipped && expr->routine->scalar(&call, &result) != 0))
            return -1;
        bool decides = !result.null && (result.integer != 0) == decisive;
        if (decides || result.null)
            *out = result;
        if (decides)
            break;
    }
    return 0;
}
