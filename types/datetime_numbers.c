/* Reads the fields that are made of numbers: times, offsets, dates, and digits whose meaning depends on what
 * has been claimed. */
#include "types/datetime_parser.h"

#include "types/ascii.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_OFFSET_HOURS = 15 };

/* No digits read as 0. Returns false if the number is beyond 32 bits. */
static bool read_integer(char **at, int64_t *number)
{
    *number = strtoll(*at, at, 10);
    return *number >= INT32_MIN && *number <= INT32_MAX;
}

/* `text` starts with the point. */
static bool read_fraction(struct parser *parser, const char *text)
{
    if (text[1 + strspn(text + 1, "0123456789")])
        return false;
    parser->microsecond = (int64_t)rint(strtod(text, NULL) * (double)US_PER_SECOND);
    return true;
}

enum outcome datetime_read_time(struct parser *parser, char *at)
{
    if (!read_integer(&at, &parser->hour))
        return FIELD_OVERFLOW;
    at++;
    if (!read_integer(&at, &parser->minute))
        return FIELD_OVERFLOW;
    if (*at == '.') { /* With a fraction, two numbers are minutes and seconds. */
        parser->second = parser->minute;
        parser->minute = parser->hour;
        parser->hour = 0;
    } else if (*at == ':') {
        at++;
        if (!read_integer(&at, &parser->second))
            return FIELD_OVERFLOW;
    }
    parser->microsecond = 0;
    if (*at && (*at != '.' || !read_fraction(parser, at)))
        return MALFORMED;
    /* A time's hours are checked after all its fields are read. */
    if (parser->minute > 59 || parser->second > 60 || (!parser->time_only && time_us(parser) > US_PER_DAY))
        return FIELD_OVERFLOW;
    return claim(parser, TIME);
}

enum outcome datetime_read_offset(struct parser *parser, char *text)
{
    int64_t numbers[3] = {0}; /* hours, minutes and seconds */
    char *at = text;
    size_t count = 0;
    do {
        at++;
        if (!read_integer(&at, &numbers[count]) || numbers[count] < 0)
            return OFFSET_OVERFLOW;
    } while (++count < COUNT_OF(numbers) && *at == ':');
    if (count == 1 && !*at && at - text > 3) {
        numbers[1] = numbers[0] % 100;
        numbers[0] /= 100;
    }
    if (numbers[0] > MAX_OFFSET_HOURS || numbers[1] > 59 || numbers[2] > 59)
        return OFFSET_OVERFLOW;
    int32_t seconds = (int32_t)(numbers[0] * 3600 + numbers[1] * 60 + numbers[2]);
    return *at ? MALFORMED : claim_offset(parser, *text == '-' ? -seconds : seconds);
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + (text[1] - '0');
}

enum outcome datetime_read_packed(struct parser *parser, char *text, bool may_be_date)
{
    size_t length = strspn(text, "0123456789");
    if (text[length] && (text[length] != '.' || !read_fraction(parser, text + length)))
        return UNSUPPORTED;
    if (may_be_date && !text[length] && !has(parser, DATE) && length >= 6) {
        parser->day = two_digits(text + length - 2);
        parser->month = two_digits(text + length - 4);
        parser->short_year |= length == 6;
        text[length - 4] = '\0';
        return read_integer(&text, &parser->year) ? claim(parser, DATE) : FIELD_OVERFLOW;
    }
    if (length != 4 && length != 6)
        return MALFORMED;
    parser->hour = two_digits(text);
    parser->minute = two_digits(text + 2);
    parser->second = length == 6 ? two_digits(text + 4) : 0;
    return claim(parser, TIME);
}

/* The part that a number of `length` characters stands for, after the parts already claimed; 0 if none. */
static unsigned next_date_part(const struct parser *parser, size_t length, bool month_is_word)
{
    switch (parser->claimed & DATE) {
    case 0:
        return length > 2 ? YEAR : MONTH;
    case YEAR:
    case DAY:
        return MONTH;
    case MONTH:
        return month_is_word && length > 2 ? YEAR : DAY;
    case YEAR | MONTH:
        return DAY;
    case MONTH | DAY:
        return YEAR;
    default:
        return 0;
    }
}

static enum outcome read_number(struct parser *parser, char *text, bool month_is_word)
{
    size_t length = strlen(text);
    char *end = text;
    int64_t number;
    if (!read_integer(&end, &number))
        return FIELD_OVERFLOW;
    if (end == text || (*end && !read_fraction(parser, end)))
        return MALFORMED;
    if (has(parser, DATE))
        return datetime_read_packed(parser, text, false);
    if (length == 3 && (parser->claimed & DATE) == YEAR && number >= 1 && number <= 366) {
        parser->day_of_year = number;
        return claim(parser, DAY_OF_YEAR | MONTH | DAY);
    }
    unsigned part = next_date_part(parser, length, month_is_word);
    if (part == YEAR) {
        parser->year = number;
        parser->short_year = length <= 2;
    } else if (part == MONTH) {
        parser->month = number;
    } else {
        parser->day = number;
    }
    return part ? claim(parser, part) : MALFORMED;
}

/* Cuts a joined field into its runs of digits and of letters. Returns their count, or 0 if it is malformed.
 */
static size_t split_runs(char *at, char **runs)
{
    size_t count = 0;
    while (*at && count < DATETIME_MAX_FIELDS) {
        while (*at && !ascii_is_digit(*at) && !ascii_is_letter(*at))
            at++;
        if (!*at)
            return 0;
        runs[count++] = at;
        for (bool digits = ascii_is_digit(*at); digits ? ascii_is_digit(*at) : ascii_is_letter(*at);)
            at++;
        if (*at)
            *at++ = '\0';
    }
    return count;
}

enum outcome datetime_read_date(struct parser *parser, char *text)
{
    if (parser->zone_is_abbreviated) /* PostgreSQL lets only some abbreviations come before a date. */
        return UNSUPPORTED;
    char *runs[DATETIME_MAX_FIELDS];
    size_t count = split_runs(text, runs);
    bool month_is_word = false;
    for (size_t i = 0; i < count; i++) {
        if (ascii_is_digit(runs[i][0]))
            continue;
        const struct datetime_word *word = datetime_word(slice_of_string(runs[i]));
        if (!word || word->kind != WORD_MONTH || claim(parser, MONTH) != FINE)
            return MALFORMED;
        parser->month = word->value;
        month_is_word = true;
    }
    for (size_t i = 0; i < count; i++) {
        enum outcome outcome =
            ascii_is_digit(runs[i][0]) ? read_number(parser, runs[i], month_is_word) : FINE;
        if (outcome != FINE)
            return outcome;
    }
    return count && (parser->claimed & ~(unsigned)(DAY_OF_YEAR | ZONE)) == DATE ? FINE : MALFORMED;
}

enum outcome datetime_read_lone_number(struct parser *parser, char *text)
{
    const char *point = strchr(text, '.');
    bool date_started = parser->claimed & DATE;
    if (parser->time_follows) {
        int64_t number;
        char *end = text;
        return read_integer(&end, &number) ? datetime_read_packed(parser, text, false) : FIELD_OVERFLOW;
    }
    if (point && !date_started)
        return datetime_read_date(parser, text);
    if ((point && point - text > 2) || (strlen(text) >= 6 && (!date_started || !has(parser, TIME))))
        return datetime_read_packed(parser, text, true);
    return read_number(parser, text, parser->month_is_word);
}
