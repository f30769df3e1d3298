/* time and timetz. A timetz is one integer that orders as PostgreSQL orders them: the time in Greenwich, and
 * in the bits below that the offset to the west. */
#include "types/time.h"

#include "types/clock_time.h"
#include "types/datetime.h"
#include "types/datetime_parse.h"
#include "types/zone.h"

/* A session's zone can be almost a week from Greenwich, which is more than input may name. */
enum { OFFSET_LIMIT_SECONDS = 16 * 3600, OFFSET_SPAN = 1 << 21 };

int time_make(int64_t us, struct value *out, struct error *err)
{
    if (us < 0 || us > US_PER_DAY)
        return error_set(err, "22008", NULL, "time out of range");
    *out = value_integer(us);
    return 0;
}

struct value timetz_value(struct timetz time)
{
    int64_t in_greenwich = time.us - time.offset_seconds * US_PER_SECOND;
    return value_integer(in_greenwich * OFFSET_SPAN + OFFSET_SPAN / 2 - time.offset_seconds);
}

int timetz_make(struct timetz time, struct value *out, struct error *err)
{
    if (time_make(time.us, out, err) != 0)
        return -1;
    if (time.offset_seconds <= -OFFSET_LIMIT_SECONDS || time.offset_seconds >= OFFSET_LIMIT_SECONDS)
        return error_set(err, "22009", NULL, "time zone displacement out of range");
    *out = timetz_value(time);
    return 0;
}

struct timetz timetz_of(const struct value *value)
{
    int32_t offset = OFFSET_SPAN / 2 - (int32_t)floor_modulo(value->integer, OFFSET_SPAN);
    return (struct timetz){floor_divide(value->integer, OFFSET_SPAN) + offset * US_PER_SECOND, offset};
}

static int from_text(const struct input *input, struct value *out)
{
    struct parsed_datetime parsed;
    if (datetime_parse(input, &parsed) != 0)
        return -1;
    struct timetz time = {parsed.time_us + parsed.fraction_us, parsed.offset_seconds};
    if (parsed.zone)
        time.offset_seconds =
            zone_offset_of_local(parsed.zone, parsed.day * SECONDS_PER_DAY + parsed.time_us / US_PER_SECOND);
    *out = input->type == &type_time ? value_integer(time.us) : timetz_value(time);
    return 0;
}

static void time_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    uint8_t text[DATETIME_TEXT_MAX_BYTES];
    buffer_append(out, text, (size_t)(clock_put(text, (uint64_t)value->integer) - text));
}

static void timetz_to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    struct timetz time = timetz_of(value);
    uint8_t text[DATETIME_TEXT_MAX_BYTES];
    uint8_t *end = zone_put_offset(clock_put(text, (uint64_t)time.us), time.offset_seconds);
    buffer_append(out, text, (size_t)(end - text));
}

static int from_binary(const struct input *input, struct value *out)
{
    int64_t us = (int64_t)load_be64(input->bytes.data);
    if (input->type == &type_time)
        return time_make(us, out, input->err);
    return timetz_make((struct timetz){us, (int32_t)(0 - load_be32(input->bytes.data + 8))}, out, input->err);
}

static void timetz_to_binary(const struct value *value, struct buffer *out)
{
    struct timetz time = timetz_of(value);
    buffer_append_be64(out, (uint64_t)time.us);
    buffer_append_be32(out, (uint32_t)-time.offset_seconds);
}

static int time_fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
                    struct error *err)
{
    (void)explicit_cast, (void)arena;
    return time_make((int64_t)precision_round(value->integer, typmod), value, err);
}

static int timetz_fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
                      struct error *err)
{
    (void)explicit_cast, (void)arena, (void)err;
    struct timetz time = timetz_of(value);
    *value = timetz_value((struct timetz){(int64_t)precision_round(time.us, typmod), time.offset_seconds});
    return 0;
}

static const struct typmod_methods time_typmod = {precision_make_typmod, precision_describe, time_fit};
static const struct typmod_methods timetz_typmod = {precision_make_typmod, precision_describe, timetz_fit};
static const struct type_methods time_methods = {from_text,           time_to_text,  from_binary,
                                                 integer_to_binary64, integer_store, integer_load,
                                                 &integer_keys,       &time_typmod};
static const struct type_methods timetz_methods = {from_text,        timetz_to_text, from_binary,
                                                   timetz_to_binary, integer_store,  integer_load,
                                                   &integer_keys,    &timetz_typmod};

const struct type type_time = {1083, "time", "time without time zone", 8, KEY_TIME, true, &time_methods};
const struct type type_timetz = {1266,       "timetz", "time with time zone", 12,
                                 KEY_TIMETZ, true,     &timetz_methods};
