/* pg_index and pg_constraint. A constraint has the OID of its index. */
#include "sql/catalog/definition_text.h"
#include "sql/catalog/listing.h"
#include "sql/catalog/type_facts.h"
#include "types/array.h"

enum { OPTION_DESCENDING = 1, OPTION_NULLS_FIRST = 2 };

static struct value key_numbers(struct listing *listing, const struct index *index, const struct type *type)
{
    struct value numbers[KEY_MAX_COLUMNS];
    for (size_t i = 0; i < index->column_count; i++)
        numbers[i] = as_number(index->columns[i].computed ? 0 : index->columns[i].column + 1);
    return listing_array(listing, type, numbers, index->column_count);
}

static void list_index(struct listing *listing, const struct catalog_relation *relation)
{
    const struct table *table = relation->table;
    const struct index *index = relation->index;
    struct index_columns described;
    if ((listing->failed = index_describe(listing->call, relation, &described) != 0))
        return;
    struct value collations[KEY_MAX_COLUMNS], classes[KEY_MAX_COLUMNS], options[KEY_MAX_COLUMNS];
    struct value expressions = value_null(), predicate = value_null();
    size_t count = index->column_count;
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &described.columns[i];
        struct type_facts type = type_facts_of(column->type);
        struct key_order order = index->columns[i].order;
        collations[i] = as_number(collation_oid(column->type, column->collation));
        classes[i] = as_number(relation_is_hash_index(relation) ? type.hash_class : type.btree_class);
        options[i] = as_number(order.descending * OPTION_DESCENDING | order.nulls_first * OPTION_NULLS_FIRST);
        if (index->columns[i].computed)
            expressions = listing_print(listing, NODE_TREE_FORMAT, TREE_EXPRESSIONS, index->id, (size_t)0);
    }
    if (described.is_partial)
        predicate = listing_print(listing, NODE_TREE_FORMAT, TREE_PREDICATE, index->id, (size_t)0);
    bool is_key = relation_is_key(relation);
    LIST_ROW(listing, {"indexrelid", as_number(index->id)}, {"indrelid", as_number(table->id)},
             {"indnatts", as_number((int64_t)count)}, {"indnkeyatts", as_number((int64_t)count)},
             {"indisunique", as_number(is_key || index->unique)}, {"indisprimary", as_number(is_key)},
             {"indimmediate", as_number(true)},
             {"indisvalid", as_number(is_key || index < table->indexes + table->index_count)},
             {"indisready", as_number(true)}, {"indislive", as_number(true)},
             {"indkey", key_numbers(listing, index, &type_int2vector)},
             {"indcollation", listing_array(listing, &type_oidvector, collations, count)},
             {"indclass", listing_array(listing, &type_oidvector, classes, count)},
             {"indoption", listing_array(listing, &type_int2vector, options, count)},
             {"indexprs", expressions}, {"indpred", predicate});
}

void list_indexes(struct listing *listing)
{
    struct catalog_relation relation;
    for (struct relation_walk walk = {listing->catalog, listing->call->environment->rights};
         !listing->failed && relation_next(&walk, &relation);)
        if (relation.index)
            list_index(listing, &relation);
}

void list_constraints(struct listing *listing)
{
    struct catalog_relation relation;
    for (struct relation_walk walk = {listing->catalog, listing->call->environment->rights};
         relation_next(&walk, &relation);)
        if (relation_is_constraint(&relation))
            LIST_ROW(listing, {"oid", as_number(relation.oid)},
                     {"conname", listing_print(listing, "%s", relation.name)},
                     {"connamespace", as_number(schema_oid(relation.schema))},
                     {"contype", as_number(relation_is_key(&relation) ? 'p' : 'u')},
                     {"convalidated", as_number(true)}, {"conrelid", as_number(relation.table->id)},
                     {"conindid", as_number(relation.oid)}, {"confupdtype", as_number(' ')},
                     {"confdeltype", as_number(' ')}, {"confmatchtype", as_number(' ')},
                     {"conislocal", as_number(true)}, {"connoinherit", as_number(true)},
                     {"conkey", key_numbers(listing, relation.index, type_array_of(&type_int2))});
}
