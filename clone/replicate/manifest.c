#include "clone/replicate/manifest.h"

#include "base/json_text.h"
#include "types/enum.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

const char *const replication_mode_names[] = {"FULL", "FULL_OVERWRITE", "METADATA_MIRROR", "METADATA_UPDATE"};
const char stored_kind[] = "a store";

int partition_compare(const void *left, const void *right)
{
    const struct partition *a = left, *b = right;
    for (size_t i = 0; i < REPLICA_MAX_KEYS; i++) {
        const char *one = a->values[i], *other = b->values[i];
        int order = one && other ? strcmp(one, other) : (one != NULL) - (other != NULL);
        if (order != 0)
            return order;
    }
    return 0;
}

struct partition *partitions_find(struct partition *sorted, size_t count, const struct partition *like)
{
    return count > 0 ? bsearch(like, sorted, count, sizeof *sorted, partition_compare) : NULL;
}

uint64_t digest_of_columns(const struct clone_table *table)
{
    uint64_t digest = 0;
    for (const struct clone_column *c = table->columns; c < table->columns + table->column_count; c++)
        digest = XXH3_64bits_withSeed(c->name, strlen(c->name), digest);
    return digest;
}

static void append_optional(struct buffer *out, const char *before, const char *text)
{
    if (text)
        json_append_text(out, before, text);
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void append_column(struct buffer *out, const struct clone_column *column)
{
    const struct type *element = column_element(column);
    struct buffer type = {0};
    type_describe(column->type, column->typmod, &type);
    json_append_text(out, "{\"name\": ", column->name);
    json_append_text(out, ", \"type\": ", buffer_string(&type));
    out->failed = out->failed || type.failed;
    buffer_free(&type);
    json_append_text(out, ", \"base-type\": ", element->name);
    buffer_printf(out, ", \"array\": %s, \"typmod\": %" PRId32 ", \"not-null\": %s",
                  truth(element != column->type), column->typmod, truth(column->not_null));
    append_optional(out, ", \"collation\": ", column->collation);
    append_optional(out, ", \"source-collation\": ", column->own_order);
    append_optional(out, ", \"source-type\": ", column->own_type);
    if (element->family == KEY_ENUM) {
        size_t count;
        const struct slice *labels = enum_labels(element, &count);
        append_optional(out, ", \"enum-schema\": ", column->enum_schema);
        buffer_append_string(out, ", \"labels\": [");
        for (size_t i = 0; i < count; i++) {
            buffer_append_string(out, i ? ", " : "");
            json_append_string(out, labels[i]);
        }
        buffer_append_byte(out, ']');
    }
    buffer_append_byte(out, '}');
}

static void append_index(struct buffer *out, const struct clone_table *table, const struct clone_index *index)
{
    json_append_text(out, "{\"name\": ", index->name);
    buffer_printf(out, ", \"unique\": %s, \"hashed\": %s, \"columns\": [", truth(index->unique),
                  truth(index->hashed));
    for (size_t i = 0; i < index->column_count; i++) {
        json_append_text(out,
                         i ? ", {\"name\": " : "{\"name\": ", table->columns[index->columns[i].column].name);
        buffer_printf(out, ", \"descending\": %s, \"nulls-first\": %s}", truth(index->columns[i].descending),
                      truth(index->columns[i].nulls_first));
    }
    buffer_append_string(out, "]}");
}

static void append_definition(struct buffer *out, const struct clone_table *table)
{
    buffer_append_string(out, ",\n  \"columns\": [");
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_append_string(out, i ? ",\n    " : "\n    ");
        append_column(out, &table->columns[i]);
    }
    buffer_append_string(out, "],\n  \"primary-key\": ");
    append_index(out, table, &table->key);
    buffer_append_string(out, ",\n  \"indexes\": [");
    for (size_t i = 0; i < table->index_count; i++) {
        buffer_append_string(out, i ? ",\n    " : "\n    ");
        append_index(out, table, &table->indexes[i]);
    }
    buffer_printf(out, "],\n  \"properties\": {\"icu\": %s", truth(table->database_uses_icu));
    append_optional(out, ", \"locale\": ", table->database_locale);
    append_optional(out, ", \"position\": ", table->position);
    append_optional(out, ", \"seed\": ", table->seed);
    buffer_append_byte(out, '}');
}

static void append_partition(struct buffer *out, const struct partition *partition, size_t key_count)
{
    buffer_append_string(out, "{\"values\": [");
    for (size_t i = 0; i < key_count; i++)
        json_append_text(out, i ? ", " : "", partition->values[i]);
    json_append_number(out, "], \"rows\": ", partition->row_count);
    append_optional(out, ", \"location\": ", partition->location);
    buffer_printf(out, ", \"digest\": \"%016" PRIx64 "\", \"files\": [", partition->digest);
    for (const struct data_file *file = partition->files; file < partition->files + partition->file_count;
         file++) {
        json_append_text(
            out, file > partition->files ? ",\n      {\"path\": " : "\n      {\"path\": ", file->path);
        json_append_number(out, ", \"bytes\": ", file->byte_count);
        json_append_number(out, ", \"rows\": ", file->row_count);
        append_optional(out, ", \"etag\": ", file->etag);
        buffer_printf(out, ", \"xxh3\": \"%016" PRIx64 "\"}", file->checksum);
    }
    buffer_append_string(out, "]}");
}

void replica_manifest_write(const struct replica_manifest *manifest, struct buffer *out)
{
    const struct clone_table *table = &manifest->table;
    buffer_append_string(out, "{\"format\": \"ectype-table\", \"version\": 1, \"table\": ");
    size_t start = out->size;
    json_append_text(out, "{\n  \"database\": ", table->schema);
    json_append_text(out, ", \"name\": ", table->name);
    json_append_text(out, ",\n  \"event-id\": ", manifest->event_id);
    buffer_printf(out, ", \"mode\": \"%s\", \"external\": %s, \"dropped\": %s",
                  replication_mode_names[manifest->mode], truth(manifest->mode == MODE_METADATA_MIRROR),
                  truth(manifest->is_dropped));
    json_append_text(out, ",\n  \"source-uri\": ", manifest->source_uri);
    json_append_text(out, ", \"source-table\": ", manifest->source_table);
    append_optional(out, ",\n  \"location\": ", manifest->location);
    append_definition(out, table);
    buffer_append_string(out, ",\n  \"partition-keys\": [");
    for (size_t i = 0; i < manifest->key_count; i++)
        json_append_text(out, i ? ", " : "", table->columns[manifest->keys[i]].name);
    buffer_append_string(out, "],\n  \"partitions\": [");
    for (size_t i = 0; i < manifest->partition_count; i++) {
        buffer_append_string(out, i ? ",\n    " : "\n    ");
        append_partition(out, &manifest->partitions[i], manifest->key_count);
    }
    buffer_append_string(out, "]\n}");
    if (!out->failed)
        buffer_printf(out, ", \"xxh3\": \"%016" PRIx64 "\"}\n",
                      (uint64_t)XXH3_64bits(out->data + start, out->size - start));
}
