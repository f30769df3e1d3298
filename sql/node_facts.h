/* sql/node_facts.h: what SQL can learn about the node beyond its snapshot: the views in the schema `ectype`,
 * and how far the copy has come. server/ supplies it. Any thread may call, and only one call waits. */
#pragma once

#include "storage/snapshot.h"

/* `count` rows, each of a value for every column of the view. */
struct view_rows {
    struct value *values;
    size_t count;
};

struct system_view {
    const char *name;
    const struct column *columns;
    size_t column_count;
    /* The rows live in `arena` or the snapshot. They tell of the present, whatever the snapshot's age. */
    int (*read)(void *self, struct snapshot *snapshot, struct arena *arena, struct view_rows *rows,
                struct error *err);
};

struct node_facts {
    void *self;
    const struct system_view *views;
    size_t view_count;

    /* Both hold for any snapshot that is pinned after the call. */
    /* Whether the source's log has been applied up to `position`: 1, 0, or -1 if it is no position. */
    int (*has_reached)(void *self, struct slice position, struct error *err);
    /* The source's time of the newest state that has been applied, since 1970; or 0. */
    int64_t (*fresh_as_of_us)(void *self);

    const struct collation *collation; /* of text that has no other, as a database's locale is */
    size_t thread_count;               /* that one statement may use */
    size_t fragment_cost;              /* from which they share it; at 1, whatever can be shared is */
    struct statements *statements;     /* may be NULL */

    /* NULL on a lone node. Has another node give the request to fragment_serve(), and waits for the reply. */
    int (*forward)(void *self, uint64_t member, uint64_t epoch, struct slice request,
                   const struct patience *patience, struct buffer *reply, struct error *err);
};
