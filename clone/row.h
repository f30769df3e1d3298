/* clone/row.h: rows between endpoints. A row is a line of COPY's text format, newline included, and each
 * value is as PostgreSQL prints its column's type in UTC. So PostgreSQL's rows pass unparsed. */
#pragma once

#include "clone/table.h"

/* Where rows are put. The row is borrowed for the call. */
struct row_sink {
    int (*put)(struct row_sink *sink, struct slice row, struct error *err);
    const char *file; /* these two say where the row is, if the source sets them */
    uint64_t line;
};

/* SQL's NULL is a slice without `data`. */
static inline bool value_is_absent(struct slice value)
{
    return !value.data;
}

/* Appends a value and a tab. Ending the row turns the last tab into its newline. */
void row_append(struct buffer *row, struct slice value);
void row_append_bytea(struct buffer *row, struct slice bytes);
/* Appends values that may be written in any way that PostgreSQL reads, and fails for one that it would
 * refuse. */
int row_append_checked(struct buffer *row, const struct clone_table *table, const struct slice *values,
                       struct error *err);
/* Ends the row, puts it, and clears it. */
int row_send(struct buffer *row, struct row_sink *sink, struct error *err);

/* Zeroed, it is ready. */
struct row_splitter {
    struct buffer unescaped, values;
};

/* The row's values, borrowed from it and the splitter. NULL unless there are `count`. */
const struct slice *row_split(struct row_splitter *splitter, struct slice row, size_t count,
                              struct error *err);
void row_splitter_free(struct row_splitter *splitter);

/* As "(id)=(7)". Without a key it gives all the columns. Long values are cut. */
void row_describe(const struct clone_table *table, const struct slice *values, struct buffer *out);

void hex_append(struct slice bytes, struct buffer *out);
