/* types/collation.h: the order of text under a locale of the C library. Safe on any thread.
 * As in PostgreSQL, texts are equal only if their bytes are, so equality and hashing need no collation. */
#pragma once

#include "base/reader.h"
#include "types/type.h"

#include <locale.h>

/* Collations live for ever and compare by address. */
struct collation {
    const char *name;
    locale_t locale;        /* NULL if it orders by bytes */
    bool ascii_only;        /* no other letter has a case or a class */
    bool has_special_cases; /* it changes the case of I otherwise than Unicode does by default */
};

/* "C", and "C.UTF-8", which differs from it in knowing all letters. */
extern const struct collation collation_c, collation_c_utf8;

/* By its name in PostgreSQL or the C library. NULL, with 42704 or 0A000, if this machine lacks it. */
const struct collation *collation_find(const char *name, struct error *err);

/* What struct key_order takes: NULL if the collation, which may be NULL, orders by bytes. */
static inline const struct collation *collation_ordering(const struct collation *collation)
{
    return collation && collation->locale ? collation : NULL;
}

/* Text of any kind, and arrays of it. */
bool type_is_collatable(const struct type *type);

/* As value_compare(). It fails only for lack of memory. */
int collation_compare(const struct collation *collation, const struct type *type, const struct value *a,
                      const struct value *b, int *order, struct error *err);

/* What goes before a value's own key part to give it the locale's order: itself a part, of bytea. */
void collation_append_weights(const struct collation *collation, const struct type *type,
                              const struct value *value, struct buffer *out);

/* The stored form of a collation or of NULL. If this machine lacks it, reading logs that and fails. */
void collation_write(const struct collation *collation, struct buffer *out);
const struct collation *collation_read(struct reader *in);
/* Keys under a locale are valid only with the C library that made them. These note it, and check it. */
void collation_write_version(const struct collation *collation, struct buffer *out);
void collation_check_version(const struct collation *collation, struct reader *in);
