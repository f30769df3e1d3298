/* base/csv.h: splits delimited text into records and fields by the rules of PostgreSQL's COPY, in its CSV or
 * its backslash format. The input may be cut anywhere, and is copied only where a record spans a cut.
 * Faults are 22P04. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { CSV_MAX_RECORD_BYTES = 256 << 20 };

struct csv_dialect {
    bool backslashes; /* COPY's text format, which has no quotes */
    uint8_t delimiter, quote, escape;
};

enum csv_line_end { CSV_END_UNKNOWN, CSV_END_LF, CSV_END_CR, CSV_END_CRLF };

/* Set `dialect` and zero the rest. */
struct csv_reader {
    struct csv_dialect dialect;
    uint64_t line; /* where the latest record ends, or the fault is; from 1 */

    enum csv_line_end line_end; /* the first line's, which all must share */
    bool in_record, in_quotes, after_escape, after_cr;
    struct buffer partial, unescaped;
};

struct csv_field {
    struct slice text; /* what it means */
    struct slice raw;  /* as written, with any quotes */
};

void csv_reader_free(struct csv_reader *reader);

/* Takes a record, without its line end, from the front of `input`. Returns 1, 0 once `input` is used up, or
 * -1. The record is borrowed until the next call. A UTF-8 byte order mark before the first is dropped. */
int csv_next_record(struct csv_reader *reader, struct slice *input, struct slice *record, struct error *err);
/* At the end of the input, gives the last record if it has no line end. Returns 1, 0 or -1. */
int csv_last_record(struct csv_reader *reader, struct slice *record, struct error *err);

/* Counts all the fields, and fills in the first `capacity`. They are borrowed until the next call. */
int csv_split(struct csv_reader *reader, struct slice record, struct csv_field *fields, size_t capacity,
              size_t *count, struct error *err);
