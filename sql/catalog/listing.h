/* sql/catalog/listing.h: gathers the rows of a catalog, for one run of a query.
 *
 * After a failure, which is described in call->err, `failed` is set and nothing more is added. */
#pragma once

#include "sql/catalog/system_relation.h"
#include "sql/functions/routine.h"
#include "sql/node_facts.h"

struct listing {
    const struct system_relation *relation;
    const bool *used; /* for each column, whether the query reads it */
    const struct call *call;
    const struct catalog *catalog;
    struct view_rows rows;
    size_t capacity;
    bool refuses_the_rest; /* a column that a row leaves out is not known, so reading it is 0A000 */
    bool failed;
};

/* The rows live in the call's arena and its snapshot. */
int listing_read(const struct system_relation *relation, const bool *used, const struct call *call,
                 struct view_rows *rows);

struct fact {
    const char *column;
    struct value value;
};

/* The facts are in the columns' order. A column that is left out is NULL, or if it cannot be, 0 or false. */
#define LIST_ROW(listing, ...) listing_add(listing, (const struct fact[]){__VA_ARGS__, {0}})
void listing_add(struct listing *listing, const struct fact *facts);

/* For any type that is held as an integer. */
static inline struct value as_number(int64_t number)
{
    return value_integer(number);
}

/* It borrows the text, and takes NULL for NULL. */
static inline struct value as_text(const char *text)
{
    return text ? value_bytes(text, strlen(text)) : value_null();
}

__attribute__((format(printf, 2, 3))) struct value listing_print(struct listing *listing, const char *format,
                                                                 ...);
/* `type` is a vector's or an array's. */
struct value listing_array(struct listing *listing, const struct type *type, const struct value *elements,
                           size_t count);

/* The catalogs that are listed from C. */
void list_classes(struct listing *listing);
void list_attributes(struct listing *listing);
void list_defaults(struct listing *listing);
void list_indexes(struct listing *listing);
void list_constraints(struct listing *listing);
void list_types(struct listing *listing);
void list_enum_labels(struct listing *listing);
void list_collations(struct listing *listing);
void list_settings(struct listing *listing);
