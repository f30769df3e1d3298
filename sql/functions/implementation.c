#include "sql/functions/implementation.h"

#include <math.h>

#include "types/array.h"

/* PostgreSQL's limit. The statement's memory budget usually comes first. */
enum { RESULT_MAX_BYTES = (1 << 30) - 5 };

static const struct implementation *const families[] = {
    record_functions,
    series_functions,
    window_functions,
    ordered_set_aggregates,
    comparison_functions,
    integer_functions,
    numeric_functions,
    float_functions,
    cast_functions,
    general_aggregates,
    sum_aggregates,
    like_functions,
    text_functions,
    search_functions,
    case_functions,
    datetime_functions,
    datetime_unit_functions,
    session_functions,
    time_functions,
    interval_functions,
    json_functions,
    system_functions,
    array_functions,
    array_search_functions,
    array_aggregates,
    quote_functions,
    encoding_functions,
    trigonometric_functions,
    arithmetic_functions,
    regression_aggregates,
    json_containment_functions,
    json_edit_functions,
    json_build_functions,
    json_expand_functions,
    regex_functions,
    span_functions,
    datetime_making_functions,
    date_writing_functions,
    date_reading_functions,
    number_writing_functions,
    number_reading_functions,
    json_path_functions,
    catalog_functions,
    object_name_functions,
    setting_functions,
};

static bool letter_matches(char letter, const struct type *type)
{
    static const char letters[] = {
        [KEY_BOOL] = 'b',   [KEY_INTEGER] = 'i',   [KEY_FLOAT] = 'f',       [KEY_NUMERIC] = 'n',
        [KEY_TEXT] = 't',   [KEY_BPCHAR] = 'c',    [KEY_BYTEA] = 'y',       [KEY_UUID] = 'u',
        [KEY_DATE] = 'd',   [KEY_TIMESTAMP] = 'm', [KEY_TIMESTAMPTZ] = 'z', [KEY_TIME] = 'h',
        [KEY_TIMETZ] = 'w', [KEY_INTERVAL] = 'v',  [KEY_JSON] = 'j',        [KEY_JSONB] = 'k',
        [KEY_OID] = 'o',    [KEY_CHAR] = 'q',      [KEY_ENUM] = 'e',        [KEY_ARRAY] = 'a',
        [KEY_RECORD] = 'r',
    };
    char own = letters[type->family];
    return letter == own || letter == '?' || (letter == 'x' && own != 'a') ||
           (letter == 's' && (own == 't' || own == 'c'));
}

static bool args_match(const char *letters, const struct type *const *types, size_t count)
{
    size_t i = 0;
    while (i < count && letter_matches(letters[i], types[i]))
        i++;
    return letters[i] == '*' || (i == count && !letters[i]);
}

const struct implementation *implementation_find(const char *name, const struct type *const *arg_types,
                                                 size_t arg_count)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct implementation *entry = families[i]; entry->name; entry++)
            if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0 &&
                args_match(entry->args, arg_types, arg_count))
                return entry;
    return NULL;
}

bool implementation_reads_session(const struct implementation *wanted)
{
    static const struct implementation *const of_sessions[] = {session_functions, catalog_functions,
                                                               object_name_functions, setting_functions};
    for (size_t i = 0; i < COUNT_OF(of_sessions); i++)
        for (const struct implementation *entry = of_sessions[i]; entry->name; entry++)
            if (entry == wanted) /* The transaction's start is part of the format. */
                return strcmp(entry->name, "now") != 0 && strcmp(entry->name, "transaction_timestamp") != 0;
    return false;
}

int first_argument(const struct call *call, struct value *out)
{
    return result_value(out, call->args[0]);
}

uint8_t *result_allocate(const struct call *call, uint64_t size, struct value *out)
{
    if (size > RESULT_MAX_BYTES) {
        error_describe(call->err, "54000", NULL, "requested length too large");
        return NULL;
    }
    /* So that a long result is made on a worker, and not first on a loop. */
    enum { LONG_RESULT_BYTES = 1 << 20, BYTES_PER_STEP = 256 };
    if (size > LONG_RESULT_BYTES && call_charge(call, size / BYTES_PER_STEP) != 0)
        return NULL;
    uint8_t *bytes = arena_alloc(call->arena, size);
    if (bytes)
        *out = value_bytes(bytes, size);
    else
        error_no_memory(call->err);
    return bytes;
}

int result_buffer(const struct call *call, struct buffer *buffer, struct value *out)
{
    return value_from_buffer(buffer, call->arena, out, call->err);
}

int result_built(const struct call *call, int status, struct buffer *buffer, struct value *out)
{
    if (status == 0)
        return result_buffer(call, buffer, out);
    buffer_free(buffer);
    return -1;
}

bool result_has_room(const struct call *call, size_t size)
{
    struct budget *budget = call->arena->budget;
    return size <= RESULT_MAX_BYTES && (!budget || budget_has_room(budget, size));
}

void result_append(const struct call *call, struct buffer *buffer, struct slice bytes)
{
    if (result_has_room(call, buffer->size + bytes.size))
        buffer_append(buffer, bytes.data, bytes.size);
    else
        buffer->failed = true;
}

int result_array(const struct call *call, const struct value *elements, size_t count, struct value *out)
{
    return array_make(call->routine->result_type, elements, count, call->arena, out, call->err);
}

int result_checked_integer(const struct call *call, __int128 integer, struct value *out)
{
    const struct type *type = call->routine->result_type;
    int64_t most = INT64_MAX >> (64 - 8 * type->length);
    if (integer > most || integer < -most - 1)
        return error_set(call->err, "22003", NULL, "%s out of range", type->sql_name);
    return result_integer(out, (int64_t)integer);
}

/* A double has enough digits that rounding a sum, product or quotient of two float4 twice does no harm. */
int result_checked_real(const struct call *call, double real, bool may_be_infinite, bool may_be_zero,
                        struct value *out)
{
    if (call->routine->result_type == &type_float4)
        real = (float)real;
    if ((isinf(real) && !may_be_infinite) || (real == 0 && !may_be_zero))
        return error_set(call->err, "22003", NULL, "value out of range: %s",
                         real == 0 ? "underflow" : "overflow");
    return result_value(out, value_real(real));
}

int error_division_by_zero(const struct call *call)
{
    return error_set(call->err, "22012", NULL, "division by zero");
}
