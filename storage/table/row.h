/* storage/table/row.h: how a row, or an index's entry for it, becomes a key and a value.
 *
 *   key:    a part for each key column (types/key.h)
 *   value:  varint(field count * 2 + has NULLs) | a bit for each field, if any is NULL | the fields not NULL
 *
 * A column that its key part can restore is not a field. Fields beyond a row's own count read as NULL, so
 * columns can be added without rewriting rows. With no fields the value is empty. */
#pragma once

#include "storage/definition.h"
#include "types/stored.h"

struct row_column {
    const struct type *type;
    uint16_t column;
    enum stored_form form;  /* of a field */
    struct key_order order; /* of a key part */
    bool is_computed;       /* it is never read back, and `column` is beyond the table's own */
};

struct row_format {
    struct row_column *parts, *fields;
    size_t part_count, field_count;
    size_t own_part_count; /* an index's own, after which the table's key follows */
    bool *holds;           /* for each column of the table, whether it can be read back */
};

/* `index` is the table's key or a secondary index. Returns false if the arena is full. */
bool row_format_init(struct row_format *format, const struct table *table, const struct index *index,
                     struct arena *arena);

/* Appends the format's own parts. */
void row_write_key(const struct row_format *format, const struct value *row, struct buffer *out);
void row_write_value(const struct row_format *format, const struct value *row, struct buffer *out);

/* What follows the format's own parts. */
struct slice row_key_rest(const struct row_format *format, struct slice key);

/* Reads some columns, and stops after the last of them. */
struct row_reader {
    const struct row_format *format;
    const bool *wanted; /* NULL for all */
    size_t part_count, field_count;
};

struct row_reader row_reader_of(const struct row_format *format, const bool *wanted);
/* Returns false if the arena is full. */
bool row_read_key(const struct row_reader *reader, const uint8_t *key, struct value *row,
                  struct arena *arena);
void row_read_value(const struct row_reader *reader, struct slice value, struct value *row);

static inline bool row_reads_part(const struct row_reader *reader, const struct row_column *part)
{
    return !part->is_computed && (!reader->wanted || reader->wanted[part->column]) &&
           part->type->key_is_exact;
}

/* How a value that is not empty begins. */
struct row_header {
    size_t field_count;
    const uint8_t *nulls; /* or NULL if there are none */
    const uint8_t *fields;
};

static inline struct row_header row_header_of(const uint8_t *value)
{
    uint64_t number;
    const uint8_t *after = load_varint(value, &number);
    size_t count = number / 2;
    return number % 2 ? (struct row_header){count, after, after + (count + 7) / 8}
                      : (struct row_header){count, NULL, after};
}

static inline bool row_has_field(size_t field_count, const uint8_t *nulls, size_t field)
{
    return field < field_count && !(nulls && nulls[field / 8] >> field % 8 & 1);
}
