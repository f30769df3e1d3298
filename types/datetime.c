/* date, timestamp and timestamptz, printed in the ISO style. */
#include "types/datetime.h"

#include <sys/param.h>

#include "types/clock_time.h"
#include "types/datetime_parse.h"
#include "types/digits.h"
#include "types/zone.h"

int date_make(int64_t days, struct value *out, struct error *err)
{
    if (!date_in_range(days))
        return error_set(err, "22008", NULL, "date out of range");
    *out = value_integer(days);
    return 0;
}

int timestamp_make(__int128 us, struct value *out, struct error *err)
{
    if (!timestamp_in_range(us))
        return error_set(err, "22008", NULL, "timestamp out of range");
    *out = value_integer((int64_t)us);
    return 0;
}

int64_t timestamp_to_local(int64_t instant, const struct time_zone *zone)
{
    /* Offsets are under a week, and there are eight days between the last timestamp and INT64_MAX. */
    return instant + zone_offset_at(zone, floor_divide(instant, US_PER_SECOND)) * US_PER_SECOND;
}

__int128 timestamp_from_local(__int128 local, const struct time_zone *zone)
{
    if (!zone)
        return local;
    int64_t seconds = (int64_t)(local / US_PER_SECOND) - (local % US_PER_SECOND < 0);
    return local - (__int128)zone_offset_of_local(zone, seconds) * US_PER_SECOND;
}

static int date_from_text(const struct input *input, struct value *out)
{
    struct parsed_datetime parsed;
    if (datetime_parse(input, &parsed) != 0)
        return -1;
    if (parsed.infinity)
        parsed.day = parsed.infinity < 0 ? DATE_MINUS_INFINITY : DATE_INFINITY;
    else if (!date_in_range(parsed.day))
        return error_set(input->err, "22008", NULL, "date out of range: \"%.*s\"", QUOTED(input->bytes));
    *out = value_integer(parsed.day);
    return 0;
}

static int timestamp_from_text(const struct input *input, struct value *out)
{
    struct parsed_datetime parsed;
    if (datetime_parse(input, &parsed) != 0)
        return -1;
    __int128 us = (__int128)parsed.day * US_PER_DAY + parsed.time_us;
    if (input->type == &type_timestamptz)
        us = timestamp_from_local(us, parsed.zone) - (__int128)parsed.offset_seconds * US_PER_SECOND;
    us += parsed.fraction_us;
    if (parsed.infinity)
        us = parsed.infinity < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY;
    else if (!timestamp_in_range(us))
        return error_set(input->err, "22008", NULL, "timestamp out of range: \"%.*s\"", QUOTED(input->bytes));
    *out = value_integer((int64_t)us);
    return 0;
}

static uint8_t *put_field(uint8_t *to, char separator, int64_t number)
{
    *to = (uint8_t)separator;
    return digits_put(to + 1, (uint64_t)number, 2);
}

static uint8_t *put_date(uint8_t *to, struct civil_date date)
{
    to = digits_put(to, (uint64_t)(date.year > 0 ? date.year : 1 - date.year), 4);
    return put_field(put_field(to, '-', date.month), '-', date.day);
}

uint8_t *clock_put(uint8_t *to, uint64_t us)
{
    to = digits_put(to, us / US_PER_HOUR, 2);
    us %= US_PER_HOUR;
    to = put_field(to, ':', (int64_t)us / US_PER_MINUTE);
    to = put_field(to, ':', (int64_t)us / US_PER_SECOND % 60);
    if (us % US_PER_SECOND == 0)
        return to;
    *to = '.';
    to = digits_put(to + 1, (uint64_t)(us % US_PER_SECOND), MAX_PRECISION);
    while (to[-1] == '0')
        to--;
    return to;
}

static void append_with_era(struct buffer *out, const uint8_t *text, const uint8_t *end,
                            struct civil_date date)
{
    buffer_append(out, text, (size_t)(end - text));
    if (date.year <= 0)
        buffer_append_string(out, " BC");
}

static void append_infinity(const struct value *value, struct buffer *out)
{
    buffer_append_string(out, value->integer < 0 ? "-infinity" : "infinity");
}

static void date_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    if (!date_in_range(value->integer)) {
        append_infinity(value, out);
        return;
    }
    uint8_t text[DATETIME_TEXT_MAX_BYTES];
    struct civil_date date = calendar_date(value->integer);
    append_with_era(out, text, put_date(text, date), date);
}

/* `zoned` is NULL for a timestamp without zone. */
static void print_timestamp(const struct value *value, const struct format *zoned, struct buffer *out)
{
    if (!timestamp_is_finite(value->integer)) {
        append_infinity(value, out);
        return;
    }
    uint8_t text[DATETIME_TEXT_MAX_BYTES];
    int64_t local = zoned ? timestamp_to_local(value->integer, zoned->zone) : value->integer;
    struct civil_date date = calendar_date(floor_divide(local, US_PER_DAY));
    uint8_t *end = put_date(text, date);
    *end = ' ';
    end = clock_put(end + 1, (uint64_t)floor_modulo(local, US_PER_DAY));
    if (zoned)
        end = zone_put_offset(end, (int32_t)((local - value->integer) / US_PER_SECOND));
    append_with_era(out, text, end, date);
}

static void timestamp_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    print_timestamp(value, NULL, out);
}

static int date_from_binary(const struct input *input, struct value *out)
{
    int32_t days = (int32_t)load_be32(input->bytes.data);
    *out = value_integer(days);
    return days == DATE_MINUS_INFINITY || days == DATE_INFINITY ? 0 : date_make(days, out, input->err);
}

/* Today's timestamps would fill eight bytes as varints too, and load more slowly. */
static const uint8_t *timestamp_load(const uint8_t *stored, struct value *out)
{
    *out = value_integer((int64_t)load_be64(stored));
    return stored + sizeof(int64_t);
}

static int timestamp_from_binary(const struct input *input, struct value *out)
{
    timestamp_load(input->bytes.data, out);
    if (!timestamp_is_finite(out->integer))
        return 0;
    return timestamp_make(out->integer, out, input->err);
}

static bool is_timestamp(const struct type *type)
{
    return type == &type_timestamp || type == &type_timestamptz;
}

static bool is_zoned(const struct type *type)
{
    return type == &type_timestamptz || type == &type_timetz;
}

int precision_make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                          struct error *err)
{
    if (count != 1)
        return error_set(err, "22023", NULL, "invalid type modifier");
    if (modifiers[0] < 0)
        return error_set(err, "22023", NULL, "TIME%s(%d)%s precision must not be negative",
                         is_timestamp(type) ? "STAMP" : "", modifiers[0],
                         is_zoned(type) ? " WITH TIME ZONE" : "");
    *typmod = MIN(modifiers[0], MAX_PRECISION);
    return 0;
}

void precision_describe(const struct type *type, int32_t typmod, struct buffer *out)
{
    buffer_printf(out, "time%s(%d) with%s time zone", is_timestamp(type) ? "stamp" : "", typmod,
                  is_zoned(type) ? "" : "out");
}

__int128 precision_round(int64_t us, int32_t precision)
{
    if (precision >= MAX_PRECISION)
        return us;
    uint64_t unit = powers_of_ten[MAX_PRECISION - precision];
    return (__int128)((magnitude_of(us) + unit / 2) / unit * unit) * (us < 0 ? -1 : 1);
}

/* As in PostgreSQL, the last timestamp can round to just beyond the range. */
static int fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
               struct error *err)
{
    (void)explicit_cast, (void)arena, (void)err;
    if (timestamp_in_range(value->integer))
        value->integer = (int64_t)precision_round(value->integer, typmod);
    return 0;
}

static const struct typmod_methods typmods = {precision_make_typmod, precision_describe, fit};
static const struct type_methods date_methods = {date_from_text,      date_to_text,  date_from_binary,
                                                 integer_to_binary32, integer_store, integer_load,
                                                 &integer_keys};
static const struct type_methods timestamp_methods = {
    timestamp_from_text, timestamp_to_text, timestamp_from_binary, integer_to_binary64,
    integer_to_binary64, timestamp_load,    &integer_keys,         &typmods};
static const struct type_methods timestamptz_methods = {
    timestamp_from_text, print_timestamp, timestamp_from_binary, integer_to_binary64,
    integer_to_binary64, timestamp_load,  &integer_keys,         &typmods};

const struct type type_date = {1082, "date", "date", 4, KEY_DATE, true, &date_methods};
const struct type type_timestamp = {1114, "timestamp",       "timestamp without time zone", 8, KEY_TIMESTAMP,
                                    true, &timestamp_methods};
const struct type type_timestamptz = {
    1184, "timestamptz", "timestamp with time zone", 8, KEY_TIMESTAMPTZ, true, &timestamptz_methods};
