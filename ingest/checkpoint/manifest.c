#include "ingest/checkpoint/manifest.h"

#include "base/reader.h"

#include <stdio.h>

enum { MANIFEST_VERSION = 1 };

void manifest_free(struct manifest *manifest)
{
    buffer_free(&manifest->catalog);
    buffer_free(&manifest->sources);
    buffer_free(&manifest->needs);
    buffer_free(&manifest->extents);
    *manifest = (struct manifest){0};
}

void manifest_encode(const struct manifest *manifest, struct buffer *out)
{
    buffer_append_byte(out, MANIFEST_VERSION);
    buffer_append_byte(out, IMAGE_VERSION);
    buffer_append_varint(out, (uint64_t)manifest->number);
    buffer_append_varint(out, manifest->epoch);
    buffer_append_varint(out, manifest->control_position);
    buffer_append_be32(out, manifest->last_table_id);
    buffer_append_byte(out, manifest->from_kafka);
    buffer_append_byte(out, manifest->fell_back);
    buffer_append_sized(out, buffer_slice(&manifest->catalog));
    buffer_append_sized(out, buffer_slice(&manifest->sources));
    size_t count;
    const struct topic_need *needs = manifest_needs(manifest, &count);
    buffer_append_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, needs[i].topic, strlen(needs[i].topic) + 1);
        buffer_append_be64(out, (uint64_t)needs[i].offset);
    }
    const struct shard_extent *extents = manifest_extents(manifest, &count);
    buffer_append_varint(out, count);
    for (size_t i = 0; i < count; i++) {
        buffer_append_be32(out, extents[i].shard.table_id);
        buffer_append_be32(out, extents[i].shard.contents_id);
        buffer_append_varint(out, extents[i].shard.id);
        buffer_append_varint(out, extents[i].shard.entry_count);
        buffer_append_varint(out, extents[i].end);
        buffer_append_be64(out, extents[i].checksum);
    }
}

static void read_part(struct reader *in, struct buffer *part)
{
    struct slice bytes = reader_sized(in);
    buffer_append(part, bytes.data, bytes.size);
}

static void read_lists(struct reader *in, struct manifest *manifest)
{
    for (uint64_t left = reader_varint(in); left > 0 && !in->failed; left--) {
        struct topic_need need = {0};
        snprintf(need.topic, sizeof need.topic, "%s", reader_string(in));
        need.offset = (int64_t)reader_be64(in);
        buffer_append(&manifest->needs, &need, sizeof need);
    }
    for (uint64_t left = reader_varint(in); left > 0 && !in->failed; left--) {
        struct shard_extent extent;
        extent.shard.table_id = reader_be32(in);
        extent.shard.contents_id = reader_be32(in);
        extent.shard.id = reader_varint(in);
        extent.shard.entry_count = reader_varint(in);
        extent.end = reader_varint(in);
        extent.checksum = reader_be64(in);
        buffer_append(&manifest->extents, &extent, sizeof extent);
    }
}

int manifest_decode(struct slice bytes, struct manifest *manifest, struct error *err)
{
    struct reader in = reader_of(bytes);
    int version = reader_byte(&in), image_version = reader_byte(&in);
    if (version != MANIFEST_VERSION || image_version != IMAGE_VERSION)
        return error_set(err, "0A000", NULL, "its format has version %d.%d, not %d.%d", version,
                         image_version, MANIFEST_VERSION, IMAGE_VERSION);
    manifest->number = (int64_t)reader_varint(&in);
    manifest->epoch = reader_varint(&in);
    manifest->control_position = reader_varint(&in);
    manifest->last_table_id = reader_be32(&in);
    manifest->from_kafka = reader_byte(&in);
    manifest->fell_back = reader_byte(&in);
    read_part(&in, &manifest->catalog);
    read_part(&in, &manifest->sources);
    read_lists(&in, manifest);
    if (manifest->catalog.failed || manifest->sources.failed || manifest->needs.failed ||
        manifest->extents.failed)
        return error_no_memory(err);
    return reader_finished(&in) ? 0 : error_set(err, "XX001", NULL, "its manifest is malformed");
}
