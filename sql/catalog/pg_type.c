/* pg_type, pg_enum and pg_collation. */
#include "sql/catalog/definition_text.h"
#include "sql/catalog/listing.h"
#include "sql/catalog/type_facts.h"
#include "types/array.h"
#include "types/collation.h"
#include "types/enum.h"

enum { ANY_ENCODING = -1, UTF8_ENCODING = 6 };

static void list_type(struct listing *listing, const struct type_facts *type, uint32_t schema)
{
    const uint32_t *functions = type->functions;
    LIST_ROW(listing, {"oid", as_number(type->oid)}, {"typname", as_text(type->name)},
             {"typnamespace", as_number(schema)}, {"typowner", as_number(OID_USER)},
             {"typlen", as_number(type->length)}, {"typbyval", as_number(type->by_value)},
             {"typtype", as_number(type->kind)}, {"typcategory", as_number(type->category)},
             {"typispreferred", as_number(type->preferred)}, {"typisdefined", as_number(true)},
             {"typdelim", as_number(type->delimiter)}, {"typsubscript", as_number(functions[TYPE_SUBSCRIPT])},
             {"typelem", as_number(type->element)}, {"typarray", as_number(type->array)},
             {"typinput", as_number(functions[TYPE_INPUT])}, {"typoutput", as_number(functions[TYPE_OUTPUT])},
             {"typreceive", as_number(functions[TYPE_RECEIVE])}, {"typsend", as_number(functions[TYPE_SEND])},
             {"typmodin", as_number(functions[TYPE_TYPMOD_INPUT])},
             {"typmodout", as_number(functions[TYPE_TYPMOD_OUTPUT])},
             {"typanalyze", as_number(functions[TYPE_ANALYZE])}, {"typalign", as_number(type->alignment)},
             {"typstorage", as_number(type->storage)}, {"typtypmod", as_number(NO_TYPMOD)},
             {"typcollation", as_number(type->collation)});
}

static struct list find_enums(struct listing *listing)
{
    struct list enums = {0};
    listing->failed =
        listing->failed || enum_list(listing->catalog, &enums, listing->call->arena, listing->call->err) != 0;
    return enums;
}

void list_types(struct listing *listing)
{
    size_t count;
    const struct type_facts *builtins = builtin_type_facts(&count);
    for (size_t i = 0; i < count; i++)
        list_type(listing, &builtins[i], OID_PG_CATALOG);
    struct list enums = find_enums(listing);
    for (size_t i = 0; i < enums.count && !listing->failed; i++) {
        struct type_facts type = type_facts_of(enums.items[i]),
                          array = type_facts_of(type_array_of(enums.items[i]));
        uint32_t schema = schema_oid(enum_schema(listing->catalog, enums.items[i]));
        list_type(listing, &type, schema);
        list_type(listing, &array, schema);
    }
}

/* A label's OID follows from its type's and its place, since some tools sort labels by it. */
void list_enum_labels(struct listing *listing)
{
    struct list enums = find_enums(listing);
    for (size_t i = 0; i < enums.count; i++) {
        const struct type *type = enums.items[i];
        size_t count;
        const struct slice *labels = enum_labels(type, &count);
        for (size_t k = 0; k < count; k++)
            LIST_ROW(listing, {"oid", as_number(type->oid + (int64_t)k)}, {"enumtypid", as_number(type->oid)},
                     {"enumsortorder", value_real((double)k + 1)},
                     {"enumlabel", value_bytes(labels[k].data, labels[k].size)});
    }
}

static void list_collation(struct listing *listing, uint32_t oid, const char *name, const char *locale)
{
    LIST_ROW(listing, {"oid", as_number(oid)}, {"collname", listing_print(listing, "%s", name)},
             {"collnamespace", as_number(OID_PG_CATALOG)}, {"collowner", as_number(OID_USER)},
             {"collprovider", as_number(locale ? 'c' : 'd')}, {"collisdeterministic", as_number(true)},
             {"collencoding", as_number(oid < FIRST_USER_OID ? ANY_ENCODING : UTF8_ENCODING)},
             {"collcollate", as_text(locale)}, {"collctype", as_text(locale)});
}

static void list_collation_once(struct listing *listing, const struct collation *collation,
                                struct list *listed)
{
    if (!collation || collation == &collation_c || list_has(listed, collation) || listing->failed)
        return;
    listing->failed = list_push(listed, (void *)collation, listing->call->arena, listing->call->err) != 0;
    uint8_t space[2 * NAME_MAX_BYTES];
    struct buffer name = buffer_over(space, sizeof space);
    collation_append_name(collation, &name);
    list_collation(listing, collation_oid(&type_text, collation), buffer_string(&name), collation->name);
    buffer_free(&name);
}

/* Of the machine's locales, only those that a column or an index has. */
void list_collations(struct listing *listing)
{
    list_collation(listing, OID_DEFAULT_COLLATION, "default", NULL);
    list_collation(listing, OID_C_COLLATION, "C", "C");
    list_collation(listing, OID_POSIX_COLLATION, "POSIX", "POSIX");
    struct list listed = {0};
    struct catalog_relation relation;
    struct index_columns described;
    for (struct relation_walk walk = {listing->catalog, listing->call->environment->rights};
         !listing->failed && relation_next(&walk, &relation);) {
        if (relation.index && (listing->failed = index_describe(listing->call, &relation, &described) != 0))
            return;
        size_t count = relation.index ? relation.index->column_count : relation_column_count(&relation);
        for (size_t i = 0; i < count; i++)
            list_collation_once(
                listing, (relation.index ? described.columns[i] : relation_column(&relation, i)).collation,
                &listed);
    }
}
