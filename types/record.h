/* types/record.h: rows as values: ROW(...), and a whole row of a table. Safe on any thread.
 * All have the one type `record`, since a value carries the names and types of its fields. */
#pragma once

#include "types/type.h"

/* Quotes double at each level of a record's text, and reading one recurses. */
enum { RECORD_MAX_DEPTH = 24 };

struct field {
    const char *name;
    const struct type *type;
    int32_t typmod;
    const struct fields *inner;        /* if it is a record, or an array of them, whose fields are known */
    const struct collation *collation; /* NULL for the default */
};

struct fields {
    const struct field *list;
    size_t count;
};

/* No definition can name it, or its array. */
extern const struct type type_record;

static inline bool type_holds_records(const struct type *type)
{
    return type == &type_record || type->element == &type_record;
}

/* Copies a value for each field. They may be NULL in SQL's sense. */
int record_make(const struct fields *fields, const struct value *values, struct arena *arena,
                struct value *out, struct error *err);

struct record_reader {
    size_t left; /* fields not yet read */
    const uint8_t *at;
};

struct record_reader record_reader_of(const struct value *record);
/* False after the last. The value and the field's name point into the record; it has no typmod. */
bool record_next(struct record_reader *reader, struct field *field, struct value *value);
