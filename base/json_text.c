#include "base/json_text.h"

void json_append_string(struct buffer *out, struct slice text)
{
    size_t start = 0;
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_append(out, text.data + start, i - start);
        if (byte < ' ')
            buffer_printf(out, "\\u%04x", byte);
        else
            buffer_append(out, (uint8_t[]){'\\', byte}, 2);
        start = i + 1;
    }
    if (start < text.size)
        buffer_append(out, text.data + start, text.size - start);
    buffer_append_byte(out, '"');
}

void json_append_text(struct buffer *out, const char *before, const char *text)
{
    buffer_append_string(out, before);
    if (text)
        json_append_string(out, slice_of_string(text));
    else
        buffer_append_string(out, "null");
}

void json_append_number(struct buffer *out, const char *before, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buffer_append_string(out, before);
    buffer_append(out, first, (size_t)(digits + sizeof digits - first));
}
