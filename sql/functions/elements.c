#include "sql/functions/elements.h"

int elements_of(const struct call *call, const struct value *array, size_t extra, struct elements *out)
{
    struct array_reader reader = array->null ? (struct array_reader){0} : array_read(array);
    *out = (struct elements){arena_array(call->arena, reader.left + extra, sizeof *out->list), reader.left,
                             reader.shape};
    if (!out->list)
        return error_no_memory(call->err);
    for (size_t i = 0; i < out->count; i++)
        array_next(&reader, &out->list[i]);
    return 0;
}

int listed_add(const struct call *call, struct listed *listed, struct value value)
{
    return held_append(call, &listed->values, slice_of(&value, sizeof value));
}

int result_listed(const struct call *call, const struct listed *listed, struct value *out)
{
    return result_array(call, (const void *)listed->values.room, listed->values.value.size / sizeof *out,
                        out);
}

int listed_next(const struct call *call, void *state, struct value *row)
{
    (void)call;
    struct listed *listed = state;
    if (listed->given * sizeof *row == listed->values.value.size)
        return 0;
    memcpy(row, listed->values.room + listed->given++ * sizeof *row, sizeof *row);
    return 1;
}
