/* Integers of every width share these, and the result type sets the range. */
#include "sql/functions/implementation.h"

static int add(const struct call *call, struct value *out)
{
    return result_checked_integer(call, (__int128)call->args[0].integer + call->args[1].integer, out);
}

static int subtract(const struct call *call, struct value *out)
{
    return result_checked_integer(call, (__int128)call->args[0].integer - call->args[1].integer, out);
}

static int multiply(const struct call *call, struct value *out)
{
    return result_checked_integer(call, (__int128)call->args[0].integer * call->args[1].integer, out);
}

static int negate(const struct call *call, struct value *out)
{
    return result_checked_integer(call, -(__int128)call->args[0].integer, out);
}

static int absolute(const struct call *call, struct value *out)
{
    return call->args[0].integer < 0 ? negate(call, out) : first_argument(call, out);
}

/* The processor traps on the lowest integer divided by -1. */
static int divide(const struct call *call, struct value *out)
{
    int64_t divisor = call->args[1].integer;
    if (divisor == 0)
        return error_division_by_zero(call);
    return divisor == -1 ? negate(call, out) : result_integer(out, call->args[0].integer / divisor);
}

static int modulo(const struct call *call, struct value *out)
{
    int64_t divisor = call->args[1].integer;
    if (divisor == 0)
        return error_division_by_zero(call);
    return result_integer(out, divisor == -1 ? 0 : call->args[0].integer % divisor);
}

static int bit_and(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].integer & call->args[1].integer);
}

static int bit_or(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].integer | call->args[1].integer);
}

static int bit_xor(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].integer ^ call->args[1].integer);
}

static int bit_not(const struct call *call, struct value *out)
{
    return result_integer(out, ~call->args[0].integer);
}

/* PostgreSQL leaves the count to the processor, which uses only its low bits. */
static int shift_count(const struct call *call)
{
    return (int)(call->args[1].integer & (call->routine->result_type == &type_int8 ? 63 : 31));
}

static int shift_left(const struct call *call, struct value *out)
{
    int unused_bits = 64 - 8 * call->routine->result_type->length;
    return result_integer(
        out, (int64_t)((uint64_t)call->args[0].integer << shift_count(call) << unused_bits) >> unused_bits);
}

static int shift_right(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].integer >> shift_count(call));
}

const struct implementation integer_functions[] = {
    {"+", "ii", add},
    {"-", "ii", subtract},
    {"*", "ii", multiply},
    {"/", "ii", divide},
    {"%", "ii", modulo},
    {"mod", "ii", modulo},
    {"+", "i", first_argument},
    {"-", "i", negate},
    {"@", "i", absolute},
    {"abs", "i", absolute},
    {"&", "ii", bit_and},
    {"|", "ii", bit_or},
    {"#", "ii", bit_xor},
    {"~", "i", bit_not},
    {"<<", "ii", shift_left},
    {">>", "ii", shift_right},
    {0},
};
