/* sql/functions/builtins.h: everything that PostgreSQL 15 has built in, whether or not ectype has it too.
 * The tables are constant, and are generated into tables/ by scripts/generate_tables.py. */
#pragma once

#include "sql/functions/resolve.h"

enum { CATEGORY_STRING = 'S', SIGNATURE_MAX_ARGS = 8 };

struct builtin_type {
    uint16_t oid;
    char category;
    bool preferred;
    const char *name, *sql_name;
};

enum cast_method {
    CAST_BY_FUNCTION = 'f',
    CAST_BY_RELABELLING = 'b',
    CAST_BY_TEXT = 'i',
    CAST_BY_ELEMENTS = 'a'
};

struct builtin_cast {
    uint16_t from, to;
    uint8_t context;    /* enum cast_context: the weakest that allows it */
    char method;        /* enum cast_method */
    uint8_t volatility; /* enum volatility */
};

enum signature_kind {
    KIND_SCALAR = 'f',
    KIND_AGGREGATE = 'a',
    KIND_ORDERED_SET = 'o',
    KIND_WINDOW = 'w',
    KIND_SET_RETURNING = 's',
};

/* A function, or an operator (a prefix operator has one argument). Types are OIDs. */
struct signature {
    const char *name;
    uint8_t arg_count;
    uint16_t args[SIGNATURE_MAX_ARGS], result;
    uint8_t volatility; /* enum volatility */
    char kind;          /* enum signature_kind */
    bool strict;
    uint16_t variadic; /* the type of the last argument and of any more, or 0 */
    uint8_t default_count;
};

struct overloads {
    const struct signature *list;
    size_t count;
};

struct overloads builtin_functions(const char *name);
struct overloads builtin_operators(const char *name);

/* Each is NULL if there is none. For an enum or its array, builtin_type() gives only the category. */
const struct builtin_type *builtin_type(uint32_t oid);
const struct builtin_type *builtin_type_named(const char *name);
const struct builtin_cast *builtin_cast(uint32_t from, uint32_t to);

/* The type that a signature declares for an argument of a call. */
static inline uint32_t signature_arg(const struct signature *signature, size_t index)
{
    return signature->variadic && index + 1 >= signature->arg_count ? signature->variadic
                                                                    : signature->args[index];
}
