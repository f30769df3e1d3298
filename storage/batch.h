/* storage/batch.h: a scan's next rows, decoded a column at a time.
 *
 * Row by row, each field waits for the length of the one before, and for a branch on its type. Down a column
 * the rows are independent, and a column can be left encoded until a filter has struck rows out. */
#pragma once

#include "storage/scan.h"

enum { BATCH_ROWS = 128 };

struct batch {
    /* The rows' places in the columns, in the scan's order. The caller may strike some out. */
    size_t count;
    uint8_t places[BATCH_ROWS];
    struct value **columns; /* for each of the table's; NULL if it is not wanted */
};

/* It lives in the scan's arena. NULL if that is full. */
struct batch *batch_create(struct scan *scan, size_t column_count);

/* In place of scan_next(), and returns as that does: takes from 1 to `most` rows, which last as its values
 * do. */
int batch_take(struct batch *batch, size_t most, struct arena *scratch, struct error *err);

/* Fill a wanted column, or all, for the rows that are left. They return false if `scratch` is full. */
bool batch_decode(struct batch *batch, size_t column, struct arena *scratch);
bool batch_decode_all(struct batch *batch, struct arena *scratch);
