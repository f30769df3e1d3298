/* to_char() of timestamps and intervals. */
#include <inttypes.h>
#include <stdlib.h>

#include "sql/functions/template/template.h"
#include "types/ascii.h"
#include "types/datetime.h"
#include "types/digits.h"
#include "types/interval.h"
#include "types/zone.h"

enum { NAME_WIDTH = 9, ROMAN_WIDTH = 4 };

/* An interval's fields may be negative, and its hours many. */
struct fields {
    bool of_interval;
    struct civil_date date;
    int64_t day, day_of_year, time_us;
    int offset_seconds;
    const char *zone_name;
};

static int64_t number_of(const struct fields *fields, enum pattern_id id)
{
    int64_t year = fields->date.year, hours = fields->time_us / US_PER_HOUR;
    int64_t iso_year = calendar_iso_year(fields->day), iso_day = fields->day - calendar_iso_start(iso_year);
    switch (id) {
    case CENTURY:
        return fields->of_interval ? year / 100 : year > 0 ? (year - 1) / 100 + 1 : year / 100 - 1;
    case DAY_OF_YEAR:
        return fields->day_of_year;
    case DAY_OF_MONTH:
        return fields->date.day;
    case DAY_OF_WEEK:
        return calendar_weekday(fields->day) + 1;
    case ISO_DAY_OF_YEAR:
        return iso_day + 1;
    case ISO_DAY_OF_WEEK:
        return iso_day % 7 + 1;
    case ISO_WEEK:
        return iso_day / 7 + 1;
    case ISO_YEAR:
        return iso_year > 0 ? iso_year : 1 - iso_year;
    case JULIAN_DAY:
        return fields->day - JULIAN_EPOCH_DAY;
    case HOUR_24:
        return hours;
    case HOUR_12:
        return hours % 12 ? hours % 12 : 12;
    case MINUTE:
        return fields->time_us / US_PER_MINUTE % 60;
    case SECOND:
        return fields->time_us / US_PER_SECOND % 60;
    case SECOND_OF_DAY:
        return fields->time_us / US_PER_SECOND;
    case MONTH:
        return fields->date.month;
    case QUARTER:
        return (fields->date.month - 1) / 3 + 1;
    case WEEK_OF_YEAR:
        return (int32_t)(fields->day_of_year - 1) / 7 + 1;
    case WEEK_OF_MONTH:
        return (int32_t)((int64_t)fields->date.day - 1) / 7 + 1;
    case YEAR:
    case GROUPED_YEAR:
        return year > 0 || fields->of_interval ? year : 1 - year;
    case ZONE_MINUTE:
        return abs(fields->offset_seconds) / 60 % 60;
    default:
        return fields->time_us % US_PER_SECOND;
    }
}

static void append_number(const struct fields *fields, const struct pattern *pattern, struct buffer *out)
{
    enum pattern_id id = pattern->id;
    int64_t number = number_of(fields, id);
    bool is_fraction = id == MILLISECOND || id == MICROSECOND || id == FRACTION;
    /* A minus sign takes the place of a digit in some fields, and not in others. */
    bool widens =
        (id >= HOUR_24 && id <= SECOND) || id == MONTH || id == CENTURY || (id == YEAR && pattern->width > 1);
    int width = pattern->width + (widens && (id == HOUR_12 ? fields->time_us <= -US_PER_HOUR : number < 0));
    if (is_fraction)
        number /= (int64_t)powers_of_ten[6 - width];
    else if (id == SECOND_OF_DAY || (pattern->compact && id != ZONE_MINUTE))
        width = 0;
    if ((id == YEAR || id == ISO_YEAR) && pattern->width < 4)
        number %= (int64_t)powers_of_ten[pattern->width];
    if (id == QUARTER && fields->date.month == 0)
        return;
    size_t start = out->size;
    if (id == GROUPED_YEAR)
        buffer_printf(out, "%" PRId64 ",%03" PRId64, number / 1000, number % 1000);
    else
        buffer_printf(out, "%0*" PRId64, width, number);
    if (pattern->ordinal && id != ZONE_MINUTE && !out->failed)
        template_append_ordinal(slice_after(buffer_slice(out), start), pattern->ordinal, out);
}

/* In the case that the pattern is written in. */
static void append_word(const struct pattern *pattern, const char *word, size_t padded, struct buffer *out)
{
    uint8_t first = pattern->text.data[0], second = pattern->text.data[1];
    size_t size = pattern->width ? (size_t)pattern->width : strlen(word);
    for (size_t i = 0; i < size; i++)
        buffer_append_byte(out, first >= 'a'   ? ascii_lower((uint8_t)word[i])
                                : second < 'a' ? ascii_upper((uint8_t)word[i])
                                               : (uint8_t)word[i]);
    for (; !pattern->compact && !pattern->width && size < padded; size++)
        buffer_append_byte(out, ' ');
}

static void append_offset(const struct fields *fields, const struct pattern *pattern, struct buffer *out)
{
    int seconds = abs(fields->offset_seconds);
    bool whole = pattern->id == ZONE_OFFSET;
    buffer_printf(out, "%c%0*d", fields->offset_seconds < 0 ? '-' : '+', whole && pattern->compact ? 0 : 2,
                  seconds / 3600);
    if (whole && seconds % 3600)
        buffer_printf(out, ":%02d", seconds / 60 % 60);
}

static void append_pattern(const struct fields *fields, const struct pattern *pattern, struct buffer *out)
{
    static const char *const eras[][2] = {{"AD", "BC"}, {"A.D.", "B.C."}}, *const halves[][2] = {
                                                                               {"AM", "PM"},
                                                                               {"A.M.", "P.M."}};
    bool dotted = pattern->text.size == 4;
    size_t padded = pattern->translated ? 0 : NAME_WIDTH;
    int month = fields->date.month;
    if (pattern->id == LITERAL)
        buffer_append(out, pattern->text.data, pattern->text.size);
    else if (pattern->id <= LAST_NUMERIC)
        append_number(fields, pattern, out);
    else if (pattern->id == ERA)
        append_word(pattern, eras[dotted][fields->date.year <= 0], 0, out);
    else if (pattern->id == MERIDIEM)
        append_word(pattern, halves[dotted][fields->time_us % US_PER_DAY >= 12 * US_PER_HOUR], 0, out);
    else if (pattern->id == DAY_NAME)
        append_word(pattern, day_names[calendar_weekday(fields->day)], padded, out);
    else if (pattern->id == MONTH_NAME)
        append_word(pattern, month_names[month - 1], padded, out);
    else if (pattern->id == ROMAN_MONTH &&
             (month || fields->date.year)) /* An interval's count back from XII. */
        append_word(pattern,
                    roman_months[month > 0               ? month - 1
                                 : month < 0             ? 12 + month
                                 : fields->date.year > 0 ? 11
                                                         : 0],
                    ROMAN_WIDTH, out);
    else if (pattern->id == ZONE_HOUR || pattern->id == ZONE_OFFSET)
        append_offset(fields, pattern, out);
    else if (pattern->id == ZONE_NAME && pattern->text.data[0] == 'T')
        buffer_append_string(out, fields->zone_name);
    else if (pattern->id == ZONE_NAME)
        append_word(pattern, fields->zone_name, 0, out);
}

static int check_for_interval(const struct call *call, const struct pattern *pattern)
{
    enum pattern_id id = pattern->id;
    if (id == DAY_OF_WEEK || id == ISO_DAY_OF_WEEK ||
        (id >= ZONE_MINUTE && id != MERIDIEM && id != ROMAN_MONTH && id != FIXED))
        return error_set(call->err, "22007", "Intervals are not tied to specific calendar dates.",
                         "invalid format specification for an interval value");
    if (id >= ISO_DAY_OF_YEAR && id <= JULIAN_DAY)
        return error_set(call->err, "0A000", NULL, "\"%.*s\" of an interval is not supported",
                         (int)pattern->text.size, (const char *)pattern->text.data);
    return 0;
}

static int write_fields(const struct call *call, const struct fields *fields, struct value *out)
{
    struct template template;
    if (call->args[1].size == 0)
        return result_value(out, value_null());
    uint8_t space[128];
    struct buffer text = buffer_over(space, sizeof space);
    int status = template_of_dates(call, &template);
    for (size_t i = 0; status == 0 && i < template.count; i++)
        if (!fields->of_interval || (status = check_for_interval(call, &template.list[i])) == 0)
            append_pattern(fields, &template.list[i], &text);
    return result_built(call, status, &text, out);
}

static int write_timestamp(const struct call *call, struct value *out)
{
    int64_t us = call->args[0].integer;
    if (!timestamp_is_finite(us))
        return result_value(out, value_null());
    bool zoned = call->routine->arg_types[0] == &type_timestamptz;
    const struct time_zone *zone = zoned ? call->environment->format.zone : NULL;
    int64_t local = timestamp_to_local(us, zone), day = floor_divide(local, US_PER_DAY);
    struct civil_date date = calendar_date(day);
    struct fields fields = {
        .date = date,
        .day = day,
        .day_of_year = day - calendar_day(date.year, 1, 1) + 1,
        .time_us = floor_modulo(local, US_PER_DAY),
        .offset_seconds = (int)((local - us) / US_PER_SECOND),
        .zone_name = zoned ? zone_label_at(zone, floor_divide(us, US_PER_SECOND)) : "",
    };
    return write_fields(call, &fields, out);
}

static int write_interval(const struct call *call, struct value *out)
{
    struct interval given = interval_of(&call->args[0]);
    struct fields fields = {
        .of_interval = true,
        .date = {given.months / 12, given.months % 12, given.days},
        .day_of_year =
            (int32_t)((int64_t)given.months * DAYS_PER_MONTH + given.days), /* which wraps in PostgreSQL */
        .time_us = given.us,
    };
    return write_fields(call, &fields, out);
}

const struct implementation date_writing_functions[] = {
    {"to_char", "mt", write_timestamp},
    {"to_char", "zt", write_timestamp},
    {"to_char", "vt", write_interval},
    {0},
};
