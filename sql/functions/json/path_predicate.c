/* The predicates of a jsonpath. A fault in an operand makes one unknown. */
#include "sql/functions/json/path.h"
#include "sql/functions/regex/regex.h"

static struct regex *compile_pattern(const struct call *call, const struct path_step *step)
{
    unsigned flags = (strchr(step->flags, 's') ? 0 : REGEX_NEWLINE_STOPS) |
                     (strchr(step->flags, 'm') ? REGEX_NEWLINE_ANCHORS : 0);
    if (strchr(step->flags, 'q'))
        flags = REGEX_LITERAL;
    return regex_compile(call, step->text, flags | (strchr(step->flags, 'i') ? REGEX_ANY_CASE : 0));
}

int path_check_patterns(const struct call *call, const struct path_step *step)
{
    for (; step; step = step->next)
        if ((step->kind == PATH_LIKE_REGEX && !compile_pattern(call, step)) ||
            path_check_patterns(call, step->left) != 0 || path_check_patterns(call, step->right) != 0)
            return -1;
    return 0;
}

static enum truth test_strings(const struct call *call, const struct path_step *step,
                               const struct json_value *a, const struct json_value *b)
{
    struct slice text, prefix;
    if (a->kind != JSON_STRING || b->kind != JSON_STRING)
        return IS_UNKNOWN;
    if (json_value_text(a, call->arena, &text, call->err) != 0 ||
        json_value_text(b, call->arena, &prefix, call->err) != 0)
        return TRUTH_FAILED;
    if (step->kind == PATH_STARTS_WITH)
        return prefix.size <= text.size && memcmp(text.data, prefix.data, prefix.size) == 0;
    struct regex_span spans[1 + REGEX_MAX_GROUPS];
    struct regex *regex = compile_pattern(call, step);
    return regex ? (enum truth)regex_find(call, regex, text, 0, REGEX_WHETHER, spans) : TRUTH_FAILED;
}

static enum truth test_pair(const struct call *call, const struct path_step *step, const struct json_value *a,
                            const struct json_value *b)
{
    if (call_charge(call, 1) != 0)
        return TRUTH_FAILED;
    if (step->kind > PATH_GT)
        return test_strings(call, step, a, b);
    if (a->kind != b->kind && (a->kind == JSON_NULL || b->kind == JSON_NULL))
        return step->kind == PATH_NE;
    if (a->kind != b->kind || json_is_container(a))
        return IS_UNKNOWN;
    struct value x, y;
    result_slice(&x, json_value_source(a));
    result_slice(&y, json_value_source(b));
    int order = value_compare(&type_jsonb, &x, &y);
    if (step->kind == PATH_NE)
        return order != 0;
    return strchr(path_kind_name(step->kind), order < 0 ? '<' : order > 0 ? '>' : '=') != NULL;
}

/* In lax mode one true pair decides, and in strict mode one unknown. */
static enum truth test_pairs(struct walk walk, const struct path_step *step, const struct items *left,
                             const struct items *right)
{
    enum truth result = IS_FALSE;
    for (size_t i = 0; i < items_count(left); i++) {
        for (size_t j = 0; j < (step->right ? items_count(right) : 1); j++) {
            enum truth truth = test_pair(walk.call, step, items_at(left, i),
                                         step->right ? items_at(right, j) : items_at(left, i));
            if (truth == TRUTH_FAILED || truth == (walk.strict ? IS_UNKNOWN : IS_TRUE))
                return truth;
            result = truth == IS_FALSE ? result : truth;
        }
    }
    return result;
}

static enum truth test_operands(struct walk walk, const struct path_step *step, const struct json_value *item)
{
    bool exists = step->kind == PATH_EXISTS;
    struct items left = {.one_is_enough = exists && !walk.strict}, right = {0};
    enum outcome outcome = path_gather(walk, step->left, item, !exists, &left);
    if (outcome == WENT_ON && step->right)
        outcome = path_gather(walk, step->right, item, step->kind != PATH_STARTS_WITH, &right);
    enum truth truth = outcome == FAILED ? TRUTH_FAILED : IS_UNKNOWN;
    if (outcome == WENT_ON || outcome == STOPPED)
        truth = exists ? items_count(&left) > 0 : test_pairs(walk, step, &left, &right);
    buffer_free(&left.list);
    buffer_free(&right.list);
    return truth;
}

enum truth path_test(struct walk walk, const struct path_step *predicate, const struct json_value *item)
{
    enum path_kind kind = predicate->kind;
    if (kind > PATH_AND && kind != PATH_NOT && kind != PATH_IS_UNKNOWN)
        return test_operands(walk, predicate, item);
    enum truth first = path_test(walk, predicate->left, item), decisive = kind == PATH_OR;
    if (first == TRUTH_FAILED || (kind <= PATH_AND && first == decisive))
        return first;
    if (kind == PATH_IS_UNKNOWN)
        return first == IS_UNKNOWN;
    if (kind == PATH_NOT)
        return first == IS_UNKNOWN ? first : first == IS_FALSE;
    enum truth second = path_test(walk, predicate->right, item);
    return second == !decisive ? first : second;
}
