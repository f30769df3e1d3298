/* sql/command/options.h: the values in option lists, such as WITH (copies = 2) and COPY's (HEADER). */
#pragma once

#include "sql/command/names.h"

/* The value as text, whether it is a word, a string or a number. NULL, with 42601, if there is none. */
const char *option_text(struct command *command, const PgQuery__DefElem *option);

/* An option without a value is true. */
int option_bool(struct command *command, const PgQuery__DefElem *option, bool *flag);

/* Fails with 42601 if an option before `options[position]` has its name. */
int option_check_once(struct command *command, PgQuery__Node *const *options, size_t position);
