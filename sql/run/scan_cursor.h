/* sql/run/scan_cursor.h: what a scan offers the cursors above it, besides rows. */
#pragma once

#include "sql/run/cursor.h"
#include "storage/batch.h"
#include "storage/scan_parts.h"

/* Hands a scan its parts. */
struct part_feed {
    const struct scan_part *(*next)(struct part_feed *feed); /* NULL at the end */
};

/* Appends a struct scan_part for each part of the scan, in the order of its rows. */
int scan_cursor_divide(struct execution *execution, const struct node *scan, uint64_t part_rows,
                       struct buffer *parts);
/* Reads a range that has both its ends, and returns 1 if it has fewer rows than that. Returns 0 if it has
 * not, or if reading would cost a look-up for each row; or -1. */
int scan_cursor_is_short(struct execution *execution, const struct node *scan, uint64_t rows);
/* From its next start on. NULL lets it read everything. */
int scan_cursor_feed(struct execution *execution, const struct node *scan, struct part_feed *feed);

/* Before a join starts: lets its first input warm the keys for its second (sql/run/join_keys.h). */
int scan_cursor_lead_join(struct execution *execution, const struct node *join);

/* Until its next start, the scan may leave out rows whose `column`, if that is one of its integers, lies
 * outside the range. */
void scan_cursor_narrow(struct cursor *scan, const struct expr *column, int64_t low, int64_t high);

/* Hands over, decoded, the rows that the scan has ready after its present one and that meet its filter. They
 * last until its next call. NULL if there are none, or if the cursor is no scan. */
const struct batch *scan_cursor_take_ready(struct cursor *cursor);
/* Makes one of those the present row. */
void scan_cursor_load(struct cursor *scan, size_t place);

/* The same rows, for a consumer that may take only the first few: their columns, or NULL. */
struct value *const *scan_cursor_peek_ready(struct cursor *scan, const uint8_t **places, size_t *count);
void scan_cursor_pass_ready(struct cursor *scan, size_t count);

/* The scan under a started NODE_PROJECT that only picks columns of it; or NULL. */
struct cursor *scan_cursor_under(const struct cursor *projection);
/* A short cut for such a projection: writes its slots from the scan's next row, if that is ready. */
bool scan_cursor_project_ready(struct cursor *scan, const struct node *projection);
