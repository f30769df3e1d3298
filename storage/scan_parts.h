/* storage/scan_parts.h: a scan in parts, which other threads and other nodes can take; and samples. */
#pragma once

#include "storage/scan.h"

/* Some of one shard. It means the same to any scan of that index at that epoch; but one with less than the
 * whole shard only on this node, since copies differ in their lines. */
struct scan_part {
    uint32_t shard;                    /* its position */
    uint32_t first_range, range_count; /* the caller's numbers for the ranges that have keys here */
    double from, to;                   /* fractions of the shard */
    uint64_t rows;                     /* roughly */
    uint64_t home;                     /* a member that has the shard, or 0 if it is here or nowhere */
};

/* Appends parts that between them have each row of the range once, in the index's order. Those of local
 * shards have about `part_rows` rows. Call it for each range in order; `is_narrow` says that it has few rows.
 */
void scan_divide(struct scan *scan, const struct key_range *range, uint32_t number, bool is_narrow,
                 uint64_t part_rows, struct buffer *parts);

/* As scan_seek(), but for the range's rows in that part. A shard that the index does not have is empty. */
void scan_seek_part(struct scan *scan, const struct key_range *range, bool backward,
                    const struct scan_part *part);

/* Reads the row that lies about that far through the local shards, from 0 to below 1. Returns whether there
 * is one, and room for it. The scan must be of the table's key. */
bool scan_sample(struct scan *scan, double fraction, struct value *columns, struct arena *scratch);
