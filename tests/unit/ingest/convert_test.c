#include "ingest/format/convert.h"
#include "ingest/format/debezium.h"
#include "support.h"

#define NUMERIC(precision, scale) &type_numeric, ((precision) << 16 | (scale)) + 4
#define PLAIN(name) &type_##name, NO_TYPMOD
#define LOGICAL(name) "\"name\":\"io.debezium." name "\""
#define DECIMAL(scale)                                                                                       \
    "\"name\":\"org.apache.kafka.connect.data.Decimal\",\"parameters\":{\"scale\":\"" #scale "\"}"

struct example {
    const struct type *type;
    int32_t typmod;
    const char *json, *expected; /* the value's text, or a SQLSTATE after "!" */
    const char *schema;          /* members of the field's schema, or NULL for an event without one */
};

static const struct example examples[] = {
    {PLAIN(bool), "true", "t"},
    {PLAIN(bool), "0", "f", "\"type\":\"int16\""},
    {PLAIN(bool), "2", "!42804"},
    {PLAIN(bool), "\"true\"", "!42804"},
    {PLAIN(int8), "9007199254740993", "9007199254740993"},
    {PLAIN(int8), "-9223372036854775808", "-9223372036854775808"},
    {PLAIN(int8), "9223372036854775808", "!22003"},
    {PLAIN(int2), "32768", "!22003"},
    {PLAIN(int4), "1.50", "!22P02"},
    {PLAIN(int4), "100.00", "100"},
    {PLAIN(int4), "100", "100"},
    {PLAIN(float8), "-0.0", "-0"},
    {PLAIN(int4), "\"1234\"", "!42804"},
    {PLAIN(int4), "null", "NULL"},
    {PLAIN(int8), "\"Dzw=\"", "3900", DECIMAL(0)},
    {PLAIN(int8), "\"AJw=\"", "!22P02", DECIMAL(2)},
    {PLAIN(float8), "1.0E-5", "1e-05"},
    {PLAIN(float4), "3.140000104904175", "3.14"},
    {PLAIN(float8), "\"-Infinity\"", "-Infinity"},
    {PLAIN(float8), "\"NaN\"", "NaN"},

    {NUMERIC(10, 2), "\"Dzw=\"", "39.00"},
    {NUMERIC(10, 2), "\"nA==\"", "-1.00"},
    {NUMERIC(10, 2), "\"AA==\"", "0.00"},
    {NUMERIC(10, 2), "\"\\/w==\"", "-0.01"},
    {NUMERIC(20, 0), "\"AP//////////\"", "18446744073709551615"},
    {NUMERIC(10, 2), "\"39.5\"", "39.50"},
    {NUMERIC(10, 2), "39.5", "39.50"},
    {NUMERIC(10, 2), "\"NAN\"", "NaN"},
    {NUMERIC(10, 2), "\"1234\"", "!22P02"},
    {NUMERIC(10, 2), "\"1234\"", "1234.00", "\"type\":\"string\""},
    {NUMERIC(10, 2), "\"1234\"", "-26588.24", DECIMAL(2)},
    {NUMERIC(10, 4), "\"Dzw=\"", "39.0000", DECIMAL(2)},
    {NUMERIC(3, 2), "\"Dzw=\"", "!22003"},
    {NUMERIC(10, 2), "\"Dzw\"", "!22P02", DECIMAL(2)},
    {NUMERIC(10, 2), "\"\"", "!22P02", DECIMAL(2)},
    {PLAIN(numeric), "\"Dzw=\"", "!22P02"},
    {PLAIN(numeric), "\"Dzw=\"", "39.00", DECIMAL(2)},
    {PLAIN(numeric), "\"1234\"", "1234"},
    {PLAIN(numeric), "{\"scale\":2,\"value\":\"AJw=\"}", "1.56"},
    {PLAIN(numeric), "{\"value\":\"AJw=\"}", "!42804"},
    {PLAIN(numeric), "12345678901234567890.123456789", "12345678901234567890.123456789"},

    {PLAIN(text), "\"a\\n\\u00e9\"", "a\n\xc3\xa9"},
    {PLAIN(text), "\"\\u0000\"", "!22021"},
    {PLAIN(text), "\"\xff\"", "!22021"},
    {PLAIN(text), "5", "!42804"},
    {PLAIN(text), "\"Dzw=\"", "!42804", DECIMAL(2)},
    {&type_varchar, 2 + 4, "\"abc\"", "!22001"},
    {&type_bpchar, 3 + 4, "\"a\"", "a  "},
    {PLAIN(bytea), "\"AP8Q\"", "\\x00ff10"},
    {PLAIN(bytea), "\"\"", "\\x"},
    {PLAIN(bytea), "\"00ff\"", "!42804", "\"type\":\"string\""},
    {PLAIN(uuid), "\"86F701E6-f8f8-4dc4-8cbd-ed84280b5b84\"", "86f701e6-f8f8-4dc4-8cbd-ed84280b5b84"},

    {PLAIN(date), "19900", "2024-06-26"},
    {PLAIN(date), "-1", "1969-12-31", LOGICAL("time.Date")},
    {PLAIN(date), "\"2017-09-15Z\"", "2017-09-15"},
    {PLAIN(date), "\"today\"", "!22007"},
    {PLAIN(date), "\"01/02/2024\"", "!22007"},
    {PLAIN(date), "\"01-02-03\"", "!22007"},
    {PLAIN(date), "\"\"", "!22007"},
    {PLAIN(date), "1690366967048", "!22008"},
    {PLAIN(date), "5", "!42804", LOGICAL("time.Timestamp")},
    {PLAIN(timestamp), "1690366967048491", "2023-07-26 10:22:47.048491"},
    {&type_timestamp, 4, "1690366967048400", "2023-07-26 10:22:47.0484"},
    {&type_timestamp, 3, "1690366967048", "2023-07-26 10:22:47.048"},
    {&type_timestamp, 0, "1690366967000", "2023-07-26 10:22:47"},
    {PLAIN(timestamp), "1690366967048", "2023-07-26 10:22:47.048", LOGICAL("time.Timestamp")},
    {&type_timestamp, 3, "1690366967048491", "2023-07-26 10:22:47.048", LOGICAL("time.MicroTimestamp")},
    {PLAIN(timestamp), "-1000", "1969-12-31 23:59:59.999999", LOGICAL("time.NanoTimestamp")},
    {PLAIN(timestamp), "9223372036825200000", "infinity"},
    {&type_timestamp, 3, "-9223372036832400000", "-infinity"},
    {&type_timestamp, 3, "9223372036825200001", "!22008"},
    {PLAIN(timestamp), "40371219026", "!42804", LOGICAL("time.MicroTime")},
    {PLAIN(timestamp), "19900", "!42804", LOGICAL("time.Date")},
    {PLAIN(timestamptz), "\"2024-06-26T02:12:51.219026Z\"", "2024-06-26 02:12:51.219026+00"},
    {PLAIN(timestamptz), "\"2024-06-26T02:12:51+02:00\"", "2024-06-26 00:12:51+00"},
    {PLAIN(timestamptz), "\"+10000-01-02T00:00:00Z\"", "10000-01-02 00:00:00+00"},
    {PLAIN(timestamptz), "\"-0043-03-15T12:00:00Z\"", "0044-03-15 12:00:00+00 BC"},
    {PLAIN(timestamptz), "\"0000-03-15T12:00:00Z\"", "0001-03-15 12:00:00+00 BC"},
    {PLAIN(timestamptz), "\"-infinity\"", "-infinity"},
    {PLAIN(timestamptz), "\"now\"", "!22007"},
};

/* One decoder serves all the examples, so its cache of schemas is turned over many times. */
static struct debezium decoder;

static void check_example(const struct example *example, enum decimal_mode *decimals)
{
    struct buffer message = {0}, got = {0};
    struct arena arena = {0};
    struct event event;
    struct error err;
    struct value value;
    buffer_printf(&message, "{\"payload\":{\"op\":\"c\",\"after\":{\"v\":%s}}", example->json);
    if (example->schema)
        buffer_printf(&message,
                      ",\"schema\":{\"fields\":[{\"fields\":[{%s,\"field\":\"v\"}],\"field\":\"after\"}]}",
                      example->schema);
    buffer_append_byte(&message, '}');
    CHECK_OK(debezium_decode(&decoder, slice_of(NULL, 0), buffer_slice(&message), &event, &err), err);

    struct column column = {"v", example->type, example->typmod};
    if (convert_field(&event.after.fields[0], &column, decimals, &arena, &value, &err) != 0)
        buffer_printf(&got, "!%s", err.sqlstate);
    else if (value.null)
        buffer_append_string(&got, "NULL");
    else
        value_to_text(column.type, &value, &format_default, &got);
    buffer_printf(&message, " gave %s", buffer_string(&got));
    CHECK(strcmp(buffer_string(&got), example->expected) == 0, buffer_string(&message));
    buffer_free(&message);
    buffer_free(&got);
    arena_free(&arena);
}

static void test_earlier_decimals_settle_later_ones(void)
{
    enum decimal_mode precise = DECIMALS_UNSTATED, string = DECIMALS_UNSTATED;
    check_example(&(struct example){NUMERIC(10, 0), "\"Dzw=\"", "3900"}, &precise);
    check_example(&(struct example){NUMERIC(10, 0), "\"1234\"", "-2658824"}, &precise);
    check_example(&(struct example){NUMERIC(10, 0), "\"123\"", "123"}, &string);
    check_example(&(struct example){NUMERIC(10, 0), "\"1234\"", "1234"}, &string);
    check_example(&(struct example){NUMERIC(10, 0), "\"Dzw=\"", "!22P02"}, &string);
}

int main(void)
{
    for (size_t i = 0; i < 2 * COUNT_OF(examples); i++)
        check_example(&examples[i / 2], &(enum decimal_mode){DECIMALS_UNSTATED});
    test_earlier_decimals_settle_later_ones();
    debezium_free(&decoder);
    return 0;
}
