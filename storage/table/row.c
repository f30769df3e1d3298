#include "storage/table/row.h"

static void add_parts(struct row_format *format, const struct table *table, const struct index *index)
{
    for (size_t i = 0; i < index->column_count; i++) {
        struct key_column part = index->columns[i];
        if (part.computed) {
            format->parts[format->part_count++] = (struct row_column){
                part.computed, (uint16_t)(table->column_count + i), .order = part.order, .is_computed = true};
            continue;
        }
        const struct type *type = table->columns[part.column].type;
        format->parts[format->part_count++] = (struct row_column){type, part.column, .order = part.order};
        format->holds[part.column] = true;
    }
}

bool row_format_init(struct row_format *format, const struct table *table, const struct index *index,
                     struct arena *arena)
{
    bool secondary = index != &table->key;
    size_t part_count = index->column_count + (secondary ? table->key.column_count : 0);
    *format = (struct row_format){
        .parts = arena_array(arena, part_count, sizeof *format->parts),
        .fields = arena_array(arena, secondary ? part_count : table->column_count, sizeof *format->fields),
        .own_part_count = index->column_count,
        .holds = arena_array(arena, table->column_count, sizeof *format->holds),
    };
    if (!format->parts || !format->fields || !format->holds)
        return false;
    add_parts(format, table, index);
    if (secondary)
        add_parts(format, table, &table->key);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct type *type = table->columns[i].type;
        if (format->holds[i] ? !type->key_is_exact : !secondary) {
            format->fields[format->field_count++] =
                (struct row_column){type, (uint16_t)i, type_stored_form(type)};
            format->holds[i] = true;
        }
    }
    return true;
}

void row_write_key(const struct row_format *format, const struct value *row, struct buffer *out)
{
    for (size_t i = 0; i < format->own_part_count; i++) {
        const struct row_column *part = &format->parts[i];
        key_append(part->type, &row[part->column], part->order, out);
    }
}

void row_write_value(const struct row_format *format, const struct value *row, struct buffer *out)
{
    size_t count = format->field_count;
    if (count == 0)
        return;
    bool has_nulls = false;
    for (size_t i = 0; i < count; i++)
        has_nulls |= row[format->fields[i].column].null;
    buffer_append_varint(out, count * 2 + has_nulls);
    for (size_t first = 0; has_nulls && first < count; first += 8) {
        uint8_t bits = 0;
        for (size_t i = first; i < count && i < first + 8; i++)
            bits |= (uint8_t)(row[format->fields[i].column].null << (i - first));
        buffer_append_byte(out, bits);
    }
    for (size_t i = 0; i < count; i++) {
        const struct row_column *field = &format->fields[i];
        if (!row[field->column].null)
            value_store(field->type, &row[field->column], out);
    }
}

struct slice row_key_rest(const struct row_format *format, struct slice key)
{
    const uint8_t *rest = key.data;
    for (size_t i = 0; i < format->own_part_count; i++)
        rest = key_skip(format->parts[i].type, rest, format->parts[i].order);
    return slice_of(rest, key.size - (size_t)(rest - key.data));
}

static bool is_wanted(const struct row_reader *reader, const struct row_column *column)
{
    return !reader->wanted || reader->wanted[column->column];
}

struct row_reader row_reader_of(const struct row_format *format, const bool *wanted)
{
    struct row_reader reader = {format, wanted, format->part_count, format->field_count};
    while (reader.part_count > 0 && !row_reads_part(&reader, &format->parts[reader.part_count - 1]))
        reader.part_count--;
    while (reader.field_count > 0 && !is_wanted(&reader, &format->fields[reader.field_count - 1]))
        reader.field_count--;
    return reader;
}

bool row_read_key(const struct row_reader *reader, const uint8_t *key, struct value *row, struct arena *arena)
{
    for (size_t i = 0; key && i < reader->part_count; i++) {
        const struct row_column *part = &reader->format->parts[i];
        key = row_reads_part(reader, part) ? key_read(part->type, key, part->order, arena, &row[part->column])
                                           : key_skip(part->type, key, part->order);
    }
    return key != NULL;
}

void row_read_value(const struct row_reader *reader, struct slice value, struct value *row)
{
    struct row_header header = value.size ? row_header_of(value.data) : (struct row_header){0};
    const uint8_t *next = header.fields;
    const uint8_t *end = value.data + value.size;
    const struct row_column *fields = reader->format->fields;
    const bool *wanted = reader->wanted;

    for (size_t i = 0, field_count = reader->field_count; i < field_count; i++) {
        struct value *out = !wanted || wanted[fields[i].column] ? &row[fields[i].column] : NULL;
        if (row_has_field(header.field_count, header.nulls, i))
            next =
                stored_load(fields[i].form, fields[i].type, next, end - next > STORED_INTEGER_MAX_BYTES, out);
        else if (out)
            *out = value_null();
    }
}
