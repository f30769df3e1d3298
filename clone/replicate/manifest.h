/* clone/replicate/manifest.h: one version of a table in a store, and its JSON. docs/replicate.md has the
 * format. All of it lives in an arena of the caller's. */
#pragma once

#include "clone/table.h"

enum {
    REPLICA_MAX_PARTITIONS = 100000,
    REPLICA_MAX_KEYS = 8,
    REPLICA_MAX_MANIFEST_BYTES = 128 << 20,
};

enum replication_mode {
    MODE_FULL,
    MODE_FULL_OVERWRITE,
    MODE_METADATA_MIRROR,
    MODE_METADATA_UPDATE,
    MODE_COUNT
};
extern const char *const replication_mode_names[MODE_COUNT];

/* The `kind` of the tables that are read from manifests. */
extern const char stored_kind[];

struct data_file {
    const char *path; /* below its partition's location; it begins with the id of the event that wrote it */
    uint64_t byte_count, row_count;
    uint64_t checksum; /* XXH3 of its bytes */
    const char *etag;  /* S3's, or NULL */
};

/* A table without partition keys has at most one, without values. */
struct partition {
    const char *values[REPLICA_MAX_KEYS]; /* as PostgreSQL prints them; NULL for NULL, and beyond the keys */
    const char *location;                 /* a store's URL; NULL for the table's own folder */
    uint64_t row_count;
    uint64_t digest; /* of its columns and rows, whatever their order */
    struct data_file *files;
    size_t file_count;
};

struct replica_manifest {
    struct clone_table table;
    const char *event_id;
    enum replication_mode mode; /* METADATA_MIRROR makes it external: its data is another's */
    bool is_dropped;            /* the table is gone, and this only records that */
    const char *source_uri, *source_table;
    const char *location;                     /* where this version wrote, as in struct partition */
    size_t keys[REPLICA_MAX_KEYS], key_count; /* places among the columns */
    struct partition *partitions;             /* in the order of partition_compare() */
    size_t partition_count;
};

/* For qsort() and bsearch(): an order of partitions by the bytes of their values. */
int partition_compare(const void *left, const void *right);
/* The one with the same values, or NULL. */
struct partition *partitions_find(struct partition *sorted, size_t count, const struct partition *like);
/* What a partition's digest is before its rows' hashes are added to it. */
uint64_t digest_of_columns(const struct clone_table *table);

void replica_manifest_write(const struct replica_manifest *manifest, struct buffer *out);
/* Fails with XX001 if it is damaged, and 0A000 if it is of another version. */
int replica_manifest_read(struct slice text, struct arena *arena, struct replica_manifest *manifest,
                          struct error *err);
