/* Making JSON of SQL values. The spaces matter, since a json keeps them, and each function has its own. */
#include "sql/functions/held.h"
#include "sql/functions/json/parts.h"
#include "types/ascii.h"
#include "types/record.h"

static bool gives_jsonb(const struct call *call)
{
    return call->routine->result_type == &type_jsonb;
}

static bool is_json(const struct type *type)
{
    return type == &type_json || type == &type_jsonb;
}

static bool has_parts(const struct type *type)
{
    return type->element || type == &type_record;
}

/* ISO output becomes that of XML Schema: a T before the time, and minutes in the offset. */
static void append_timestamp(struct slice text, struct buffer *out)
{
    size_t end = text.size - (text.data[text.size - 1] == 'C' ? strlen(" BC") : 0);
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < end; i++)
        buffer_append_byte(out, text.data[i] == ' ' ? 'T' : text.data[i]);
    if (text.data[end - 3] == '+' || text.data[end - 3] == '-')
        buffer_append_string(out, ":00");
    buffer_append(out, text.data + end, text.size - end);
    buffer_append_byte(out, '"');
}

static void append_scalar(const struct call *call, const struct type *type, const struct value *value,
                          bool as_name, struct buffer *out)
{
    uint8_t space[128];
    struct buffer printed = buffer_over(space, sizeof space);
    if (type == &type_bool)
        buffer_append_string(&printed, value->integer ? "true" : "false");
    else
        value_to_text(type, value, &call->environment->format, &printed);
    struct slice text = buffer_slice(&printed);
    bool is_number = type->family == KEY_INTEGER || type->family == KEY_FLOAT || type->family == KEY_NUMERIC;
    if (printed.failed)
        out->failed = true;
    else if (type->family == KEY_TIMESTAMP || type->family == KEY_TIMESTAMPTZ)
        append_timestamp(text, out);
    else if (!as_name && (type == &type_bool || (is_number && ascii_is_digit(text.data[text.size - 1]))))
        buffer_append(out, text.data, text.size);
    else
        json_append_quoted(text, out);
    buffer_free(&printed);
}

static void append_value(const struct call *call, const struct type *type, const struct value *value,
                         const char *separator, struct buffer *out);

static void append_dimension(const struct call *call, struct array_reader *reader, int depth,
                             const char *separator, struct buffer *out)
{
    buffer_append_byte(out, '[');
    for (int32_t i = 0; i < reader->shape.lengths[depth]; i++) {
        struct value element;
        buffer_append_string(out, i ? separator : "");
        if (depth + 1 < reader->shape.dimension_count)
            append_dimension(call, reader, depth + 1, ",", out);
        else if (array_next(reader, &element))
            append_value(call, reader->element, &element, ",", out);
    }
    buffer_append_byte(out, ']');
}

static void append_record(const struct call *call, const struct value *record, const char *separator,
                          struct buffer *out)
{
    struct record_reader reader = record_reader_of(record);
    struct field field;
    buffer_append_byte(out, '{');
    for (struct value value; record_next(&reader, &field, &value);) {
        json_append_quoted(slice_of_string(field.name), out);
        buffer_append_byte(out, ':');
        append_value(call, field.type, &value, ",", out);
        buffer_append_string(out, reader.left ? separator : "");
    }
    buffer_append_byte(out, '}');
}

/* The separator is for the outermost parts only. */
static void append_value(const struct call *call, const struct type *type, const struct value *value,
                         const char *separator, struct buffer *out)
{
    if (value->null) {
        buffer_append_string(out, "null");
    } else if (is_json(type)) {
        buffer_append(out, value->data, value->size);
    } else if (type->element) {
        struct array_reader reader = array_read(value);
        append_dimension(call, &reader, 0, separator, out);
    } else if (type == &type_record) {
        append_record(call, value, separator, out);
    } else {
        append_scalar(call, type, value, false, out);
    }
}

static void append_argument(const struct call *call, size_t index, struct buffer *out)
{
    append_value(call, call->routine->arg_types[index], &call->args[index], ",", out);
}

/* The name is at `index`, is not NULL, and has its value after it. */
static int append_member(const struct call *call, size_t index, struct buffer *out)
{
    const struct type *type = call->routine->arg_types[index];
    if (is_json(type) || has_parts(type))
        return error_set(call->err, "22023", NULL, "key value must be scalar, not array, composite, or json");
    append_scalar(call, type, &call->args[index], true, out);
    buffer_append_string(out, " : ");
    append_argument(call, index + 1, out);
    return 0;
}

static int to_json(const struct call *call, struct value *out)
{
    bool pretty = call->routine->arg_count == 2 && call->args[1].integer;
    struct buffer text = {0};
    append_value(call, call->routine->arg_types[0], &call->args[0], pretty ? ",\n " : ",", &text);
    return result_json(call, 0, &text, out);
}

static int build_array(const struct call *call, struct value *out)
{
    struct buffer text = {0};
    buffer_append_byte(&text, '[');
    for (size_t i = 0; i < call->routine->arg_count; i++) {
        buffer_append_string(&text, i ? ", " : "");
        append_argument(call, i, &text);
    }
    buffer_append_byte(&text, ']');
    return result_json(call, 0, &text, out);
}

static int null_name(const struct call *call, size_t index)
{
    if (gives_jsonb(call))
        return error_set(call->err, "22023", NULL, "argument %zu: key must not be null", index + 1);
    return error_set(call->err, "22023", "Object keys should be text.", "argument %zu cannot be null",
                     index + 1);
}

static int build_object(const struct call *call, struct value *out)
{
    if (call->routine->arg_count % 2)
        return error_set(call->err, "22023", "The arguments must consist of alternating keys and values.",
                         "argument list must have even number of elements");
    struct buffer text = {0};
    int status = 0;
    buffer_append_byte(&text, '{');
    for (size_t i = 0; status == 0 && i < call->routine->arg_count; i += 2) {
        buffer_append_string(&text, i ? ", " : "");
        status = call->args[i].null ? null_name(call, i) : append_member(call, i, &text);
    }
    buffer_append_byte(&text, '}');
    return result_json(call, status, &text, out);
}

static int result_text_object(const struct call *call, const struct value *names, const struct value *values,
                              size_t count, size_t stride, struct value *out)
{
    for (size_t i = 0; i < count; i += stride)
        if (names[i].null)
            return error_set(call->err, "22004", NULL, "null value not allowed for object key");
    struct buffer text = {0};
    buffer_append_byte(&text, '{');
    for (size_t i = 0; i < count; i += stride) {
        buffer_append_string(&text, i ? ", " : "");
        json_append_quoted(value_slice(&names[i]), &text);
        buffer_append_string(&text, " : ");
        append_value(call, &type_text, &values[i], ",", &text);
    }
    buffer_append_byte(&text, '}');
    return result_json(call, 0, &text, out);
}

static int object_of_pairs(const struct call *call, struct value *out)
{
    struct elements pairs;
    if (elements_of(call, &call->args[0], 0, &pairs) != 0)
        return -1;
    if (pairs.shape.dimension_count > 2)
        return error_set(call->err, "2202E", NULL, "wrong number of array subscripts");
    if (pairs.shape.dimension_count == 2 && pairs.shape.lengths[1] != 2)
        return error_set(call->err, "2202E", NULL, "array must have two columns");
    if (pairs.count % 2)
        return error_set(call->err, "2202E", NULL, "array must have even number of elements");
    return result_text_object(call, pairs.list, pairs.list + 1, pairs.count, 2, out);
}

static int object_of_arrays(const struct call *call, struct value *out)
{
    struct elements names, values;
    if (elements_of(call, &call->args[0], 0, &names) != 0 ||
        elements_of(call, &call->args[1], 0, &values) != 0)
        return -1;
    if (names.shape.dimension_count > 1 || names.shape.dimension_count != values.shape.dimension_count)
        return error_set(call->err, "2202E", NULL, "wrong number of array subscripts");
    if (names.count != values.count)
        return error_set(call->err, "2202E", NULL, "mismatched array dimensions");
    return result_text_object(call, names.list, values.list, names.count, 1, out);
}

/* An aggregate's state is the text between its brackets. It has one argument for an array, and two for an
 * object. */
static int gather(const struct call *call, void *state)
{
    struct held *gathered = state;
    bool of_members = call->routine->arg_count == 2;
    if (of_members && call->args[0].null)
        return error_set(call->err, "22023", NULL, "field name must not be null");
    uint8_t space[256];
    struct buffer text = buffer_over(space, sizeof space);
    if (gathered->value.size)
        buffer_append_string(&text,
                             !call->args[0].null && has_parts(call->routine->arg_types[0]) ? ", \n " : ", ");
    int status = 0;
    if (of_members)
        status = append_member(call, 0, &text);
    else
        append_argument(call, 0, &text);
    if (status == 0)
        status = text.failed ? error_no_memory(call->err) : held_append(call, gathered, buffer_slice(&text));
    buffer_free(&text);
    return status;
}

static int enclose(const struct call *call, const void *state, struct value *out)
{
    const struct value *gathered = &((const struct held *)state)->value;
    bool of_members = call->routine->arg_count == 2;
    if (gathered->size == 0)
        return result_value(out, value_null());
    struct buffer text = {0};
    buffer_append_string(&text, of_members ? "{ " : "[");
    buffer_append(&text, gathered->data, gathered->size);
    buffer_append_string(&text, of_members ? " }" : "]");
    return result_json(call, 0, &text, out);
}

static const struct aggregate_methods gathering = {sizeof(struct held), gather, enclose};

const struct implementation json_build_functions[] = {
    {"to_json", "?", to_json},
    {"to_jsonb", "?", to_json},
    {"array_to_json", "a*", to_json},
    {"row_to_json", "r*", to_json},
    {"json_build_array", "*", build_array},
    {"jsonb_build_array", "*", build_array},
    {"json_build_object", "*", build_object},
    {"jsonb_build_object", "*", build_object},
    {"json_object", "a", object_of_pairs},
    {"jsonb_object", "a", object_of_pairs},
    {"json_object", "aa", object_of_arrays},
    {"jsonb_object", "aa", object_of_arrays},
    {"json_agg", "?", .aggregate = &gathering, .aggregates_nulls = true},
    {"jsonb_agg", "?", .aggregate = &gathering, .aggregates_nulls = true},
    {"json_object_agg", "??", .aggregate = &gathering, .aggregates_nulls = true},
    {"jsonb_object_agg", "??", .aggregate = &gathering, .aggregates_nulls = true},
    {0},
};
