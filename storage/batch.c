#include "storage/batch.h"

#include "storage/table/scan_state.h"
#include "storage/warmer.h"
#include "types/integer_key.h"

#include <limits.h>

/* Far enough that a leaf has come from memory by its turn. */
enum { LEAVES_AHEAD = 5 };

/* Stands for an empty value: that of a row from before its table had a field. */
static const uint8_t NO_FIELDS[CELL_SPARE_BYTES];

struct encoded_rows {
    struct batch batch;
    struct scan *scan;
    size_t warmed_count; /* of the look-ups to come */

    size_t parts_done, fields_done; /* of the reader's */
    unsigned plain_header;          /* the one byte before the fields of a row that has them all */
    bool lacks_some;                /* a row has a NULL, or too few fields */
    const uint8_t *keys[BATCH_ROWS], *next[BATCH_ROWS];
    const uint8_t *nulls[BATCH_ROWS]; /* the bits, or NULL */
    uint16_t field_counts[BATCH_ROWS];
};

struct batch *batch_create(struct scan *scan, size_t column_count)
{
    struct encoded_rows *rows = arena_alloc(scan->arena, sizeof *rows);
    struct value **columns = arena_array(scan->arena, column_count, sizeof(struct value *));
    if (!rows || !columns)
        return NULL;
    for (size_t i = 0; i < column_count; i++)
        if (scan->reader.wanted[i] && !(columns[i] = arena_alloc(scan->arena, BATCH_ROWS * sizeof **columns)))
            return NULL;
    size_t field_count = scan->reader.format->field_count;
    rows->plain_header = field_count < 64 ? 2 * (unsigned)field_count : UINT_MAX;
    rows->scan = scan;
    rows->warmed_count = 0;
    rows->batch.count = 0;
    rows->batch.columns = columns;
    return &rows->batch;
}

/* Takes cells straight from the present leaf, up to the first that needs any care. */
static size_t take_from_leaf(struct encoded_rows *rows, size_t count, size_t most)
{
    struct walk *walk = &rows->scan->walk;
    if (rows->scan->looks_up || !walk->in_tree || walk->backward || walk->cursor.depth == 0)
        return count;
    struct cursor_step *leaf = &walk->cursor.path[walk->cursor.depth - 1];
    const struct line *block = leaf->block;
    unsigned position = leaf->position, end = block->count;
    if (walk->stop && position < end &&
        cell_compare(&walk->from, block_cell(block, end - 1).bytes, walk->stop) >= 0) {
        bool found;
        end = block_search(&walk->from, block, walk->stop, &found);
    }
    if (end > position + (most - count))
        end = position + (unsigned)(most - count);
    if (rows->scan->reader.part_count + rows->scan->reader.field_count == 0) {
        leaf->position = end;
        return count + (end - position);
    }
    cursor_prefetch(&walk->cursor, false, LEAVES_AHEAD);
    unsigned cell_end = block_end(block, position), headers_differ = 0, plain_header = rows->plain_header;
    for (; position < end; position++, count++) {
        unsigned start = block->offsets[position];
        if (start >= OFFSET_LONG_VALUE || block->body[start] == KEY_IS_LONG)
            break;
        unsigned value = start + 1 + block->body[start];
        rows->keys[count] = block->body + start + 1;
        rows->next[count] = value < cell_end ? block->body + value : NO_FIELDS;
        headers_differ |= *rows->next[count] ^ plain_header;
        cell_end = start;
    }
    rows->lacks_some |= headers_differ != 0;
    leaf->position = position;
    return count;
}

/* The entries of the walk's present leaf that it has yet to give. */
struct entries_ahead {
    const struct scan *scan;
    const struct line *leaf;
    unsigned position;
    size_t wanted;
};

static bool next_row_key(void *context, struct slice *key)
{
    struct entries_ahead *ahead = context;
    const struct walk *walk = &ahead->scan->walk;
    if (ahead->wanted-- == 0 || ahead->position == (walk->backward ? 0 : ahead->leaf->count))
        return false;
    const uint8_t *cell =
        block_cell(ahead->leaf, walk->backward ? --ahead->position : ahead->position++).bytes;
    if (cell[0] == KEY_IS_LONG ||
        (walk->stop && (cell_compare(&walk->from, cell, walk->stop) < 0) == walk->backward))
        return false;
    const struct access *index = ahead->scan->index;
    *key = row_key_rest(&index->format, access_bare_key(index, slice_of(cell + 1, cell[0])));
    return true;
}

static size_t warm_look_ups(const struct scan *scan, size_t wanted)
{
    const struct walk *walk = &scan->walk;
    if (scan->state != SCAN_WALKING || !walk->in_tree || !walk->from.shard || walk->cursor.depth == 0 ||
        !is_worth_warming(scan->snapshot, scan->rows))
        return 0;
    const struct cursor_step *leaf = &walk->cursor.path[walk->cursor.depth - 1];
    struct entries_ahead ahead = {scan, leaf->block, leaf->position, wanted};
    return warm_keys(scan->snapshot, scan->rows, next_row_key, &ahead);
}

int batch_take(struct batch *batch, size_t most, struct arena *scratch, struct error *err)
{
    struct encoded_rows *rows = (struct encoded_rows *)batch;
    struct scan *scan = rows->scan;
    size_t count = 0;
    rows->lacks_some = false;
    for (bool goes_on = true; goes_on && count < most;) {
        struct shard_view from;
        struct cell cell;
        if (scan->looks_up && rows->warmed_count == 0)
            rows->warmed_count = warm_look_ups(scan, most - count);
        rows->warmed_count -= rows->warmed_count > 0;
        int status = scan_next_cell(scan, &from, &cell, scratch, err);
        if (status < 0)
            return -1;
        if (status == 0)
            break;
        /* A borrowed line goes when the next is read, and a long value may be very long. */
        goes_on = from.shard && scan->walk.from.shard && !cell.long_value;
        rows->keys[count] = scan->reader.part_count > 0 ? cell_key(&from, cell, scratch).data : cell.bytes;
        struct slice value =
            scan->reader.field_count > 0 ? cell_value(&from, cell, scratch) : slice_of(NO_FIELDS, 0);
        if (!rows->keys[count] || !value.data)
            return scan_fail(scan, err);
        rows->next[count] = value.size ? value.data : NO_FIELDS;
        rows->lacks_some |= *rows->next[count++] != rows->plain_header;
        if (goes_on && scan->state == SCAN_WALKING)
            count = take_from_leaf(rows, count, most);
    }
    for (size_t i = 0; i < BATCH_ROWS; i++)
        batch->places[i] = (uint8_t)i;
    batch->count = count;
    rows->parts_done = rows->fields_done = 0;
    return count > 0;
}

static bool decode_part(struct encoded_rows *rows, size_t number, struct arena *scratch)
{
    const struct row_reader *reader = &rows->scan->reader;
    const struct row_column *part = &reader->format->parts[number];
    struct value *column = row_reads_part(reader, part) ? rows->batch.columns[part->column] : NULL;
    size_t skip = number == 0 && rows->scan->rows->contents->hashed ? HASH_BYTES : 0;
    bool is_integer = column && type_orders_as_integer(part->type) && !part->order.descending;
    for (size_t i = 0, count = rows->batch.count; i < count; i++) {
        size_t place = rows->batch.places[i];
        const uint8_t *key = rows->keys[place] + skip;
        if (is_integer && *key != KEY_NULL_FIRST && *key != KEY_NULL_LAST) {
            column[place] = value_integer(0);
            key = integer_key_read_padded(key, &column[place].integer);
        } else if (!column) {
            key = key_skip(part->type, key, part->order);
        } else if (!(key = key_read(part->type, key, part->order, scratch, &column[place]))) {
            return false;
        }
        rows->keys[place] = key;
    }
    return true;
}

static void read_headers(struct encoded_rows *rows)
{
    for (size_t i = 0; i < rows->batch.count; i++) {
        size_t place = rows->batch.places[i];
        struct row_header header = row_header_of(rows->next[place]);
        rows->field_counts[place] = (uint16_t)header.field_count;
        rows->nulls[place] = header.nulls;
        rows->next[place] = header.fields;
    }
}

/* Inlined with constants, so that each loop is free of the others' branches. */
static inline __attribute__((always_inline)) void load_fields(struct encoded_rows *rows, size_t number,
                                                              enum stored_form form, struct value *column,
                                                              bool lacks_some)
{
    const struct type *type = rows->scan->reader.format->fields[number].type;
    size_t header_bytes = number == 0 && !lacks_some;
    for (size_t i = 0, count = rows->batch.count; i < count; i++) {
        size_t place = rows->batch.places[i];
        const uint8_t *from = rows->next[place] + header_bytes;
        if (!lacks_some || row_has_field(rows->field_counts[place], rows->nulls[place], number))
            rows->next[place] = stored_load(form, type, from, true, column ? &column[place] : NULL);
        else if (column)
            column[place] = value_null();
    }
}

static inline __attribute__((always_inline)) void load_or_pass(struct encoded_rows *rows, size_t number,
                                                               enum stored_form form, struct value *column)
{
    if (rows->lacks_some)
        load_fields(rows, number, form, column, true);
    else if (column)
        load_fields(rows, number, form, column, false);
    else
        load_fields(rows, number, form, NULL, false);
}

static void decode_field(struct encoded_rows *rows, size_t number)
{
    const struct row_column *field = &rows->scan->reader.format->fields[number];
    struct value *column = rows->batch.columns[field->column];
    if (number == 0 && rows->lacks_some)
        read_headers(rows);
    if (field->form == STORED_AS_INTEGER)
        load_or_pass(rows, number, STORED_AS_INTEGER, column);
    else if (field->form == STORED_AS_NUMERIC)
        load_or_pass(rows, number, STORED_AS_NUMERIC, column);
    else if (field->form == STORED_AS_BYTES)
        load_or_pass(rows, number, STORED_AS_BYTES, column);
    else
        load_or_pass(rows, number, STORED_OTHERWISE, column);
}

static bool decode_up_to(struct encoded_rows *rows, size_t part_count, size_t field_count,
                         struct arena *scratch)
{
    for (; rows->parts_done < part_count; rows->parts_done++)
        if (!decode_part(rows, rows->parts_done, scratch))
            return false;
    for (; rows->fields_done < field_count; rows->fields_done++)
        decode_field(rows, rows->fields_done);
    return true;
}

bool batch_decode(struct batch *batch, size_t column, struct arena *scratch)
{
    struct encoded_rows *rows = (struct encoded_rows *)batch;
    const struct row_reader *reader = &rows->scan->reader;
    for (size_t i = 0; i < reader->field_count; i++)
        if (reader->format->fields[i].column == column)
            return decode_up_to(rows, 0, i + 1, scratch);
    size_t part = 0;
    while (reader->format->parts[part].column != column)
        part++;
    return decode_up_to(rows, part + 1, 0, scratch);
}

bool batch_decode_all(struct batch *batch, struct arena *scratch)
{
    struct encoded_rows *rows = (struct encoded_rows *)batch;
    return decode_up_to(rows, rows->scan->reader.part_count, rows->scan->reader.field_count, scratch);
}
