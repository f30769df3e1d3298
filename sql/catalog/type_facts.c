#include "sql/catalog/type_facts.h"

#include "sql/functions/builtins.h"
#include "sql/functions/quote.h"
#include "sql/parse/parser.h"
#include "types/array.h"

#include <stdlib.h>

enum { OID_ANY_ENUM = 3500, OID_ENUM_IN = 3506, OID_ENUM_OUT, OID_ENUM_RECEIVE = 3532, OID_ENUM_SEND };

static const struct type_facts builtins[] = {
#include "sql/catalog/tables/types.inc"
};

const struct type_facts *builtin_type_facts(size_t *count)
{
    *count = COUNT_OF(builtins);
    return builtins;
}

static int compare_oid(const void *oid, const void *facts)
{
    uint32_t wanted = *(const uint32_t *)oid, found = ((const struct type_facts *)facts)->oid;
    return (wanted > found) - (wanted < found);
}

const struct type_facts *builtin_facts_of(uint32_t oid)
{
    return bsearch(&oid, builtins, COUNT_OF(builtins), sizeof *builtins, compare_oid);
}

struct type_facts type_facts_of(const struct type *type)
{
    if (type->oid < FIRST_USER_OID)
        return *builtin_facts_of(type->oid);
    /* An enum is stored as an OID is, and so are their arrays. */
    struct type_facts facts = *builtin_facts_of(type->element ? type_array_of(&type_oid)->oid : OID_ANY_ENUM);
    facts.oid = type->oid;
    facts.name = type->name;
    facts.sql_name = facts.name_without_typmod = type->sql_name;
    if (type->element) {
        facts.element = type->element->oid;
        return facts;
    }
    facts.kind = 'e';
    facts.category = 'E';
    facts.array = type_array_of(type)->oid;
    facts.functions[TYPE_INPUT] = OID_ENUM_IN;
    facts.functions[TYPE_OUTPUT] = OID_ENUM_OUT;
    facts.functions[TYPE_RECEIVE] = OID_ENUM_RECEIVE;
    facts.functions[TYPE_SEND] = OID_ENUM_SEND;
    return facts;
}

static const struct type *base_of(const struct type *type)
{
    return type->element ? type->element : type;
}

const char *enum_schema(const struct catalog *catalog, const struct type *type)
{
    size_t count;
    const struct declared_type *declared = catalog_types(catalog, &count);
    for (size_t i = 0; i < count; i++)
        if (declared[i].type == base_of(type))
            return declared[i].schema;
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        for (size_t k = 0; k < table->column_count; k++)
            if (base_of(table->columns[k].type) == base_of(type))
                return table->schema;
    }
    return NULL;
}

static int add_enum(struct list *enums, const struct type *type, struct arena *arena, struct error *err)
{
    return type->family != KEY_ENUM || list_has(enums, type) ? 0 : list_push(enums, (void *)type, arena, err);
}

int enum_list(const struct catalog *catalog, struct list *enums, struct arena *arena, struct error *err)
{
    size_t count;
    const struct declared_type *declared = catalog_types(catalog, &count);
    for (size_t i = 0; i < count; i++)
        if (add_enum(enums, declared[i].type, arena, err) != 0)
            return -1;
    for (size_t i = 0; i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        for (size_t k = 0; k < table->column_count; k++)
            if (add_enum(enums, base_of(table->columns[k].type), arena, err) != 0)
                return -1;
    }
    return 0;
}

bool enum_is_visible(const struct catalog *catalog, const struct environment *environment,
                     const struct type *type)
{
    const char *name = base_of(type)->name;
    const struct type *found = NULL;
    for (size_t i = 0; !found && i < environment->search_path_count; i++)
        found = find_enum(catalog, environment->search_path[i], name);
    return found == base_of(type) && !builtin_type_named(name);
}

static bool append_enum_name(const struct catalog *catalog, const struct environment *environment,
                             const struct type *type, struct buffer *out)
{
    const char *schema = enum_schema(catalog, type);
    if (!schema)
        return false;
    if (!enum_is_visible(catalog, environment, type)) {
        append_quoted_name(slice_of_string(schema), out);
        buffer_append_byte(out, '.');
    }
    append_quoted_name(slice_of_string(base_of(type)->name), out);
    buffer_append_string(out, type->element ? "[]" : "");
    return true;
}

/* Whether a definition could give the type that typmod. */
static bool is_sound_typmod(const struct type *type, int32_t typmod)
{
    enum { BIAS = 4 };
    int32_t high = typmod >> 16, low = typmod & 0xffff, again;
    int32_t modifiers[2] = {typmod, low};
    size_t count = 1;
    if (type == &type_varchar || type == &type_bpchar) {
        modifiers[0] = typmod - BIAS;
    } else if (type == &type_numeric) {
        modifiers[0] = (typmod - BIAS) >> 16;
        modifiers[count++] = (((typmod - BIAS) & 0x7ff) ^ 1024) - 1024;
    } else if (type == &type_interval) {
        modifiers[0] = high;
        count += low != 0xffff;
    }
    struct error ignored;
    return type_make_typmod(type, modifiers, count, &again, &ignored) == 0 && again == typmod;
}

int type_append_name(const struct catalog *catalog, const struct environment *environment, uint32_t oid,
                     const int32_t *typmod, struct buffer *out, struct error *err)
{
    const struct type *type = type_by_oid(oid);
    const struct type_facts *facts = builtin_facts_of(oid);
    if (typmod && *typmod >= 0 && (type || facts)) {
        if (!type || !is_sound_typmod(base_of(type), *typmod))
            return error_set(err, "0A000", NULL, "type %s with the modifier %d is not supported",
                             type ? type->sql_name : facts->sql_name, *typmod);
        type_describe(type, *typmod, out);
        return 1;
    }
    if (!facts)
        return type && append_enum_name(catalog, environment, type, out);
    buffer_append_string(out, typmod ? facts->name_without_typmod : facts->sql_name);
    return 1;
}
