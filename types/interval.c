/* interval, printed in the style "postgres". A value holds the binary form. Intervals compare by their
 * length, with 30 days to a month, so '1 mon' equals '30 days' and their key is not exact. */
#include "types/interval.h"

#include <sys/param.h>

#include "types/clock_time.h"
#include "types/digits.h"

enum { INTERVAL_BYTES = 16, ANY_PRECISION = 0xffff };

static const struct {
    int32_t fields;
    const char *words;
} ranges[] = {
    {ALL_FIELDS, ""},
    {FIELD_YEAR, " year"},
    {FIELD_MONTH, " month"},
    {FIELD_DAY, " day"},
    {FIELD_HOUR, " hour"},
    {FIELD_MINUTE, " minute"},
    {FIELD_SECOND, " second"},
    {FIELD_YEAR | FIELD_MONTH, " year to month"},
    {FIELD_DAY | FIELD_HOUR, " day to hour"},
    {FIELD_DAY | FIELD_HOUR | FIELD_MINUTE, " day to minute"},
    {FIELD_DAY | FIELD_HOUR | FIELD_MINUTE | FIELD_SECOND, " day to second"},
    {FIELD_HOUR | FIELD_MINUTE, " hour to minute"},
    {FIELD_HOUR | FIELD_MINUTE | FIELD_SECOND, " hour to second"},
    {FIELD_MINUTE | FIELD_SECOND, " minute to second"},
};

int interval_make(struct interval interval, struct arena *arena, struct value *out, struct error *err)
{
    uint8_t *bytes = arena_alloc(arena, INTERVAL_BYTES);
    if (!bytes)
        return error_no_memory(err);
    store_be64(bytes, (uint64_t)interval.us);
    store_be32(bytes + 8, (uint32_t)interval.days);
    store_be32(bytes + 12, (uint32_t)interval.months);
    *out = value_bytes(bytes, INTERVAL_BYTES);
    return 0;
}

int interval_make_checked(__int128 months, __int128 days, __int128 us, struct arena *arena, struct value *out,
                          struct error *err)
{
    struct interval interval = {(int32_t)months, (int32_t)days, (int64_t)us};
    if (interval.months != months || interval.days != days || interval.us != us)
        return error_set(err, "22008", NULL, "interval out of range");
    return interval_make(interval, arena, out, err);
}

struct interval interval_of(const struct value *value)
{
    return (struct interval){(int32_t)load_be32(value->data + 12), (int32_t)load_be32(value->data + 8),
                             (int64_t)load_be64(value->data)};
}

static void to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    static const char *const units[] = {"year", "mon", "day"};
    struct interval interval = interval_of(value);
    int32_t counts[] = {interval.months / 12, interval.months % 12, interval.days};
    const char *space = "", *plus = ""; /* a plus sign is shown only after a negative part */
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] == 0)
            continue;
        buffer_printf(out, "%s%s%d %s%s", space, counts[i] > 0 ? plus : "", counts[i], units[i],
                      counts[i] == 1 ? "" : "s");
        space = " ";
        plus = counts[i] < 0 ? "+" : "";
    }
    if (interval.us == 0 && *space)
        return;
    buffer_append_string(out, space);
    buffer_append_string(out, interval.us < 0 ? "-" : plus);
    uint8_t text[DATETIME_TEXT_MAX_BYTES];
    buffer_append(out, text, (size_t)(clock_put(text, magnitude_of(interval.us)) - text));
}

static int from_binary(const struct input *input, struct value *out)
{
    *out = value_bytes(input->bytes.data, INTERVAL_BYTES);
    return 0;
}

static const uint8_t *load(const uint8_t *stored, struct value *out)
{
    *out = value_bytes(stored, INTERVAL_BYTES);
    return stored + INTERVAL_BYTES;
}

/* Whole days, and the microseconds left over. */
struct length {
    struct value days, us;
};

static struct length length_of(const struct value *value)
{
    struct interval interval = interval_of(value);
    int64_t days = (int64_t)interval.months * DAYS_PER_MONTH + interval.days;
    return (struct length){value_integer(days + floor_divide(interval.us, US_PER_DAY)),
                           value_integer(floor_modulo(interval.us, US_PER_DAY))};
}

static int compare(const struct value *a, const struct value *b)
{
    struct length x = length_of(a), y = length_of(b);
    int order = integer_keys.compare(&x.days, &y.days);
    return order ? order : integer_keys.compare(&x.us, &y.us);
}

static void append_key(const struct value *value, struct buffer *out)
{
    struct length length = length_of(value);
    integer_keys.append(&length.days, out);
    integer_keys.append(&length.us, out);
}

static const uint8_t *skip_key(const uint8_t *part, uint8_t flip)
{
    return integer_keys.skip(integer_keys.skip(part, flip), flip);
}

/* NULL if SQL has no such range. */
static const char *range_words(int32_t fields)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (ranges[i].fields == fields)
            return ranges[i].words;
    return NULL;
}

/* The grammar gives the fields, and then any precision. */
static int make_typmod(const struct type *type, const int32_t *modifiers, size_t count, int32_t *typmod,
                       struct error *err)
{
    (void)type;
    if (count > 2 || !range_words(modifiers[0]))
        return error_set(err, "22023", NULL, "invalid INTERVAL type modifier");
    if (count == 2 && modifiers[1] < 0)
        return error_set(err, "22023", NULL, "INTERVAL(%d) precision must not be negative", modifiers[1]);
    if (count == 2 || modifiers[0] != ALL_FIELDS)
        *typmod = modifiers[0] << 16 | (count == 2 ? MIN(modifiers[1], MAX_PRECISION) : ANY_PRECISION);
    return 0;
}

static void describe(const struct type *type, int32_t typmod, struct buffer *out)
{
    buffer_printf(out, "%s%s", type->sql_name, range_words(interval_fields(typmod)));
    if ((typmod & ANY_PRECISION) != ANY_PRECISION)
        buffer_printf(out, "(%d)", typmod & ANY_PRECISION);
}

/* Only what is finer than the last field is dropped. */
static int fit(int32_t typmod, bool explicit_cast, struct arena *arena, struct value *value,
               struct error *err)
{
    (void)explicit_cast;
    struct interval interval = interval_of(value);
    enum interval_field last = interval_last_field(typmod);
    if (last == FIELD_YEAR)
        interval.months -= interval.months % 12;
    if (last < FIELD_DAY)
        interval.days = 0;
    if (last < FIELD_HOUR)
        interval.us = 0;
    else if (last < FIELD_SECOND)
        interval.us -= interval.us % (last == FIELD_HOUR ? US_PER_HOUR : US_PER_MINUTE);
    return interval_make_checked(interval.months, interval.days,
                                 precision_round(interval.us, typmod & ANY_PRECISION), arena, value, err);
}

static const struct key_methods keys = {compare, append_key, skip_key};
static const struct typmod_methods typmod_methods = {make_typmod, describe, fit};
static const struct type_methods methods = {interval_from_text, to_text, from_binary, bytes_to_binary,
                                            bytes_to_binary,    load,    &keys,       &typmod_methods};

const struct type type_interval = {1186,         "interval", "interval", INTERVAL_BYTES,
                                   KEY_INTERVAL, false,      &methods};
