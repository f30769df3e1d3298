/* The text of arrays, as in {1,NULL,3}, {{"a b"},{c}} and [0:1]={1,2}. The whole structure is checked before
 * any element is read, so that a fault in it is the one reported. */
#include "types/array.h"
#include "types/ascii.h"
#include "types/methods.h"

enum { UNSEEN = -1 };

struct parser {
    const struct input *input;
    const uint8_t *at, *end;
    struct array_shape shape;
    struct value *elements; /* as text, at first */
    size_t count;
    uint8_t *unescaped; /* where the next element's text goes */
};

static int malformed(const struct parser *parser)
{
    return error_set(parser->input->err, "22P02", NULL, "malformed array literal: \"%.*s\"",
                     QUOTED(parser->input->bytes));
}

static int too_many_dimensions(const struct parser *parser)
{
    return error_set(parser->input->err, "54000", NULL,
                     "number of array dimensions (%d) exceeds the maximum allowed (%d)",
                     ARRAY_MAX_DIMENSIONS + 1, ARRAY_MAX_DIMENSIONS);
}

/* 0 at the end. */
static uint8_t peek(const struct parser *parser)
{
    return parser->at < parser->end ? *parser->at : 0;
}

static bool take(struct parser *parser, uint8_t mark)
{
    bool found = peek(parser) == mark;
    parser->at += found;
    return found;
}

static uint8_t peek_past_space(struct parser *parser)
{
    while (ascii_is_space(peek(parser)))
        parser->at++;
    return peek(parser);
}

static bool take_past_space(struct parser *parser, uint8_t mark)
{
    peek_past_space(parser);
    return take(parser, mark);
}

static bool read_bound(struct parser *parser, int64_t *bound)
{
    bool negative = !take(parser, '+') && take(parser, '-');
    const uint8_t *first = parser->at;
    for (*bound = 0; ascii_is_digit(peek(parser)) && *bound <= INT32_MAX; parser->at++)
        *bound = *bound * 10 + (*parser->at - '0');
    *bound = negative ? -*bound : *bound;
    return parser->at > first && *bound >= INT32_MIN && *bound <= INT32_MAX;
}

static int read_bounds(struct parser *parser, struct array_shape *given)
{
    while (take_past_space(parser, '[')) {
        if (given->dimension_count == ARRAY_MAX_DIMENSIONS)
            return too_many_dimensions(parser);
        int64_t lower = 1, upper;
        if (!read_bound(parser, &upper))
            return malformed(parser);
        if (take(parser, ':')) {
            lower = upper;
            if (!read_bound(parser, &upper))
                return malformed(parser);
        }
        if (!take(parser, ']') || upper - lower >= INT32_MAX)
            return malformed(parser);
        if (upper < lower)
            return error_set(parser->input->err, "2202E", NULL,
                             "upper bound cannot be less than lower bound");
        given->lower_bounds[given->dimension_count] = (int32_t)lower;
        given->lengths[given->dimension_count++] = (int32_t)(upper - lower + 1);
    }
    return given->dimension_count == 0 || take(parser, '=') ? 0 : malformed(parser);
}

static bool read_element(struct parser *parser)
{
    uint8_t *first = parser->unescaped, *to = first, *kept = first; /* space after `kept` is dropped */
    bool quoted = take(parser, '"'), plain = !quoted;
    for (uint8_t c; (c = peek(parser)) != '"' && (quoted || (c != ',' && c != '}' && c != '{'));) {
        bool escaped = take(parser, '\\');
        if (parser->at == parser->end)
            return false;
        plain &= !escaped;
        *to++ = *parser->at++;
        if (quoted || escaped || !ascii_is_space(c))
            kept = to;
    }
    parser->at += quoted;
    parser->unescaped = kept;
    struct slice text = slice_of(first, (size_t)(kept - first));
    parser->elements[parser->count++] =
        plain && ascii_is_word(text, "null") ? value_null() : value_bytes(text.data, text.size);
    return quoted || text.size;
}

/* The innermost lists must all be at one depth, which is then the count of dimensions. */
static int read_list(struct parser *parser, int depth)
{
    if (!take_past_space(parser, '{'))
        return malformed(parser);
    if (depth == ARRAY_MAX_DIMENSIONS)
        return too_many_dimensions(parser);
    struct array_shape *shape = &parser->shape;
    uint8_t first = peek_past_space(parser);
    if (first == '}' && depth > 0)
        return malformed(parser);
    if (first != '{' && shape->dimension_count == UNSEEN)
        shape->dimension_count = depth + 1;
    if (first != '{' && shape->dimension_count != depth + 1)
        return malformed(parser);
    int32_t length = 0;
    for (bool more = first != '}'; more; more = take_past_space(parser, ','), length++) {
        peek_past_space(parser);
        if (first == '{' && read_list(parser, depth + 1) != 0)
            return -1;
        if (first != '{' && !read_element(parser))
            return malformed(parser);
    }
    if (!take(parser, '}') || (shape->lengths[depth] != UNSEEN && shape->lengths[depth] != length))
        return malformed(parser);
    shape->lengths[depth] = length;
    return 0;
}

static int read_structure(struct parser *parser)
{
    struct array_shape given = {0}, *shape = &parser->shape;
    shape->dimension_count = UNSEEN;
    for (int i = 0; i < ARRAY_MAX_DIMENSIONS; i++) {
        shape->lengths[i] = UNSEEN;
        shape->lower_bounds[i] = 1;
    }
    if (read_bounds(parser, &given) != 0 || read_list(parser, 0) != 0)
        return -1;
    if (peek_past_space(parser))
        return malformed(parser);
    if (given.dimension_count == 0)
        return 0;
    if (given.dimension_count != shape->dimension_count ||
        memcmp(given.lengths, shape->lengths, (size_t)given.dimension_count * sizeof *given.lengths) != 0)
        return malformed(parser);
    *shape = given;
    return 0;
}

int array_from_text(const struct input *input, struct value *out)
{
    struct slice text = input->bytes;
    size_t most = 1;
    for (size_t i = 0; i < text.size; i++)
        most += text.data[i] == ',';
    struct parser parser = {input, text.data, text.data + text.size,
                            .elements = arena_array(input->arena, most, sizeof(struct value)),
                            .unescaped = arena_alloc(input->arena, text.size)};
    if (!parser.elements || !parser.unescaped)
        return error_no_memory(input->err);
    if (read_structure(&parser) != 0)
        return -1;
    const struct type *type = input->type->element;
    for (struct value *element = parser.elements; element < parser.elements + parser.count; element++)
        if (!element->null && value_from_text(type, input->typmod, value_slice(element), input->format,
                                              input->arena, element, input->err) != 0)
            return -1;
    return array_make_shaped(input->type, &parser.shape, parser.elements, input->arena, out, input->err);
}

static void append_element(struct slice text, struct buffer *out)
{
    bool quoted = text.size == 0 || ascii_is_word(text, "null");
    for (size_t i = 0; i < text.size && !quoted; i++)
        quoted = ascii_is_space(text.data[i]) || strchr("\"\\{},", text.data[i]);
    if (!quoted) {
        buffer_append(out, text.data, text.size);
        return;
    }
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, text.data[i]);
    }
    buffer_append_byte(out, '"');
}

static void append_list(struct array_reader *reader, int depth, const struct format *format,
                        struct buffer *scratch, struct buffer *out)
{
    buffer_append_byte(out, '{');
    for (int32_t i = 0; i < reader->shape.lengths[depth]; i++) {
        struct value element;
        if (i > 0)
            buffer_append_byte(out, ',');
        if (depth + 1 < reader->shape.dimension_count) {
            append_list(reader, depth + 1, format, scratch, out);
        } else if (!array_next(reader, &element) || element.null) {
            buffer_append_string(out, "NULL");
        } else {
            scratch->size = 0;
            value_to_text(reader->element, &element, format, scratch);
            append_element(buffer_slice(scratch), out);
        }
    }
    buffer_append_byte(out, '}');
}

void array_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    struct array_reader reader = array_read(value);
    const struct array_shape *shape = &reader.shape;
    bool bounds_shown = false;
    for (int i = 0; i < shape->dimension_count; i++)
        bounds_shown |= shape->lower_bounds[i] != 1;
    for (int i = 0; bounds_shown && i < shape->dimension_count; i++)
        buffer_printf(out, "[%d:%d]", shape->lower_bounds[i],
                      shape->lower_bounds[i] + (shape->lengths[i] - 1));
    if (bounds_shown)
        buffer_append_byte(out, '=');
    uint8_t space[128];
    struct buffer scratch = buffer_over(space, sizeof space);
    append_list(&reader, 0, format, &scratch, out);
    out->failed |= scratch.failed;
    buffer_free(&scratch);
}
