/* Which topics stand for tables, and which of two events came first. */
#include "check.h"
#include "ingest/discovery/evolve.h"
#include "ingest/discovery/topics.h"

static void test_topic_names(void)
{
    static const struct {
        const char *prefix, *topic, *schema, *table;
    } cases[] = {
        {"shop", "shop.public.orders", "public", "orders"},
        {"shop", "shop.db.dbo.orders", "dbo", "orders"},
        {"eu.shop", "eu.shop.public.transaction", "public", "transaction"},
        {"shop", "shop"},
        {"shop", "shop.transaction"},
        {"shop", "__debezium-heartbeat.shop"},
        {"shop", "shopping.public.orders"},
        {"shop", "shop..orders"},
        {"shop", "shop.public.orders."},
        {"shop", "shop.a.b.c.d"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct slice schema, table;
        bool found = topic_split(cases[i].prefix, cases[i].topic, &schema, &table);
        CHECK(found == (cases[i].table != NULL), cases[i].topic);
        CHECK(!found || (slice_equal(schema, slice_of_string(cases[i].schema)) &&
                         slice_equal(table, slice_of_string(cases[i].table))),
              cases[i].topic);
    }
}

static void test_restored_names(void)
{
    static const char *const cases[][3] = {
        {"gr__e", "größe", "größe"}, {"a_b", "a b", "a b"}, {"orders", "orders_2024", "orders"},
        {"orders", "", "orders"},    {"a_", "a\xff", "a_"}, {"routed", "source", "routed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(slice_equal(topic_restore_name(slice_of_string(cases[i][0]), slice_of_string(cases[i][1])),
                          slice_of_string(cases[i][2])),
              cases[i][0]);
}

static void test_order(void)
{
    static const struct event_place change = {.partition = 0, .offset = 10, .time_ms = 500, .position = 70};
    static const struct {
        struct event_place event;
        const char *claim;
        bool earlier;
    } cases[] = {
        {{0, 9, 900, 0}, "a lower offset is earlier", true},
        {{0, 10, 500, 70}, "an event is not earlier than itself", false},
        {{0, 11, 400, 0}, "a clock that steps back does not count", false},
        {{0, 11, 400, 60}, "an event that is sent again is earlier", true},
        {{0, 11, 900, 60}, "a replaced source's low position is not", false},
        {{1, 99, 600, 60}, "across partitions the position decides", true},
        {{1, 99, 400, 0}, "or else the time", true},
        {{1, 0, 500, 0}, "but never the offset", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(evolve_is_earlier(&cases[i].event, &change) == cases[i].earlier, cases[i].claim);
}

int main(void)
{
    test_topic_names();
    test_restored_names();
    test_order();
    return 0;
}
