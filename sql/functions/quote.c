/* Quoting text as SQL, and format(). */
#include "sql/functions/quote.h"

#include <stdlib.h>

#include "sql/functions/implementation.h"
#include "sql/functions/row_functions.h"
#include "types/ascii.h"
#include "types/system.h"
#include "types/text.h"

static const struct keyword {
    const char *word;
    char category; /* only with U can it be a bare name everywhere */
    bool is_bare_label;
} keywords[] = {
#include "sql/functions/tables/keywords.inc"
};

static int compare_keyword(const void *name, const void *keyword)
{
    return slice_compare(*(const struct slice *)name,
                         slice_of_string(((const struct keyword *)keyword)->word));
}

static void append_doubling(struct slice text, uint8_t quote, uint8_t also_doubled, struct buffer *out)
{
    buffer_append_byte(out, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote || text.data[i] == also_doubled)
            buffer_append_byte(out, text.data[i]);
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append_byte(out, quote);
}

void append_quoted_name(struct slice name, struct buffer *out)
{
    bool bare = name.size && !ascii_is_digit(name.data[0]);
    for (size_t i = 0; bare && i < name.size; i++)
        bare = (name.data[i] >= 'a' && name.data[i] <= 'z') || name.data[i] == '_' ||
               ascii_is_digit(name.data[i]);
    const struct keyword *keyword =
        bsearch(&name, keywords, COUNT_OF(keywords), sizeof *keywords, compare_keyword);
    if (bare && (!keyword || keyword->category == 'U'))
        buffer_append(out, name.data, name.size);
    else
        append_doubling(name, '"', '"', out);
}

void append_quoted_string(struct slice text, struct buffer *out)
{
    append_doubling(text, '\'', '\'', out);
}

static void append_literal(const struct value *text, struct buffer *out)
{
    if (text->null) {
        buffer_append_string(out, "NULL");
        return;
    }
    if (memchr(text->data, '\\', text->size))
        buffer_append_byte(out, 'E');
    append_doubling(value_slice(text), '\'', '\\', out);
}

static int printed_argument(const struct call *call, size_t index, struct value *text)
{
    *text = call->args[index];
    if (text->null)
        return 0;
    uint8_t space[64];
    struct buffer printed = buffer_over(space, sizeof space);
    value_to_text(call->routine->arg_types[index], &call->args[index], &call->environment->format, &printed);
    return result_buffer(call, &printed, text);
}

static int quote_identifier(const struct call *call, struct value *out)
{
    struct buffer quoted = {0};
    append_quoted_name(arg_slice(call, 0), &quoted);
    return result_buffer(call, &quoted, out);
}

/* The argument is cast to text, where format() prints it. */
static int quote_literal(const struct call *call, struct value *out)
{
    const struct type *type = call->routine->arg_types[0];
    struct value text;
    if (printed_argument(call, 0, &text) != 0)
        return -1;
    if (!text.null && type == &type_bool)
        result_slice(&text, slice_of_string(call->args[0].integer ? "true" : "false"));
    struct buffer quoted = {0};
    append_literal(&text, &quoted);
    return result_buffer(call, &quoted, out);
}

/* %[position$][-][width]style, where the width may be * or *position$. */
struct formatter {
    const struct call *call;
    const uint8_t *at, *end;
    size_t next_arg;
    struct buffer out;
};

struct specifier {
    int64_t position, width_position; /* 0 for the next argument; a width's is -1 if it is given in place */
    int64_t width;
    bool flush_left;
};

static const char *const PERCENT_HINT = "For a single \"%\" use \"%%\".";

static int advance(struct formatter *formatter)
{
    if (++formatter->at < formatter->end)
        return 0;
    return error_set(formatter->call->err, "22023", PERCENT_HINT, "unterminated format() type specifier");
}

/* Sets `*number` to -1 if there is no digit. */
static int read_number(struct formatter *formatter, int64_t *number)
{
    for (*number = -1; ascii_is_digit(*formatter->at);) {
        *number = (*number < 0 ? 0 : *number * 10) + (*formatter->at - '0');
        if (*number > INT32_MAX)
            return error_set(formatter->call->err, "22003", NULL, "number is out of range");
        if (advance(formatter) != 0)
            return -1;
    }
    return 0;
}

static int end_position(struct formatter *formatter, int64_t position)
{
    if (*formatter->at != '$')
        return error_set(formatter->call->err, "22023", NULL,
                         "width argument position must be ended by \"$\"");
    if (position == 0)
        return error_set(formatter->call->err, "22023", NULL,
                         "format specifies argument 0, but arguments are numbered from 1");
    return advance(formatter);
}

static int read_specifier(struct formatter *formatter, struct specifier *specifier)
{
    *specifier = (struct specifier){.width_position = -1};
    int64_t number;
    if (read_number(formatter, &number) != 0)
        return -1;
    if (number >= 0 && *formatter->at != '$') {
        specifier->width = number;
        return 0;
    }
    if (number >= 0 && end_position(formatter, specifier->position = number) != 0)
        return -1;
    for (; *formatter->at == '-'; specifier->flush_left = true)
        if (advance(formatter) != 0)
            return -1;
    if (*formatter->at != '*')
        return read_number(formatter, &specifier->width) != 0 ? -1
                                                              : (specifier->width += specifier->width < 0, 0);
    if (advance(formatter) != 0 || read_number(formatter, &number) != 0)
        return -1;
    specifier->width_position = number < 0 ? 0 : number;
    return number < 0 ? 0 : end_position(formatter, number);
}

static int take_argument(struct formatter *formatter, int64_t position, struct value *text)
{
    if (position)
        formatter->next_arg = (size_t)position;
    if (formatter->next_arg >= formatter->call->routine->arg_count)
        return error_set(formatter->call->err, "22023", NULL, "too few arguments for format()");
    return printed_argument(formatter->call, formatter->next_arg++, text);
}

static int take_width(struct formatter *formatter, struct specifier *specifier)
{
    const struct call *call = formatter->call;
    struct value width;
    if (take_argument(formatter, specifier->width_position, &width) != 0)
        return -1;
    if (width.null)
        return 0;
    if (value_from_text(&type_int4, NO_TYPMOD, value_slice(&width), &format_default, call->arena, &width,
                        call->err) != 0)
        return -1;
    specifier->flush_left |= width.integer < 0;
    specifier->width = llabs(width.integer);
    return specifier->width > INT32_MAX ? error_set(call->err, "22003", NULL, "number is out of range") : 0;
}

static int pad(struct formatter *formatter, size_t start, const struct specifier *specifier)
{
    struct buffer *out = &formatter->out;
    size_t size = out->size - start, length = text_length(slice_of(out->data + start, size));
    size_t missing = (size_t)specifier->width > length ? (size_t)specifier->width - length : 0;
    if (!result_has_room(formatter->call, out->size + missing) || !buffer_reserve(out, missing))
        return error_no_memory(formatter->call->err);
    if (!specifier->flush_left)
        memmove(out->data + start + missing, out->data + start, size);
    memset(out->data + start + (specifier->flush_left ? size : 0), ' ', missing);
    out->size += missing;
    return 0;
}

static int convert(struct formatter *formatter)
{
    struct error *err = formatter->call->err;
    struct specifier specifier;
    struct value text;
    if (read_specifier(formatter, &specifier) != 0)
        return -1;
    uint8_t style = *formatter->at;
    if (!strchr("sIL", style))
        return error_set(err, "22023", PERCENT_HINT, "unrecognized format() type specifier \"%.*s\"",
                         (int)utf8_size(style), (const char *)formatter->at);
    if ((specifier.width_position >= 0 && take_width(formatter, &specifier) != 0) ||
        take_argument(formatter, specifier.position, &text) != 0)
        return -1;
    if (style == 'I' && text.null)
        return error_set(err, "22004", NULL, "null values cannot be formatted as an SQL identifier");
    size_t start = formatter->out.size;
    if (style == 'I')
        append_quoted_name(value_slice(&text), &formatter->out);
    else if (style == 'L')
        append_literal(&text, &formatter->out);
    else if (!text.null)
        buffer_append(&formatter->out, text.data, text.size);
    return pad(formatter, start, &specifier);
}

static int format(const struct call *call, struct value *out)
{
    if (call->args[0].null)
        return first_argument(call, out);
    uint8_t space[256];
    struct formatter formatter = {call, call->args[0].data, call->args[0].data + call->args[0].size, 1,
                                  buffer_over(space, sizeof space)};
    int status = 0;
    for (; status == 0 && formatter.at < formatter.end; formatter.at += status == 0) {
        bool marked = *formatter.at == '%';
        if (marked && (status = advance(&formatter)) != 0)
            break;
        if (marked && *formatter.at != '%')
            status = convert(&formatter);
        else
            buffer_append_byte(&formatter.out, *formatter.at);
    }
    return result_built(call, status, &formatter.out, out);
}

static int next_keyword(const struct call *call, void *state, struct value *row)
{
    (void)call;
    size_t *place = state;
    if (*place == COUNT_OF(keywords))
        return 0;
    const struct keyword *keyword = &keywords[(*place)++];
    const char *category = keyword->category == 'U'   ? "unreserved"
                           : keyword->category == 'C' ? "unreserved (cannot be function or type name)"
                           : keyword->category == 'T' ? "reserved (can be function or type name)"
                                                      : "reserved";
    result_slice(&row[0], slice_of_string(keyword->word));
    result_integer(&row[1], keyword->category);
    result_integer(&row[2], keyword->is_bare_label);
    result_slice(&row[3], slice_of_string(category));
    result_slice(&row[4], slice_of_string(keyword->is_bare_label ? "can be bare label" : "requires AS"));
    return 1;
}

static const struct field keyword_columns[] = {
    {"word", &type_text, NO_TYPMOD},      {"catcode", &type_char, NO_TYPMOD},
    {"barelabel", &type_bool, NO_TYPMOD}, {"catdesc", &type_text, NO_TYPMOD},
    {"baredesc", &type_text, NO_TYPMOD},
};
static const struct generator_methods all_keywords = {
    sizeof(size_t), NULL, next_keyword, {keyword_columns, COUNT_OF(keyword_columns)}};

const struct implementation quote_functions[] = {
    {"pg_get_keywords", "", .generator = &all_keywords},
    {"quote_ident", "t", quote_identifier},
    {"quote_literal", "?", quote_literal},
    {"quote_nullable", "?", quote_literal},
    {"format", "t*", format},
    {0},
};
