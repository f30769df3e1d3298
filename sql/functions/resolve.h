/* sql/functions/resolve.h: chooses functions, operators, casts and common types as PostgreSQL 15 does.
 *
 * The choice is made among all of PostgreSQL's signatures, not only those built here, so it is never another
 * than PostgreSQL's. If the winner is not built the error is 0A000; otherwise errors are PostgreSQL's own.
 * Routines live in `arena`. Argument types may be &type_unknown. Callers add the error's position. */
#pragma once

#include "sql/functions/routine.h"

/* `count(*)` is "count" with no arguments. A variadic function gets its arguments one by one.
 * A call named like a type, such as date('2024-01-31'), takes an unknown argument for a literal. */
const struct routine *resolve_function(const char *name, const struct type *const *arg_types,
                                       size_t arg_count, struct arena *arena, struct error *err);

/* `left` is NULL for a prefix operator. */
const struct routine *resolve_operator(const char *name, const struct type *left, const struct type *right,
                                       struct arena *arena, struct error *err);

enum cast_context { CAST_IMPLICIT, CAST_ASSIGNMENT, CAST_EXPLICIT };

/* Sets `*routine` to a strict function of one argument, or to NULL if the value stays as it is. Typmods are
 * value_fit()'s job. Fails with 42846 if the context allows no such cast. `from` is not unknown. */
int resolve_cast(const struct type *from, const struct type *to, enum cast_context context,
                 struct arena *arena, const struct routine **routine, struct error *err);

/* The type of CASE, UNION and the like, which `construct` names in the error (42804). All unknown is text. */
const struct type *resolve_common_type(const struct type *const *types, size_t count, const char *construct,
                                       struct error *err);

/* By pg_type name: 0A000 for a type that only PostgreSQL has, and 42704 for any other that is missing. */
const struct type *resolve_type(const char *name, struct error *err);
