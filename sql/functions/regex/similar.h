/* sql/functions/regex/similar.h: turns a pattern of SIMILAR TO into a regular expression. */
#pragma once

#include "sql/functions/routine.h"

int similar_translate(const struct call *call, struct slice pattern, struct slice escape, struct value *out);
/* The same of a call's arguments. An escape that is missing or NULL is the backslash. */
scalar_function similar_to_escape;
