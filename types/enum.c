/* Enum types are interned in a hash table whose chains only grow at their heads, so finding one takes no
 * lock. */
#include "types/enum.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "types/array.h"
#include "types/methods.h"
#include "types/text.h"

enum { BUCKET_COUNT = 1024 };

struct enum_type {
    struct type type; /* first, so that one leads to the other */
    struct type array;
    struct enum_type *next;
    struct arena arena;      /* holds all that this points to */
    struct slice definition; /* the name, the count and the labels; each text ends with a zero byte */
    size_t count;
    struct slice *labels;
    const struct slice **sorted; /* the labels in byte order */
};

static _Atomic(struct enum_type *) buckets[BUCKET_COUNT];
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;
static size_t type_count;

static const struct enum_type *enum_of(const struct type *type)
{
    return (const struct enum_type *)type;
}

static int compare_labels(const void *a, const void *b)
{
    return slice_compare(**(const struct slice *const *)a, **(const struct slice *const *)b);
}

static int from_text(const struct input *input, struct value *out)
{
    const struct enum_type *self = enum_of(input->type);
    const struct slice *wanted = &input->bytes;
    const struct slice *const *found =
        bsearch(&wanted, self->sorted, self->count, sizeof(const struct slice *), compare_labels);
    if (!found)
        return error_set(input->err, "22P02", NULL, "invalid input value for enum %s: \"%.*s\"",
                         input->type->sql_name, QUOTED(input->bytes));
    *out = value_bytes((*found)->data, (*found)->size);
    out->scale = (int16_t)(*found - self->labels);
    return 0;
}

static int from_binary(const struct input *input, struct value *out)
{
    return text_check(input->bytes, input->err) == 0 ? from_text(input, out) : -1;
}

static void store(const struct value *value, struct buffer *out)
{
    buffer_append_varint(out, (uint64_t)value->scale);
    bytes_store(value, out);
}

static const uint8_t *load(const uint8_t *stored, struct value *out)
{
    uint64_t place;
    stored = bytes_load(load_varint(stored, &place), out);
    out->scale = (int16_t)place;
    return stored;
}

static int compare(const struct value *a, const struct value *b)
{
    return a->scale - b->scale;
}

static void append_key(const struct value *value, struct buffer *out)
{
    struct value place = value_integer(value->scale);
    integer_keys.append(&place, out);
}

static const uint8_t *skip_key(const uint8_t *part, uint8_t flip)
{
    return integer_keys.skip(part, flip);
}

static const struct key_methods keys = {compare, append_key, skip_key};
static const struct type_methods methods = {from_text, bytes_to_text, from_binary, bytes_to_binary,
                                            store,     load,          &keys};

/* An enum's OID is even, and its array's is the next. Both fit in the signed integers that drivers use. */
static uint32_t oid_of(struct slice definition)
{
    uint64_t hash = XXH3_64bits(definition.data, definition.size);
    return (uint32_t)(FIRST_USER_OID + hash % ((uint32_t)INT32_MAX - FIRST_USER_OID)) & ~1u;
}

static _Atomic(struct enum_type *) *bucket_of(uint32_t oid)
{
    return &buckets[oid / 2 % BUCKET_COUNT];
}

const struct type *enum_type_by_oid(uint32_t oid)
{
    for (const struct enum_type *entry = atomic_load(bucket_of(oid)); entry; entry = entry->next)
        if (entry->type.oid == (oid & ~1u))
            return oid & 1 ? &entry->array : &entry->type;
    return NULL;
}

const struct type *enum_array_type(const struct type *type)
{
    return &enum_of(type)->array;
}

static int fill(struct enum_type *self, struct slice definition, struct error *err)
{
    self->definition = slice_of(arena_copy(&self->arena, definition.data, definition.size), definition.size);
    if (!self->definition.data)
        return error_no_memory(err);
    struct reader reader = reader_of(self->definition);
    const char *name = reader_string(&reader);
    self->count = reader_be16(&reader);
    self->labels = arena_array(&self->arena, self->count, sizeof *self->labels);
    self->sorted = arena_array(&self->arena, self->count, sizeof(const struct slice *));
    size_t name_bytes = strlen(name) + sizeof "[]";
    char *array_names = arena_array(&self->arena, 2, name_bytes);
    if (!self->labels || !self->sorted || !array_names)
        return error_no_memory(err);
    for (size_t i = 0; i < self->count; i++) {
        self->labels[i] = slice_of_string(reader_string(&reader));
        self->sorted[i] = &self->labels[i];
    }
    qsort(self->sorted, self->count, sizeof(const struct slice *), compare_labels);
    for (size_t i = 1; i < self->count; i++)
        if (slice_equal(*self->sorted[i - 1], *self->sorted[i]))
            return error_set(err, "23505", NULL, "enum label \"%.*s\" is used more than once",
                             QUOTED(*self->sorted[i]));
    snprintf(array_names, name_bytes, "_%s", name);
    snprintf(array_names + name_bytes, name_bytes, "%s[]", name);
    uint32_t oid = oid_of(definition);
    self->type = (struct type){oid, name, name, sizeof oid, KEY_ENUM, false, &methods};
    self->array = (struct type){oid + 1,   array_names, array_names + name_bytes, -1,
                                KEY_ARRAY, false,       &array_methods,           .element = &self->type};
    return 0;
}

/* With the lock held. */
static int add(struct slice definition, const struct type **type, struct error *err)
{
    if (type_count == ENUM_MAX_TYPES)
        return error_set(err, "54000", NULL, "there are more than %d enum types", ENUM_MAX_TYPES);
    struct enum_type *self = calloc(1, sizeof *self);
    if (!self)
        return error_no_memory(err);
    if (fill(self, definition, err) != 0) {
        arena_free(&self->arena);
        free(self);
        return -1;
    }
    self->next = atomic_load(bucket_of(self->type.oid));
    atomic_store(bucket_of(self->type.oid), self);
    type_count++;
    *type = &self->type;
    return 0;
}

static int intern(struct slice definition, const struct type **type, struct error *err)
{
    uint32_t oid = oid_of(definition);
    int status = 0;
    if (!(*type = enum_type_by_oid(oid))) {
        pthread_mutex_lock(&adding);
        if (!(*type = enum_type_by_oid(oid)))
            status = add(definition, type, err);
        pthread_mutex_unlock(&adding);
    }
    if (status == 0 && !slice_equal(enum_of(*type)->definition, definition))
        return error_set(err, "42710", "Give it another name.", "enum %s would have the same OID as enum %s",
                         (const char *)definition.data, (*type)->name);
    return status;
}

int type_enum(const char *name, const struct slice *labels, size_t count, const struct type **type,
              struct error *err)
{
    if (count > ENUM_MAX_LABELS)
        return error_set(err, "54000", NULL, "enum %s has more than %d labels", name, ENUM_MAX_LABELS);
    for (size_t i = 0; i < count; i++) {
        if (text_check(labels[i], err) != 0)
            return -1;
        if (labels[i].size > ENUM_MAX_LABEL_BYTES)
            return error_set(err, "42602", NULL, "a label of enum %s is longer than %d bytes", name,
                             ENUM_MAX_LABEL_BYTES);
    }
    uint8_t space[512];
    struct buffer definition = buffer_over(space, sizeof space);
    buffer_append(&definition, name, strlen(name) + 1);
    buffer_append_be16(&definition, (uint16_t)count);
    for (size_t i = 0; i < count; i++) {
        buffer_append(&definition, labels[i].data, labels[i].size);
        buffer_append_byte(&definition, 0);
    }
    int status = definition.failed ? error_no_memory(err) : intern(buffer_slice(&definition), type, err);
    buffer_free(&definition);
    return status;
}

const struct slice *enum_labels(const struct type *type, size_t *count)
{
    *count = enum_of(type)->count;
    return enum_of(type)->labels;
}

bool enum_extends(const struct type *wider, const struct type *type)
{
    if (wider->family != KEY_ENUM || type->family != KEY_ENUM || enum_of(wider)->count < enum_of(type)->count)
        return false;
    for (size_t i = 0; i < enum_of(type)->count; i++)
        if (!slice_equal(enum_of(wider)->labels[i], enum_of(type)->labels[i]))
            return false;
    return true;
}

void type_append_definition(const struct type *type, struct buffer *out)
{
    const struct type *base = type->element ? type->element : type;
    if (base->family == KEY_ENUM)
        buffer_append(out, enum_of(base)->definition.data, enum_of(base)->definition.size);
}

const struct type *type_restore(uint32_t oid, struct reader *definition)
{
    if (oid < FIRST_USER_OID)
        return type_by_oid(oid);
    struct slice whole = definition->rest;
    reader_string(definition);
    size_t count = reader_be16(definition);
    for (size_t i = 0; i < count; i++)
        reader_string(definition);
    whole.size -= definition->rest.size;
    const struct type *type;
    struct error ignored;
    if (definition->failed || count > ENUM_MAX_LABELS || oid_of(whole) != (oid & ~1u) ||
        intern(whole, &type, &ignored) != 0)
        return NULL;
    return oid & 1 ? enum_array_type(type) : type;
}
