#include "check.h"
#include "sql/functions/resolve.h"
#include "types/ascii.h"
#include "types/numeric.h"

enum { MAX_ARGS = 3 };

/* Values are written as "type text". An outcome is a value or a SQLSTATE, and is PostgreSQL 15's. */
struct example {
    const char *name, *args[MAX_ARGS], *outcome;
};

static const struct example calls[] = {
    {"+", {"int2 32767", "int2 1"}, "22003"},
    {"+", {"int2 32767", "int4 1"}, "int4 32768"},
    {"+", {"int4 1", "unknown 2"}, "int4 3"},
    {"+", {"unknown 1", "unknown 2"}, "42725"},
    {"+", {"int4 1", "text 2"}, "42883"},
    {"+", {"float4 0.1", "int4 1"}, "float8 1.1000000014901161"},
    {"+", {"date 2024-02-28", "int4 2"}, "date 2024-03-01"},
    {"-", {"int8 -9223372036854775808"}, "22003"},
    {"/", {"int4 -2147483648", "int4 -1"}, "22003"},
    {"/", {"int4 1", "int4 0"}, "22012"},
    {"/", {"numeric 1", "int4 3"}, "numeric 0.33333333333333333333"},
    {"/", {"numeric 100000", "numeric 0.0003"}, "numeric 333333333.33333333"},
    {"*", {"numeric 9223372036854775807", "numeric 1.10"}, "numeric 10145709240540253387.70"},
    {"*", {"float8 1e-200", "float8 1e-200"}, "22003"},
    {"%", {"numeric -7.5", "int4 2"}, "numeric -1.5"},
    {"<<", {"int2 1", "int4 15"}, "int2 -32768"},
    {"=", {"bpchar a", "varchar a"}, "bool t"},
    {"<", {"date 5874897-12-31", "timestamp infinity"}, "bool t"},
    {"=", {"date 2024-01-01", "timestamptz 2024-01-01 05:00Z"}, "bool t"},
    {"||", {"unknown is", "bool t"}, "text istrue"},
    {"||", {"int4 1", "int4 2"}, "42883"},
    {"~~", {"text naïve", "unknown %a_v%"}, "bool t"},
    {"~~*", {"text ÉCOLE", "unknown éc%"}, "bool t"},
    {"~~", {"text ab", "unknown a\\"}, "22025"},
    {"round", {"int4 5"}, "float8 5"},
    {"round", {"float8 2.5"}, "float8 2"},
    {"round", {"numeric -2.5"}, "numeric -3"},
    {"round", {"numeric 1250", "int4 -2"}, "numeric 1300"},
    {"sqrt", {"numeric 2"}, "numeric 1.414213562373095"},
    {"ln", {"int4 0"}, "2201E"},
    {"upper", {"unknown straße é"}, "text STRAßE É"},
    {"length", {"int4 1"}, "42883"},
    {"substr", {"unknown 日本語", "int4 0", "int4 3"}, "text 日本"},
    {"lpad", {"text é", "int4 4", "text xy"}, "text xyxé"},
    {"split_part", {"text a,b,c", "text ,", "int4 -1"}, "text c"},
    {"concat", {"bool t", "numeric 1.50", "unknown x"}, "text t1.50x"},
    {"text", {"int4 1"}, "text 1"},
    {"int4", {"numeric 2.5"}, "int4 3"},
    {"int4", {"unknown 12"}, "int4 12"},
    {"date", {"timestamptz 2024-01-01 03:00Z"}, "date 2023-12-31"},
    {"date_trunc", {"unknown week", "date 2024-03-10"}, "timestamptz 2024-03-04 00:00:00-05"},
    {"extract", {"unknown epoch", "timestamp 2000-01-01 00:00:00.5"}, "numeric 946684800.500000"},
    {"extract", {"unknown hour", "date 2000-01-01"}, "0A000"},
    {"date_part", {"unknown month", "timestamp infinity"}, "float8 NULL"},
    {"timezone", {"unknown Asia/Tokyo", "timestamptz 2024-01-01 00:00Z"}, "timestamp 2024-01-01 09:00:00"},
};

/* Here each argument is a row. */
static const struct example aggregations[] = {
    {"sum", {"int4 2147483647", "int4 1"}, "int8 2147483648"},
    {"sum", {"int8 9223372036854775807", "int8 1"}, "numeric 9223372036854775808"},
    {"sum", {"numeric 1.5", "numeric 1e30", "numeric 0.125"}, "numeric 1000000000000000000000000000001.625"},
    {"sum", {"numeric Infinity", "numeric -Infinity"}, "numeric NaN"},
    {"sum", {"float4 3e38", "float4 3e38"}, "22003"},
    {"avg", {"int4 1", "int4 2"}, "numeric 1.5000000000000000"},
    {"avg", {"float4 1", "float4 2"}, "float8 1.5"},
    {"max", {"varchar b", "varchar ab"}, "text b"},
    {"min", {"numeric 1.0", "numeric 1.00"}, "numeric 1.00"},
    {"max", {"bool t"}, "42883"},
    {"stddev", {"int4 1", "int4 2", "int4 4"}, "numeric 1.5275252316519467"},
    {"var_samp", {"numeric 1"}, "numeric NULL"},
    {"var_pop", {"float8 1", "float8 2", "float8 4"}, "float8 1.5555555555555556"},
};

static struct arena arena;
static struct error err;
static struct environment environment = {.format.extra_float_digits = 1};

static const struct type *type_of(const char *arg)
{
    return type_by_name(arena_string(&arena, slice_of(arg, strcspn(arg, " "))));
}

static struct value value_as(const char *arg, const struct type *wanted)
{
    const struct type *type = type_of(arg) == &type_unknown ? wanted : type_of(arg);
    struct value given, converted;
    const struct routine *cast;
    CHECK(value_from_text(type, NO_TYPMOD, slice_of_string(strchr(arg, ' ') + 1), &environment.format, &arena,
                          &given, &err) == 0,
          arg);
    CHECK(resolve_cast(type, wanted, CAST_IMPLICIT, &arena, &cast, &err) == 0,
          "arguments convert implicitly");
    CHECK(!cast || cast->scalar(&(struct call){cast, &given, &arena, &environment, &err}, &converted) == 0,
          arg);
    return cast ? converted : given;
}

static void check_outcome(const struct example *example, const struct routine *succeeded, struct value result)
{
    struct buffer got = {0};
    if (succeeded)
        buffer_printf(&got, "%s %s", succeeded->result_type->name, result.null ? "NULL" : "");
    else
        buffer_append_string(&got, err.sqlstate);
    if (succeeded && !result.null)
        value_to_text(succeeded->result_type, &result, &environment.format, &got);
    CHECK(strcmp(buffer_string(&got), example->outcome) == 0, example->outcome);
    buffer_free(&got);
}

static void test_call(const struct example *example)
{
    const struct type *types[MAX_ARGS] = {type_of(example->args[0])};
    size_t count = 1;
    for (; count < MAX_ARGS && example->args[count]; count++)
        types[count] = type_of(example->args[count]);
    const struct routine *routine =
        ascii_is_letter(example->name[0])
            ? resolve_function(example->name, types, count, &arena, &err)
            : resolve_operator(example->name, count == 2 ? types[0] : NULL, types[count - 1], &arena, &err);
    struct value args[MAX_ARGS], result = value_null();
    for (size_t i = 0; routine && i < count; i++)
        args[i] = value_as(example->args[i], routine->arg_types[i]);
    bool succeeded =
        routine && routine->scalar(&(struct call){routine, args, &arena, &environment, &err}, &result) == 0;
    check_outcome(example, succeeded ? routine : NULL, result);
}

static void test_aggregation(const struct example *example)
{
    const struct type *type = type_of(example->args[0]);
    const struct routine *routine = resolve_function(example->name, &type, 1, &arena, &err);
    struct value row, result = value_null();
    struct call call = {routine, &row, &arena, &environment, &err};
    void *state = routine ? arena_array(&arena, 1, routine->aggregate->state_size) : NULL;
    bool succeeded = routine;
    for (size_t i = 0; succeeded && i < MAX_ARGS && example->args[i]; i++) {
        row = value_as(example->args[i], routine->arg_types[0]);
        succeeded = routine->aggregate->step(&call, state) == 0;
    }
    succeeded = succeeded && routine->aggregate->finish(&call, state, &result) == 0;
    check_outcome(example, succeeded ? routine : NULL, result);
}

static void test_aggregates_need_no_memory_per_row(void)
{
    static const char *const names[] = {"sum", "avg", "max", "variance"};
    const struct type *type = &type_numeric;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct routine *routine = resolve_function(names[i], &type, 1, &arena, &err);
        struct arena lasting = {.budget = &(struct budget){.limit_bytes = 4096}};
        void *state = arena_array(&lasting, 1, routine->aggregate->state_size);
        for (int n = 1; n < 5000; n++) {
            struct value row;
            CHECK(numeric_from_int128((__int128)n << (n % 2 ? 80 : 0), 2, &arena, &row, &err) == 0 &&
                      routine->aggregate->step(&(struct call){routine, &row, &lasting, &environment, &err},
                                               state) == 0,
                  names[i]);
        }
        arena_free(&lasting);
    }
}

static void test_what_is_not_built(void)
{
    const struct type *integers[] = {&type_int4, &type_int4},
                      *mixed[] = {&type_unknown, &type_int8, &type_float4, &type_text};
    CHECK(!resolve_function("pg_advisory_lock", integers, 2, &arena, &err) && error_is(&err, "0A000"),
          "a function that PostgreSQL has is refused, not unknown");
    CHECK(!resolve_function("pg_advisory_knock", integers, 2, &arena, &err) && error_is(&err, "42883"),
          "one that it lacks is unknown");
    CHECK(!resolve_type("money", &err) && error_is(&err, "0A000"), "PostgreSQL's other types are known");
    CHECK(!resolve_type("monkey", &err) && error_is(&err, "42704"), "other names are not");
    CHECK(resolve_common_type(mixed, 3, "CASE", &err) == &type_float4, "numbers have a common type");
    CHECK(!resolve_common_type(mixed, 4, "CASE", &err) && error_is(&err, "42804"),
          "numbers and text have none");
}

static void test_comparisons_that_keys_can_answer(void)
{
    CHECK(resolve_operator("<=", &type_int2, &type_int8, &arena, &err)->comparison == COMPARE_LE,
          "integers share their keys");
    CHECK(resolve_operator("=", &type_date, &type_timestamp, &arena, &err)->comparison == COMPARE_NONE,
          "dates and timestamps do not");
}

int main(void)
{
    CHECK(time_zone_find("America/New_York", &environment.format.zone, &err) == 0, "tzdata is installed");
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        test_call(&calls[i]);
    for (size_t i = 0; i < COUNT_OF(aggregations); i++)
        test_aggregation(&aggregations[i]);
    test_aggregates_need_no_memory_per_row();
    test_what_is_not_built();
    test_comparisons_that_keys_can_answer();
    arena_free(&arena);
    return 0;
}
