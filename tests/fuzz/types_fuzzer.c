/* The text and binary input of every type. The first two bytes are its OID. */
#include "fuzzer.h"

#include "types/type.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader input = reader_of(slice_of(data, size));
    const struct type *type = type_by_oid(reader_be16(&input));
    if (!type)
        return 0;
    struct arena arena = {0};
    struct buffer out = {0};
    struct value value;
    struct error err;
    if (text_check(input.rest, &err) == 0 &&
        value_from_text(type, NO_TYPMOD, input.rest, &format_default, &arena, &value, &err) == 0) {
        value_to_text(type, &value, &format_default, &out);
        value_to_binary(type, &value, &out);
    }
    if (value_from_binary(type, input.rest, &arena, &value, &err) == 0)
        value_to_text(type, &value, &format_default, &out);
    buffer_free(&out);
    arena_free(&arena);
    return 0;
}
