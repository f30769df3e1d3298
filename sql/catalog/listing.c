#include "sql/catalog/listing.h"

#include "sql/functions/implementation.h"
#include "types/array.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CAPACITY = 64, PRINT_MAX_BYTES = 128 };

int listing_read(const struct system_relation *relation, const bool *used, const struct call *call,
                 struct view_rows *rows)
{
    struct listing listing = {relation, used, call, snapshot_catalog(call->environment->snapshot)};
    const struct system_contents *contents = system_contents_of(relation);
    if (contents->list)
        contents->list(&listing);
    *rows = listing.rows;
    return listing.failed ? -1 : 0;
}

static struct value *add_row(struct listing *listing)
{
    struct view_rows *rows = &listing->rows;
    size_t width = listing->relation->column_count;
    if (listing->failed || call_charge(listing->call, 1) != 0)
        return NULL;
    if (rows->count == listing->capacity) {
        listing->capacity = rows->count ? 2 * rows->count : FIRST_CAPACITY;
        struct value *wider = arena_array(listing->call->arena, listing->capacity * width, sizeof *wider);
        if (!wider) {
            error_no_memory(listing->call->err);
            return NULL;
        }
        rows->values = rows->count ? memcpy(wider, rows->values, rows->count * width * sizeof *wider) : wider;
    }
    return &rows->values[rows->count++ * width];
}

void listing_add(struct listing *listing, const struct fact *facts)
{
    const struct system_relation *relation = listing->relation;
    struct value *row = add_row(listing);
    listing->failed = !row;
    for (size_t i = 0; i < relation->column_count && !listing->failed; i++) {
        const struct system_column *column = &relation->columns[i];
        if (facts->column && strcmp(facts->column, column->name) == 0)
            row[i] = facts++->value;
        else if (listing->refuses_the_rest && listing->used[i])
            listing->failed = error_set(listing->call->err, "0A000", NULL, "column %s.%s is not supported",
                                        relation->name, column->name);
        else
            row[i] = column->not_null ? value_integer(0) : value_null();
    }
    assert(listing->failed || !facts->column);
}

struct value listing_print(struct listing *listing, const char *format, ...)
{
    char text[PRINT_MAX_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct value value = as_text(text);
    if (!listing->failed && !value_keep(&value, listing->call->arena))
        listing->failed = error_no_memory(listing->call->err);
    return listing->failed ? value_null() : value;
}

struct value listing_array(struct listing *listing, const struct type *type, const struct value *elements,
                           size_t count)
{
    struct value array = value_null();
    const struct call *call = listing->call;
    listing->failed = listing->failed || (type_is_vector(type) ? vector_make : array_make)(
                                             type, elements, count, call->arena, &array, call->err) != 0;
    return array;
}
