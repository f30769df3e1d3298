#include "sql/functions/builtins.h"

#include <stdlib.h>

static const struct builtin_type types[] = {
#include "sql/functions/tables/types.inc"
};

static const struct builtin_cast casts[] = {
#include "sql/functions/tables/casts.inc"
};

static const struct signature functions[] = {
#include "sql/functions/tables/functions.inc"
};

static const struct signature operators[] = {
#include "sql/functions/tables/operators.inc"
};

static struct overloads find_overloads(const struct signature *table, size_t size, const char *name)
{
    size_t first = 0;
    for (size_t beyond = size; first < beyond;) {
        size_t middle = (first + beyond) / 2;
        if (strcmp(table[middle].name, name) < 0)
            first = middle + 1;
        else
            beyond = middle;
    }
    size_t end = first;
    while (end < size && strcmp(table[end].name, name) == 0)
        end++;
    return (struct overloads){table + first, end - first};
}

struct overloads builtin_functions(const char *name)
{
    return find_overloads(functions, COUNT_OF(functions), name);
}

struct overloads builtin_operators(const char *name)
{
    return find_overloads(operators, COUNT_OF(operators), name);
}

static int compare_types(const void *a, const void *b)
{
    return ((const struct builtin_type *)a)->oid - ((const struct builtin_type *)b)->oid;
}

const struct builtin_type *builtin_type(uint32_t oid)
{
    static const struct builtin_type an_enum = {.category = 'E'}, an_array = {.category = 'A'};
    if (oid >= FIRST_USER_OID) {
        const struct type *type = type_by_oid(oid);
        return !type ? NULL : type->element ? &an_array : &an_enum;
    }
    struct builtin_type key = {(uint16_t)oid};
    return bsearch(&key, types, COUNT_OF(types), sizeof key, compare_types);
}

const struct builtin_type *builtin_type_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].name[0] == name[0] && strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

static int compare_casts(const void *a, const void *b)
{
    const struct builtin_cast *x = a, *y = b;
    return x->from != y->from ? x->from - y->from : x->to - y->to;
}

const struct builtin_cast *builtin_cast(uint32_t from, uint32_t to)
{
    struct builtin_cast key = {(uint16_t)from, (uint16_t)to};
    return (from | to) > UINT16_MAX ? NULL : bsearch(&key, casts, COUNT_OF(casts), sizeof key, compare_casts);
}
