/* Dates, times and intervals come as counts, in ISO 8601 or as structs. A count or a struct is first made a
 * `struct moment`, from which the column's type takes what it needs. */
#include "ingest/format/conversion.h"
#include "types/datetime.h"
#include "types/interval.h"
#include "types/time.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* Debezium takes these from PostgreSQL's JDBC driver, and sends them whatever the unit. */
#define WIRE_INFINITY INT64_C(9223372036825200000)
#define WIRE_MINUS_INFINITY INT64_C(-9223372036832400000)
/* Its infinite dates are out of PostgreSQL's range. Some releases have one that has wrapped around. */
#define WIRE_DATE_INFINITY INT64_C(2146033979)
#define WIRE_WRAPPED_DATE_INFINITY INT64_C(-2147472692)
#define WIRE_DATE_MINUS_INFINITY INT64_C(-2147472691)

enum { MILLISECOND_DIGITS = 3, MICROSECOND_DIGITS = 6 };

struct moment {
    int infinity;      /* its sign, or 0 */
    __int128 months;   /* of an interval */
    __int128 days, us; /* a date's days count from 2000 */
    int64_t offset_seconds;
};

static bool is_timestamp(const struct conversion *c)
{
    return c->type->family == KEY_TIMESTAMP || c->type->family == KEY_TIMESTAMPTZ;
}

/* MySQL's TIME is a span as much as a time of day, so either type may hold it. */
static bool suits_column(const struct conversion *c)
{
    enum key_family family = c->type->family;
    switch (c->schema->meaning) {
    case MEANS_NOTHING:
        return c->schema->wire != WIRE_BYTES;
    case MEANS_DATE:
        return family == KEY_DATE;
    case MEANS_TIME:
    case MEANS_INTERVAL:
        return family == KEY_TIME || family == KEY_INTERVAL;
    case MEANS_TIMETZ:
        return family == KEY_TIMETZ;
    case MEANS_TIMESTAMP:
    case MEANS_TIMESTAMPTZ:
        return is_timestamp(c);
    default:
        return false;
    }
}

static int make_value(const struct conversion *c, struct moment moment)
{
    enum key_family family = c->type->family;
    if (moment.infinity && (family == KEY_DATE || is_timestamp(c)))
        return conversion_parse(c, slice_of_string(moment.infinity > 0 ? "infinity" : "-infinity"));
    if (moment.infinity || moment.months != (int32_t)moment.months || moment.days != (int32_t)moment.days ||
        (!is_timestamp(c) && moment.us != (int64_t)moment.us) ||
        llabs(moment.offset_seconds) > SECONDS_PER_DAY ||
        (family == KEY_TIME && (moment.months || moment.days)))
        return error_set(c->err, "22008", NULL, "%s out of range", c->type->name);
    int64_t us = (int64_t)moment.us;
    int status;
    if (family == KEY_DATE)
        return date_make((int64_t)moment.days, c->out, c->err);
    if (family == KEY_TIME)
        status = time_make(us, c->out, c->err);
    else if (family == KEY_TIMETZ)
        status = timetz_make((struct timetz){us, (int32_t)moment.offset_seconds}, c->out, c->err);
    else if (family == KEY_INTERVAL)
        status = interval_make((struct interval){(int32_t)moment.months, (int32_t)moment.days, us}, c->arena,
                               c->out, c->err);
    else
        status = timestamp_make(moment.days * US_PER_DAY + moment.us -
                                    (__int128)moment.offset_seconds * US_PER_SECOND,
                                c->out, c->err);
    return status == 0 ? conversion_fit(c) : -1;
}

static int64_t round_divide(int64_t number, int64_t divisor)
{
    return floor_divide(number, divisor) + (floor_modulo(number, divisor) >= divisor / 2);
}

/* By default Debezium's unit follows the source column's precision, so ours must stand for that. A column
 * that states none does so only for PostgreSQL, and one of 6 digits may stand for SQL Server's 7. */
static enum time_unit unit_without_schema(const struct conversion *c)
{
    const struct reading *reading = c->reading;
    bool from_mysql = reading->connector == CONNECTOR_MYSQL;
    if (c->type->family == KEY_INTERVAL && reading->dialect == DIALECT_CONNECT && !from_mysql)
        return UNIT_US;
    if (reading->times == TIMES_CONNECT || reading->times == TIMES_NANOSECONDS)
        return reading->times == TIMES_CONNECT ? UNIT_MS : UNIT_NS;
    if (reading->times == TIMES_MICROSECONDS)
        return UNIT_US;
    if (reading->dialect != DIALECT_CONNECT || c->type->family == KEY_TIMETZ)
        return UNIT_UNKNOWN;
    if (!is_timestamp(c) && (from_mysql || reading->times == TIMES_ADAPTIVE_TIME_US))
        return UNIT_US;
    if (c->typmod == NO_TYPMOD)
        return from_mysql || reading->connector == CONNECTOR_SQL_SERVER ? UNIT_UNKNOWN : UNIT_US;
    if (c->typmod == MICROSECOND_DIGITS && reading->connector == CONNECTOR_SQL_SERVER)
        return UNIT_UNKNOWN;
    return c->typmod <= MILLISECOND_DIGITS ? UNIT_MS : UNIT_US;
}

static int convert_count(const struct conversion *c)
{
    int64_t count;
    if (!json_integer(&c->value, &count))
        return conversion_mismatch(c);
    if (c->type->family == KEY_DATE) {
        int infinity = (count == WIRE_DATE_INFINITY || count == WIRE_WRAPPED_DATE_INFINITY) -
                       (count == WIRE_DATE_MINUS_INFINITY);
        return make_value(c, (struct moment){infinity, .days = (__int128)count + UNIX_EPOCH_DAY});
    }
    if (is_timestamp(c) &&
        (count == WIRE_INFINITY || count == INT64_MAX || count == WIRE_MINUS_INFINITY || count == INT64_MIN))
        return make_value(c, (struct moment){.infinity = count > 0 ? 1 : -1});
    enum time_unit unit = c->schema->unit ? c->schema->unit : unit_without_schema(c);
    if (unit == UNIT_UNKNOWN)
        return error_set(c->err, "22007",
                         "Declare the column with the source's precision, or the table WITH (times = ...).",
                         "the event does not give the unit of a %s", c->type->name);
    __int128 us = unit == UNIT_MS   ? (__int128)count * 1000
                  : unit == UNIT_US ? count
                                    : round_divide(count, 1000);
    return make_value(c, (struct moment){.days = is_timestamp(c) ? UNIX_EPOCH_DAY : 0, .us = us});
}

enum part { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, NANOS, PICOSECONDS, OFFSET, PART_COUNT };

/* A duration's names are plural. Parts that are null or absent are 0. */
static int read_parts(const struct conversion *c, int64_t parts[PART_COUNT], int *infinity)
{
    static const char *const names[PART_COUNT] = {
        "years", "months", "days", "hours", "minutes", "seconds", "nanos", "picoseconds", "offsetSeconds"};
    struct json json = json_of(c->text);
    struct json_value name;
    bool found = false;
    for (json_enter(&json, JSON_OBJECT); json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        if (json_is(&name, "specialValue") && value.kind != JSON_NULL) {
            *infinity = json_is(&value, "POSITIVE_INFINITY") - json_is(&value, "NEGATIVE_INFINITY");
            return *infinity ? 0 : conversion_mismatch(c);
        }
        for (size_t i = 0; i < PART_COUNT && value.kind != JSON_NULL; i++) {
            if (!json_is(&name, names[i]) &&
                !slice_equal(name.text, slice_of(names[i], strlen(names[i]) - 1)))
                continue;
            if (!json_integer(&value, &parts[i]))
                return conversion_mismatch(c);
            found = true;
        }
    }
    return found ? 0 : conversion_mismatch(c);
}

static int convert_struct(const struct conversion *c)
{
    int64_t parts[PART_COUNT] = {0};
    struct moment moment = {0};
    if (read_parts(c, parts, &moment.infinity) != 0)
        return -1;
    moment.us = (__int128)parts[HOUR] * US_PER_HOUR + (__int128)parts[MINUTE] * US_PER_MINUTE +
                (__int128)parts[SECOND] * US_PER_SECOND + round_divide(parts[NANOS], 1000) +
                round_divide(parts[PICOSECONDS], 1000000);
    moment.offset_seconds = parts[OFFSET] == INT64_MIN ? INT64_MAX : parts[OFFSET];
    if (c->type->family != KEY_DATE && !is_timestamp(c)) {
        moment.months = (__int128)parts[YEAR] * 12 + parts[MONTH];
        moment.days = parts[DAY];
    } else if (!moment.infinity) {
        if (parts[YEAR] != (int32_t)parts[YEAR] || parts[MONTH] < 1 || parts[MONTH] > 12 || parts[DAY] < 1 ||
            parts[DAY] > calendar_month_length(parts[YEAR], (int)parts[MONTH]))
            return error_set(c->err, "22008", NULL, "the value's year, month and day are not a date");
        moment.days = calendar_day(parts[YEAR], (int)parts[MONTH], (int)parts[DAY]);
    }
    return make_value(c, moment);
}

/* In the isostring mode, the counts that stand for the infinities are printed like any others. */
static bool is_infinity(const struct json_value *value)
{
    static const char *const forms[] = {"infinity",  "+5877611-06-21Z", "+292278994-08-16T23:00:00Z",
                                        "-infinity", "-5877611-06-22Z", "-292275055-05-16T23:00:00Z"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (json_is(value, forms[i]))
            return true;
    return false;
}

/* ISO 8601 as Java writes it: "+" before a year of five digits, and years 0 and below for BC. */
static int parse_iso_date(const struct conversion *c)
{
    struct slice text = c->text;
    if (c->type == &type_date && text.size > 0 && text.data[text.size - 1] == 'Z')
        text.size--;
    bool sign = text.size > 1 && (text.data[0] == '+' || text.data[0] == '-') && isdigit(text.data[1]);
    size_t at = sign;
    int year = 0;
    for (; at < text.size && at < 9 && isdigit(text.data[at]); at++)
        year = year * 10 + (text.data[at] - '0');
    if (is_infinity(&c->value))
        return make_value(c, (struct moment){.infinity = text.data[0] == '-' ? -1 : 1});
    /* PostgreSQL reads more, but "01/02/2024" would be a guess, and "now" would make a replay differ. */
    if (at - sign < 4 || at == text.size || text.data[at] != '-')
        return error_set(c->err, "22007", NULL, "a %s in a string must be in ISO 8601, as in 2024-01-31",
                         c->type->name);
    char written[96];
    bool before_christ = text.data[0] == '-' || (year == 0 && at == 4);
    if ((!sign && !before_christ) || text.size > sizeof written / 2 || memchr(text.data, 0, text.size))
        return conversion_parse(c, text);
    snprintf(written, sizeof written, "%04d%.*s%s", year + before_christ, (int)(text.size - at),
             text.data + at, before_christ ? " BC" : "");
    return conversion_parse(c, slice_of_string(written));
}

static int convert_string(const struct conversion *c)
{
    if (c->type->family == KEY_DATE || is_timestamp(c))
        return parse_iso_date(c);
    struct slice text = c->text;
    if (c->schema->meaning == MEANS_TIME && text.size > 0 && text.data[text.size - 1] == 'Z')
        text.size--;
    if (c->type->family != KEY_INTERVAL && (text.size == 0 || !isdigit(text.data[0])))
        return error_set(c->err, "22007", NULL, "a time in a string must be in ISO 8601, as in 23:59:59");
    return conversion_parse(c, text);
}

int convert_time(const struct conversion *c)
{
    if (!suits_column(c))
        return conversion_mismatch(c);
    return c->value.kind == JSON_STRING   ? convert_string(c)
           : c->value.kind == JSON_OBJECT ? convert_struct(c)
                                          : convert_count(c);
}
