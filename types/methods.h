/* types/methods.h: what each type supplies to type.h and key.h. Private to types/.
 *
 * To add a type, define its methods and its `struct type` in a file of its own, and list it in type.c. */
#pragma once

#include "types/type.h"

/* One value to be read, from text or from the binary form. */
struct input {
    const struct type *type;
    struct slice bytes;
    const struct format *format;
    struct arena *arena;
    struct error *err;
    int32_t typmod; /* it is applied afterwards, but it also says what an interval's bare number counts */
};

/* What a family shares. Keys are written ascending; `flip` is 0xff if every byte was inverted since. */
struct key_methods {
    int (*compare)(const struct value *a, const struct value *b);
    void (*append)(const struct value *value, struct buffer *out);
    const uint8_t *(*skip)(const uint8_t *part, uint8_t flip);
    /* Only for exact keys. */
    const uint8_t *(*read)(const uint8_t *part, uint8_t flip, struct arena *arena, struct value *out);
};

struct typmod_methods {
    int (*make)(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                struct error *err);
    void (*describe)(const struct type *type, int32_t typmod, struct buffer *out);
    int (*fit)(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
               struct error *err);
};

struct type_methods {
    int (*from_text)(const struct input *input, struct value *out);
    void (*to_text)(const struct value *value, const struct format *format, struct buffer *out);
    /* The size has been checked if the type is of fixed length. */
    int (*from_binary)(const struct input *input, struct value *out);
    void (*to_binary)(const struct value *value, struct buffer *out);
    void (*store)(const struct value *value, struct buffer *out);
    const uint8_t *(*load)(const uint8_t *stored, struct value *out);
    const struct key_methods *key;
    const struct typmod_methods *typmod; /* NULL if the type takes none */
};

/* PostgreSQL adds this to the typmods of character types and numeric. */
enum { TYPMOD_BIAS = 4 };

/* For "%.*s" in a message, which has no room for more anyway. */
#define QUOTED(slice)                                                                                        \
    (int)((slice).size < 300 ? (slice).size : 300), (slice).size ? (const char *)(slice).data : ""

/* Fails with 22P02. */
int input_invalid(const struct input *input);
/* Fail as PostgreSQL does when a binary form is too short or too long. */
int input_truncated(const struct input *input);
int input_overlong(const struct input *input);

/* Methods of types held in `integer`. */
extern const struct key_methods integer_keys;
void integer_store(const struct value *value, struct buffer *out);
const uint8_t *integer_load(const uint8_t *stored, struct value *out);
void integer_to_binary32(const struct value *value, struct buffer *out);
void integer_to_binary64(const struct value *value, struct buffer *out);

/* Methods of types held in `data`. Their keys start with KEY_TAG, to stay clear of the marks for NULL. */
enum { KEY_TAG = 0x80 };
extern const struct key_methods text_keys, jsonb_keys, array_keys;
int bytes_compare(const struct value *a, const struct value *b);
void bytes_to_text(const struct value *value, const struct format *format, struct buffer *out);
void bytes_to_binary(const struct value *value, struct buffer *out);
void bytes_store(const struct value *value, struct buffer *out);
const uint8_t *bytes_load(const uint8_t *stored, struct value *out);
/* Passes a key that ends at its first zero byte. */
const uint8_t *key_skip_terminated(const uint8_t *part, uint8_t flip);
/* Restores the `size` bytes at `from`, copying only if they are inverted. False if the arena is full. */
bool key_read_bytes(const uint8_t *from, size_t size, uint8_t flip, struct arena *arena, struct value *out);
/* For a key with structure: `write` appends bytes that order as the value does, and these are then closed so
 * that key_skip_terminated() passes them. */
void key_append_nested(void (*write)(const struct value *, struct buffer *), const struct value *value,
                       struct buffer *out);
void key_invert(struct buffer *key, size_t from);

int interval_from_text(const struct input *input, struct value *out);

extern const struct type_methods array_methods;
int array_from_text(const struct input *input, struct value *out);
void array_to_text(const struct value *value, const struct format *format, struct buffer *out);
/* A built-in type by its name or its SQL name, perhaps with [] after it. NULL for any other text. */
const struct type *type_by_spelling(struct slice text);
/* Among the arrays of the built-in types. */
const struct type *array_type_by_oid(uint32_t oid);
const struct type *array_type_by_name(const char *name);

/* An enum or an array of one. */
const struct type *enum_type_by_oid(uint32_t oid);
const struct type *enum_array_type(const struct type *type);
