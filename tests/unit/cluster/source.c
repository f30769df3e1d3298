/* The source's transactions, and the writer that makes epochs of them as ingest/ does. */
#include "check.h"
#include "storage/relay.h"
#include "world.h"

enum { INDEX_FROM = 20 /* the transaction that creates it */, LONG_PADDING = 1500 };

void source_commit(void)
{
    if (world->transaction_count == MAX_TRANSACTIONS)
        return;
    size_t number = ++world->transaction_count;
    struct state *state = &world->states[number];
    *state = state[-1];
    const struct scenario *scenario = &world->scenario;
    size_t count = scenario->is_calm ? scenario->changes : pick(40) ? pick(6) : 100;
    for (size_t i = 0; i < (number == 1 ? 4 * (size_t)KEYS : count); i++)
        state->values[pick(TABLES)][pick(3) ? pick(KEYS) : pick(8)] =
            (int16_t)(pick(6) ? (int)pick(VALUES) : NO_ROW);
    state->values[0][0] = (int16_t)number;
    for (size_t i = 0; i < scenario->node_count; i++)
        if (world->nodes[i].cluster && world->nodes[i].view.members[0].id == world->nodes[i].member.id)
            node_wake_writer(&world->nodes[i]);
}

static size_t position_in(struct slice state)
{
    return state.size ? load_be64(state.data) : 0;
}

void source_hear_published(void *self, struct slice new_state, struct slice news)
{
    (void)news;
    struct node *node = self;
    if (new_state.size > 0)
        node->position = position_in(new_state);
    for (size_t i = node->position; i > 0 && !world->published_us[i] && !node->is_dying; i--)
        world->published_us[i] = world->now_us;
}

static int create_tables(struct transaction *transaction, struct error *err)
{
    static const struct column columns[] = {
        {"key", &type_int4, NO_TYPMOD}, {"value", &type_int4, NO_TYPMOD}, {"padding", &type_text, NO_TYPMOD}};
    static const struct key_column key = {0};
    for (size_t i = 0; i < TABLES; i++) {
        struct table table = {.schema = "public", .name = i == 0 ? "sorted" : "hashed"};
        table.key.name = i == 0 ? "sorted_key" : "hashed_key";
        table.key.layout = i == 0 ? LAYOUT_SORTED : LAYOUT_HASHED;
        table.columns = columns;
        table.column_count = COUNT_OF(columns);
        table.key.columns = &key;
        table.key.column_count = 1;
        if (transaction_create_table(transaction, &table, err) != 0)
            return -1;
    }
    return 0;
}

static int create_index(struct transaction *transaction, struct error *err)
{
    struct index index = {0, "by_value", LAYOUT_SORTED, false, &(struct key_column){1}, 1};
    return transaction_create_index(transaction, catalog_table_at(transaction_catalog(transaction), 0),
                                    &index, err);
}

static int apply_row(struct transaction *transaction, size_t number, size_t place, int key, struct error *err)
{
    static const char padding[LONG_PADDING];
    int old = world->states[number - 1].values[place][key], new = world->states[number].values[place][key];
    const struct table *table = catalog_table_at(transaction_catalog(transaction), place);
    struct value row[] = {value_integer(key), value_integer(new),
                          value_bytes(padding, new == 7 && key % 4 == 0 ? LONG_PADDING : 60)};
    if (new == old)
        return 0;
    if (new != NO_ROW)
        return transaction_upsert(transaction, table, row, err);
    if (world->scenario.is_calm || pick(3))
        return transaction_remove(transaction, table, row, err);
    int found = transaction_delete(transaction, table, row, err);
    require(found != 0, world->running->node, "a row that is deleted was there");
    return found < 0 ? -1 : 0;
}

static int apply(struct transaction *transaction, size_t number, struct error *err)
{
    if ((number == 1 && create_tables(transaction, err) != 0) ||
        (number == (world->scenario.is_calm ? 1 : INDEX_FROM) && create_index(transaction, err) != 0))
        return -1;
    for (size_t place = 0; place < TABLES; place++)
        for (int key = 0; key < KEYS; key++)
            if (apply_row(transaction, number, place, key, err) != 0)
                return -1;
    return 0;
}

/* After a restart the store stays closed until it has reached the log's end. Returns whether there was work.
 */
static bool make_epoch(struct node *node, bool *fills_index)
{
    size_t position = position_in(cluster_state(node->cluster));
    struct transaction *transaction = cluster_begin(node->cluster);
    bool is_closed = relay_store_is_closed(transaction);
    if (position == world->transaction_count && !is_closed && !*fills_index) {
        cluster_discard(node->cluster);
        return false;
    }
    struct error err;
    int status = transaction_advance(transaction, &err);
    *fills_index = status != 0;
    for (size_t left = 1 + pick(30); status >= 0 && left > 0 && position < world->transaction_count; left--) {
        status = apply(transaction, ++position, &err);
        *fills_index |= position == (world->scenario.is_calm ? 1 : INDEX_FROM);
        if (status == 0 && !world->scenario.is_calm && pick(100) == 0) {
            node_await_work(node, world->now_us + MS(5)); /* Half a transaction has come. */
            cluster_work(node->cluster);
        }
    }
    if (status >= 0 && is_closed && position == world->transaction_count) {
        status = relay_close_store(transaction, NULL, &err);
        world->tally.restarts += position > INDEX_FROM;
    }
    bool is_discarded = status < 0 || (!world->scenario.is_calm && pick(30) == 0);
    uint8_t state[sizeof(uint64_t)];
    store_be64(state, position);
    if (is_discarded)
        cluster_discard(node->cluster);
    else
        status = cluster_commit(node->cluster, &(struct slice){state, sizeof state}, &err);
    require(status >= 0 || error_is(&err, "40003") || error_is(&err, "57P01"), node,
            "only the end of its view fails an epoch: %s", err.message);
    *fills_index |= is_discarded;
    world->tally.epochs += !is_discarded && status >= 0;
    return true;
}

void source_feed(void *thread)
{
    struct node *node = ((struct thread *)thread)->node;
    bool fills_index = true;
    while (!node->is_dying) {
        int64_t due_us = cluster_work(node->cluster);
        fills_index |= !cluster_term(node->cluster);
        bool is_busy = cluster_term(node->cluster) && make_epoch(node, &fills_index);
        node_await_work(node, is_busy ? 0 : due_us);
    }
}
