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

struct json_value json_text_member(struct slice object, const char *name)
{
    struct json json = json_of(object);
    struct json_value key;
    if (json_enter(&json, JSON_OBJECT))
        while (json_next_member(&json, &key)) {
            struct json_value value = json_read(&json);
            if (json_is(&key, name))
                return value;
        }
    return (struct json_value){.text = slice_of("", 0)};
}
