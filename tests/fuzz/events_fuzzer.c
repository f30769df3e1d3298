/* Events and transaction marks in every format, the tables that they describe, and their values as every
 * type. The first byte is the format, and the second the table's settings. A tab parts the key, or Avro's
 * schema, from the value. */
#include "fuzzer.h"

#include "ingest/format/avro.h"
#include "ingest/format/convert.h"
#include "ingest/format/derive.h"
#include "ingest/format/placeholder.h"
#include "ingest/format/registry.h"
#include "types/array.h"

enum { MAX_FIELDS = 4 };

static struct slice registered_schema;
static struct arena scratch;

__typeof__(schema_registry_get) __wrap_schema_registry_get;

int __wrap_schema_registry_get(struct schema_registry *registry, uint32_t id, const struct avro_type **type,
                               struct error *err)
{
    (void)registry, (void)id;
    return avro_parse_schema(registered_schema, &scratch, type, err);
}

static void convert(const struct field *field, const struct column *column, struct reading reading)
{
    struct value value;
    struct error err;
    if (convert_field(field, column, &reading, &scratch, &value, &err) != 0 || value.null)
        return;
    struct buffer out = {0};
    value_to_text(column->type, &value, &format_default, &out);
    assert(text_check(buffer_slice(&out), &err) == 0);
    value_store(column->type, &value, &out);
    buffer_free(&out);
}

static void convert_record(const struct record *record, struct reading reading)
{
    static const struct type *const types[] = {
        &type_bool,    &type_int2,   &type_int4,     &type_int8,  &type_float4,    &type_float8,
        &type_numeric, &type_text,   &type_bpchar,   &type_bytea, &type_uuid,      &type_date,
        &type_time,    &type_timetz, &type_interval, &type_jsonb, &type_timestamp, &type_timestamptz};
    for (size_t i = 0; i < record->count && i < MAX_FIELDS; i++) {
        const struct field *field = &record->fields[i];
        is_placeholder(&field->value);
        for (size_t k = 0; k < COUNT_OF(types); k++) {
            convert(field, &(struct column){"c", types[k], NO_TYPMOD}, reading);
            convert(field, &(struct column){"c", type_array_of(types[k]), NO_TYPMOD}, reading);
        }
        convert(field, &(struct column){"c", &type_numeric, (10 << 16 | 2) + 4}, reading); /* (10, 2) */
        convert(field, &(struct column){"c", &type_timestamp, 3}, reading);
    }
}

static void use_event(struct decoder *decoder, struct slice key, const struct event *event, uint8_t settings)
{
    struct reading reading = {event->dialect,   event->origin.connector, settings % 3,
                              settings / 3 % 4, settings / 12 % 5,       settings / 60 % 2};
    convert_record(&event->before, reading);
    convert_record(&event->after, reading);
    struct derived_table table;
    struct error err;
    if (derive_table(decoder, key, event, &scratch, &table, &err) != 0)
        return;
    for (size_t i = 0; i < table.column_count && i < event->after.count; i++)
        convert(&event->after.fields[i], &table.columns[i], reading);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"debezium", "json", "maxwell", "canal", "avro"};
    if (size < 3)
        return 0;
    const uint8_t *text = data + 2, *end = data + size, *tab = memchr(text, '\t', size - 2);
    struct slice key = slice_of(text, tab ? (size_t)(tab - text) : 0);
    struct slice value = tab ? slice_of(tab + 1, (size_t)(end - tab - 1)) : slice_of(text, size - 2);
    registered_schema = key;
    struct error err;
    struct decoder *decoder = decoder_create(formats[(data[0] & 7) % COUNT_OF(formats)],
                                             (struct schema_registry *)&registered_schema, &err);
    assert(decoder);
    struct event event;
    struct mark mark;
    /* The second time, the decoder knows the schema. */
    int first = decoder_decode(decoder, key, value, &event, &err);
    assert(decoder_decode(decoder, key, value, &event, &err) == first);
    if (first == 0)
        use_event(decoder, key, &event, data[1]);
    decoder_decode_mark(decoder, value, &mark, &err);
    decoder_destroy(decoder);
    arena_free(&scratch);
    return 0;
}
