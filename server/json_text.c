#include "server/json_text.h"

void json_text_append_string(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte < ' ')
            buffer_printf(out, "\\u%04x", byte);
        else if (byte == '"' || byte == '\\')
            buffer_printf(out, "\\%c", byte);
        else
            buffer_append_byte(out, byte);
    }
    buffer_append_byte(out, '"');
}
