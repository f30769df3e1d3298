#include <math.h>

#include "check.h"
#include "types/array.h"
#include "types/datetime.h"
#include "types/enum.h"
#include "types/interval.h"
#include "types/key.h"
#include "types/numeric.h"
#include "types/time.h"

enum { ROUNDS = 4000 };

static uint64_t seed;
static struct arena arena;
static struct error err;

static uint64_t below(uint64_t limit)
{
    return check_random(&seed) % limit;
}

/* Of any length up to `bits`, so that small numbers and equal pairs are common. */
static int64_t random_integer(int bits)
{
    return (int64_t)check_random(&seed) >> (63 - below((uint64_t)bits));
}

static struct value random_float(const struct type *type)
{
    static const double edges[] = {0, -0.0, INFINITY, -INFINITY, NAN, 5e-324};
    double real = below(8) ? ldexp((double)random_integer(54),
                                   (int)below(2000) / (below(2) ? 1 : 100) - 1000 * (int)below(2))
                           : edges[below(COUNT_OF(edges))];
    return value_real(type == &type_float4 ? (float)real : real);
}

static struct value random_numeric(void)
{
    if (below(16) == 0)
        return numeric_special(NUMERIC_MINUS_INFINITY + below(3));
    struct value value;
    __int128 unscaled = (__int128)random_integer(64) * (below(3) ? 1 : random_integer(64));
    CHECK(numeric_from_int128(unscaled, (int)below(below(4) ? 4 : 300), &arena, &value, &err) == 0,
          "it is made");
    return value;
}

static struct value random_string(const struct type *type)
{
    bool binary = type == &type_bytea || type == &type_uuid;
    size_t size = type == &type_uuid ? 16 : below(5);
    uint8_t *bytes = arena_alloc(&arena, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(binary ? "\0\1\2\xff" : "\1 ab")[below(4)];
    return value_bytes(bytes, size);
}

static void append_random_json(struct buffer *out, int depth)
{
    static const char *const scalars[] = {"null",  "true",    "false",       "0",       "-0.50", "-10",
                                          "-9.5",  "1",       "1.00",        "10",      "1e-1",  "\"\"",
                                          "\"a\"", "\"\\n\"", "\"\\u0001\"", "\"\\\"\""};
    if (depth == 0 || below(2)) {
        buffer_append_string(out, scalars[below(COUNT_OF(scalars))]);
        return;
    }
    bool object = below(2);
    buffer_append_byte(out, object ? '{' : '[');
    for (uint64_t left = below(3); left > 0; left--) {
        if (object)
            buffer_printf(out, "\"%s\":", &"ab"[below(3)]);
        append_random_json(out, depth - 1);
        buffer_append_string(out, left > 1 ? "," : "");
    }
    buffer_append_byte(out, object ? '}' : ']');
}

static struct value random_through_text(const struct type *type)
{
    struct buffer text = {0};
    if (type->family == KEY_ENUM) {
        size_t count;
        const struct slice *labels = enum_labels(type, &count), *label = &labels[below(count)];
        buffer_append(&text, label->data, label->size);
    } else {
        append_random_json(&text, 3);
    }
    struct value value;
    CHECK(value_from_buffer(&text, &arena, &value, &err) == 0 &&
              value_from_text(type, NO_TYPMOD, value_slice(&value), &format_default, &arena, &value, &err) ==
                  0,
          "it is read");
    return value;
}

static struct value random_value(const struct type *type);

static struct value random_array(const struct type *type)
{
    struct array_shape shape = {
        1 + (int)below(2), {(int32_t)below(3), 1 + (int32_t)below(2)}, {1 - (int32_t)below(3), 1}};
    struct value elements[4], array;
    const struct type *element = type->element;
    CHECK(element != NULL, "an array has an element type");
    for (size_t i = 0; i < COUNT_OF(elements); i++)
        elements[i] = below(4) ? random_value(element) : value_null();
    CHECK(array_make_shaped(type, &shape, elements, &arena, &array, &err) == 0, "it is made");
    return array;
}

static struct value random_interval(void)
{
    struct interval interval = {(int32_t)random_integer(32), (int32_t)random_integer(32), random_integer(63)};
    struct value value;
    CHECK(interval_make(interval, &arena, &value, &err) == 0, "it is made");
    return value;
}

static struct value random_value(const struct type *type)
{
    switch (type->family) {
    case KEY_BOOL:
        return value_integer((int64_t)below(2));
    case KEY_INTEGER:
        return value_integer(random_integer(8 * type->length));
    case KEY_FLOAT:
        return random_float(type);
    case KEY_NUMERIC:
        return random_numeric();
    case KEY_DATE: {
        int64_t date = random_integer(32);
        return value_integer(date_in_range(date) ? date : DATE_MINUS_INFINITY);
    }
    case KEY_TIMESTAMP:
    case KEY_TIMESTAMPTZ: {
        int64_t us = random_integer(64);
        return value_integer(timestamp_in_range(us) ? us : TIMESTAMP_INFINITY);
    }
    case KEY_TIME:
        return value_integer((int64_t)below(US_PER_DAY + 1));
    case KEY_TIMETZ:
        return timetz_value((struct timetz){(int64_t)below(25) * US_PER_HOUR, (int32_t)random_integer(16)});
    case KEY_INTERVAL:
        return random_interval();
    case KEY_JSON:
    case KEY_JSONB:
    case KEY_ENUM:
        return random_through_text(type);
    case KEY_ARRAY:
        return random_array(type);
    default:
        return random_string(type);
    }
}

/* Equal, and printed alike too. */
static bool identical(const struct type *type, const struct value *a, const struct value *b)
{
    struct buffer x = {0}, y = {0};
    value_to_text(type, a, &format_default, &x);
    value_to_text(type, b, &format_default, &y);
    bool same = value_compare(type, a, b) == 0 && a->size == b->size &&
                slice_equal(buffer_slice(&x), buffer_slice(&y));
    buffer_free(&x);
    buffer_free(&y);
    return same;
}

static int sign_of(int number)
{
    return (number > 0) - (number < 0);
}

static void check_keys(const struct type *type, const struct value *a, const struct value *b,
                       struct key_order order)
{
    struct buffer x = {0}, y = {0};
    key_append(type, a, order, &x);
    key_append(type, b, order, &y);
    int expected = sign_of(value_compare(type, a, b)) * (order.descending ? -1 : 1);
    CHECK(sign_of(memcmp(x.data, y.data, x.size < y.size ? x.size : y.size)) == expected,
          "keys order as values do, and none is a prefix of another");
    CHECK(x.data[0] != KEY_NULL_FIRST && x.data[0] != KEY_NULL_LAST, "a key lies between the marks for NULL");
    CHECK(key_skip(type, x.data, order) == x.data + x.size, "a key can be skipped");
    struct value back;
    CHECK(!type->key_is_exact ||
              (key_read(type, x.data, order, &arena, &back) == x.data + x.size && identical(type, a, &back)),
          "an exact key can be read");
    buffer_free(&x);
    buffer_free(&y);
}

static void check_round_trips(const struct type *type, const struct value *value, const struct format *format)
{
    struct buffer form = {0};
    struct value back;
    value_to_text(type, value, format, &form);
    CHECK(value_from_text(type, NO_TYPMOD, buffer_slice(&form), format, &arena, &back, &err) == 0 &&
              identical(type, value, &back),
          buffer_string(&form));
    buffer_clear(&form);
    value_store(type, value, &form);
    CHECK(value_load(type, form.data, &back) == form.data + form.size && identical(type, value, &back),
          "the stored form loads");
    buffer_clear(&form);
    value_to_binary(type, value, &form);
    CHECK(value_from_binary(type, buffer_slice(&form), &arena, &back, &err) == 0 &&
              identical(type, value, &back),
          "the binary form reads back");
    if (form.size)
        form.data[below(form.size)] = (uint8_t)below(256);
    if (value_from_binary(type, buffer_slice(&form), &arena, &back, &err) == 0)
        CHECK(identical(type, &back, &back), "a damaged binary form is refused or is a sound value");
    buffer_free(&form);
}

static void test_type(const struct type *type)
{
    struct format format = format_default;
    CHECK(time_zone_find("America/St_Johns", &format.zone, &err) == 0, "tzdata is installed");
    for (int round = 0; round < (type->element ? ROUNDS / 20 : ROUNDS); round++) {
        struct value a = random_value(type), b = random_value(type);
        check_keys(type, &a, &b, (struct key_order){below(2), below(2)});
        check_round_trips(type, &a, &format);
        arena_reset(&arena);
    }
}

/* The same number in a large form, which arithmetic hands to GMP. */
static struct value enlarged(struct value small)
{
    uint8_t *magnitude = arena_alloc(&arena, sizeof(uint64_t));
    store_be64(magnitude, small.integer < 0 ? 0 - (uint64_t)small.integer : (uint64_t)small.integer);
    struct value large = value_bytes(magnitude, sizeof(uint64_t));
    large.scale = small.scale;
    large.form = small.integer < 0 ? NUMERIC_LARGE_NEGATIVE : NUMERIC_LARGE_POSITIVE;
    return small.integer ? large : small;
}

static void test_small_and_large_numerics_agree(void)
{
    static numeric_operator *const operators[] = {numeric_add,    numeric_subtract,     numeric_multiply,
                                                  numeric_divide, numeric_divide_whole, numeric_modulo};
    for (int round = 0; round < 10 * ROUNDS; round++) {
        struct value a = numeric_small(random_integer(64), (int)below(22)), large_a = enlarged(a), quick,
                     slow;
        struct value b = numeric_small(random_integer(64), (int)below(22)), large_b = enlarged(b);
        numeric_operator *apply = operators[below(COUNT_OF(operators))];
        int status = apply(&a, &b, &arena, &quick, &err);
        CHECK(status == apply(&large_a, &large_b, &arena, &slow, &err), "both paths fail alike");
        CHECK(status != 0 || identical(&type_numeric, &quick, &slow), "both paths give one result");
        CHECK(sign_of(numeric_compare(&a, &b)) == sign_of(numeric_compare(&large_a, &large_b)),
              "and one order");

        int32_t scale = (int32_t)below(50) - 25;
        enum rounding rounding = (enum rounding)below(4);
        CHECK(scale == a.scale || (numeric_round(&a, scale, rounding, &arena, &quick, &err) == 0 &&
                                   numeric_round(&large_a, scale, rounding, &arena, &slow, &err) == 0 &&
                                   identical(&type_numeric, &quick, &slow)),
              "and round alike");
        arena_reset(&arena);
    }
}

static void test_calendar(void)
{
    struct civil_date date = {1599, 12, 31};
    for (int64_t day = -146098; day < 146100; day++) {
        struct civil_date got = calendar_date(day);
        CHECK(got.year == date.year && got.month == date.month && got.day == date.day,
              "days follow each other");
        CHECK(calendar_day(date.year, date.month, date.day) == day, "dates convert back");
        if (++date.day > calendar_month_length(date.year, date.month))
            date = (struct civil_date){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
}

int main(void)
{
    const struct slice labels[] = {slice_of_string("z"), slice_of_string(""), slice_of_string("a b")};
    const struct type *an_enum;
    CHECK(type_enum("mood", labels, COUNT_OF(labels), &an_enum, &err) == 0, "an enum is made");
    const struct type *const types[] = {&type_bool,    &type_int2,   &type_int4,      &type_int8,
                                        &type_float4,  &type_float8, &type_numeric,   &type_text,
                                        &type_varchar, &type_bpchar, &type_name,      &type_bytea,
                                        &type_uuid,    &type_date,   &type_timestamp, &type_timestamptz,
                                        &type_time,    &type_timetz, &type_interval,  &type_json,
                                        &type_jsonb,   an_enum};
    seed = check_seed();
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        test_type(types[i]);
        test_type(type_array_of(types[i]));
    }
    test_small_and_large_numerics_agree();
    test_calendar();
    arena_free(&arena);
    return 0;
}
