/* types/datetime_parser.h: what the files behind datetime_parse.h share. Each field claims some parts of the
 * result, which no later field may claim again. */
#pragma once

#include "types/datetime.h"
#include "types/datetime_fields.h"
#include "types/datetime_parse.h"

enum part {
    YEAR = 1 << 0,
    MONTH = 1 << 1,
    DAY = 1 << 2,
    DAY_OF_YEAR = 1 << 3,
    TIME = 1 << 4,
    ZONE = 1 << 5,
    WEEKDAY = 1 << 6,
    MERIDIEM = 1 << 7,
    ERA = 1 << 8,
    CONSTANT = 1 << 9,
    DATE = YEAR | MONTH | DAY,
};

enum outcome {
    FINE,
    MALFORMED,
    FIELD_OVERFLOW,
    MONTH_OR_DAY_OVERFLOW,
    OFFSET_OVERFLOW,
    UNSUPPORTED,
    DESCRIBED
};

struct parser {
    const struct input *input;
    struct parsed_datetime *out;
    unsigned claimed;
    int64_t year, month, day, day_of_year, hour, minute, second, microsecond;
    int meridiem_hours;
    bool time_only, short_year, month_is_word, before_christ, time_follows, zone_is_abbreviated;
};

static inline bool has(const struct parser *parser, unsigned parts)
{
    return (parser->claimed & parts) == parts;
}

static inline enum outcome claim(struct parser *parser, unsigned parts)
{
    if (parser->claimed & parts)
        return MALFORMED;
    parser->claimed |= parts;
    return FINE;
}

static inline int64_t time_us(const struct parser *parser)
{
    return parser->hour * US_PER_HOUR + parser->minute * US_PER_MINUTE + parser->second * US_PER_SECOND +
           parser->microsecond;
}

static inline enum outcome claim_offset(struct parser *parser, int32_t seconds)
{
    parser->out->zone = NULL;
    parser->out->offset_seconds = seconds;
    return claim(parser, ZONE);
}

/* datetime_numbers.c. They may change the text. */

enum outcome datetime_read_time(struct parser *parser, char *at);
enum outcome datetime_read_offset(struct parser *parser, char *text);
/* Digits run together: 20240131, 240131, 123059.5 or 1230. */
enum outcome datetime_read_packed(struct parser *parser, char *text, bool may_be_date);
/* A month's name goes first, wherever it stands, because it settles what the numbers mean. */
enum outcome datetime_read_date(struct parser *parser, char *text);
enum outcome datetime_read_lone_number(struct parser *parser, char *text);
