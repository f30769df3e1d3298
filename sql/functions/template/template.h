/* sql/functions/template/template.h: the templates of to_char(), to_date(), to_timestamp() and to_number().
 */
#pragma once

#include "sql/functions/implementation.h"

enum pattern_id {
    LITERAL, /* one character */
    /* Of dates and times. Those up to LAST_NUMERIC are numbers. */
    CENTURY,
    DAY_OF_YEAR,
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    ISO_DAY_OF_YEAR,
    ISO_DAY_OF_WEEK,
    ISO_WEEK,
    ISO_YEAR,
    JULIAN_DAY,
    HOUR_24,
    HOUR_12,
    MINUTE,
    SECOND,
    SECOND_OF_DAY,
    MILLISECOND,
    MICROSECOND,
    FRACTION,
    MONTH,
    QUARTER,
    WEEK_OF_YEAR,
    WEEK_OF_MONTH,
    GROUPED_YEAR,
    YEAR,
    ZONE_MINUTE,
    LAST_NUMERIC = ZONE_MINUTE,
    ERA,
    MERIDIEM,
    DAY_NAME,
    MONTH_NAME,
    ROMAN_MONTH,
    ZONE_HOUR,
    ZONE_OFFSET,
    ZONE_NAME,
    FIXED,
    /* Of numbers. */
    DIGIT,
    ZERO,
    POINT,
    GROUPING,
    CURRENCY,
    SIGN,
    MINUS,
    PLUS,
    EITHER_SIGN,
    BRACKETS,
    ROMAN,
    ORDINAL,
    SHIFT,
    EXPONENT,
    COMPACT,
    BLANK,
    IGNORED,
};

struct pattern {
    enum pattern_id id;
    struct slice text;                /* as written */
    int width;                        /* of a number in digits; 3 for a name that is abbreviated */
    bool quoted, compact, translated; /* the last two are the prefixes FM and TM */
    char ordinal;                     /* the first letter of the suffix TH or th, or 0 */
};

struct template
{
    struct pattern *list;
    size_t count;
};

/* Reads the call's second argument. */
int template_of_dates(const struct call *call, struct template *out);
int template_of_numbers(const struct call *call, struct template *out);

/* Appends "st", "ND" and so on for the number that ends `digits`, in the case of `like`. */
void template_append_ordinal(struct slice digits, char like, struct buffer *out);

/* In title case. Sunday is first. */
extern const char *const month_names[12], *const day_names[7], *const roman_months[12];
