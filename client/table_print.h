/* client/table_print.h: prints a JSON array of flat objects as a table, under the names in the first. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* On a terminal the columns are aligned, and are only those in `main_columns`, a list that ends with NULL, if
 * there is one. Elsewhere all are printed, with tabs between. An empty array prints nothing there. */
int table_print(struct slice json, const char *const *main_columns, struct error *err);
