#include "sql/functions/resolve.h"
#include "sql/parse/syntax.h"
#include "types/array.h"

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

static int read_type(const PgQuery__TypeName *name, const struct type **type, struct error *err)
{
    const char *builtin = syntax_builtin_name(name->names, name->n_names);
    if (!builtin)
        return error_set(err, "42704", NULL, "type \"%s.%s\" does not exist",
                         syntax_string(name->names[name->n_names - 2]),
                         syntax_string(name->names[name->n_names - 1]));
    if (!(*type = resolve_type(builtin, err)))
        return -1;
    if (name->setof || name->pct_type)
        return error_set(err, "0A000", NULL, "set types are not supported");
    if (name->n_array_bounds > 0 && !(*type = type_array_of(*type)))
        return error_set(err, "42704", NULL, "type \"%s[]\" does not exist", builtin);
    return 0;
}

int parse_type_name(const PgQuery__TypeName *name, const struct type **type, int32_t *typmod,
                    struct error *err)
{
    if (read_type(name, type, err) != 0 || read_typmod(name, *type, typmod, err) != 0)
        return syntax_locate(err, name->location);
    return 0;
}
