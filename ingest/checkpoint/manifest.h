/* ingest/checkpoint/manifest.h: all that a checkpoint holds but the rows, as bytes and back. */
#pragma once

#include "storage/change.h"
#include "storage/image.h"

/* Where a shard's pages lie in the file of shards. */
struct shard_extent {
    struct image_shard shard;
    uint64_t end;      /* the byte after them; they begin where the shard before ends */
    uint64_t checksum; /* over all of them, which ties the file to this manifest */
};

/* The lowest offset that a restart from the checkpoint reads in a topic of the embedded log. */
struct topic_need {
    char topic[TOPIC_MAX_BYTES + 1];
    int64_t offset;
};

/* Zeroed, it stands for the start of all logs. */
struct manifest {
    int64_t number; /* it names the folder; from 1 */
    uint64_t epoch;
    uint64_t control_position; /* the byte of the control log after the last record that the epoch holds */
    uint32_t last_table_id;    /* any table with a higher one is newer than the checkpoint */
    bool from_kafka;           /* whose offsets `sources` holds */
    bool fell_back;            /* a newer checkpoint was lost, and the logs have yet to make up for it */
    struct buffer catalog;     /* storage/image.h */
    struct buffer sources;     /* ingest/sources.h */
    struct buffer needs;       /* of struct topic_need */
    struct buffer extents;     /* of struct shard_extent */
};

void manifest_free(struct manifest *manifest);

void manifest_encode(const struct manifest *manifest, struct buffer *out);
/* Fills a zeroed manifest, which must be freed even on failure. Another version is 0A000. */
int manifest_decode(struct slice bytes, struct manifest *manifest, struct error *err);

static inline const struct topic_need *manifest_needs(const struct manifest *manifest, size_t *count)
{
    *count = manifest->needs.size / sizeof(struct topic_need);
    return (const struct topic_need *)manifest->needs.data;
}

static inline const struct shard_extent *manifest_extents(const struct manifest *manifest, size_t *count)
{
    *count = manifest->extents.size / sizeof(struct shard_extent);
    return (const struct shard_extent *)manifest->extents.data;
}
