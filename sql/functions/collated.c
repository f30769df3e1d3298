#include "sql/functions/collated.h"

#include "base/strings.h"
#include "sql/functions/held.h"
#include "sql/functions/implementation.h"
#include "types/collation.h"

enum collation_use routine_collation_use(const struct routine *routine)
{
    static const char *const ordering[] = {"<", "<=", ">", ">=", "min", "max", NULL};
    static const char *const classifying[] = {"lower", "upper", "initcap", "~~*", "!~~*",
                                              "~",     "!~",    "~*",      "!~*", NULL};
    static const char *const requiring[] = {"=",          "<>",          "strpos", "position", "replace",
                                            "split_part", "starts_with", "^@",     NULL};
    const char *name = routine->name;
    if (string_is_among(name, ordering))
        return COLLATION_ORDERS;
    bool takes_pattern = strncmp(name, "regexp_", strlen("regexp_")) == 0 ||
                         (strcmp(name, "substring") == 0 && routine->arg_types[1]->family == KEY_TEXT);
    if (takes_pattern || string_is_among(name, classifying))
        return COLLATION_CLASSIFIES;
    return string_is_among(name, requiring) ? COLLATION_REQUIRED : COLLATION_UNUSED;
}

static int find_order(const struct call *call, const struct value *other, int *order)
{
    return collation_compare(call->routine->collation, call->routine->arg_types[0], &call->args[0], other,
                             order, call->err);
}

static int compare(const struct call *call, struct value *out)
{
    int order;
    if (find_order(call, &call->args[1], &order) != 0)
        return -1;
    return result_integer(out, strchr(call->routine->name, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL);
}

struct extreme {
    struct held held;
    bool started;
};

static int extreme_step(const struct call *call, void *state)
{
    struct extreme *extreme = state;
    int order = 0;
    if (extreme->started && find_order(call, &extreme->held.value, &order) != 0)
        return -1;
    if (extreme->started && (strcmp(call->routine->name, "max") == 0 ? order <= 0 : order >= 0))
        return 0;
    extreme->started = true;
    return held_set(call, &extreme->held, &call->args[0]);
}

static int extreme_finish(const struct call *call, const void *state, struct value *out)
{
    (void)call;
    const struct extreme *extreme = state;
    return result_value(out, extreme->started ? extreme->held.value : value_null());
}

static int extreme_merge(const struct call *call, void *state, const void *later)
{
    struct value best;
    struct call with_best = *call;
    with_best.args = &best;
    extreme_finish(call, later, &best);
    return best.null ? 0 : extreme_step(&with_best, state);
}

int routine_apply_collation(struct routine *routine, const struct collation *collation, struct error *err)
{
    static const struct aggregate_methods extreme = {sizeof(struct extreme), extreme_step, extreme_finish,
                                                     extreme_merge, .held_count = 1};
    enum collation_use use = routine_collation_use(routine);
    if (use == COLLATION_CLASSIFIES && collation->has_special_cases)
        return error_set(err, "0A000", NULL, "%s is not supported under collation \"%s\"", routine->name,
                         collation->name);
    if (use == COLLATION_CLASSIFIES)
        routine->collation = collation->ascii_only ? collation : NULL;
    if (use != COLLATION_ORDERS || !(routine->collation = collation_ordering(collation)))
        return 0;
    if (routine->aggregate)
        routine->aggregate = &extreme;
    else
        routine->scalar = compare;
    return 0;
}
