/* Follows "Interval Input" in PostgreSQL's manual. Fields are read from right to left, so that a unit is
 * known before its number, and no unit may be used twice. Text that is malformed so is tried as ISO 8601. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "types/ascii.h"
#include "types/clock_time.h"
#include "types/datetime_fields.h"
#include "types/interval.h"
#include "types/time_unit.h"

enum outcome { FINE, MALFORMED, OVERFLOW, UNSUPPORTED };

enum { ISO_MAX_BYTES = 256 };
enum {
    ALL_SECONDS = 1 << MICROSECOND | 1 << MILLISECOND | 1 << SECOND,
    CLOCK_UNITS = ALL_SECONDS | 1 << MINUTE | 1 << HOUR,
};

struct parser {
    int32_t typmod;
    int32_t years, months, days;
    int64_t us;
    unsigned used;  /* a bit for each unit */
    enum unit unit; /* of the next number */
};

struct number {
    int64_t whole;
    double fraction;
};

/* Each of these returns false on overflow. */
static bool add_count(int32_t *field, int64_t count, int32_t scale)
{
    int32_t product;
    return !__builtin_mul_overflow(count, scale, &product) && !__builtin_add_overflow(*field, product, field);
}

static bool add_us(struct parser *parser, struct number number, int64_t scale)
{
    double exact = number.fraction * (double)scale;
    int64_t product, part = (int64_t)exact;
    part += (exact - (double)part > 0.5) - (exact - (double)part < -0.5);
    return !__builtin_mul_overflow(number.whole, scale, &product) &&
           !__builtin_add_overflow(parser->us, product, &parser->us) &&
           !__builtin_add_overflow(parser->us, part, &parser->us);
}

static bool add_fraction_of_days(struct parser *parser, double days)
{
    return add_count(&parser->days, (int64_t)days, 1) &&
           add_us(parser, (struct number){0, days - trunc(days)}, US_PER_DAY);
}

static enum outcome add(struct parser *parser, struct number number, enum unit unit)
{
    static const int64_t scales[] = {
        [MICROSECOND] = 1,
        [MILLISECOND] = 1000,
        [SECOND] = US_PER_SECOND,
        [MINUTE] = US_PER_MINUTE,
        [HOUR] = US_PER_HOUR,
        [DAY] = 1,
        [WEEK] = 7,
        [MONTH] = DAYS_PER_MONTH,
        [YEAR] = 1,
        [DECADE] = 10,
        [CENTURY] = 100,
        [MILLENNIUM] = 1000,
    };
    if (unit > MILLENNIUM || unit == QUARTER)
        return MALFORMED;
    double fraction = number.fraction * (double)scales[unit];
    bool fits;
    if (unit < DAY)
        fits = add_us(parser, number, scales[unit]);
    else if (unit < MONTH)
        fits = add_count(&parser->days, number.whole, (int32_t)scales[unit]) &&
               add_fraction_of_days(parser, fraction);
    else if (unit == MONTH)
        fits = add_count(&parser->months, number.whole, 1) && add_fraction_of_days(parser, fraction);
    else
        fits = add_count(&parser->years, number.whole, (int32_t)scales[unit]) &&
               add_count(&parser->months, (int64_t)rint(fraction * 12), 1);
    return fits ? FINE : OVERFLOW;
}

static enum outcome use(struct parser *parser, unsigned units)
{
    if (parser->used & units)
        return MALFORMED;
    parser->used |= units;
    return FINE;
}

/* No digits read as 0. False on overflow. */
static bool read_whole(char **at, int64_t *number)
{
    errno = 0;
    *number = strtoll(*at, at, 10);
    return errno != ERANGE;
}

/* The rest of a field, which must be nothing, or a point and digits. */
static bool read_fraction(const char *rest, double *fraction)
{
    *fraction = strtod(rest, NULL);
    return !*rest || (*rest == '.' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

/* As in PostgreSQL, it replaces whatever time the fields to its right had added. */
static enum outcome read_clock(struct parser *parser, char *at)
{
    int64_t parts[3] = {0}; /* hours, minutes and seconds */
    size_t count = 0;
    for (at--; count == 0 || (count < COUNT_OF(parts) && *at == ':'); count++) {
        at++;
        if (!read_whole(&at, &parts[count]))
            return OVERFLOW;
    }
    double fraction;
    if (count < 2 || !read_fraction(at, &fraction))
        return MALFORMED;
    if (count == 2 && (*at || interval_fields(parser->typmod) == (FIELD_MINUTE | FIELD_SECOND))) {
        memmove(parts + 1, parts, 2 * sizeof *parts);
        parts[0] = 0;
    }
    if (parts[1] < 0 || parts[1] > 59 || parts[2] < 0 || parts[2] > 60)
        return OVERFLOW;
    __int128 us = (__int128)parts[0] * US_PER_HOUR + parts[1] * US_PER_MINUTE + parts[2] * US_PER_SECOND +
                  (int64_t)rint(fraction * (double)US_PER_SECOND);
    if (us > INT64_MAX)
        return OVERFLOW;
    parser->us = (int64_t)us;
    parser->unit = DAY;
    return FINE;
}

static enum outcome read_quantity(struct parser *parser, char *text)
{
    struct number number = {0};
    char *at = text;
    if (!read_whole(&at, &number.whole))
        return OVERFLOW;
    if (*at == '-') { /* years and months */
        int64_t months;
        at++;
        if (!read_whole(&at, &months) || months < 0 || months >= 12)
            return OVERFLOW;
        if (*at)
            return MALFORMED;
        if (number.whole < INT32_MIN || number.whole > INT32_MAX)
            return OVERFLOW;
        number.whole = number.whole * 12 + (*text == '-' ? -months : months);
        parser->unit = MONTH;
    } else if (!read_fraction(at, &number.fraction)) {
        return MALFORMED;
    }
    if (*text == '-')
        number.fraction = -number.fraction;
    enum unit unit = parser->unit;
    if (unit == HOUR)
        parser->unit = DAY;
    enum outcome outcome = add(parser, number, unit);
    return outcome == FINE ? use(parser, unit == SECOND && number.fraction != 0 ? ALL_SECONDS : 1u << unit)
                           : outcome;
}

static enum outcome read_field(struct parser *parser, const struct datetime_field *field, bool *ago)
{
    if (field->kind == FIELD_WORD) {
        bool is_ago = strcmp(field->text, "ago") == 0;
        *ago |= is_ago;
        parser->unit = time_unit_named(slice_of_string(field->text));
        return is_ago || parser->unit <= ZONE_MINUTE ? FINE : MALFORMED;
    }
    if (field->kind == FIELD_TIME) {
        enum outcome outcome = read_clock(parser, field->text);
        return outcome == FINE ? use(parser, CLOCK_UNITS) : outcome;
    }
    if (field->kind != FIELD_OFFSET || read_clock(parser, field->text + 1) != FINE)
        return read_quantity(parser, field->text);
    if (*field->text == '-')
        parser->us = -parser->us;
    return use(parser, CLOCK_UNITS);
}

static enum unit last_unit(int32_t typmod)
{
    switch (interval_last_field(typmod)) {
    case FIELD_YEAR:
        return YEAR;
    case FIELD_MONTH:
        return MONTH;
    case FIELD_DAY:
        return DAY;
    case FIELD_HOUR:
        return HOUR;
    case FIELD_MINUTE:
        return MINUTE;
    default:
        return SECOND;
    }
}

static enum outcome parse_fields(struct parser *parser, struct slice text)
{
    struct datetime_fields fields;
    bool ago = false;
    if (!datetime_split(text, &fields))
        return MALFORMED;
    for (size_t i = fields.count; i-- > 0;) {
        enum outcome outcome = read_field(parser, &fields.list[i], &ago);
        if (outcome != FINE)
            return outcome;
    }
    if (ago && (__builtin_sub_overflow(0, parser->years, &parser->years) ||
                __builtin_sub_overflow(0, parser->months, &parser->months) ||
                __builtin_sub_overflow(0, parser->days, &parser->days) ||
                __builtin_sub_overflow(0, parser->us, &parser->us)))
        return OVERFLOW;
    return parser->used ? FINE : MALFORMED;
}

static enum unit iso_unit(char letter, bool in_time)
{
    static const enum unit date_units[] = {YEAR, MONTH, WEEK, DAY}, time_units[] = {HOUR, MINUTE, SECOND};
    const char *letters = in_time ? "HMS" : "YMWD", *found = letter ? strchr(letters, letter) : NULL;
    return found ? (in_time ? time_units : date_units)[found - letters] : NO_UNIT;
}

/* The form with letters, P1Y2M3DT4H5M6S, and not the one like a timestamp. */
static enum outcome parse_iso(struct parser *parser, struct slice text)
{
    char copy[ISO_MAX_BYTES];
    if (text.size < 2 || text.size >= sizeof copy || text.data[0] != 'P')
        return MALFORMED;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    bool in_time = false, has_field = false;
    for (char *at = copy + 1; *at; at++) {
        if (*at == 'T') {
            in_time = true;
            has_field = false;
            continue;
        }
        char *first = at;
        errno = 0;
        double number = strtod(first, &at);
        if (at == first || errno || !(ascii_is_digit(*first) || *first == '-' || *first == '.'))
            return MALFORMED;
        if (!(fabs(number) <= 1e15))
            return OVERFLOW;
        enum unit unit = iso_unit(*at, in_time);
        if (unit == NO_UNIT)
            return !has_field && strchr(in_time ? ":" : "-T", *at) ? UNSUPPORTED : MALFORMED;
        if (add(parser, (struct number){(int64_t)number, number - trunc(number)}, unit) != FINE)
            return OVERFLOW;
        has_field = true;
    }
    return FINE;
}

int interval_from_text(const struct input *input, struct value *out)
{
    struct parser parser = {.typmod = input->typmod, .unit = last_unit(input->typmod)};
    enum outcome outcome = parse_fields(&parser, input->bytes);
    if (outcome == MALFORMED) {
        parser = (struct parser){0};
        outcome = parse_iso(&parser, input->bytes);
    }
    if (outcome == FINE)
        return interval_make_checked((int64_t)parser.years * 12 + parser.months, parser.days, parser.us,
                                     input->arena, out, input->err);
    if (outcome == UNSUPPORTED)
        return error_set(input->err, "0A000", "Write it as in P1Y2M3DT4H5M6S.",
                         "this form of interval input is not supported: \"%.*s\"", QUOTED(input->bytes));
    return error_set(input->err, outcome == OVERFLOW ? "22015" : "22007", NULL, "%s: \"%.*s\"",
                     outcome == OVERFLOW ? "interval field value out of range"
                                         : "invalid input syntax for type interval",
                     QUOTED(input->bytes));
}
