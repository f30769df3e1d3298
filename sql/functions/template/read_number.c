/* to_number(). Each pattern takes at most a character or two, and passes over what it does not expect. */
#include "sql/functions/template/layout.h"
#include "types/ascii.h"
#include "types/numeric.h"
#include "types/text.h"

struct reader {
    struct number_layout layout;
    const uint8_t *at, *end;
    uint8_t *number; /* a sign or a space, and then the digits and point so far */
    size_t size;
    bool after_point;
    int32_t digits, decimals;
};

static uint8_t peek(const struct reader *reader, size_t ahead)
{
    return (size_t)(reader->end - reader->at) > ahead ? reader->at[ahead] : 0;
}

static void skip(struct reader *reader)
{
    reader->at += reader->at < reader->end ? utf8_size(*reader->at) : 0;
}

static void skip_decoration(struct reader *reader)
{
    if (!strchr("0123456789.,+-", peek(reader, 0)))
        skip(reader);
}

static bool take_sign(struct reader *reader, const char *signs)
{
    uint8_t c = peek(reader, 0);
    if (!c || !strchr(signs, c))
        return false;
    reader->number[0] = c == '+' ? '+' : '-';
    reader->at++;
    return true;
}

static void read_place(struct reader *reader, enum pattern_id id)
{
    const bool *has = reader->layout.has;
    reader->at += peek(reader, 0) == ' ';
    if (reader->number[0] == ' ' && id != POINT && reader->digits == 0)
        take_sign(reader, has[BRACKETS] ? "+-<" : "+-");
    uint8_t c = peek(reader, 0);
    bool is_digit = ascii_is_digit(c), taken = is_digit || (c == '.' && has[POINT] && !reader->after_point);
    if (is_digit && reader->after_point && reader->decimals == reader->layout.decimals) {
        reader->at++;
        return;
    }
    if (taken) {
        reader->number[reader->size++] = c;
        reader->digits += is_digit;
        reader->decimals += is_digit && reader->after_point;
        reader->after_point |= !is_digit;
    }
    bool wants_sign = reader->number[0] == ' ' && reader->digits > 0;
    if (wants_sign && !taken && (has[PLUS] || has[MINUS]) && take_sign(reader, "+-"))
        return;
    reader->at += c != 0;
    if (wants_sign && taken && has[SIGN])
        take_sign(reader, "+-");
}

static void read_pattern(struct reader *reader, enum pattern_id id)
{
    const bool *has = reader->layout.has;
    if (id == LITERAL) {
        skip(reader);
    } else if (id == DIGIT || id == ZERO || id == POINT) {
        read_place(reader, id);
    } else if (id == GROUPING) {
        reader->at += !has[COMPACT] && peek(reader, 0) == ',';
    } else if (id == ORDINAL && !has[POINT]) {
        skip_decoration(reader);
        skip_decoration(reader);
    } else if (id == CURRENCY || (id >= MINUS && id <= EITHER_SIGN &&
                                  !take_sign(reader, id == MINUS  ? "-"
                                                     : id == PLUS ? "+"
                                                                  : "+-"))) {
        skip_decoration(reader);
    }
}

static int read_number(const struct call *call, struct value *out)
{
    struct slice text = arg_slice(call, 0);
    struct reader reader = {.at = text.data, .end = text.data + text.size, .size = 1};
    const struct number_layout *layout = &reader.layout;
    if (call->args[1].size == 0)
        return result_value(out, value_null());
    if (number_layout_of(call, &reader.layout) != 0)
        return -1;
    if (layout->has[ROMAN] || layout->has[EXPONENT])
        return error_set(call->err, "0A000", NULL, "\"%s\" not supported for input",
                         layout->has[EXPONENT] ? "EEEE" : "RN");
    if (!(reader.number = arena_alloc(call->arena, layout->template.count + 1)))
        return error_no_memory(call->err);
    reader.number[0] = ' ';
    for (size_t i = 0; i < layout->template.count && reader.at < reader.end; i++)
        read_pattern(&reader, layout->template.list[i].id);
    reader.size -= reader.number[reader.size - 1] == '.';
    if (value_from_text(&type_numeric, NO_TYPMOD, slice_of(reader.number, reader.size), &format_default,
                        call->arena, out, call->err) != 0)
        return -1;
    if (numeric_sign(out) && numeric_leading_power(out) >= layout->whole + layout->shift)
        return error_set(call->err, "22003", NULL, "numeric field overflow");
    struct value ten = value_integer(10), shift = value_integer(-layout->shift);
    if (layout->has[SHIFT] && (numeric_power(&ten, &shift, call->arena, &shift, call->err) != 0 ||
                               numeric_multiply(out, &shift, call->arena, out, call->err) != 0))
        return -1;
    return 0;
}

const struct implementation number_reading_functions[] = {
    {"to_number", "tt", read_number},
    {0},
};
