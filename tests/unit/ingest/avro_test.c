#include "ingest/format/avro.h"
#include "support.h"

#define BYTES(text)                                                                                          \
    {                                                                                                        \
        (const uint8_t *)(text), sizeof(text) - 1                                                            \
    }
#define LIST "{\"type\":\"record\",\"name\":\"a.L\",\"fields\":[{\"name\":\"n\",\"type\":[\"null\",\"L\"]}]}"
#define EVERY_KIND                                                                                           \
    "{\"type\":\"record\",\"name\":\"R\",\"namespace\":\"x\",\"fields\":["                                   \
    "{\"name\":\"e\",\"type\":{\"type\":\"enum\",\"name\":\"E\",\"symbols\":[\"p\",\"q\"]}},{\"name\":"      \
    "\"f\",\"type\":\"x.E\"},"                                                                               \
    "{\"name\":\"m\",\"type\":{\"type\":\"map\",\"values\":[\"null\",\"float\",\"string\"]}},"               \
    "{\"name\":\"d\",\"type\":{\"type\":\"fixed\",\"name\":\"F\",\"size\":2,\"logicalType\":\"decimal\","    \
    "\"scale\":2}}]}"

static const struct example {
    const char *schema;
    struct slice bytes;
    const char *expected; /* JSON, or a SQLSTATE after "!" */
} examples[] = {
    {"\"long\"", BYTES("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), "-9223372036854775808"},
    {"\"int\"", BYTES("\x02\x02"), "!22P03"},
    {"\"boolean\"", BYTES("\x02"), "!22P03"},
    {"\"double\"", BYTES("\0\0\0\0\0\0\xf0\xff"), "\"-Infinity\""},
    {"\"string\"", BYTES("\x08\"\\\né"), "!22P03"},
    {"\"string\"", BYTES("\x0a\"\\\né"), "\"\\\"\\\\\\u000aé\""},
    {"\"string\"", BYTES("\x01"), "!22P03"},
    {"\"bytes\"", BYTES("\x02\x9c"), "\"nA==\""},
    {"{\"type\":\"array\",\"items\":\"int\"}", BYTES("\x03\x04\x02\x04\x02\x06\0"), "[1,2,3]"},
    {"{\"type\":\"array\",\"items\":\"null\"}", BYTES("\xfe\xff\xff\xff\xff\x7f\0"), "!22P03"},
    {"[\"null\",\"int\"]", BYTES("\x04"), "!22P03"},
    {LIST, BYTES("\x02\0"), "{\"n\":{\"n\":null}}"},
    {"{\"type\":\"record\",\"name\":\"L\",\"fields\":[{\"name\":\"n\",\"type\":\"L\"}]}", BYTES(""),
     "!22P03"},
    {EVERY_KIND, BYTES("\x02\0\x02\x02k\x02\0\0\xc0\x3f\0\x0f\x3c"),
     "{\"e\":\"q\",\"f\":\"p\",\"m\":{\"k\":1.5},\"d\":\"Dzw=\"}"},
    {"\"other\"", BYTES(""), "!22P02"},
    {"[[\"int\"]]", BYTES(""), "!22P02"},
    {"{\"type\":\"record\",\"name\":\"R\"}", BYTES(""), "!22P02"},
};

/* Works on copies of the exact size, so that the sanitizer sees any read past them. */
static void transcribe(struct slice schema, struct slice bytes, struct buffer *out)
{
    uint8_t *schema_copy = malloc(schema.size + !schema.size), *copy = malloc(bytes.size + !bytes.size);
    CHECK(schema_copy && copy, "there is memory");
    struct arena arena = {0};
    const struct avro_type *type;
    struct error err;
    buffer_clear(out);
    if (avro_parse_schema(slice_of(memcpy(schema_copy, schema.data, schema.size), schema.size), &arena, &type,
                          &err) != 0 ||
        avro_to_json(type, slice_of(memcpy(copy, bytes.data, bytes.size), bytes.size), out, &err) != 0) {
        buffer_clear(out);
        buffer_printf(out, "!%s", err.sqlstate);
    } else {
        struct json json = json_of(buffer_slice(out));
        json_read(&json);
        CHECK_OK(json_finish(&json, &err), err);
    }
    arena_free(&arena);
    free(schema_copy);
    free(copy);
}

static struct slice mutated(struct slice text, uint8_t *space, uint64_t *seed)
{
    memcpy(space, text.data, text.size);
    if (text.size > 0)
        space[check_random(seed) % text.size] = (uint8_t)check_random(seed);
    return slice_of(space, text.size);
}

int main(void)
{
    uint64_t seed = check_seed();
    struct buffer got = {0};
    uint8_t space[sizeof EVERY_KIND];
    for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++) {
        struct slice schema = slice_of_string(example->schema), bytes = example->bytes;
        transcribe(schema, bytes, &got);
        CHECK(strcmp(buffer_string(&got), example->expected) == 0, example->schema);
        for (size_t size = 0; size < bytes.size && example->expected[0] != '!'; size++) {
            transcribe(schema, slice_of(bytes.data, size), &got);
            CHECK(strcmp(buffer_string(&got), "!22P03") == 0, "a value that is cut short is refused");
        }
        for (int i = 0; i < 1000; i++) {
            transcribe(mutated(schema, space, &seed), bytes, &got);
            transcribe(schema, mutated(bytes, space, &seed), &got);
        }
    }
    buffer_free(&got);
    return 0;
}
