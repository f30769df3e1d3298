/* storage/table/layout.h: shard maps as plans, and as records of the catalog. */
#pragma once

#include "storage/table/access.h"

/* The ranges of a map to be. They point into `arena`, or into whatever they were taken from. */
struct layout_plan {
    bool hashed;
    struct shard_range *ranges;
    size_t count;
    struct arena arena;
};

/* Each fills a zeroed plan, whose arena the caller frees even after a failure. */

/* New shards that share all the keys, for a table with these `copies`. */
int layout_plan_empty(struct layout_plan *plan, struct writer *writer, bool hashed, int copies);
/* The map as it is, with room for one more range. */
int layout_plan_from(struct layout_plan *plan, struct writer *writer, const struct shard_map *map);
/* Malformed bytes are XX001. */
int layout_plan_read(struct layout_plan *plan, struct slice record, struct error *err);

void layout_plan_write(const struct layout_plan *plan, struct buffer *record);

/* Makes `range` a new shard, with homes of its own. Its `low` stays. */
int layout_plan_place(struct layout_plan *plan, struct writer *writer, struct shard_range *range, int copies);
/* Gives `range` copies on these members: those that it has, unless `anew`, and new ones. */
int layout_plan_house(struct layout_plan *plan, struct writer *writer, struct shard_range *range,
                      const uint64_t *homes, size_t count, bool anew);
