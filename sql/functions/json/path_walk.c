/* The steps of a jsonpath that give values. */
#include <float.h>
#include <math.h>
#include <sys/param.h>

#include "sql/functions/json/path.h"
#include "types/numeric.h"

/* Descents within descents could otherwise nest deeper than the stack. */
enum { MAX_NESTING = 1200 };

#define FAULT(walk, sqlstate, ...) (error_describe((walk).call->err, sqlstate, NULL, __VA_ARGS__), FAULTED)

static enum outcome path_walk(struct walk walk, const struct path_step *step, const struct json_value *item);

/* What is missing, or of the wrong kind, is a fault only where it is not forgiven. */
static enum outcome misfit(struct walk walk, const char *sqlstate, const char *what, const char *wanted)
{
    return walk.forgiving ? WENT_ON
                          : FAULT(walk, sqlstate, "jsonpath %s can only be applied to an %s", what, wanted);
}

static enum outcome give_word(struct walk walk, const struct path_step *step, const char *word)
{
    struct json json = json_of(slice_of_string(word));
    struct json_value item = json_read(&json);
    return path_walk(walk, step->next, &item);
}

static enum outcome give_number(struct walk walk, const struct path_step *step, struct value number)
{
    struct buffer text = {0};
    value_to_text(&type_numeric, &number, &format_default, &text);
    if (result_buffer(walk.call, &text, &number) != 0)
        return FAILED;
    return path_walk(walk, step->next, &(struct json_value){value_slice(&number), JSON_NUMBER});
}

/* Errors of data are faults. Running out of memory is not. */
static enum outcome of_status(struct walk walk, int status)
{
    return status == 0 ? WENT_ON : error_is(walk.call->err, "53200") ? FAILED : FAULTED;
}

static int read_as(struct walk walk, const struct type *type, struct slice text, struct value *out)
{
    return value_from_text(type, NO_TYPMOD, text, &format_default, walk.call->arena, out, walk.call->err);
}

/* Gathers an operand. `number` is NULL unless it is one number. */
static enum outcome single_number(struct walk walk, const struct path_step *step,
                                  const struct json_value *item, bool unwrap, struct value *number)
{
    struct items items = {0};
    enum outcome outcome = path_gather(walk, step, item, unwrap, &items);
    *number = value_null();
    if (outcome == WENT_ON && items_count(&items) == 1 && items_at(&items, 0)->kind == JSON_NUMBER)
        outcome = of_status(walk, read_as(walk, &type_numeric, items_at(&items, 0)->text, number));
    buffer_free(&items.list);
    return outcome;
}

static enum outcome calculate(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    static numeric_operator *const operators[] = {numeric_add, numeric_subtract, numeric_multiply,
                                                  numeric_divide, numeric_modulo};
    struct value a, b;
    enum outcome outcome = single_number(walk, step->left, item, true, &a);
    if (outcome != WENT_ON || (outcome = single_number(walk, step->right, item, true, &b)) != WENT_ON)
        return outcome;
    if (a.null || b.null)
        return FAULT(walk, "22038", "%s operand of jsonpath operator %s is not a single numeric value",
                     a.null ? "left" : "right", path_kind_name(step->kind));
    outcome = of_status(walk, operators[step->kind - PATH_ADD](&a, &b, walk.call->arena, &a, walk.call->err));
    return outcome == WENT_ON ? give_number(walk, step, a) : outcome;
}

/* A sign, abs(), floor() or ceiling() of a number. */
static enum outcome transform(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    struct arena *arena = walk.call->arena;
    struct value number;
    int status = read_as(walk, &type_numeric, item->text, &number);
    if (status == 0 && (step->kind == PATH_MINUS || (step->kind == PATH_ABS && numeric_sign(&number) < 0)))
        status = numeric_negate(&number, arena, &number, walk.call->err);
    else if (status == 0 && step->kind >= PATH_FLOOR)
        status = numeric_round(&number, 0, step->kind == PATH_FLOOR ? ROUND_DOWN : ROUND_UP, arena, &number,
                               walk.call->err);
    return status == 0 ? give_number(walk, step, number) : FAILED;
}

static enum outcome apply_sign(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    struct items items = {0};
    enum outcome outcome = path_gather(walk, step->left, item, true, &items);
    for (size_t i = 0; outcome == WENT_ON && i < items_count(&items); i++) {
        if (items_at(&items, i)->kind == JSON_NUMBER)
            outcome = transform(walk, step, items_at(&items, i));
        else if (step->next || !walk.found->one_is_enough)
            outcome = FAULT(walk, "2203B", "operand of unary jsonpath operator %s is not a numeric value",
                            path_kind_name(step->kind));
    }
    buffer_free(&items.list);
    return outcome;
}

static enum outcome as_double(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    struct value text, real;
    if (item->kind != JSON_NUMBER && item->kind != JSON_STRING)
        return FAULT(walk, "22036",
                     "jsonpath item method .double() can only be applied to a string or numeric value");
    if (json_part_value(walk.call, item, true, &text) != 0)
        return FAILED;
    bool valid = read_as(walk, &type_float8, value_slice(&text), &real) == 0 && isfinite(real.real);
    if (item->kind == JSON_NUMBER)
        return valid ? path_walk(walk, step->next, item)
                     : FAULT(walk, "22036",
                             "numeric argument of jsonpath item method .double() is out of range for type "
                             "double precision");
    if (!valid)
        return FAULT(walk, "22036",
                     "string argument of jsonpath item method .double() is not a valid representation of a "
                     "double precision number");
    return numeric_from_real(real.real, DBL_DIG, walk.call->arena, &real, walk.call->err) == 0
               ? give_number(walk, step, real)
               : FAILED;
}

static enum outcome read_subscript(struct walk walk, const struct path_step *step,
                                   const struct json_value *item, int64_t *index)
{
    struct value number;
    enum outcome outcome = single_number(walk, step, item, false, &number);
    if (outcome != WENT_ON)
        return outcome;
    if (number.null)
        return FAULT(walk, "22033", "jsonpath array subscript is not a single numeric value");
    if (numeric_round(&number, 0, ROUND_TOWARD_ZERO, walk.call->arena, &number, walk.call->err) != 0)
        return FAILED;
    if (number.form != NUMERIC_SMALL || number.integer != (int32_t)number.integer)
        return FAULT(walk, "22033", "jsonpath array subscript is out of integer range");
    *index = number.integer;
    return WENT_ON;
}

/* In lax mode, anything else is an array of one. */
static enum outcome subscript(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    struct json_part lone = {.value = *item};
    struct json_parts parts = {&lone, 1};
    if (item->kind != JSON_ARRAY && walk.strict)
        return misfit(walk, "22039", step->left ? "array accessor" : "wildcard array accessor", "array");
    if (item->kind == JSON_ARRAY && json_parts_of(walk.call, item, &parts) != 0)
        return FAILED;
    int64_t last = (int64_t)parts.count - 1;
    walk.last = step->left ? last : walk.last;
    enum outcome outcome = WENT_ON;
    const struct path_step *range = step->left;
    do {
        int64_t from = 0, to = last;
        if (range && ((outcome = read_subscript(walk, range->left, item, &from)) != WENT_ON ||
                      (outcome = read_subscript(walk, range->right ? range->right : range->left, item,
                                                &to)) != WENT_ON))
            return outcome;
        if (range && !walk.forgiving && (from < 0 || from > to || to > last))
            return FAULT(walk, "22033", "jsonpath array subscript is out of bounds");
        for (int64_t i = MAX(from, 0); outcome == WENT_ON && i <= MIN(to, last); i++)
            outcome = path_walk(walk, step->next, &parts.list[i].value);
    } while (outcome == WENT_ON && range && (range = range->next));
    return outcome;
}

static enum outcome select_members(struct walk walk, const struct path_step *step, struct json_parts parts)
{
    enum outcome outcome = WENT_ON;
    for (size_t i = 0; outcome == WENT_ON && i < parts.count; i++) {
        if (step->kind == PATH_ALL_MEMBERS)
            outcome = path_walk(walk, step->next, &parts.list[i].value);
        else if (slice_equal(parts.list[i].name, step->text))
            return path_walk(walk, step->next, &parts.list[i].value);
    }
    int size = (int)step->text.size;
    if (step->kind == PATH_VARIABLE)
        return error_set(walk.call->err, "42704", NULL, "could not find jsonpath variable \"%.*s\"", size,
                         (const char *)step->text.data);
    if (step->kind == PATH_MEMBER && !walk.forgiving)
        return FAULT(walk, "2203A", "JSON object does not contain key \"%.*s\"", size,
                     (const char *)step->text.data);
    return outcome;
}

/* The level `last` alone means the leaves. */
static enum outcome descend(struct walk walk, const struct path_step *step, const struct json_value *item,
                            int32_t level)
{
    struct json_parts parts = {0};
    bool is_leaf = level && step->first_level == PATH_LAST_LEVEL && step->last_level == PATH_LAST_LEVEL &&
                   !json_is_container(item);
    walk.forgiving = true;
    if (++walk.nesting > MAX_NESTING)
        return error_set(walk.call->err, "54001", NULL, "jsonpath descends more than %d levels", MAX_NESTING);
    enum outcome outcome =
        level >= step->first_level || is_leaf ? path_walk(walk, step->next, item) : WENT_ON;
    if (outcome == WENT_ON && level < step->last_level && json_parts_of(walk.call, item, &parts) != 0)
        return FAILED;
    for (size_t i = 0; outcome == WENT_ON && i < parts.count; i++)
        outcome = descend(walk, step, &parts.list[i].value, level + 1);
    return outcome;
}

/* The steps that, in lax mode, take an array's elements in its place. */
static enum outcome access_one(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    if (step->kind == PATH_DOUBLE)
        return as_double(walk, step, item);
    if (step->kind >= PATH_ABS)
        return item->kind == JSON_NUMBER
                   ? transform(walk, step, item)
                   : FAULT(walk, "22036", "jsonpath item method .%s() can only be applied to a numeric value",
                           path_kind_name(step->kind));
    if (step->kind == PATH_FILTER) {
        struct walk inner = walk;
        inner.current = item;
        enum truth truth = path_test(inner, step->left, item);
        return truth == IS_TRUE        ? path_walk(walk, step->next, item)
               : truth == TRUTH_FAILED ? FAILED
                                       : WENT_ON;
    }
    if (item->kind != JSON_OBJECT)
        return step->kind == PATH_MEMBER ? misfit(walk, "2203A", "member accessor", "object")
                                         : misfit(walk, "2203C", "wildcard member accessor", "object");
    struct json_parts parts;
    return json_parts_of(walk.call, item, &parts) != 0 ? FAILED : select_members(walk, step, parts);
}

static enum outcome keep(struct walk walk, const struct json_value *item)
{
    result_append(walk.call, &walk.found->list, slice_of(item, sizeof *item));
    if (walk.found->list.failed)
        return error_no_memory(walk.call->err);
    return walk.found->one_is_enough ? STOPPED : WENT_ON;
}

/* With no step, the items are kept. */
static enum outcome access_each(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    struct json_part lone = {.value = *item};
    struct json_parts parts = {&lone, 1};
    if (item->kind == JSON_ARRAY && !walk.strict && json_parts_of(walk.call, item, &parts) != 0)
        return FAILED;
    enum outcome outcome = WENT_ON;
    for (size_t i = 0; outcome == WENT_ON && i < parts.count; i++)
        outcome = step ? access_one(walk, step, &parts.list[i].value) : keep(walk, &parts.list[i].value);
    return outcome;
}

static enum outcome path_walk(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    static const char *const truths[] = {"false", "true", "null"};
    if (call_charge(walk.call, 1) != 0)
        return FAILED;
    if (!step)
        return walk.found->unwraps ? access_each(walk, NULL, item) : keep(walk, item);
    if (path_is_predicate(step)) {
        enum truth truth = path_test(walk, step, item);
        return truth == TRUTH_FAILED ? FAILED : give_word(walk, step, truths[truth]);
    }
    if (step->kind <= PATH_MINUS)
        return step->right ? calculate(walk, step, item) : apply_sign(walk, step, item);
    switch (step->kind) {
    case PATH_ROOT:
    case PATH_CURRENT:
        return path_walk(walk, step->next, step->kind == PATH_ROOT ? walk.root : walk.current);
    case PATH_LITERAL:
        return path_walk(walk, step->next, &step->literal);
    case PATH_LAST:
        return give_number(walk, step, value_integer(walk.last));
    case PATH_VARIABLE:
        return walk.variables ? select_members(walk, step, *walk.variables) : give_word(walk, step, "null");
    case PATH_ALL_ELEMENTS:
    case PATH_SUBSCRIPTS:
        return subscript(walk, step, item);
    case PATH_DESCENDANTS:
        return descend(walk, step, item, 0);
    case PATH_TYPE:
        return give_word(walk, step, json_quoted_kinds[item->kind]);
    case PATH_SIZE:
        if (item->kind != JSON_ARRAY && walk.strict)
            return misfit(walk, "22039", "item method .size()", "array");
        return give_number(
            walk, step, value_integer(item->kind == JSON_ARRAY ? (int64_t)json_value_count(item->text) : 1));
    default:
        return access_each(walk, step, item);
    }
}

enum outcome path_gather(struct walk walk, const struct path_step *step, const struct json_value *item,
                         bool unwrap, struct items *items)
{
    items->unwraps = unwrap;
    walk.found = items;
    return path_walk(walk, step, item);
}
