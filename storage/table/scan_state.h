/* storage/table/scan_state.h: what scan.c, scan_parts.c and batch.c share. */
#pragma once

#include "storage/scan.h"
#include "storage/table/state.h"

enum { SHORT_KEY_BYTES = 64 };

enum scan_state { SCAN_ENDED, SCAN_WALKING, SCAN_NO_MEMORY };

struct scan {
    enum scan_state state;
    bool looks_up;              /* the index lacks a wanted column, so each row is fetched from the table */
    const struct access *index; /* what is walked */
    const struct access *rows;  /* what is decoded: the index itself, or else the table */
    struct row_reader reader;   /* of `rows` */
    struct snapshot *snapshot;
    bool has_given;                   /* a row, since the seek */
    struct borrower walking, looking; /* for `index` and for the table */
    struct arena *arena;
    /* A hashed index's bound, with its hash in front. */
    uint8_t *bound;
    size_t bound_capacity;
    uint8_t short_bound[SHORT_KEY_BYTES];
    const struct shard_range *only_shard; /* or NULL */
    bool is_counted;                      /* for samples */
    uint64_t local_count;
    struct walk walk;
};

/* The probes last until the next call. Returns false if the arena is full. */
bool scan_make_probes(struct scan *scan, const struct key_range *range, struct probe *low,
                      struct probe *high);
/* Without `has_room`, the next row is that failure. */
void scan_begin(struct scan *scan, bool has_room, struct probe low, struct probe high, bool backward);

/* The next row's cell in `rows`. Returns as scan_next() does. */
int scan_next_cell(struct scan *scan, struct shard_view *from, struct cell *cell, struct arena *scratch,
                   struct error *err);
/* Describes why a cell could not be read. */
int scan_fail(struct scan *scan, struct error *err);
