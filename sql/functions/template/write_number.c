/* to_char() of numbers, in the C locale. The number is first printed plainly, and its characters are then
 * dealt out to the template's places: its digits and its point. */
#include <float.h>
#include <math.h>
#include <sys/param.h>

#include "sql/functions/template/layout.h"
#include "types/ascii.h"
#include "types/numeric.h"

enum { ROMAN_WIDTH = 15, MAX_ROMAN = 3999 };

struct writer {
    struct number_layout layout;
    const char *digits, *next;
    const char *last_needed; /* with FM and a point: what follows it is dropped */
    bool negative, sign_written, after_digit, ran_out;
    int place, blanks; /* the places before the number starts */
    int places;
    struct buffer text;
};

static void put(struct writer *writer, char c)
{
    writer->ran_out |= !c; /* PostgreSQL's result ends where its digits do. */
    if (!writer->ran_out)
        buffer_append_byte(&writer->text, (uint8_t)c);
}

static void put_blank(struct writer *writer)
{
    if (!writer->layout.has[COMPACT])
        put(writer, ' ');
}

static void put_leading_sign(struct writer *writer)
{
    const struct number_layout *layout = &writer->layout;
    if (layout->has[SIGN] && !layout->sign_leads)
        return;
    if (writer->negative)
        put(writer, layout->has[BRACKETS] ? '<' : '-');
    else if (layout->has[SIGN])
        put(writer, '+');
    else
        put_blank(writer);
    writer->sign_written = true;
}

static void put_next(struct writer *writer, enum pattern_id id, bool lone_zero)
{
    char c = *writer->next;
    bool dropped = c != '.' && writer->last_needed && writer->next > writer->last_needed && id != ZERO;
    if (lone_zero && writer->last_needed && *writer->last_needed == '.')
        put(writer, '0');
    else if (lone_zero)
        put_blank(writer);
    else if (!dropped)
        put(writer, c);
    writer->after_digit = !lone_zero && !dropped && c != '.';
    writer->next += c != 0;
}

static void fill_place(struct writer *writer, enum pattern_id id)
{
    const struct number_layout *layout = &writer->layout;
    bool zeroed = layout->has[ZERO] && writer->place >= layout->first_zero,
         begun = writer->place >= writer->blanks;
    /* The 0 of 0.5 is left out. */
    bool lone_zero =
        !layout->has[ZERO] && writer->next == writer->digits && *writer->next == '0' && layout->decimals;
    if (!writer->sign_written && (begun || zeroed) &&
        (!lone_zero || (writer->last_needed && *writer->last_needed == '.')))
        put_leading_sign(writer);
    writer->after_digit = zeroed;
    if (begun)
        put_next(writer, id, lone_zero);
    else if (zeroed)
        put(writer, '0');
    else
        put_blank(writer);
    bool ends = ++writer->place == writer->places;
    if (writer->last_needed == writer->next || !ends)
        return;
    if (writer->sign_written && layout->has[BRACKETS] && writer->negative)
        put(writer, '>');
    else if (writer->sign_written && layout->has[BRACKETS])
        put_blank(writer);
    else if (layout->has[SIGN] && !layout->sign_leads)
        put(writer, writer->negative ? '-' : '+');
}

static void put_text(struct writer *writer, struct slice text, bool lower)
{
    for (size_t i = 0; i < text.size; i++)
        put(writer, (char)(lower ? ascii_lower(text.data[i]) : text.data[i]));
}

static int write_pattern(const struct call *call, struct writer *writer, const struct pattern *pattern)
{
    const bool *has = writer->layout.has;
    struct slice digits = slice_of_string(writer->digits);
    enum pattern_id id = pattern->id;
    if (id == LITERAL) {
        put_text(writer, pattern->text, false);
    } else if (id == CURRENCY) {
        put(writer, ' ');
    } else if (id == ROMAN) {
        for (size_t size = digits.size; size < ROMAN_WIDTH; size++)
            put_blank(writer);
        put_text(writer, digits, pattern->text.data[0] == 'r');
    } else if (has[ROMAN] && id != COMPACT) {
        return error_set(call->err, "0A000", NULL, "\"RN\" with other patterns is not supported");
    } else if (id == DIGIT || id == ZERO || id == POINT) {
        fill_place(writer, id);
    } else if (id == GROUPING && writer->after_digit) {
        put(writer, ',');
    } else if (id == EITHER_SIGN || id == (writer->negative ? MINUS : PLUS)) {
        put(writer, writer->negative ? '-' : '+');
    } else if (id == GROUPING || id == MINUS || id == PLUS) {
        put_blank(writer);
    } else if (id == ORDINAL && *writer->digits != '#' && !writer->negative && !has[POINT] &&
               !writer->ran_out) {
        if (!ascii_is_digit(digits.data[digits.size - 1]))
            return error_set(call->err, "22P02", NULL, "\"%s\" is not a number", writer->digits);
        template_append_ordinal(digits, (char)pattern->text.data[0], &writer->text);
    }
    return 0;
}

static void append_marks(int count, struct buffer *out)
{
    for (int i = 0; i < count; i++)
        buffer_append_byte(out, '#');
}

static void append_overflow(int whole, int decimals, struct buffer *out)
{
    append_marks(whole, out);
    buffer_append_byte(out, '.');
    append_marks(decimals, out);
}

static bool is_float(const struct call *call)
{
    return call->routine->arg_types[0]->family == KEY_FLOAT;
}

/* No more digits are shown than the type is sure of. */
static void print_float(const struct call *call, struct number_layout *layout, struct buffer *out)
{
    bool single = call->routine->arg_types[0] == &type_float4;
    double shift = pow(10, layout->shift), real = call->args[0].real;
    real = single ? (float)(real * (float)shift) : real * shift;
    const char *special = isnan(real) ? "NaN" : isinf(real) ? "Infinity" : NULL;
    buffer_printf(out, "%.0f", fabs(real));
    int whole = (int)(special ? strlen(special) : out->size);
    layout->decimals = MAX(MIN(layout->decimals, (single ? FLT_DIG : DBL_DIG) - whole), 0);
    buffer_clear(out);
    if (special)
        buffer_printf(out, "%s%s", real < 0 ? "-" : "", special);
    else
        buffer_printf(out, "%.*f", layout->decimals, real);
}

static int print_plainly(const struct call *call, struct number_layout *layout, struct buffer *out)
{
    if (is_float(call)) {
        print_float(call, layout, out);
        return 0;
    }
    struct value number, shift;
    if (numeric_from_int128(1, -layout->shift, call->arena, &shift, call->err) != 0 ||
        numeric_multiply(&call->args[0], &shift, call->arena, &number, call->err) != 0)
        return -1;
    const struct type *type = call->routine->arg_types[0];
    if (type == &type_int4 && (number.form != NUMERIC_SMALL || number.integer != (int32_t)number.integer))
        return error_set(call->err, "0A000", "Cast the number to numeric.",
                         "\"V\" that overflows an integer is not supported");
    if (type == &type_int8 && number.form != NUMERIC_SMALL)
        return error_set(call->err, "22003", NULL, "bigint out of range");
    if (numeric_round(&number, layout->decimals, ROUND_NEAREST, call->arena, &number, call->err) != 0)
        return -1;
    value_to_text(&type_numeric, &number, &format_default, out);
    return 0;
}

static int print_roman(const struct call *call, struct buffer *out)
{
    static const struct {
        int worth;
        const char *letters;
    } numerals[] = {{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"},
                    {40, "XL"},  {10, "X"},   {9, "IX"},  {5, "V"},    {4, "IV"},  {1, "I"}};
    struct value number = call->args[0];
    if (is_float(call))
        number = value_integer(fabs(number.real) < INT32_MAX ? (int64_t)rint(number.real) : 0);
    else if (numeric_round(&number, 0, ROUND_NEAREST, call->arena, &number, call->err) != 0)
        return -1;
    int64_t left = number.form == NUMERIC_SMALL && number.integer <= MAX_ROMAN ? number.integer : 0;
    append_marks(left > 0 ? 0 : ROMAN_WIDTH, out);
    for (size_t i = 0; i < COUNT_OF(numerals); i++)
        for (; left >= numerals[i].worth; left -= numerals[i].worth)
            buffer_append_string(out, numerals[i].letters);
    return 0;
}

/* Of the rest of the template, only the count of decimals matters. */
static int print_scientific(const struct call *call, const struct number_layout *layout, struct buffer *out)
{
    struct value number = call->args[0], unit;
    if (is_float(call) ? !isfinite(number.real) : !numeric_is_finite(&number)) {
        buffer_append_byte(out, ' ');
        append_overflow(layout->whole, layout->decimals + (int)strlen("e+00"), out);
        return 0;
    }
    if (is_float(call) || call->routine->arg_types[0] == &type_int4) {
        buffer_printf(out, "% .*e", layout->decimals, is_float(call) ? number.real : (double)number.integer);
        return 0;
    }
    int exponent = numeric_sign(&number) ? numeric_leading_power(&number) : 0;
    if (numeric_from_int128(1, exponent, call->arena, &unit, call->err) != 0 ||
        numeric_multiply(&number, &unit, call->arena, &number, call->err) != 0 ||
        numeric_round(&number, layout->decimals, ROUND_NEAREST, call->arena, &number, call->err) != 0)
        return -1;
    buffer_append_string(out, numeric_sign(&number) < 0 ? "" : " ");
    value_to_text(&type_numeric, &number, &format_default, out);
    buffer_printf(out, "e%+03d", exponent);
    return 0;
}

/* Settles where in the template the number starts and ends. */
static void align(struct writer *writer, struct buffer *plain)
{
    struct number_layout *layout = &writer->layout;
    const bool *has = layout->has;
    layout->whole += layout->shift;
    writer->negative = *buffer_string(plain) == '-';
    writer->digits = buffer_string(plain) + writer->negative;
    writer->blanks = layout->whole - (int)strcspn(writer->digits, ".");
    if (writer->blanks < 0) {
        buffer_clear(plain);
        append_overflow(layout->whole, layout->decimals, plain);
        writer->digits = buffer_string(plain);
        writer->blanks = 0;
    }
    writer->next = writer->digits;
    writer->sign_written = has[MINUS] || (!has[PLUS] && !writer->negative && has[COMPACT] && !has[SIGN]);
    layout->sign_leads &= layout->digits_before_sign != layout->whole;
    writer->places =
        layout->whole + layout->decimals + has[POINT] - (writer->sign_written && !writer->blanks);
    if (!has[COMPACT] || !has[POINT] || !strchr(writer->digits, '.'))
        return;
    int last = (int)strlen(writer->digits) - 1;
    while (writer->digits[last] == '0' && last > layout->zeros_end - writer->blanks)
        last--;
    writer->last_needed = writer->digits + last;
}

static int write_number(const struct call *call, struct value *out)
{
    struct writer writer = {0};
    struct buffer plain = {0};
    if (number_layout_of(call, &writer.layout) != 0)
        return -1;
    if (writer.layout.has[EXPONENT])
        return result_built(call, print_scientific(call, &writer.layout, &plain), &plain, out);
    int status =
        writer.layout.has[ROMAN] ? print_roman(call, &plain) : print_plainly(call, &writer.layout, &plain);
    writer.digits = buffer_string(&plain);
    if (!writer.layout.has[ROMAN])
        align(&writer, &plain);
    if (status == 0 && plain.failed)
        status = error_no_memory(call->err);
    for (size_t i = 0; status == 0 && i < writer.layout.template.count; i++)
        status = write_pattern(call, &writer, &writer.layout.template.list[i]);
    buffer_free(&plain);
    return result_built(call, status, &writer.text, out);
}

const struct implementation number_writing_functions[] = {
    {"to_char", "it", write_number},
    {"to_char", "nt", write_number},
    {"to_char", "ft", write_number},
    {0},
};
