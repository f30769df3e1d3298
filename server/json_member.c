#include "server/json_member.h"

struct json_value json_member(struct slice object, const char *name)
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
