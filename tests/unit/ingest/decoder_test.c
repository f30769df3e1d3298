#include "ingest/format/convert.h"
#include "ingest/format/derive.h"
#include "ingest/format/placeholder.h"
#include "support.h"
#include "types/array.h"

/* Messages are written with ' for ". The text is valid until the fourth call after this one. */
static struct slice quoted(const char *text)
{
    static char spaces[4][4096];
    static size_t next;
    char *space = spaces[next++ % 4];
    size_t size = strlen(text);
    CHECK(size < sizeof spaces[0], "the message fits");
    for (size_t i = 0; i < size; i++)
        space[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    return slice_of(space, size);
}

static bool is(struct slice text, const char *word)
{
    return slice_equal(text, slice_of_string(word));
}

static struct decoder *debezium, *maxwell, *canal, *plain;

static struct event decode(struct decoder *decoder, const char *key, const char *value)
{
    struct event event;
    struct error err;
    CHECK_OK(decoder_decode(decoder, quoted(key), quoted(value), &event, &err), err);
    return event;
}

#define POSTGRESQL_EVENT                                                                                     \
    "{'op':'c','after':{'id':1},'source':{'connector':'postgresql','ts_ms':5,'snapshot':null,"               \
    "'db':'shop','sequence':'[\\'24023119\\',\\'24023128\\']','schema':'public','table':'a\\u0062','txId':"  \
    "35352,"                                                                                                 \
    "'lsn':24023128},'transaction':{'id':'35352:24023128','total_order':'7','data_collection_order':2}}"
#define SOURCE(members) "{'op':'t','source':{" members "}}"

static void test_origins(void)
{
    struct event event = decode(debezium, "", POSTGRESQL_EVENT);
    const struct origin *origin = &event.origin;
    CHECK(origin->connector == CONNECTOR_POSTGRESQL && origin->time_ms == 5, "the connector and the time");
    CHECK(origin->position.major == 24023119 && origin->position.minor == 24023128, "sequence and lsn");
    CHECK(origin->snapshot == SNAPSHOT_NO && origin->transaction_number == 35352, "a null snapshot is false");
    CHECK(is(event.transaction.id, "35352"), "the id loses its LSN");
    CHECK(event.transaction.total_order == 7 && event.transaction.collection_order == 2,
          "orders may be strings");
    CHECK(mark_collection_is(slice_of_string("public.ab"), origin), "PostgreSQL names schema and table");
    CHECK(mark_collection_is(slice_of_string("shop.public.ab"), origin), "SQL Server names all three");
    CHECK(!mark_collection_is(slice_of_string("shop.ab"), origin), "the schema cannot be left out");

    struct origin other =
        decode(debezium, "", SOURCE("'sequence':'[null,\\'9\\']','snapshot':'last_in_data_collection'"))
            .origin;
    CHECK(other.position.major == 0 && other.snapshot == SNAPSHOT_LAST_IN_TABLE, "no commit came before");
    other = decode(debezium, "", SOURCE("'connector':'mariadb','db':'d','table':'t','gtid':'0-1-5'")).origin;
    CHECK(other.connector == CONNECTOR_MYSQL && is(other.gtid, "0-1-5"), "MariaDB is read as MySQL");
    CHECK(mark_collection_is(slice_of_string("d.t"), &other), "MySQL names database and table");
}

static void test_positions_follow_the_stream(void)
{
    static const char *const pairs[][2] = {
        {SOURCE("'sequence':'[\\'9\\',\\'200\\']','lsn':200"),
         SOURCE("'sequence':'[\\'210\\',\\'100\\']','lsn':100")},
        {SOURCE("'file':'b.999999','pos':900,'row':3"), SOURCE("'file':'b.1000000','pos':4,'row':0")},
        {SOURCE("'file':'b.000001','pos':4,'row':9"), SOURCE("'file':'b.000001','pos':4,'row':10")},
        {SOURCE("'commit_lsn':'00000025:00000d98:00a2','change_lsn':'00000025:00000d98:0050'"),
         SOURCE("'commit_lsn':'00000026:00000001:0001','change_lsn':'00000025:00000d98:0002'")},
        {SOURCE("'change_lsn':'00000025:00000d98:0002','event_serial_no':1"),
         SOURCE("'change_lsn':'00000025:00000d98:0002','event_serial_no':2")},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct source_position first = decode(debezium, "", pairs[i][0]).origin.position;
        struct source_position second = decode(debezium, "", pairs[i][1]).origin.position;
        CHECK(source_position_compare(&first, &second) < 0 && source_position_compare(&second, &first) > 0,
              pairs[i][0]);
    }
}

#define END(id) "{'status':'END','id':'" id "','event_count':0,'data_collections':[]}"
#define COUNTED_END                                                                                          \
    "{'schema':{},'payload':{'status':'END','id':'1:2','event_count':11,'ts_ms':3,'data_collections':["      \
    "{'data_collection':'public.a','event_count':5},{'event_count':6,'data_collection':'public.b'}]}}"

static void test_marks(void)
{
    static const struct {
        const char *message;
        enum mark_kind kind;
        const char *id;
        enum connector connector;
        unsigned __int128 position;
    } cases[] = {
        {"{'status':'BEGIN','id':'35352:40','event_count':null,'data_collections':null}", MARK_BEGIN, "35352",
         CONNECTOR_POSTGRESQL, 40},
        {END("35352:3962950064"), MARK_END, "35352", CONNECTOR_POSTGRESQL, 3962950064},
        {END("35352"), MARK_END, "35352", CONNECTOR_POSTGRESQL, 0},
        {END("31-71ca:23"), MARK_END, "31-71ca:23", CONNECTOR_MYSQL, 23},
        {END("0-1-23"), MARK_END, "0-1-23", CONNECTOR_MYSQL, 23},
        {END("file=my-bin.000003,pos=157"), MARK_END, "file=my-bin.000003,pos=157", CONNECTOR_MYSQL,
         (unsigned __int128)3 << 64 | 157},
        {END("00000025:00000198:0012"), MARK_END, "00000025:00000198:0012", CONNECTOR_SQL_SERVER,
         0x25000001980012},
        {"{'schema':null,'payload':{'ts_ms':7}}", MARK_HEARTBEAT, ""},
        {"", MARK_NOTHING, ""},
    };
    struct mark mark;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_OK(decoder_decode_mark(debezium, quoted(cases[i].message), &mark, &err), err);
        CHECK(mark.kind == cases[i].kind && is(mark.id, cases[i].id), cases[i].message);
        CHECK(mark.connector == cases[i].connector && mark.position == cases[i].position, cases[i].message);
    }
    CHECK_OK(decoder_decode_mark(debezium, quoted(COUNTED_END), &mark, &err), err);
    CHECK(mark.event_count == 11 && mark.collection_count == 2 && mark.time_ms == 3, "an END has its counts");
    CHECK(is(mark.collections[1].name, "public.b") && mark.collections[1].event_count == 6, "by table too");

    static const char *const bad[] = {"{'status':'END'}", "{'status':'END','id':'1','event_count':2}", "[]",
                                      "{", "{'op':'c','after':{},'ts_ms':1}"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK(decoder_decode_mark(debezium, quoted(bad[i]), &mark, &err) != 0 && error_is(&err, "22P02"),
              bad[i]);
}

#define MAXWELL_EVENT                                                                                        \
    "{'database':'d','table':'t','type':'update','ts':2,'xid':71,'xoffset':4,"                               \
    "'position':'master.000006:800','data':{'id':2,'v':['a']},'old':{'id':1}}"
#define CANAL_EVENT                                                                                          \
    "{'type':'UPDATE','es':9,'data':[{'id':'1','v':'a'},{'id':'2','v':'b'}],'old':[{'v':null},{'v':'c'}]}"

static void test_maxwell_and_canal(void)
{
    struct event event = decode(maxwell, "", MAXWELL_EVENT);
    CHECK(is(event.transaction.id, "71") && event.transaction.total_order == 5 && !event.transaction.last,
          "xid");
    CHECK(event.origin.position.major == ((unsigned __int128)6 << 64 | 800) && event.origin.time_ms == 2000,
          "place");
    CHECK(event.before.count == 2 && is(event.before.fields[0].value.text, "1"),
          "old values overlay the row");
    event = decode(maxwell, "", "{'type':'delete','xid':71,'commit':true,'data':{'id':2}}");
    CHECK(event.op == EVENT_DELETE && event.transaction.last && event.before.present,
          "commit ends the transaction");

    event = decode(canal, "", CANAL_EVENT);
    CHECK(event.before.fields[1].value.kind == JSON_NULL && is(event.after.fields[1].value.text, "a"),
          "the first");
    CHECK(is(event.next->before.fields[1].value.text, "c") && !event.next->next,
          "and the last row of a batch");
}

static void test_placeholders(void)
{
#define BYTES                                                                                                \
    "95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101"
    static const struct {
        const char *json;
        bool is_mark;
    } cases[] = {
        {"'__debezium_unavailable_value'", true},
        {"'__debezium_unavailable_value '", false},
        {"'5f5f646562657a69756d5f756e617661696c61626c655f76616c7565'", true},
        {"['__debezium_unavailable_value']", true},
        {"['__debezium_unavailable_value','a']", false},
        {"['X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==']", true},
        {"['b68a35a7-17ad-35b3-af2a-ae46edb4545a']", true},
        {"[" BYTES "]", true},
        {"[" BYTES ",0]", false},
        {"{'__debezium_unavailable_value':'__debezium_unavailable_value'}", true},
        {"'{\\'__debezium_unavailable_value\\':\\'__debezium_unavailable_value\\'}'", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct json json = json_of(quoted(cases[i].json));
        struct json_value value = json_read(&json);
        CHECK(is_placeholder(&value) == cases[i].is_mark, cases[i].json);
    }
}

#define WITH_FIELDS(connector, fields)                                                                       \
    "{'schema':{'fields':[{'field':'after','fields':[" fields "]}]},'payload':"                              \
    "{'op':'c','after':{},'source':{'connector':'" connector "'}}}"
#define PG(members) WITH_FIELDS("postgresql", "{'field':'v'," members "}")
#define MY(members) WITH_FIELDS("mysql", "{'field':'v'," members "}")
#define NAMED(name) "'name':'io.debezium." name "'"
#define FROM(type, length, scale)                                                                            \
    "'parameters':{'__debezium.source.column.type':'" type "','__debezium.source.column.length':'" #length   \
    "','__debezium.source.column.scale':'" #scale "'}"
#define DECIMAL "'type':'bytes','name':'org.apache.kafka.connect.data.Decimal','parameters':{'scale':'2'"

static const char *const derivations[][2] = {
    {PG("'type':'int8','optional':false"), "smallint NOT NULL"},
    {PG("'type':'float'"), "real"},
    {PG("'type':'string'," FROM("VARCHAR", 10, 0)), "character varying(10)"},
    {PG("'type':'string'," FROM("VARCHAR", 2147483647, 0)), "character varying"},
    {PG("'type':'string'," FROM("BPCHAR", 5, 0)), "character(5)"},
    {PG("'type':'string'," FROM("NUMERIC", 9, 3)), "numeric(9,3)"},
    {PG("'type':'double'," FROM("NUMERIC", 0, 0)), "numeric"},
    {PG(DECIMAL ",'connect.decimal.precision':'10'},'default':'Dzw='"), "numeric(10,2) DEFAULT 39.00"},
    {PG(DECIMAL "}"), "numeric"},
    {PG("'type':'int32','default':0"), "integer DEFAULT ?"},
    {MY("'type':'int32','default':0"), "integer DEFAULT 0"},
    {MY(NAMED("time.Timestamp") ",'default':0"), "timestamp without time zone DEFAULT ?"},
    {MY("'type':'int64'," FROM("BIGINT UNSIGNED", 20, 0)), "numeric(20,0)"},
    {PG(NAMED("time.MicroTime")), "time without time zone"},
    {MY(NAMED("time.MicroTime")), "interval"},
    {PG(NAMED("data.Json")), "json"},
    {PG(NAMED("data.Json") "," FROM("JSONB", 0, 0)), "jsonb"},
    {PG("'type':'struct'," NAMED("data.geometry.Geography")), "jsonb"},
    {PG("'type':'string'," NAMED("data.Ltree")), "text"},
    {PG(NAMED("data.Bits") ",'parameters':{'length':'2147483647'}"), "bytea"},
    {PG("'type':'array','items':{'type':'string'}," FROM("_VARCHAR", 5, 0)), "character varying(5)[]"},
    {PG("'type':'array','items':{" NAMED("data.Enum") ",'parameters':{'allowed':'b,a'}}"), "text[] <b> <a>"},
    {MY(NAMED("data.Enum") ",'parameters':{'allowed':'a\\\\,b,,c'}"), "text <a,b> <> <c>"},
    {PG("'type':'novel'"), "!0A000"},
    {WITH_FIELDS("", "{'field':'v','type':'int32'},{'field':'v','type':'int32'}"), "!42701"},
    {"{'op':'c','after':{}}", "!22023"},
};

static void describe_column(const struct derived_table *table, struct buffer *out)
{
    const struct column *column = &table->columns[0];
    type_describe(column->type, column->typmod, out);
    buffer_append_string(out, column->not_null ? " NOT NULL" : "");
    if (column->has_default)
        buffer_printf(out, " DEFAULT %s", column->default_text ? column->default_text : "?");
    for (size_t i = 0; i < table->enums[0].label_count; i++)
        buffer_printf(out, " <%s>", table->enums[0].labels[i]);
}

#define TWO_COLUMNS WITH_FIELDS("", "{'field':'a','type':'int32'},{'field':'b','type':'string'}")

static void test_derivation(void)
{
    struct arena arena = {0};
    struct derived_table table;
    struct error err;
    for (size_t i = 0; i < COUNT_OF(derivations); i++) {
        struct event event = decode(debezium, "", derivations[i][0]);
        struct buffer got = {0};
        if (derive_table(debezium, quoted(""), &event, &arena, &table, &err) == 0)
            describe_column(&table, &got);
        else
            buffer_printf(&got, "!%s", err.sqlstate);
        CHECK(strcmp(buffer_string(&got), derivations[i][1]) == 0, buffer_string(&got));
        buffer_free(&got);
    }
    uint64_t other_hash = decode(debezium, "", derivations[0][0]).schema_hash;
    uint64_t hash = decode(debezium, "", TWO_COLUMNS).schema_hash;
    struct event event = decode(debezium, "", TWO_COLUMNS);
    CHECK(event.schema_hash == hash && hash != other_hash, "the hash tells schemas apart");
    CHECK_OK(derive_table(debezium, quoted("{'schema':{},'payload':{'b':'x','a':1}}"), &event, &arena, &table,
                          &err),
             err);
    CHECK(table.key_count == 2 && table.key[0].column == 1 && table.columns[1].not_null,
          "the key has its order");
    CHECK(derive_table(debezium, quoted("{'c':1}"), &event, &arena, &table, &err) != 0,
          "a key is of columns");
    CHECK(derive_table(debezium, quoted("Struct{a=1}"), &event, &arena, &table, &err) != 0,
          "and is never dropped");
    arena_free(&arena);
}

static void use_event(struct decoder *decoder, struct slice key, const struct event *event)
{
    const struct type *types[] = {&type_bool,
                                  &type_int4,
                                  &type_float8,
                                  &type_numeric,
                                  &type_text,
                                  &type_bytea,
                                  &type_date,
                                  &type_time,
                                  &type_timetz,
                                  &type_timestamp,
                                  &type_interval,
                                  &type_jsonb,
                                  type_array_of(&type_int4)};
    struct arena arena = {0};
    struct derived_table table;
    struct error err;
    struct value value;
    derive_table(decoder, key, event, &arena, &table, &err);
    for (; event; event = event->next)
        for (size_t i = 0; i < event->after.count * COUNT_OF(types); i++) {
            struct column column = {"v", types[i % COUNT_OF(types)], NO_TYPMOD};
            struct reading reading = {event->dialect, event->origin.connector};
            is_placeholder(&event->after.fields[i / COUNT_OF(types)].value);
            convert_field(&event->after.fields[i / COUNT_OF(types)], &column, &reading, &arena, &value, &err);
        }
    arena_free(&arena);
}

/* The copy is exactly as large as the message, so that the sanitizer sees any read past it. */
static bool decodes(struct decoder *decoder, struct slice message, size_t size, uint64_t *seed)
{
    static const char likely[] = "{}[]\":,\\-.e09n";
    uint8_t *copy = malloc(size + !size);
    CHECK(copy, "there is memory");
    memcpy(copy, message.data, size);
    for (uint64_t left = seed && size ? 1 + check_random(seed) % 2 : 0; left > 0; left--) {
        uint64_t random = check_random(seed);
        copy[(random >> 16) % size] =
            random & 0x300 ? (uint8_t)likely[random % (sizeof likely - 1)] : (uint8_t)random;
    }
    struct event event;
    struct mark mark;
    struct error err = {0};
    decoder_decode_mark(decoder, slice_of(copy, size), &mark, &err);
    bool decoded = decoder_decode(decoder, slice_of(copy, size), slice_of(copy, size), &event, &err) == 0;
    CHECK(decoded || err.message[0], "a refusal has a cause");
    if (decoded)
        use_event(decoder, slice_of(NULL, 0), &event);
    free(copy);
    return decoded;
}

static void damage(struct decoder *decoder, const char *text, size_t rounds, uint64_t *seed)
{
    struct slice message = quoted(text);
    for (size_t size = 1; size < message.size; size++)
        CHECK(!decodes(decoder, message, size, NULL), "a message that is cut short is refused");
    for (size_t i = 0; i < rounds; i++)
        decodes(decoder, message, message.size, seed);
}

static void test_damaged_messages(void)
{
    uint64_t seed = check_seed();
    damage(debezium, POSTGRESQL_EVENT, 2000, &seed);
    damage(debezium, COUNTED_END, 2000, &seed);
    damage(maxwell, MAXWELL_EVENT, 2000, &seed);
    damage(canal, CANAL_EVENT, 2000, &seed);
    damage(plain,
           "{'schema':{'fields':[{'field':'b'," NAMED(
               "data.Bits") ",'parameters':{'length':'10'}},{'field':'d'," DECIMAL
                            "}}]},'payload':{'b':'AQI=','d':'Dzw=','a':[[1,2],[3,4]],'t':'+10000-01-02T00:00:"
                            "00Z','p':{'x':1,'y':2},"
                            "'s':{'year':2024,'month':2,'day':29,'hours':922337203685477580,'offsetSeconds':"
                            "1},'v':{'scale':2,'value':'AJw='}}}",
           4000, &seed);
    for (size_t i = 0; i < COUNT_OF(derivations); i++)
        damage(debezium, derivations[i][0], 300, &seed);
}

static bool same_origin(const struct origin *a, const struct origin *b)
{
    return source_position_compare(&a->position, &b->position) == 0 && a->connector == b->connector &&
           a->snapshot == b->snapshot && slice_equal(a->database, b->database) &&
           slice_equal(a->schema, b->schema) && slice_equal(a->table, b->table) &&
           slice_equal(a->gtid, b->gtid) && a->transaction_number == b->transaction_number &&
           a->time_ms == b->time_ms;
}

/* A decoder that has learned the shape of the source block, against one that has seen nothing. */
static void test_learned_origins(const char *message)
{
    static const char others[] = "0189 \"\\,:e.-}u";
    struct error err;
    char text[1024];
    size_t size = quoted(message).size;
    for (size_t change = 0; change < size * strlen(others); change++) {
        struct decoder *taught = decoder_create("debezium", NULL, &err),
                       *fresh = decoder_create("debezium", NULL, &err);
        decode(taught, "", message);
        memcpy(text, quoted(message).data, size);
        text[change / strlen(others)] = others[change % strlen(others)];
        struct event got, expected;
        int status = decoder_decode(fresh, quoted(""), slice_of(text, size), &expected, &err);
        CHECK(decoder_decode(taught, quoted(""), slice_of(text, size), &got, &err) == status,
              "both refuse the same");
        CHECK(status != 0 || same_origin(&got.origin, &expected.origin), "both read the same");
        decoder_destroy(taught);
        decoder_destroy(fresh);
    }
}

int main(void)
{
    struct error err;
    debezium = decoder_create("debezium", NULL, &err);
    maxwell = decoder_create("maxwell", NULL, &err);
    canal = decoder_create("canal", NULL, &err);
    plain = decoder_create("json", NULL, &err);
    CHECK(debezium && maxwell && canal && plain, err.message);
    test_origins();
    test_learned_origins(POSTGRESQL_EVENT);
    test_learned_origins(SOURCE(
        "'connector':'mysql','file':'bin.000103','pos':1004,'row':0,'gtid':'0-1-5','x':-10.05e10,'y':[10]"));
    test_positions_follow_the_stream();
    test_marks();
    test_maxwell_and_canal();
    test_placeholders();
    test_derivation();
    test_damaged_messages();
    decoder_destroy(debezium);
    decoder_destroy(maxwell);
    decoder_destroy(canal);
    decoder_destroy(plain);
    return 0;
}
