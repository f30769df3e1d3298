#include "types/type.h"

#include "types/array.h"
#include "types/jsonpath.h"
#include "types/methods.h"
#include "types/record.h"
#include "types/stored.h"
#include "types/system.h"

static const struct type *const all_types[] = {
    &type_int4,      &type_int8,         &type_text,       &type_numeric,   &type_varchar,
    &type_bool,      &type_int2,         &type_float8,     &type_float4,    &type_timestamptz,
    &type_timestamp, &type_date,         &type_uuid,       &type_bpchar,    &type_bytea,
    &type_name,      &type_unknown,      &type_jsonb,      &type_json,      &type_time,
    &type_timetz,    &type_interval,     &type_oid,        &type_char,      &type_xid,
    &type_regtype,   &type_pg_node_tree, &type_int2vector, &type_oidvector, &type_jsonpath,
    &type_regclass,  &type_regnamespace, &type_regproc,    &type_regrole,   &type_aclitem,
};

const struct format format_default = {.extra_float_digits = 1};

const struct type *type_by_oid(uint32_t oid)
{
    for (size_t i = 0; i < COUNT_OF(all_types); i++)
        if (all_types[i]->oid == oid)
            return all_types[i];
    if (oid == type_record.oid)
        return &type_record;
    if (oid == type_void.oid)
        return &type_void;
    return oid >= FIRST_USER_OID ? enum_type_by_oid(oid) : array_type_by_oid(oid);
}

const struct type *type_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(all_types); i++)
        if (strcmp(all_types[i]->name, name) == 0)
            return all_types[i];
    return array_type_by_name(name);
}

const struct type *type_by_spelling(struct slice text)
{
    bool of_array = text.size > 2 && memcmp(text.data + text.size - 2, "[]", 2) == 0;
    text.size -= of_array ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(all_types); i++) {
        const struct type *type = all_types[i];
        /* Without its quotes, char is character. */
        if (slice_equal(text, slice_of_string(type->sql_name)) ||
            (type != &type_char && slice_equal(text, slice_of_string(type->name))))
            return of_array ? type_array_of(type) : type;
    }
    return NULL;
}

int type_make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                     struct error *err)
{
    *typmod = NO_TYPMOD;
    if (count == 0)
        return 0;
    if (!type->methods->typmod)
        return error_set(err, "42601", NULL, "type modifier is not allowed for type \"%s\"", type->name);
    return type->methods->typmod->make(type, modifiers, count, typmod, err);
}

void type_describe(const struct type *type, int32_t typmod, struct buffer *out)
{
    if (typmod >= 0 && type->methods->typmod)
        type->methods->typmod->describe(type, typmod, out);
    else /* A bare "character" would mean character(1). */
        buffer_append_string(out, type == &type_bpchar ? type->name : type->sql_name);
}

int input_invalid(const struct input *input)
{
    return error_set(input->err, "22P02", NULL, "invalid input syntax for type %s: \"%.*s\"",
                     input->type->sql_name, QUOTED(input->bytes));
}

int input_truncated(const struct input *input)
{
    return error_set(input->err, "08P01", NULL, "insufficient data left in message");
}

int input_overlong(const struct input *input)
{
    return error_set(input->err, "22P03", NULL, "incorrect binary data format");
}

int value_from_text(const struct type *type, int32_t typmod, struct slice text, const struct format *format,
                    struct arena *arena, struct value *out, struct error *err)
{
    struct input input = {type, text.size ? text : slice_of("", 0), format, arena, err, typmod};
    if (type->methods->from_text(&input, out) != 0)
        return -1;
    return value_fit(type, typmod, false, arena, out, err);
}

void value_to_text(const struct type *type, const struct value *value, const struct format *format,
                   struct buffer *out)
{
    type->methods->to_text(value, format, out);
}

int value_from_binary(const struct type *type, struct slice bytes, struct arena *arena, struct value *out,
                      struct error *err)
{
    struct input input = {type, bytes, &format_default, arena, err, NO_TYPMOD};
    /* A name or an enum has a fixed length only in PostgreSQL's storage. */
    if (type->length > 0 && type != &type_name && type->family != KEY_ENUM &&
        bytes.size != (size_t)type->length)
        return bytes.size < (size_t)type->length ? input_truncated(&input) : input_overlong(&input);
    return type->methods->from_binary(&input, out);
}

void value_to_binary(const struct type *type, const struct value *value, struct buffer *out)
{
    type->methods->to_binary(value, out);
}

int value_fit(const struct type *type, int32_t typmod, bool explicit_cast, struct arena *arena,
              struct value *value, struct error *err)
{
    if (typmod < 0 || !type->methods->typmod)
        return 0;
    return type->methods->typmod->fit(typmod, explicit_cast, arena, value, err);
}

int value_compare(const struct type *type, const struct value *a, const struct value *b)
{
    return type->methods->key->compare(a, b);
}

void value_store(const struct type *type, const struct value *value, struct buffer *out)
{
    type->methods->store(value, out);
}

enum stored_form type_stored_form(const struct type *type)
{
    return type->methods->load == integer_load ? STORED_AS_INTEGER
           : type->methods->load == bytes_load ? STORED_AS_BYTES
           : type == &type_numeric             ? STORED_AS_NUMERIC
                                               : STORED_OTHERWISE;
}

const uint8_t *value_load(const struct type *type, const uint8_t *stored, struct value *out)
{
    return type->methods->load(stored, out);
}
