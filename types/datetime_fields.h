/* types/datetime_fields.h: splits date and time input into fields and knows its words. Private to types/. */
#pragma once

#include "base/bytes.h"

enum { DATETIME_MAX_FIELDS = 25, DATETIME_MAX_BYTES = 128 };

enum field_kind {
    FIELD_NUMBER, /* 2024, 20240131, 12.5 */
    FIELD_TIME,   /* 12:30:00.5 */
    FIELD_JOINED, /* 2024-01-31, 31/jan/2024, europe/paris */
    FIELD_OFFSET, /* +05:30 */
    FIELD_WORD,   /* january, pm, -infinity */
};

struct datetime_fields {
    size_t count;
    struct datetime_field {
        enum field_kind kind;
        char *text; /* in lower case, and in `space` */
    } list[DATETIME_MAX_FIELDS];
    char space[DATETIME_MAX_BYTES + DATETIME_MAX_FIELDS];
};

/* False if the text has a stray character or is too long. */
bool datetime_split(struct slice text, struct datetime_fields *fields);

enum word_kind {
    WORD_MONTH, /* value: 1 to 12 */
    WORD_WEEKDAY,
    WORD_MERIDIEM, /* value: the hours that it adds */
    WORD_ERA,      /* value: 1 for BC */
    WORD_NOW,
    WORD_NEAR_DAY, /* value: days from today */
    WORD_MIDNIGHT_UTC,
    WORD_CONSTANT, /* value: the sign of an infinity, or 0 for the epoch */
    WORD_TIME_FOLLOWS,
    WORD_NOISE,
    WORD_UNSUPPORTED,
};

struct datetime_word {
    const char *text;
    enum word_kind kind;
    int value;
};

/* NULL if it is none. */
const struct datetime_word *datetime_word(struct slice text);
