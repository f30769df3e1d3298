/* storage/table/catalog_edit.h: makes each decoded catalog from the one before. */
#pragma once

#include "storage/catalog.h"
#include "storage/table/table_record.h"

/* One difference between two versions. */
struct catalog_edit {
    const char *add_schema, *drop_schema;
    const struct declared_type *add_type, *drop_type;
    struct decoded_table *put_table; /* new, or in place of the one with its id; it gains a reference */
    uint32_t drop_table_id;
};

/* `previous` may be NULL. The result is an object with one reference. */
struct object *catalog_derive(struct writer *writer, const struct catalog *previous, uint64_t version,
                              struct catalog_edit edit);

/* The first table that has an index to fill, or NULL. */
const struct table *catalog_filling_table(const struct catalog *catalog);
