#include "ingest/format/convert.h"
#include "ingest/format/decoder.h"
#include "support.h"
#include "types/array.h"

#define NUMERIC(precision, scale) &type_numeric, ((precision) << 16 | (scale)) + 4
#define PLAIN(name) &type_##name, NO_TYPMOD
#define LOGICAL(name) "\"name\":\"io.debezium." name "\""
#define CONNECT(name) "\"name\":\"org.apache.kafka.connect.data." name "\""
#define BITS(length) LOGICAL("data.Bits") ",\"type\":\"bytes\",\"parameters\":{\"length\":\"" #length "\"}"
#define SOURCE(type, source)                                                                                 \
    "\"type\":\"" type "\",\"parameters\":{\"__debezium.source.column.type\":\"" source "\"}"
#define ITEMS(schema) "\"type\":\"array\",\"items\":{" schema "}"
#define STRING "\"type\":\"string\""
#define ARRAY(name) &type_##name, ARRAY_OF
#define DECIMAL(scale)                                                                                       \
    "\"name\":\"org.apache.kafka.connect.data.Decimal\",\"parameters\":{\"scale\":\"" #scale "\"}"

enum { ARRAY_OF = -2 }; /* in place of a typmod */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is the one that reads best */
struct example {
    const struct type *type;
    int32_t typmod;
    const char *json, *expected; /* the value's text, or a SQLSTATE after "!" */
    const char *schema;          /* members of the field's schema, or NULL for an event without one */
    struct reading reading;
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
    {PLAIN(date), "-2147472692", "infinity", LOGICAL("time.Date")},
    {PLAIN(date), "2146033979", "infinity"},
    {PLAIN(timestamp), "\"+292278994-08-16T23:00:00Z\"", "infinity", LOGICAL("time.IsoTimestamp")},
    {PLAIN(date), "-2147472691", "-infinity"},
    {PLAIN(date), "19900", "2024-06-26", CONNECT("Date")},
    {PLAIN(timestamp), "\"2019-07-09T02:28:57.123456Z\"", "2019-07-09 02:28:57.123456",
     LOGICAL("time.IsoTimestamp")},
    {PLAIN(timestamp), "9223372036854775807", "infinity", LOGICAL("time.NanoTimestamp")},
    {PLAIN(timestamp), "1690366967048", "2023-07-26 10:22:47.048", .reading.times = TIMES_CONNECT},
    {PLAIN(timestamp), "1690366967048491600", "2023-07-26 10:22:47.048492",
     .reading.times = TIMES_NANOSECONDS},
    {&type_timestamp, 3, "1690366967048000", "2023-07-26 10:22:47.048", .reading.times = TIMES_MICROSECONDS},
    {PLAIN(timestamp), "1690366967000", "!22007", .reading.connector = CONNECTOR_MYSQL},
    {&type_timestamp, 0, "1690366967000", "2023-07-26 10:22:47", .reading.connector = CONNECTOR_MYSQL},
    {&type_timestamp, 6, "1690366967048491600", "!22007", .reading.connector = CONNECTOR_SQL_SERVER},
    {PLAIN(timestamp), "1690366967", "!22007", .reading.dialect = DIALECT_PLAIN},
    {PLAIN(timestamp), "\"0000-00-00 00:00:00\"", "!22008", .reading.dialect = DIALECT_MAXWELL},

    {PLAIN(time), "40371219026", "11:12:51.219026", LOGICAL("time.MicroTime")},
    {PLAIN(time), "40371219", "11:12:51.219", LOGICAL("time.Time")},
    {PLAIN(time), "40371219", "11:12:51.219", CONNECT("Time"), {.connector = CONNECTOR_MYSQL}},
    {PLAIN(time), "40371219026500", "11:12:51.219027", LOGICAL("time.NanoTime")},
    {PLAIN(time), "\"11:12:51.5Z\"", "11:12:51.5", LOGICAL("time.IsoTime")},
    {PLAIN(time), "86400000000", "24:00:00"},
    {PLAIN(time), "86400000001", "!22008"},
    {PLAIN(time), "\"now\"", "!22007"},
    {PLAIN(time), "5", "!42804", LOGICAL("time.Timestamp")},
    {&type_time, 3, "40371219", "11:12:51.219"},
    {&type_time, 0, "52200000000", "14:30:00", .reading.connector = CONNECTOR_MYSQL},
    {&type_time, 0, "52200000000", "14:30:00", .reading.times = TIMES_ADAPTIVE_TIME_US},
    {PLAIN(time), "52200000", "14:30:00", .reading = {.connector = CONNECTOR_MYSQL, .times = TIMES_CONNECT}},
    {PLAIN(timetz), "\"02:12:51.219026Z\"", "02:12:51.219026+00", LOGICAL("time.ZonedTime")},
    {PLAIN(interval), "-3020399000000", "-838:59:59", LOGICAL("time.MicroTime")},
    {PLAIN(interval), "90000500000", "25:00:00.5", LOGICAL("time.MicroDuration")},
    {PLAIN(interval), "1000000", "00:00:01", .reading.times = TIMES_CONNECT},
    {PLAIN(interval), "\"P1Y2M3DT4H5M6.78S\"", "1 year 2 mons 3 days 04:05:06.78", LOGICAL("time.Interval")},
    {PLAIN(interval), "\"P-1Y0M3DT-4H0M-0.5S\"", "-1 years +3 days -04:00:00.5"},

    {PLAIN(date), "{\"year\":-43,\"month\":3,\"day\":15}", "0044-03-15 BC", LOGICAL("time.StructuredDate")},
    {PLAIN(date), "{\"year\":0,\"month\":0,\"day\":0}", "!22008"},
    {PLAIN(date), "{\"year\":null,\"specialValue\":\"NEGATIVE_INFINITY\"}", "-infinity"},
    {PLAIN(date), "{\"other\":1}", "!42804"},
    {PLAIN(time), "{\"hour\":1,\"minute\":2,\"second\":3,\"nanos\":4000}", "01:02:03.000004",
     LOGICAL("time.StructuredTime")},
    {PLAIN(timetz), "{\"hour\":1,\"offsetSeconds\":19800}", "01:00:00+05:30",
     LOGICAL("time.StructuredZonedTime")},
    {PLAIN(timestamp), "{\"year\":2024,\"month\":2,\"day\":29,\"hour\":1,\"picoseconds\":5000000}",
     "2024-02-29 01:00:00.000005", LOGICAL("time.StructuredTimestampPrecision6")},
    {PLAIN(timestamptz), "{\"year\":2024,\"month\":1,\"day\":1,\"offsetSeconds\":3600,\"zoneId\":\"+01:00\"}",
     "2023-12-31 23:00:00+00", LOGICAL("time.StructuredZonedTimestamp")},
    {PLAIN(interval), "{\"years\":1,\"months\":2,\"days\":-3,\"seconds\":61}",
     "1 year 2 mons -3 days +00:01:01", LOGICAL("time.StructuredDuration")},
    {PLAIN(interval), "{\"hours\":9223372036854775807}", "!22008"},

    {PLAIN(bytea), "\"00ff\"", "\\x00ff", STRING, {.binaries = BINARIES_HEX}},
    {PLAIN(bytea), "\"00f\"", "!22P02", .reading.binaries = BINARIES_HEX},
    {PLAIN(bytea), "\"-_8=\"", "\\xfbff", STRING, {.binaries = BINARIES_BASE64_URL_SAFE}},
    {PLAIN(bytea), "\"+/8=\"", "\\xfbff", STRING, {.binaries = BINARIES_BASE64}},
    {PLAIN(bytea), "\"00ff\"", "\\xd347df", "\"type\":\"bytes\"", {.binaries = BINARIES_HEX}},
    {PLAIN(bytea), "\"a\\u00ff\\u0000\"", "\\x61ff00", .reading.dialect = DIALECT_CANAL},
    {PLAIN(bytea), "\"\\u0100\"", "!22P02", .reading.dialect = DIALECT_CANAL},
    {PLAIN(text), "\"AQI=\"", "1000000001", BITS(10)},
    {PLAIN(text), "\"\"", "0000000000", BITS(10)},
    {PLAIN(text), "\"AQQ=\"", "!22026", BITS(10)},
    {PLAIN(text), "\"AQI=\"", "!42804", BITS(2147483647)},
    {PLAIN(text), "true", "1", SOURCE("boolean", "BIT")},
    {PLAIN(int4), "\"AQI=\"", "513", BITS(10)},
    {PLAIN(numeric), "\"//////////8=\"", "18446744073709551615", BITS(64)},
    {PLAIN(bytea), "\"AQ==\"", "\\x0001", BITS(10)},
    {PLAIN(int2), "2024", "2024", LOGICAL("time.Year")},
    {NUMERIC(20, 0), "-1", "18446744073709551615", SOURCE("int64", "BIGINT UNSIGNED")},
    {NUMERIC(20, 0), "-1", "-1", SOURCE("int64", "BIGINT")},
    {PLAIN(int8), "-1", "!22003", SOURCE("int64", "BIGINT UNSIGNED")},
    {PLAIN(int8), "\"12\"", "12", .reading.decimals = DECIMALS_STRING},
    {NUMERIC(10, 2), "\"1234\"", "1234.00", .reading.dialect = DIALECT_CANAL},
    {PLAIN(bool), "\"1\"", "t", .reading.dialect = DIALECT_CANAL},
    {PLAIN(text), "[\"a\",\"b\"]", "a,b", .reading.dialect = DIALECT_MAXWELL},
    {PLAIN(text), "{\"x\":1.5,\"y\":2.0,\"wkb\":\"AQ==\",\"srid\":null}", "(1.5,2)",
     LOGICAL("data.geometry.Point")},
    {PLAIN(text), "{\"wkb\":\"AQ==\",\"srid\":4326}", "!42804"},

    {PLAIN(json), "\"{\\\"b\\\":1,  \\\"a\\\":2}\"", "{\"b\":1,  \"a\":2}", LOGICAL("data.Json")},
    {PLAIN(jsonb), "\"{\\\"b\\\":1,  \\\"a\\\":2}\"", "{\"a\": 2, \"b\": 1}"},
    {PLAIN(jsonb), "\"{\"", "!22P02"},
    {PLAIN(jsonb), "{\"wkb\":\"AQ==\",\"srid\":4326}", "{\"wkb\": \"AQ==\", \"srid\": 4326}"},
    {PLAIN(json), "{\"a\":\"\xff\"}", "!22021"},
    {PLAIN(jsonb), "\"1\"", "\"1\"", .reading.dialect = DIALECT_PLAIN},
    {ARRAY(int4), "[1,null,3]", "{1,NULL,3}"},
    {ARRAY(int4), "[]", "{}"},
    {ARRAY(int4), "[[1,2],[3,4]]", "{{1,2},{3,4}}"},
    {ARRAY(int4), "[[1,2],[3]]", "!22P02"},
    {ARRAY(int4), "[[1],2]", "!22P02"},
    {ARRAY(int4), "[1,[2]]", "!42804"},
    {ARRAY(int4), "[[[[[[[1]]]]]]]", "!54000"},
    {ARRAY(int4), "1", "!42804"},
    {ARRAY(text), "[\"a b\",\"\",\"NULL\"]", "{\"a b\",\"\",\"NULL\"}"},
    {ARRAY(numeric), "[\"Dzw=\"]", "{39.00}", ITEMS(DECIMAL(2))},
    {ARRAY(timestamp), "[1000]", "{\"1970-01-01 00:00:01\"}", ITEMS(LOGICAL("time.Timestamp"))},
};

/* One decoder serves all the examples, so its cache of schemas is turned over many times. */
static struct decoder *decoder;

static void check_example(const struct example *example, struct reading *reading)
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
    CHECK_OK(decoder_decode(decoder, slice_of(NULL, 0), buffer_slice(&message), &event, &err), err);

    struct column column = {"v", example->type, example->typmod};
    if (example->typmod == ARRAY_OF)
        column = (struct column){"v", type_array_of(example->type), NO_TYPMOD};
    if (convert_field(&event.after.fields[0], &column, reading, &arena, &value, &err) != 0)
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
    struct reading precise = {0}, string = {0};
    check_example(&(struct example){NUMERIC(10, 0), "\"Dzw=\"", "3900"}, &precise);
    check_example(&(struct example){NUMERIC(10, 0), "\"1234\"", "-2658824"}, &precise);
    check_example(&(struct example){NUMERIC(10, 0), "\"123\"", "123"}, &string);
    check_example(&(struct example){NUMERIC(10, 0), "\"1234\"", "1234"}, &string);
    check_example(&(struct example){NUMERIC(10, 0), "\"Dzw=\"", "!22P02"}, &string);
}

int main(void)
{
    struct error err;
    decoder = decoder_create("debezium", NULL, &err);
    CHECK(decoder, err.message);
    for (size_t i = 0; i < 2 * COUNT_OF(examples); i++) {
        struct reading reading = examples[i / 2].reading;
        check_example(&examples[i / 2], &reading);
    }
    test_earlier_decimals_settle_later_ones();
    decoder_destroy(decoder);
    return 0;
}
