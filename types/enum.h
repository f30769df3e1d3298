/* types/enum.h: enum types. Safe on any thread.
 *
 * An enum type is its name and its labels, and its OID is a hash of them, so every node and every restart
 * agree on it. A value holds its label in `data` and its place in `scale`, and so stays right, stored or as a
 * key, for any enum whose labels begin with those of its own. Make one with value_from_text(). */
#pragma once

#include "base/reader.h"
#include "types/type.h"

enum { ENUM_MAX_LABELS = 32767, ENUM_MAX_LABEL_BYTES = 1020, ENUM_MAX_TYPES = 65536 };

/* Finds or makes the type. The labels are in the order that they sort in; they and the name are copied. Fails
 * for a label that is repeated or is not text, and beyond the limits. */
int type_enum(const char *name, const struct slice *labels, size_t count, const struct type **type,
              struct error *err);

/* They live for ever. */
const struct slice *enum_labels(const struct type *type, size_t *count);
/* Whether `wider` is an enum with the labels of the enum `type` and perhaps more after them. */
bool enum_extends(const struct type *wider, const struct type *type);

/* What a stored definition needs after a type's OID: nothing, unless it is an enum or an array of one. */
void type_append_definition(const struct type *type, struct buffer *out);
/* Reads that back. NULL if there is no such type, the definition is damaged, or memory has run out. */
const struct type *type_restore(uint32_t oid, struct reader *definition);
