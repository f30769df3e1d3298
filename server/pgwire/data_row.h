/* server/pgwire/data_row.h: DataRow messages, where a long result spends its time. */
#pragma once

#include "sql/session/session.h"

/* Appends nothing if it fails. */
int data_row_append(struct buffer *out, const struct description *description, const struct value *row,
                    const struct format *format, struct error *err);

/* Appends the first of the rows, and returns how many. It stops once `out` has `enough_bytes`, and before a
 * row that has a long value or finds no memory. */
size_t data_rows_append(struct buffer *out, const struct description *description,
                        const struct ready_rows *rows, const struct format *format, size_t enough_bytes);
