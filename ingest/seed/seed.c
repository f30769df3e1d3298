#include "ingest/seed/seed.h"

#include "ingest/control/record.h"

#include <xxhash.h>

enum { SEED_VERSION = 1, CHECKSUM_BYTES = 8 };

void seed_encode(const struct table *table, struct slice start, struct buffer *out)
{
    struct table seeded = *table;
    struct change change = {CHANGE_CREATE_TABLE, .table = &seeded};
    size_t first = out->size;
    seeded.lineage.start = start;
    buffer_append_byte(out, SEED_VERSION);
    control_record_encode(&(struct control_record){RECORD_DEFINITIONS, &change, 1}, out);
    if (!out->failed)
        buffer_append_be64(out, XXH3_64bits(out->data + first, out->size - first));
}

static bool has_sound_indexes(const struct table *table)
{
    for (size_t i = 0; i <= table->index_count; i++) {
        const struct index *index = i ? &table->indexes[i - 1] : &table->key;
        for (size_t k = 0; k < index->column_count; k++)
            if (index->columns[k].computed ? i == 0 : index->columns[k].column >= table->column_count)
                return false;
    }
    return table->key.sql.bytes.size == 0;
}

const struct table *seed_decode(struct slice bytes, struct arena *arena, struct error *err)
{
    struct control_record record;
    size_t size = bytes.size > CHECKSUM_BYTES ? bytes.size - CHECKSUM_BYTES : 0;
    bool is_whole = size > 0 && XXH3_64bits(bytes.data, size) == load_be64(bytes.data + size);
    if (is_whole && bytes.data[0] != SEED_VERSION) {
        error_describe(err, "0A000", NULL, "the table's seed is not of version %d", SEED_VERSION);
        return NULL;
    }
    if (is_whole && control_record_decode(slice_of(bytes.data + 1, size - 1), arena, &record) &&
        record.change_count == 1 && record.changes->kind == CHANGE_CREATE_TABLE &&
        !table_is_view(record.changes->table) && has_sound_indexes(record.changes->table))
        return record.changes->table;
    error_describe(err, "XX001", NULL,
                   "the table's seed is damaged, or needs a locale that is not installed");
    return NULL;
}

const struct table *seed_decode_text(const char *text, struct arena *arena, struct error *err)
{
    struct value bytes;
    if (value_from_text(&type_bytea, NO_TYPMOD, slice_of_string(text), &format_default, arena, &bytes, err) !=
        0)
        return NULL;
    return seed_decode(slice_of(bytes.data, bytes.size), arena, err);
}
