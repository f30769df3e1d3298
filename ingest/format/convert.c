#include "ingest/format/conversion.h"
#include "ingest/format/encodings.h"
#include "types/array.h"

static const struct connect_schema no_schema;

int conversion_mismatch(const struct conversion *c)
{
    static const char *const meanings[] = {
        [MEANS_DECIMAL] = "a decimal",
        [MEANS_VARIABLE_DECIMAL] = "a decimal",
        [MEANS_BITS] = "bits",
        [MEANS_POINT] = "a point",
        [MEANS_YEAR] = "a year",
        [MEANS_DATE] = "a date",
        [MEANS_TIME] = "a time",
        [MEANS_TIMETZ] = "a time with a zone",
        [MEANS_TIMESTAMP] = "a timestamp",
        [MEANS_TIMESTAMPTZ] = "a timestamp",
        [MEANS_INTERVAL] = "an interval",
    };
    const char *what = meanings[c->schema->meaning];
    if (!what)
        what = c->schema->wire == WIRE_BYTES ? "bytes" : json_kind_name(c->value.kind);
    return error_set(c->err, "42804", "Declare the column with its type in the source.",
                     "cannot read %s as type %s", what, c->type->sql_name);
}

int conversion_parse(const struct conversion *c, struct slice text)
{
    if (c->value.kind != JSON_NUMBER && text_check(text, c->err) != 0)
        return -1;
    return value_from_text(c->type, c->typmod, text, &format_default, c->arena, c->out, c->err);
}

int conversion_fit(const struct conversion *c)
{
    return value_fit(c->type, c->typmod, false, c->arena, c->out, c->err);
}

int conversion_bits(const struct conversion *c, size_t padding, struct slice *bytes)
{
    struct slice sent;
    if (bytes_from_base64(c->text, BASE64_STANDARD, c->arena, &sent, c->err) != 0)
        return -1;
    size_t size = schema_is_varying_bits(c->schema) ? 0 : ((size_t)c->schema->length + 7) / 8;
    size = padding + (size > sent.size ? size : sent.size);
    uint8_t *turned = arena_array(c->arena, size, 1);
    if (!turned)
        return error_no_memory(c->err);
    for (size_t i = 0; i < sent.size; i++)
        turned[size - 1 - i] = sent.data[i];
    *bytes = slice_of(turned, size);
    return 0;
}

/* Reads what was built in `text`, and frees it. */
static int parse_built(const struct conversion *c, struct buffer *text)
{
    const uint8_t *kept = text->failed ? NULL : arena_copy(c->arena, buffer_string(text), text->size);
    size_t size = text->size;
    buffer_free(text);
    return kept ? conversion_parse(c, slice_of(kept, size)) : error_no_memory(c->err);
}

/* MySQL's booleans are small integers. */
static int convert_bool(const struct conversion *c)
{
    if (c->value.kind == JSON_STRING && c->reading->dialect != DIALECT_CONNECT)
        return conversion_parse(c, c->text);
    int64_t flag = c->text.size > 0 && c->text.data[0] == 't';
    if (c->value.kind != JSON_BOOL && !(json_integer(&c->value, &flag) && flag >= 0 && flag <= 1))
        return conversion_mismatch(c);
    *c->out = value_integer(flag);
    return 0;
}

static int decode_bytes(const struct conversion *c, struct slice *bytes)
{
    enum binary_mode mode = c->schema->wire == WIRE_BYTES ? BINARIES_BASE64 : c->reading->binaries;
    if (c->schema->meaning == MEANS_BITS)
        return conversion_bits(c, 0, bytes);
    if (c->schema->meaning != MEANS_NOTHING)
        return conversion_mismatch(c);
    if (mode == BINARIES_UNSTATED && c->schema->wire == WIRE_STRING)
        return error_set(c->err, "42804",
                         "Declare the table WITH (binaries = ...), as the connector's binary.handling.mode.",
                         "cannot read a string as type bytea");
    if (mode == BINARIES_UNSTATED && c->reading->dialect == DIALECT_CANAL)
        return bytes_from_latin1(c->text, c->arena, bytes, c->err);
    if (mode == BINARIES_HEX)
        return bytes_from_hex(c->text, c->arena, bytes, c->err);
    return bytes_from_base64(c->text, mode == BINARIES_BASE64_URL_SAFE ? BASE64_URL_SAFE : BASE64_STANDARD,
                             c->arena, bytes, c->err);
}

static int convert_bytea(const struct conversion *c)
{
    struct slice bytes;
    if (c->value.kind != JSON_STRING)
        return conversion_mismatch(c);
    if (decode_bytes(c, &bytes) != 0)
        return -1;
    *c->out = value_bytes(bytes.data, bytes.size);
    return 0;
}

static int print_bits(const struct conversion *c)
{
    struct slice bytes;
    if (schema_is_varying_bits(c->schema))
        return error_set(c->err, "42804", "Declare the column as bytea or numeric.",
                         "the event does not give the length of a varying string of bits");
    if (conversion_bits(c, 0, &bytes) != 0)
        return -1;
    size_t length = (size_t)c->schema->length;
    struct buffer text = {0};
    for (size_t bit = bytes.size * 8; bit-- > 0;) {
        bool set = bytes.data[bytes.size - 1 - bit / 8] >> bit % 8 & 1;
        if (bit >= length && set)
            return error_set(c->err, "22026", NULL, "the value has more than %zu bits", length);
        if (bit < length)
            buffer_append_byte(&text, set ? '1' : '0');
    }
    return parse_built(c, &text);
}

/* As PostgreSQL prints one: "(1.5,2)". */
static int print_point(const struct conversion *c)
{
    struct json json = json_of(c->text);
    struct json_value name, axes[2] = {0};
    struct value numbers[2];
    for (json_enter(&json, JSON_OBJECT); json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        if (json_is(&name, "x") || json_is(&name, "y"))
            axes[json_is(&name, "y")] = value;
    }
    for (size_t i = 0; i < 2; i++) {
        struct conversion axis = {axes[i],    axes[i].text, &no_schema,  &type_float8, NO_TYPMOD,
                                  c->reading, c->arena,     &numbers[i], c->err};
        if (axes[i].kind == JSON_NONE)
            return conversion_mismatch(c);
        if (convert_number(&axis) != 0)
            return -1;
    }
    struct buffer text = {0};
    for (size_t i = 0; i < 2; i++) {
        buffer_append_byte(&text, i == 0 ? '(' : ',');
        value_to_text(&type_float8, &numbers[i], &format_default, &text);
    }
    buffer_append_byte(&text, ')');
    return parse_built(c, &text);
}

/* Maxwell sends a SET as an array, and MySQL prints it with commas. */
static int print_set(const struct conversion *c)
{
    struct json json = json_of(c->text);
    struct buffer text = {0};
    json_enter(&json, JSON_ARRAY);
    for (bool first = true; json_next_element(&json); first = false) {
        struct json_value member = json_read(&json);
        struct slice label;
        if (member.kind != JSON_STRING || json_string(&member, c->arena, &label, c->err) != 0) {
            buffer_free(&text);
            return member.kind != JSON_STRING ? conversion_mismatch(c) : -1;
        }
        buffer_append_string(&text, first ? "" : ",");
        buffer_append(&text, label.data, label.size);
    }
    return parse_built(c, &text);
}

static int convert_text(const struct conversion *c)
{
    enum meaning meaning = c->schema->meaning;
    enum dialect dialect = c->reading->dialect;
    switch (c->value.kind) {
    case JSON_STRING:
        if (meaning == MEANS_BITS)
            return print_bits(c);
        return c->schema->wire == WIRE_BYTES || meaning == MEANS_DECIMAL ? conversion_mismatch(c)
                                                                         : conversion_parse(c, c->text);
    case JSON_BOOL:
        if (schema_source_is(c->schema, "BIT"))
            return conversion_parse(c, slice_of_string(c->text.data[0] == 't' ? "1" : "0"));
        break;
    case JSON_NUMBER:
        if (dialect != DIALECT_CONNECT && meaning == MEANS_NOTHING)
            return conversion_parse(c, c->text);
        break;
    case JSON_OBJECT:
        if (meaning == MEANS_POINT || (c->schema == &no_schema && dialect == DIALECT_CONNECT))
            return print_point(c);
        break;
    case JSON_ARRAY:
        if (dialect == DIALECT_MAXWELL)
            return print_set(c);
        break;
    default:
        break;
    }
    return conversion_mismatch(c);
}

/* Debezium and Canal put a document in a string. Anything else is a document as it stands. */
static int convert_json(const struct conversion *c)
{
    enum dialect dialect = c->reading->dialect;
    if (c->value.kind != JSON_STRING)
        return conversion_parse(c, c->text);
    if (c->schema->wire == WIRE_BYTES)
        return conversion_mismatch(c);
    if (dialect == DIALECT_CONNECT || dialect == DIALECT_CANAL || c->schema->meaning == MEANS_JSON)
        return conversion_parse(c, c->text);
    if (c->value.text.size == 0)
        return conversion_parse(c, slice_of_string("\"\""));
    return conversion_parse(c, slice_of(c->value.text.data - 1, c->value.text.size + 2));
}

static int convert(struct conversion *c);

struct elements {
    struct array_shape shape;
    struct buffer values; /* of struct value */
};

/* The first element at each depth gives the shape, which the others must then have. */
static int measure_array(const struct conversion *c, struct array_shape *shape)
{
    bool of_documents = c->type->element->family == KEY_JSON || c->type->element->family == KEY_JSONB;
    for (struct json_value level = c->value; level.kind == JSON_ARRAY;) {
        if (shape->dimension_count == ARRAY_MAX_DIMENSIONS)
            return error_set(c->err, "54000", NULL, "the array has more than %d dimensions",
                             ARRAY_MAX_DIMENSIONS);
        struct json json = json_of(level.text);
        int32_t *length = &shape->lengths[shape->dimension_count];
        shape->lower_bounds[shape->dimension_count++] = 1;
        level.kind = JSON_NONE;
        for (json_enter(&json, JSON_ARRAY); json_next_element(&json); ++*length) {
            struct json_value element = json_read(&json);
            if (*length == 0 && !of_documents)
                level = element;
        }
    }
    return 0;
}

static int read_elements(const struct conversion *c, struct json *json, int depth,
                         const struct connect_schema *schema, struct elements *elements)
{
    if (depth == elements->shape.dimension_count) {
        struct value value;
        struct conversion element = {json_read(json), {0},    schema, c->type->element, c->typmod, c->reading,
                                     c->arena,        &value, c->err};
        if (convert(&element) != 0)
            return -1;
        buffer_append(&elements->values, &value, sizeof value);
        return 0;
    }
    int32_t length = 0;
    bool entered = json_enter(json, JSON_ARRAY);
    for (; entered && json_next_element(json); length++)
        if (read_elements(c, json, depth + 1, schema->items ? schema->items : schema, elements) != 0)
            return -1;
    return entered && length == elements->shape.lengths[depth]
               ? 0
               : error_set(c->err, "22P02", NULL, "the array's inner arrays differ in length");
}

static int convert_array(const struct conversion *c)
{
    if (c->value.kind != JSON_ARRAY)
        return conversion_mismatch(c);
    struct elements elements = {0};
    struct json json = json_of(c->text);
    int status = measure_array(c, &elements.shape);
    if (status == 0)
        status = read_elements(c, &json, 0, c->schema, &elements);
    if (status == 0 && elements.values.failed)
        status = error_no_memory(c->err);
    if (elements.values.size == 0)
        elements.shape.dimension_count = 0;
    if (status == 0)
        status = array_make_shaped(c->type, &elements.shape, (const struct value *)elements.values.data,
                                   c->arena, c->out, c->err);
    buffer_free(&elements.values);
    return status;
}

static int convert(struct conversion *c)
{
    if (c->value.kind == JSON_NULL) {
        *c->out = value_null();
        return 0;
    }
    c->text = c->value.text;
    if (c->value.escaped && json_string(&c->value, c->arena, &c->text, c->err) != 0)
        return -1;
    enum key_family family = c->type->family;
    if (c->reading->exact && c->value.kind == JSON_STRING && family != KEY_BYTEA && family != KEY_DATE &&
        family != KEY_TIMESTAMP && family != KEY_TIMESTAMPTZ)
        return conversion_parse(c, c->text);
    switch (family) {
    case KEY_BOOL:
        return convert_bool(c);
    case KEY_INTEGER:
    case KEY_FLOAT:
        return convert_number(c);
    case KEY_NUMERIC:
        return convert_numeric(c);
    case KEY_BYTEA:
        return convert_bytea(c);
    case KEY_DATE:
    case KEY_TIME:
    case KEY_TIMETZ:
    case KEY_TIMESTAMP:
    case KEY_TIMESTAMPTZ:
    case KEY_INTERVAL:
        return convert_time(c);
    case KEY_JSON:
    case KEY_JSONB:
        return convert_json(c);
    case KEY_ARRAY:
        return convert_array(c);
    default:
        return convert_text(c);
    }
}

int convert_field(const struct field *field, const struct column *column, struct reading *reading,
                  struct arena *arena, struct value *out, struct error *err)
{
    struct conversion c = {field->value,
                           {0},
                           field->schema ? field->schema : &no_schema,
                           column->type,
                           column->typmod,
                           reading,
                           arena,
                           out,
                           err};
    return convert(&c);
}
