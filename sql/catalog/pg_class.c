/* Relations and their columns: pg_class, pg_attribute and pg_attrdef. */
#include "sql/catalog/definition_text.h"
#include "sql/catalog/listing.h"
#include "sql/catalog/type_facts.h"
#include "types/collation.h"

enum { OID_CSTRING = 2275 };

/* -1 is PostgreSQL's "not known". */
static double row_count(const struct listing *listing, const struct catalog_relation *relation)
{
    struct snapshot *snapshot = listing->call->environment->snapshot;
    struct error ignored;
    if (!relation->table || relation->kind == 'v' ||
        (relation->index && relation->index->sql.bytes.size > 0) ||
        snapshot_check_table(snapshot, relation->table, &ignored) != 0)
        return -1;
    return (float)snapshot_row_count(snapshot, relation->table);
}

void list_classes(struct listing *listing)
{
    struct catalog_relation relation;
    for (struct relation_walk walk = {listing->catalog, listing->call->environment->rights};
         relation_next(&walk, &relation);) {
        const struct table *table = relation.kind == 'r' ? relation.table : NULL;
        uint32_t method = relation_is_hash_index(&relation) ? OID_HASH
                          : relation.index                  ? OID_BTREE
                          : relation.kind == 'r'            ? OID_HEAP
                                                            : 0;
        size_t width = relation.index ? relation.index->column_count : relation_column_count(&relation);
        LIST_ROW(
            listing, {"oid", as_number(relation.oid)},
            {"relname", listing_print(listing, "%s", relation.name)},
            {"relnamespace", as_number(schema_oid(relation.schema))}, {"relowner", as_number(OID_USER)},
            {"relam", as_number(method)}, {"reltuples", value_real(row_count(listing, &relation))},
            {"relhasindex",
             as_number(table && table->key.column_count + table->index_count + table->filling_count > 0)},
            {"relisshared", as_number(relation.system && relation.system->is_shared)},
            {"relpersistence", as_number('p')}, {"relkind", as_number(relation.kind)},
            {"relnatts", as_number((int64_t)width)}, {"relhasrules", as_number(relation.kind == 'v')},
            {"relispopulated", as_number(true)}, {"relreplident", as_number(table ? 'd' : 'n')});
    }
}

/* `type` need not be the column's, since an index may hold another. */
static void list_attribute(struct listing *listing, const struct catalog_relation *relation, size_t place,
                           const struct column *column, const struct type_facts *type)
{
    bool is_stored = relation->index ? !relation->index->columns[place].computed : relation->kind == 'r';
    LIST_ROW(listing, {"attrelid", as_number(relation->oid)}, {"attname", as_text(column->name)},
             {"atttypid", as_number(type->oid)}, {"attstattarget", as_number(-1)},
             {"attlen", as_number(type->length)}, {"attnum", as_number((int64_t)place + 1)},
             {"attndims", as_number(is_stored && type->category == 'A')}, {"attcacheoff", as_number(-1)},
             {"atttypmod", as_number(type->oid == column->type->oid ? column->typmod : NO_TYPMOD)},
             {"attbyval", as_number(type->by_value)}, {"attalign", as_number(type->alignment)},
             {"attstorage", as_number(type->storage)}, {"attnotnull", as_number(column->not_null)},
             {"atthasdef", as_number(column->default_text != NULL)}, {"attislocal", as_number(true)},
             {"attcollation", as_number(collation_oid(column->type, column->collation))});
}

static void list_index_attributes(struct listing *listing, const struct catalog_relation *relation)
{
    struct index_columns described;
    listing->failed = index_describe(listing->call, relation, &described) != 0;
    for (size_t i = 0; i < relation->index->column_count && !listing->failed; i++) {
        const struct column *column = &described.columns[i];
        struct type_facts held = relation_is_hash_index(relation) ? type_facts_of(&type_int4)
                                 : column->type == &type_name     ? *builtin_facts_of(OID_CSTRING)
                                                                  : type_facts_of(column->type);
        list_attribute(listing, relation, i, column, &held);
    }
}

void list_attributes(struct listing *listing)
{
    struct catalog_relation relation;
    for (struct relation_walk walk = {listing->catalog, listing->call->environment->rights};
         !listing->failed && relation_next(&walk, &relation);) {
        if (relation.index)
            list_index_attributes(listing, &relation);
        for (size_t i = 0; !relation.index && i < relation_column_count(&relation); i++) {
            struct column column = relation_column(&relation, i);
            struct type_facts type = type_facts_of(column.type);
            list_attribute(listing, &relation, i, &column, &type);
        }
    }
}

void list_defaults(struct listing *listing)
{
    for (size_t i = 0; i < catalog_table_count(listing->catalog); i++) {
        const struct table *table = catalog_table_at(listing->catalog, i);
        if (!rights_cover(listing->call->environment->rights, table->schema, table->name))
            continue;
        for (size_t k = 0; k < table->column_count; k++)
            if (table->columns[k].default_text)
                LIST_ROW(listing,
                         {"oid", as_number(oid_of_name(table->id, slice_of_string(table->columns[k].name)))},
                         {"adrelid", as_number(table->id)}, {"adnum", as_number((int64_t)k + 1)},
                         {"adbin", listing_print(listing, NODE_TREE_FORMAT, TREE_DEFAULT, table->id, k)});
    }
}
