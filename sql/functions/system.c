/* Casts of the catalogs' types, and functions that take a value of any type. */
#include "types/system.h"
#include "sql/functions/implementation.h"

/* A narrower integer gives its bits. */
static int integer_to_oid(const struct call *call, struct value *out)
{
    int64_t given = call->args[0].integer;
    if (call->routine->arg_types[0] == &type_int8 && given != (uint32_t)given)
        return error_set(call->err, "22003", NULL, "OID out of range");
    return result_integer(out, (uint32_t)given);
}

static int oid_to_int4(const struct call *call, struct value *out)
{
    return result_integer(out, (int32_t)call->args[0].integer);
}

static int integer_to_char(const struct call *call, struct value *out)
{
    if (result_checked_integer(call, call->args[0].integer, out) != 0)
        return -1;
    return result_integer(out, (uint8_t)out->integer);
}

static int char_to_integer(const struct call *call, struct value *out)
{
    return result_integer(out, (int8_t)call->args[0].integer);
}

static int type_of(const struct call *call, struct value *out)
{
    return result_integer(out, call->routine->arg_types[0]->oid);
}

static int count_nulls(const struct call *call, struct value *out)
{
    int64_t count = 0;
    for (size_t i = 0; i < call->routine->arg_count; i++)
        count += call->args[i].null;
    return result_integer(out, count);
}

static int count_values(const struct call *call, struct value *out)
{
    count_nulls(call, out);
    return result_integer(out, (int64_t)call->routine->arg_count - out->integer);
}

const struct implementation system_functions[] = {
    {"oid", "i", integer_to_oid},
    {"regclass", "i", integer_to_oid},
    {"regnamespace", "i", integer_to_oid},
    {"regrole", "i", integer_to_oid},
    {"regtype", "i", integer_to_oid},
    {"int4", "o", oid_to_int4},
    {"int8", "o", first_argument},
    {"char", "i", integer_to_char},
    {"char", "s", cast_through_text},
    {"int4", "q", char_to_integer},
    {"text", "q", cast_through_text},
    {"varchar", "q", cast_through_text},
    {"bpchar", "q", cast_through_text},
    {"pg_typeof", "?", type_of},
    {"num_nulls", "*", count_nulls},
    {"num_nonnulls", "*", count_values},
    {0},
};
