#include "sql/functions/resolve.h"
#include "sql/parse/syntax.h"
#include "types/array.h"
#include "types/collation.h"

enum { MAX_MODIFIERS = 8 };

static int read_typmod(const PgQuery__TypeName *name, const struct type *type, int32_t *typmod,
                       struct error *err)
{
    *typmod = NO_TYPMOD;
    if (name->n_typmods == 0)
        return 0;
    if (name->n_typmods > MAX_MODIFIERS)
        return error_set(err, "22023", NULL, "invalid type modifier");
    int32_t modifiers[MAX_MODIFIERS];
    for (size_t i = 0; i < name->n_typmods; i++) {
        const PgQuery__Node *modifier = name->typmods[i];
        if (!NODE_IS(modifier, A_CONST) || modifier->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL)
            return error_set(err, "0A000", NULL, "type modifiers other than integers are not supported");
        modifiers[i] = modifier->a_const->ival->ival;
    }
    return type_make_typmod(type, modifiers, name->n_typmods, typmod, err);
}

static bool is_declared(const struct catalog *catalog, const struct type *type)
{
    size_t count;
    const struct declared_type *types = catalog_types(catalog, &count);
    while (count > 0 && types[count - 1].type != type)
        count--;
    return count > 0;
}

const struct type *find_enum(const struct catalog *catalog, const char *schema, const char *name)
{
    if (!catalog)
        return NULL;
    const struct type *declared = catalog_find_type(catalog, schema, name);
    for (size_t i = 0; !declared && i < catalog_table_count(catalog); i++) {
        const struct table *table = catalog_table_at(catalog, i);
        for (size_t k = 0; k < table->column_count; k++) {
            const struct type *type = table->columns[k].type, *base = type->element ? type->element : type;
            if (base->family == KEY_ENUM && strcmp(base->name, name) == 0 &&
                strcmp(table->schema, schema) == 0 && !is_declared(catalog, base))
                return base;
        }
    }
    return declared;
}

static const struct type *find_type(const PgQuery__TypeName *name, const struct catalog *catalog,
                                    const struct environment *environment, struct error *err)
{
    const char *last = syntax_string(name->names[name->n_names - 1]);
    const struct type *type = NULL;
    if (syntax_builtin_name(name->names, name->n_names)) {
        if ((type = resolve_type(last, err)) || name->n_names > 1 || !error_is(err, "42704"))
            return type;
        for (size_t i = 0; !type && i < environment->search_path_count; i++)
            type = find_enum(catalog, environment->search_path[i], last);
        for (size_t i = 0; !type && catalog && i < environment->search_path_count; i++)
            if (catalog_find_table(catalog, environment->search_path[i], last))
                error_describe(err, "0A000", NULL, "the row type of \"%s\" is not supported", last);
        return type;
    }
    const char *schema = syntax_string(name->names[name->n_names - 2]);
    if (strcmp(schema, "information_schema") == 0)
        error_describe(err, "0A000", NULL, "the types of information_schema are not supported");
    else if (name->n_names > 2 || !(type = find_enum(catalog, schema, last)))
        error_describe(err, "42704", NULL, "type \"%s.%s\" does not exist", schema, last);
    return type;
}

static int apply_marks(const PgQuery__TypeName *name, const struct type **type, struct error *err)
{
    if (name->setof || name->pct_type)
        return error_set(err, "0A000", NULL, "set types are not supported");
    if (name->n_array_bounds > 0 && !(*type = type_array_of(*type)))
        return error_set(err, "42704", NULL, "type \"%s[]\" does not exist",
                         syntax_string(name->names[name->n_names - 1]));
    return 0;
}

int parse_type_name(const PgQuery__TypeName *name, const struct catalog *catalog,
                    const struct environment *environment, const struct type **type, int32_t *typmod,
                    struct error *err)
{
    if (!(*type = find_type(name, catalog, environment, err)) || apply_marks(name, type, err) != 0 ||
        read_typmod(name, *type, typmod, err) != 0)
        return syntax_locate(err, name->location);
    return 0;
}

int parse_collation(PgQuery__Node *const *parts, size_t count, const struct type *type,
                    const struct collation **collation, struct error *err)
{
    const char *name = syntax_builtin_name(parts, count);
    if (!type_is_collatable(type))
        return error_set(err, "42804", NULL, "collations are not supported by type %s", type->sql_name);
    if (!name)
        return error_set(err, "0A000", NULL, "collations outside pg_catalog are not supported");
    *collation = NULL;
    return strcmp(name, "default") == 0 || (*collation = collation_find(name, err)) ? 0 : -1;
}
