/* Follows "Date/Time Input Interpretation" in PostgreSQL's manual, with DateStyle MDY. Fields are read from
 * left to right. Each claims some parts of the result, which no later field may claim again, and what a bare
 * number means depends on the parts claimed before it. */
#include "types/datetime_parse.h"

#include <math.h>
#include <stdlib.h>

#include "types/ascii.h"
#include "types/datetime.h"
#include "types/datetime_fields.h"
#include "types/zone.h"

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

enum { MAX_OFFSET_HOURS = 15 };

struct parser {
    const struct input *input;
    struct parsed_datetime *out;
    unsigned claimed;
    int64_t year, month, day, day_of_year, hour, minute, second, microsecond;
    int meridiem_hours;
    bool time_only, short_year, month_is_word, before_christ, time_follows, zone_is_abbreviated;
};

static bool has(const struct parser *parser, unsigned parts)
{
    return (parser->claimed & parts) == parts;
}

static enum outcome claim(struct parser *parser, unsigned parts)
{
    if (parser->claimed & parts)
        return MALFORMED;
    parser->claimed |= parts;
    return FINE;
}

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

static int64_t time_us(const struct parser *parser)
{
    return parser->hour * US_PER_HOUR + parser->minute * US_PER_MINUTE + parser->second * US_PER_SECOND +
           parser->microsecond;
}

static enum outcome read_time(struct parser *parser, char *at)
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

static enum outcome claim_offset(struct parser *parser, int32_t seconds)
{
    parser->out->zone = NULL;
    parser->out->offset_seconds = seconds;
    return claim(parser, ZONE);
}

static enum outcome read_offset(struct parser *parser, char *text)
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

/* Digits run together: 20240131, 240131, 123059.5 or 1230. */
static enum outcome read_packed(struct parser *parser, char *text, bool may_be_date)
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
        return read_packed(parser, text, false);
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

/* A month's name goes first, wherever it stands, because it settles what the numbers mean. */
static enum outcome read_date(struct parser *parser, char *text)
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

static enum outcome read_zone_name(struct parser *parser, const char *text, enum field_kind kind)
{
    if (zone_by_name(slice_of_string(text), &parser->out->zone, parser->input->err) != 0)
        return DESCRIBED;
    if (parser->out->zone)
        return claim(parser, ZONE);
    if (kind == FIELD_WORD)
        return MALFORMED;
    error_describe(parser->input->err, "22023", NULL, "time zone \"%s\" not recognized", text);
    return DESCRIBED;
}

static enum outcome read_after_date(struct parser *parser, char *text, bool may_be_date)
{
    if (!ascii_is_digit(*text) && !parser->time_follows)
        return read_zone_name(parser, text, FIELD_JOINED);
    char *offset = strchr(text, '-'); /* as in 123059-08 */
    if (!offset || has(parser, TIME))
        return MALFORMED;
    enum outcome outcome = read_offset(parser, offset);
    *offset = '\0';
    return outcome == FINE ? read_packed(parser, text, may_be_date) : outcome;
}

static enum outcome read_lone_number(struct parser *parser, char *text)
{
    const char *point = strchr(text, '.');
    bool date_started = parser->claimed & DATE;
    if (parser->time_follows) {
        int64_t number;
        char *end = text;
        return read_integer(&end, &number) ? read_packed(parser, text, false) : FIELD_OVERFLOW;
    }
    if (point && !date_started)
        return read_date(parser, text);
    if ((point && point - text > 2) || (strlen(text) >= 6 && (!date_started || !has(parser, TIME))))
        return read_packed(parser, text, true);
    return read_number(parser, text, parser->month_is_word);
}

static enum outcome read_month(struct parser *parser, int month)
{
    /* In "8 january" the number was first taken for the month. */
    bool was_day = (parser->claimed & (MONTH | DAY)) == MONTH && !parser->month_is_word &&
                   parser->month >= 1 && parser->month <= 31;
    if (was_day)
        parser->day = parser->month;
    parser->month = month;
    parser->month_is_word = true;
    return claim(parser, was_day ? DAY : MONTH);
}

static enum outcome read_present(struct parser *parser, const struct datetime_word *word)
{
    const struct format *format = parser->input->format;
    int64_t local = timestamp_to_local(format->now, format->zone);
    struct civil_date date = calendar_date(floor_divide(local, US_PER_DAY) + word->value);
    parser->year = date.year;
    parser->month = date.month;
    parser->day = date.day;
    if (word->kind == WORD_NEAR_DAY)
        return claim(parser, DATE);
    parser->hour = floor_modulo(local, US_PER_DAY) / US_PER_HOUR;
    parser->microsecond = floor_modulo(local, US_PER_HOUR);
    if (claim(parser, DATE | TIME) != FINE)
        return MALFORMED;
    return claim_offset(parser, (int32_t)((local - format->now) / US_PER_SECOND));
}

/* `next` is the field after the word, or NULL. */
static enum outcome read_word(struct parser *parser, const char *text, const struct datetime_field *next)
{
    int32_t offset;
    int found = zone_abbreviation(slice_of_string(text), &offset, parser->input->err);
    parser->zone_is_abbreviated |= found;
    if (found)
        return found < 0 ? DESCRIBED : claim_offset(parser, offset);
    const struct datetime_word *word = datetime_word(slice_of_string(text));
    if (!word)
        return read_zone_name(parser, text, FIELD_WORD);
    switch (word->kind) {
    case WORD_MONTH:
        return read_month(parser, word->value);
    case WORD_WEEKDAY:
        return claim(parser, WEEKDAY);
    case WORD_MERIDIEM:
        parser->meridiem_hours = word->value;
        return claim(parser, MERIDIEM);
    case WORD_ERA:
        parser->before_christ = word->value;
        return claim(parser, ERA);
    case WORD_NOW:
    case WORD_NEAR_DAY:
        return read_present(parser, word);
    case WORD_MIDNIGHT_UTC:
        return claim(parser, TIME) == FINE ? claim_offset(parser, 0) : MALFORMED;
    case WORD_CONSTANT:
        parser->out->infinity = word->value;
        return claim(parser, CONSTANT);
    case WORD_TIME_FOLLOWS:
        parser->time_follows = true;
        return has(parser, DATE) && next && next->kind != FIELD_WORD && next->kind != FIELD_OFFSET
                   ? FINE
                   : MALFORMED;
    case WORD_NOISE:
        return FINE;
    case WORD_UNSUPPORTED:
        break;
    }
    return UNSUPPORTED;
}

static enum outcome read_field(struct parser *parser, const struct datetime_fields *fields, size_t index)
{
    const struct datetime_field *field = &fields->list[index];
    enum outcome outcome = MALFORMED;
    switch (field->kind) {
    case FIELD_WORD:
        return read_word(parser, field->text, index + 1 < fields->count ? field + 1 : NULL);
    case FIELD_NUMBER:
        outcome = read_lone_number(parser, field->text);
        break;
    case FIELD_TIME:
        outcome = read_time(parser, field->text);
        break;
    case FIELD_JOINED:
        outcome = has(parser, MONTH | DAY) ? read_after_date(parser, field->text, true)
                                           : read_date(parser, field->text);
        break;
    case FIELD_OFFSET:
        outcome = read_offset(parser, field->text);
        break;
    }
    parser->time_follows = false;
    return outcome;
}

static enum outcome settle_date(struct parser *parser)
{
    if (has(parser, YEAR)) {
        if (parser->short_year && !parser->before_christ)
            parser->year += parser->year < 70 ? 2000 : 1900;
        if (parser->year <= 0)
            return FIELD_OVERFLOW;
        if (parser->before_christ)
            parser->year = 1 - parser->year;
    }
    if (has(parser, DAY_OF_YEAR)) {
        parser->out->day = calendar_day(parser->year, 1, (int)parser->day_of_year);
        return FINE;
    }
    if ((has(parser, MONTH) && (parser->month < 1 || parser->month > 12)) ||
        (has(parser, DAY) && (parser->day < 1 || parser->day > 31)))
        return MONTH_OR_DAY_OVERFLOW;
    if (!has(parser, DATE))
        return MALFORMED;
    if (parser->day > calendar_month_length(parser->year, (int)parser->month))
        return FIELD_OVERFLOW;
    parser->out->day = calendar_day(parser->year, (int)parser->month, (int)parser->day);
    return FINE;
}

static enum outcome settle_time(struct parser *parser, enum outcome date_outcome)
{
    if (has(parser, MERIDIEM)) {
        if (parser->hour > 12 && (date_outcome == FINE || date_outcome == MALFORMED))
            return FIELD_OVERFLOW;
        parser->hour = parser->hour % 12 + parser->meridiem_hours;
    }
    parser->out->time_us = time_us(parser) - parser->microsecond;
    parser->out->fraction_us = parser->microsecond;
    return date_outcome;
}

/* In a time, a date can only come first, and a bare number is never part of one. */
static enum outcome read_time_field(struct parser *parser, const struct datetime_fields *fields, size_t index)
{
    const struct datetime_field *field = &fields->list[index];
    bool ends_joined = fields->list[fields->count - 1].kind == FIELD_JOINED;
    bool may_be_date = index == 0 && fields->count > 1;
    if (field->kind == FIELD_JOINED)
        return may_be_date && (ends_joined || field[1].kind == FIELD_TIME)
                   ? read_date(parser, field->text)
                   : read_after_date(parser, field->text, false);
    if (field->kind == FIELD_NUMBER)
        return may_be_date && ends_joined && strchr(field->text, '.')
                   ? read_date(parser, field->text)
                   : read_packed(parser, field->text, false);
    const struct datetime_word *word =
        field->kind == FIELD_WORD ? datetime_word(slice_of_string(field->text)) : NULL;
    if (!word)
        return read_field(parser, fields, index);
    switch (word->kind) {
    case WORD_MONTH:
    case WORD_WEEKDAY:
    case WORD_NEAR_DAY:
    case WORD_CONSTANT:
        return MALFORMED;
    case WORD_TIME_FOLLOWS:
        return index + 1 < fields->count && field[1].kind != FIELD_WORD && field[1].kind != FIELD_OFFSET
                   ? FINE
                   : MALFORMED;
    default:
        return word->kind == WORD_NOW && fields->count > 1 ? UNSUPPORTED : read_field(parser, fields, index);
    }
}

static enum outcome settle_time_of_day(struct parser *parser)
{
    const struct format *format = parser->input->format;
    parser->out->day = floor_divide(timestamp_to_local(format->now, format->zone), US_PER_DAY);
    enum outcome outcome = settle_time(parser, has(parser, DATE) ? settle_date(parser) : FINE);
    if (outcome != FINE)
        return outcome;
    if (parser->minute > 59 || parser->second > 60 || time_us(parser) > US_PER_DAY)
        return FIELD_OVERFLOW;
    if (!has(parser, TIME))
        return MALFORMED;
    /* PostgreSQL takes a zone's name with no date only if its offset has never changed. */
    return has(parser, ZONE) && parser->out->zone && !has(parser, DATE) ? UNSUPPORTED : FINE;
}

static enum outcome parse(struct parser *parser)
{
    struct datetime_fields fields;
    if (!datetime_split(parser->input->bytes, &fields))
        return MALFORMED;
    for (size_t i = 0; i < fields.count; i++) {
        enum outcome outcome = (parser->time_only ? read_time_field : read_field)(parser, &fields, i);
        if (outcome != FINE)
            return outcome;
    }
    if (parser->time_only)
        return settle_time_of_day(parser);
    if (has(parser, CONSTANT)) {
        *parser->out = (struct parsed_datetime){.infinity = parser->out->infinity, .day = UNIX_EPOCH_DAY};
        return fields.count == 1 ? FINE : UNSUPPORTED;
    }
    return settle_time(parser, settle_date(parser));
}

int datetime_parse(const struct input *input, struct parsed_datetime *out)
{
    *out = (struct parsed_datetime){.zone = input->format->zone};
    struct parser parser = {
        .input = input, .out = out, .time_only = input->type == &type_time || input->type == &type_timetz};
    enum outcome outcome = parse(&parser);
    const char *type = input->type == &type_timestamp || input->type == &type_time ? input->type->name
                                                                                   : input->type->sql_name;
    switch (outcome) {
    case FINE:
        return 0;
    case MALFORMED:
        return error_set(input->err, "22007", NULL, "invalid input syntax for type %s: \"%.*s\"", type,
                         QUOTED(input->bytes));
    case FIELD_OVERFLOW:
    case MONTH_OR_DAY_OVERFLOW:
        return error_set(input->err, "22008",
                         outcome == FIELD_OVERFLOW ? NULL
                                                   : "Perhaps you need a different \"datestyle\" setting.",
                         "date/time field value out of range: \"%.*s\"", QUOTED(input->bytes));
    case OFFSET_OVERFLOW:
        return error_set(input->err, "22009", NULL, "time zone displacement out of range: \"%.*s\"",
                         QUOTED(input->bytes));
    case UNSUPPORTED:
        return error_set(input->err, "0A000", "Write it as in 2024-01-31 12:30:00+01.",
                         "this form of %s input is not supported: \"%.*s\"", type, QUOTED(input->bytes));
    case DESCRIBED:
        break;
    }
    return -1;
}
