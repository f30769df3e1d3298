/* Casts among numbers, booleans, strings and arrays. Those among dates and timestamps are in datetime.c. */
#include <float.h>
#include <math.h>

#include "sql/functions/implementation.h"
#include "types/array.h"
#include "types/digits.h"
#include "types/numeric.h"
#include "types/text.h"

int cast_through_text(const struct call *call, struct value *out)
{
    const struct format *format = &call->environment->format;
    const struct type *from = call->routine->arg_types[0];
    struct value text = call->args[0];
    if (from->family != KEY_TEXT && from->family != KEY_BPCHAR) {
        uint8_t space[64];
        struct buffer printed = buffer_over(space, sizeof space);
        value_to_text(from, &call->args[0], format, &printed);
        if (result_buffer(call, &printed, &text) != 0)
            return -1;
    }
    return value_from_text(call->routine->result_type, NO_TYPMOD, value_slice(&text), format, call->arena,
                           out, call->err);
}

int cast_elements(const struct call *call, struct value *out)
{
    struct array_reader reader = array_read(&call->args[0]);
    struct value given, *elements = arena_array(call->arena, reader.left, sizeof *elements);
    if (!elements)
        return error_no_memory(call->err);
    struct call each = {call->routine->element_cast, &given, call->arena, call->environment, call->err};
    for (struct value *element = elements; array_next(&reader, &given); element++) {
        *element = given;
        if (each.routine && !given.null && each.routine->scalar(&each, element) != 0)
            return -1;
    }
    return array_make_shaped(call->routine->result_type, &reader.shape, elements, call->arena, out,
                             call->err);
}

static int integer_to_integer(const struct call *call, struct value *out)
{
    return result_checked_integer(call, call->args[0].integer, out);
}

static int integer_to_bool(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].integer != 0);
}

static int integer_to_float4(const struct call *call, struct value *out)
{
    return result_value(out, value_real((float)call->args[0].integer));
}

static int integer_to_float8(const struct call *call, struct value *out)
{
    return result_value(out, value_real((double)call->args[0].integer));
}

static int float_to_integer(const struct call *call, struct value *out)
{
    double whole = rint(call->args[0].real);
    bool fits = fabs(whole) < 0x1p64; /* and is not NaN */
    return result_checked_integer(call, fits ? (__int128)whole : UINT64_MAX, out);
}

static int float_to_float(const struct call *call, struct value *out)
{
    double a = call->args[0].real;
    return result_checked_real(call, a, isinf(a), a == 0, out);
}

/* Only the digits that the float is sure of are kept. */
static int float_to_numeric(const struct call *call, struct value *out)
{
    int digits = call->routine->arg_types[0] == &type_float4 ? FLT_DIG : DBL_DIG;
    return numeric_from_real(call->args[0].real, digits, call->arena, out, call->err);
}

int cast_numeric_to_integer(const struct call *call, struct value *out)
{
    const struct value *value = &call->args[0];
    if (!numeric_is_finite(value))
        return error_set(call->err, "0A000", NULL, "cannot convert %s to %s",
                         value->form == NUMERIC_NAN ? "NaN" : "infinity",
                         call->routine->result_type->sql_name);
    struct value whole;
    if (numeric_round(value, 0, ROUND_NEAREST, call->arena, &whole, call->err) != 0)
        return -1;
    return result_checked_integer(call, whole.form == NUMERIC_SMALL ? (__int128)whole.integer : UINT64_MAX,
                                  out);
}

/* Dividing two exact doubles rounds once, just as reading the text would. */
static int numeric_to_float8(const struct call *call, struct value *out)
{
    const struct value *value = &call->args[0];
    if (value->form != NUMERIC_SMALL || magnitude_of(value->integer) >> DBL_MANT_DIG ||
        value->scale >= DIGITS_MAX)
        return cast_through_text(call, out);
    return result_value(out, value_real((double)value->integer / (double)powers_of_ten[value->scale]));
}

static int bool_to_text(const struct call *call, struct value *out)
{
    return result_slice(out, slice_of_string(call->args[0].integer ? "true" : "false"));
}

static int bpchar_to_text(const struct call *call, struct value *out)
{
    return result_slice(out, text_unpadded(arg_slice(call, 0)));
}

static int text_to_name(const struct call *call, struct value *out)
{
    return result_slice(out, text_as_name(arg_slice(call, 0)));
}

static int bpchar_to_name(const struct call *call, struct value *out)
{
    return result_slice(out, text_unpadded(text_as_name(arg_slice(call, 0))));
}

const struct implementation cast_functions[] = {
    {"int2", "i", integer_to_integer},      {"int2", "f", float_to_integer},
    {"int2", "n", cast_numeric_to_integer}, {"int4", "i", integer_to_integer},
    {"int4", "f", float_to_integer},        {"int4", "n", cast_numeric_to_integer},
    {"int8", "i", integer_to_integer},      {"int8", "f", float_to_integer},
    {"int8", "n", cast_numeric_to_integer}, {"int4", "b", first_argument},
    {"bool", "i", integer_to_bool},         {"float4", "i", integer_to_float4},
    {"float4", "f", float_to_float},        {"float4", "n", cast_through_text},
    {"float8", "i", integer_to_float8},     {"float8", "f", first_argument},
    {"float8", "n", numeric_to_float8},     {"numeric", "i", first_argument},
    {"numeric", "f", float_to_numeric},     {"text", "b", bool_to_text},
    {"text", "c", bpchar_to_text},          {"text", "t", first_argument},
    {"varchar", "b", bool_to_text},         {"varchar", "c", bpchar_to_text},
    {"varchar", "t", first_argument},       {"bpchar", "b", bool_to_text},
    {"bpchar", "t", first_argument},        {"name", "t", text_to_name},
    {"name", "c", bpchar_to_name},          {0},
};
