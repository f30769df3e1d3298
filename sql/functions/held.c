#include "sql/functions/held.h"

#include <sys/param.h>

static int reserve(const struct call *call, struct held *held, size_t size, size_t kept_size)
{
    if (held->room && size <= held->capacity)
        return 0;
    if (size >= BUFFER_MAX_BYTES)
        return error_set(call->err, "54000", NULL, "result of %s is too long", call->routine->name);
    size_t capacity = MAX(size, 2 * held->capacity);
    uint8_t *room = arena_alloc(call->arena, capacity);
    if (!room)
        return error_no_memory(call->err);
    if (held->room)
        memcpy(room, held->room, kept_size);
    held->room = room;
    held->capacity = capacity;
    return 0;
}

int held_set(const struct call *call, struct held *held, const struct value *value)
{
    struct value copy = *value;
    if (copy.size) {
        if (reserve(call, held, copy.size, 0) != 0)
            return -1;
        copy.data = memmove(held->room, copy.data, copy.size);
    }
    held->value = copy;
    return 0;
}

int held_append(const struct call *call, struct held *held, struct slice bytes)
{
    size_t size = held->value.size;
    if (reserve(call, held, size + bytes.size, size) != 0)
        return -1;
    memcpy(held->room + size, bytes.data, bytes.size);
    held->value = value_bytes(held->room, size + bytes.size);
    return 0;
}
