#include "storage/table/catalog_edit.h"

#include <stdio.h>
#include <xxhash.h>

struct relation {
    const struct table *table; /* NULL in an empty slot */
    const struct index *index; /* NULL for the table itself */
};

typedef char schema_name[NAME_MAX_BYTES + 1];

/* One allocation: this, then the four arrays. */
struct catalog {
    struct object object;
    size_t size_bytes;
    uint64_t version;
    struct decoded_table **tables; /* in order of id */
    struct relation *relations;    /* open addressing, at most half full */
    struct declared_type *types;
    schema_name *schemas;
    size_t table_count, relation_count, relation_slots, type_count, schema_count;
    const struct table *filling_table;
};

uint64_t catalog_version(const struct catalog *catalog)
{
    return catalog->version;
}

bool catalog_has_schema(const struct catalog *catalog, const char *schema)
{
    for (size_t i = 0; i < catalog->schema_count; i++)
        if (strcmp(catalog->schemas[i], schema) == 0)
            return true;
    return false;
}

size_t catalog_schema_count(const struct catalog *catalog)
{
    return catalog->schema_count;
}

const char *catalog_schema_at(const struct catalog *catalog, size_t position)
{
    return catalog->schemas[position];
}

const struct declared_type *catalog_types(const struct catalog *catalog, size_t *count)
{
    *count = catalog->type_count;
    return catalog->types;
}

static bool is_named(const struct declared_type *declared, const char *schema, const char *name)
{
    return strcmp(declared->type->name, name) == 0 && strcmp(declared->schema, schema) == 0;
}

const struct type *catalog_find_type(const struct catalog *catalog, const char *schema, const char *name)
{
    for (size_t i = 0; i < catalog->type_count; i++)
        if (is_named(&catalog->types[i], schema, name))
            return catalog->types[i].type;
    return NULL;
}

/* The slot that has the name, or the empty one where it would go. */
static struct relation *relation_slot(const struct catalog *catalog, const char *schema, const char *name)
{
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(schema, strlen(schema)));
    for (;; hash++) {
        struct relation *slot = &catalog->relations[hash % catalog->relation_slots];
        if (!slot->table || (strcmp(slot->index ? slot->index->name : slot->table->name, name) == 0 &&
                             strcmp(slot->table->schema, schema) == 0))
            return slot;
    }
}

const struct table *catalog_find_table(const struct catalog *catalog, const char *schema, const char *name)
{
    const struct relation *relation = relation_slot(catalog, schema, name);
    return relation->index ? NULL : relation->table;
}

const struct index *catalog_find_index(const struct catalog *catalog, const char *schema, const char *name,
                                       const struct table **table)
{
    const struct relation *relation = relation_slot(catalog, schema, name);
    if (relation->index && table)
        *table = relation->table;
    return relation->index;
}

const struct table *catalog_table_by_id(const struct catalog *catalog, uint32_t id)
{
    size_t low = 0, high = catalog->table_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct table *table = catalog_table_at(catalog, middle);
        if (table->id == id)
            return table;
        if (table->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

size_t catalog_table_count(const struct catalog *catalog)
{
    return catalog->table_count;
}

const struct table *catalog_table_at(const struct catalog *catalog, size_t position)
{
    return &catalog->tables[position]->table;
}

const struct table *catalog_filling_table(const struct catalog *catalog)
{
    return catalog->filling_table;
}

static void destroy_catalog(struct history *history, struct object *object)
{
    struct catalog *catalog = (struct catalog *)object;
    for (size_t i = 0; i < catalog->table_count; i++)
        object_release(history, &catalog->tables[i]->object);
    history_deallocate(history, catalog, catalog->size_bytes);
}

static void add_relation(struct catalog *catalog, const struct table *table, const struct index *index)
{
    *relation_slot(catalog, table->schema, index ? index->name : table->name) =
        (struct relation){table, index};
    catalog->relation_count++;
}

static void add_table(struct catalog *catalog, struct decoded_table *decoded)
{
    const struct table *table = &decoded->table;
    catalog->tables[catalog->table_count++] = decoded;
    decoded->object.references++;
    add_relation(catalog, table, NULL);
    if (table->key.column_count > 0 && table->key.name)
        add_relation(catalog, table, &table->key);
    for (size_t i = 0; i < table_all_index_count(table); i++)
        add_relation(catalog, table, &table->indexes[i]);
    if (table->filling_count > 0 && !catalog->filling_table)
        catalog->filling_table = table;
}

static void add_schema(struct catalog *catalog, const char *name)
{
    snprintf(catalog->schemas[catalog->schema_count++], sizeof(schema_name), "%s", name);
}

/* With room for `previous` and any one edit, which adds at most a table, its key and `index_count` indexes.
 */
static struct catalog *allocate_catalog(struct writer *writer, const struct catalog *previous,
                                        size_t index_count)
{
    size_t table_slots = previous->table_count + 1,
           relation_slots = 2 * (previous->relation_count + 2 + index_count);
    size_t size = sizeof(struct catalog) + table_slots * sizeof(struct decoded_table *) +
                  relation_slots * sizeof(struct relation) +
                  (previous->type_count + 1) * sizeof(struct declared_type) +
                  (previous->schema_count + 1) * sizeof(schema_name);
    struct catalog *catalog = object_create(writer->history, size, destroy_catalog, writer->err);
    if (!catalog)
        return NULL;
    catalog->size_bytes = size;
    catalog->relation_slots = relation_slots;
    catalog->tables = (struct decoded_table **)(catalog + 1);
    catalog->relations = (struct relation *)(catalog->tables + table_slots);
    catalog->types = (struct declared_type *)(catalog->relations + relation_slots);
    catalog->schemas = (schema_name *)(catalog->types + previous->type_count + 1);
    return catalog;
}

struct object *catalog_derive(struct writer *writer, const struct catalog *previous, uint64_t version,
                              struct catalog_edit edit)
{
    static const struct catalog empty;
    if (!previous)
        previous = &empty;
    struct catalog *catalog = allocate_catalog(
        writer, previous, edit.put_table ? table_all_index_count(&edit.put_table->table) : 0);
    if (!catalog)
        return NULL;
    catalog->version = version;
    for (size_t i = 0; i < previous->schema_count; i++)
        if (!edit.drop_schema || strcmp(previous->schemas[i], edit.drop_schema) != 0)
            add_schema(catalog, previous->schemas[i]);
    if (edit.add_schema)
        add_schema(catalog, edit.add_schema);
    for (size_t i = 0; i < previous->type_count; i++)
        if (!edit.drop_type ||
            !is_named(&previous->types[i], edit.drop_type->schema, edit.drop_type->type->name))
            catalog->types[catalog->type_count++] = previous->types[i];
    if (edit.add_type)
        catalog->types[catalog->type_count++] = *edit.add_type;
    for (size_t i = 0; i < previous->table_count; i++) {
        struct decoded_table *decoded = previous->tables[i];
        if (edit.put_table && edit.put_table->table.id == decoded->table.id) {
            decoded = edit.put_table;
            edit.put_table = NULL;
        }
        if (decoded->table.id != edit.drop_table_id)
            add_table(catalog, decoded);
    }
    if (edit.put_table)
        add_table(catalog, edit.put_table);
    return &catalog->object;
}
