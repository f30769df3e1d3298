/* sql/statements.h: calls and time for each shape of query, on one node. Any thread may use it. */
#pragma once

#include "sql/node_facts.h"

/* Later shapes are counted together. */
enum { STATEMENTS_MAX = 5000, STATEMENT_MAX_BYTES = 2048 };

struct statements;
/* It lasts as long as its table. */
struct statement_record;

/* NULL if there is no memory. */
struct statements *statements_create(void);
void statements_destroy(struct statements *statements);

/* The shape has `?` for every number and string, so it holds no user's data. NULL if there is no memory. */
struct statement_record *statements_find(struct statements *statements, struct slice text);
/* `record` may be NULL. */
void statement_count(struct statement_record *record, int64_t duration_us, uint64_t rows, bool failed);

enum { STATEMENT_COLUMN_COUNT = 7 };
extern const struct column statement_columns[STATEMENT_COLUMN_COUNT];
int statements_read(struct statements *statements, struct arena *arena, struct view_rows *rows,
                    struct error *err);
