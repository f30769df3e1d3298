/* Events and transaction marks in every JSON format. A tab parts the key from the value. */
#include "fuzzer.h"

#include "ingest/format/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"debezium", "json", "maxwell", "canal"};
    if (size < 2)
        return 0;
    const uint8_t *text = data + 1, *end = data + size, *tab = memchr(text, '\t', size - 1);
    struct slice key = slice_of(text, tab ? (size_t)(tab - text) : 0);
    struct slice value = tab ? slice_of(tab + 1, (size_t)(end - tab - 1)) : slice_of(text, size - 1);
    struct error err;
    struct decoder *decoder = decoder_create(formats[data[0] % COUNT_OF(formats)], NULL, &err);
    assert(decoder);
    struct event event;
    struct mark mark;
    /* The second time, the decoder knows the schema. */
    int first = decoder_decode(decoder, key, value, &event, &err);
    assert(decoder_decode(decoder, key, value, &event, &err) == first);
    decoder_decode_mark(decoder, value, &mark, &err);
    decoder_destroy(decoder);
    return 0;
}
