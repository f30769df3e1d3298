/* The six comparison operators, for every type. */
#include "sql/functions/implementation.h"
#include "types/datetime.h"

/* Dates and timestamps on one scale, wide enough that converting cannot overflow. */
static __int128 point_in_time(const struct call *call, size_t index)
{
    const struct type *type = call->routine->arg_types[index], *other = call->routine->arg_types[1 - index];
    int64_t given = call->args[index].integer;
    if (type == &type_date ? !date_in_range(given) : !timestamp_is_finite(given))
        return (given < 0 ? -1 : 1) * ((__int128)1 << 100);
    __int128 us = type == &type_date ? (__int128)given * US_PER_DAY : given;
    return other == &type_timestamptz ? timestamp_from_local(us, call->environment->format.zone) : us;
}

static int order(const struct call *call)
{
    const struct type *const *types = call->routine->arg_types;
    if (types[0]->family == types[1]->family)
        return value_compare(types[0], &call->args[0], &call->args[1]);
    if (types[0]->family == KEY_OID) /* an xid, whose equality with an integer is of their bits */
        return call->args[0].integer != (uint32_t)call->args[1].integer;
    /* Otherwise only dates and timestamps are compared across families. */
    __int128 a = point_in_time(call, 0), b = point_in_time(call, 1);
    return (a > b) - (a < b);
}

static int equal(const struct call *call, struct value *out)
{
    return result_integer(out, order(call) == 0);
}

static int unequal(const struct call *call, struct value *out)
{
    return result_integer(out, order(call) != 0);
}

static int less(const struct call *call, struct value *out)
{
    return result_integer(out, order(call) < 0);
}

static int at_most(const struct call *call, struct value *out)
{
    return result_integer(out, order(call) <= 0);
}

static int greater(const struct call *call, struct value *out)
{
    return result_integer(out, order(call) > 0);
}

static int at_least(const struct call *call, struct value *out)
{
    return result_integer(out, order(call) >= 0);
}

/* In the order of enum comparison. */
const struct implementation comparison_functions[] = {
    {"=", "??", equal},
    {"<>", "??", unequal},
    {"<", "??", less},
    {"<=", "??", at_most},
    {">", "??", greater},
    {">=", "??", at_least},
    {0},
};

enum comparison comparison_named(const char *name)
{
    for (enum comparison comparison = COMPARE_EQ; comparison <= COMPARE_GE; comparison++)
        if (strcmp(comparison_functions[comparison - COMPARE_EQ].name, name) == 0)
            return comparison;
    return COMPARE_NONE;
}
