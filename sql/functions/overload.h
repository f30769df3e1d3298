/* sql/functions/overload.h: picks among signatures by the rules of "Type Conversion" in PostgreSQL's manual.
 */
#pragma once

#include "sql/functions/builtins.h"

struct arguments {
    const struct type *const *types;
    size_t count; /* at most ROUTINE_MAX_ARGS */
};

/* The signature that declares just these types, or NULL. */
const struct signature *overload_exact(struct overloads overloads, struct arguments args);

/* The best of those that the arguments convert to. If it is NULL, `*ambiguous` says why. */
const struct signature *overload_best(struct overloads overloads, struct arguments args, bool *ambiguous);

/* Replaces the polymorphic types of a chosen signature. `oids` gets the arguments' types and then the
 * result's. Types that would be ranges stay as they were declared. */
int overload_instantiate(const struct signature *signature, struct arguments args, uint32_t *oids,
                         struct error *err);

/* Returns false if there is no cast in any context. */
bool find_cast(const struct type *from, uint32_t to, struct builtin_cast *cast);
bool converts_implicitly(const struct type *from, uint32_t to);

/* The type that the others would be converted to, if they can be. If two are of different categories it is
 * the first of them, and `*clash` is the second; otherwise `*clash` is NULL. */
const struct type *common_type(struct arguments args, const struct type **clash);
