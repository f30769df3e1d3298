#include "sql/functions/held.h"

#include <assert.h>
#include <stdalign.h>
#include <sys/param.h>

enum { STATE_MAX_BYTES = 256 };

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

int state_pack(const struct call *call, const void *state, struct value *out)
{
    const struct aggregate_methods *methods = call->routine->aggregate;
    size_t size = methods->state_size;
    for (size_t i = 0; i < methods->held_count; i++)
        size += ((const struct held *)((const char *)state + methods->held_offsets[i]))->value.size;
    uint8_t *packed = arena_alloc(call->arena, size);
    if (!packed)
        return error_no_memory(call->err);
    uint8_t *next = mempcpy(packed, state, methods->state_size);
    for (size_t i = 0; i < methods->held_count; i++) {
        const struct value *value = &((struct held *)(packed + methods->held_offsets[i]))->value;
        next = value->size ? mempcpy(next, value->data, value->size) : next;
    }
    *out = value_bytes(packed, size);
    return 0;
}

int state_merge_packed(const struct call *call, void *state, struct slice packed)
{
    const struct aggregate_methods *methods = call->routine->aggregate;
    alignas(ARENA_ALIGN) uint8_t later[STATE_MAX_BYTES];
    assert(methods->state_size <= sizeof later && methods->state_size <= packed.size);
    memcpy(later, packed.data, methods->state_size);
    const uint8_t *next = packed.data + methods->state_size;
    for (size_t i = 0; i < methods->held_count; i++) {
        struct value *value = &((struct held *)(later + methods->held_offsets[i]))->value;
        if (value->size)
            value->data = next;
        next += value->size;
    }
    return methods->merge(call, state, later);
}
