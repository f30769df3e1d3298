/* sql/functions/letter_case.h: changes the case of text as PostgreSQL does under C.UTF-8. */
#pragma once

#include <locale.h>

#include "sql/functions/routine.h"

enum letter_case { CASE_LOWER, CASE_UPPER, CASE_TITLE };

/* Converts one argument. Under the collation "C", only ASCII has case. */
int letter_case_convert(const struct call *call, size_t index, enum letter_case wanted, struct value *out);
bool letter_case_is_ascii(const struct call *call);

/* The C library's C.UTF-8, or 0 if it cannot be loaded. */
locale_t unicode_locale(void);
