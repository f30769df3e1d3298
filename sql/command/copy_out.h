/* sql/command/copy_out.h: the text, CSV and binary forms in which COPY TO gives rows. */
#pragma once

#include "sql/command/copy_options.h"
#include "sql/query.h"

struct copy_field {
    const struct result_column *column;
    size_t place; /* in the query's row */
    bool force_quote;
};

struct copy_out {
    struct copy_options options;
    struct copy_field *fields;
    size_t field_count;
};

/* The text of a query of the whole table, in the command's arena. Its `data` is NULL on failure. */
struct slice copy_out_table_query(struct command *command, const PgQuery__RangeVar *table);

/* It lives in the command's arena, and borrows the shape. */
const struct copy_out *copy_out_plan(struct command *command, const PgQuery__CopyStmt *statement,
                                     const struct query_shape *shape);

/* Each appends what PostgreSQL sends as one message; drivers rely on that. There is a header only if the
 * options ask for one, and a trailer only in the binary form. */
void copy_out_header(const struct copy_out *copy, struct buffer *out);
void copy_out_row(const struct copy_out *copy, const struct value *row, bool is_first,
                  const struct format *format, struct buffer *out);
void copy_out_trailer(bool had_rows, struct buffer *out);
