/* What rows cost, and that memory comes back. */
#include "accounts.h"
#include "check.h"
#include "invariants.h"

enum { ROWS = 4000, BIG_ID = 500000, BIG_BALANCE = 50000000 };

static struct transaction *begin(struct store *store)
{
    struct error err;
    return transaction_begin(store, &err);
}

static struct snapshot *pin(struct store *store)
{
    struct error err;
    struct snapshot *snapshot = snapshot_create(store, &err);
    snapshot_pin(snapshot);
    return snapshot;
}

static struct store *filled_store(enum layout layout)
{
    struct store *store = accounts_create_store(layout, true);
    struct transaction *transaction = begin(store);
    struct error err;
    accounts_create_index(transaction, ACCOUNT_BRANCH, layout);
    CHECK(transaction_advance(transaction, &err) == 0, "an empty table is indexed in one step");
    for (int64_t id = 0; id < ROWS; id++)
        accounts_put(transaction, id, id % 100, 1);
    transaction_commit(transaction);
    return store;
}

static void test_bytes_a_row(enum layout layout, bool in_order, size_t limit_bytes, uint64_t *random)
{
    enum { MANY = 40000, FEW = 10000 };
    int64_t *ids = malloc(MANY * sizeof *ids);
    for (int64_t i = 0; i < MANY; i++) {
        int64_t other = in_order ? i : (int64_t)(check_random(random) % (uint64_t)(i + 1));
        ids[i] = other == i ? 0 : ids[other];
        ids[other] = BIG_ID + i;
    }
    struct store *store = accounts_create_store(layout, true);
    for (size_t done = 0; done < MANY;) {
        struct transaction *transaction = begin(store);
        for (size_t end = done + 1000; done < end; done++)
            accounts_put(transaction, ids[done], 999, BIG_BALANCE);
        transaction_commit(transaction);
        CHECK(done < FEW || store_used_bytes(store) < done * limit_bytes, "rows are compact at every size");
    }
    struct transaction *transaction = begin(store);
    size_t full = store_used_bytes(store);
    for (size_t i = 0; i < MANY; i++)
        if (i % 20)
            CHECK(accounts_delete(transaction, ids[i], 0, 0) == 1, "a row is deleted");
    transaction_commit(transaction);
    CHECK(store_used_bytes(store) < full / 4, "scattered deletes merge blocks");
    store_destroy(store);
    free(ids);
}

/* Updates the rows in place, or slides their keys along by inserts and deletes. */
static void test_memory_stays_flat(enum layout layout, bool churn, bool old_snapshot, uint64_t *random)
{
    enum { EPOCHS = 120, CHANGES = 200 };
    struct store *store = filled_store(layout);
    size_t start = store_used_bytes(store), first_half_peak = 0;
    struct snapshot *snapshot = old_snapshot ? pin(store) : NULL;
    for (int64_t epoch = 0, oldest = 0; epoch < EPOCHS; epoch++) {
        struct transaction *transaction = begin(store);
        for (int i = 0; i < CHANGES; i++) {
            if (churn)
                CHECK(accounts_delete(transaction, oldest, 0, 0) == 1, "the oldest row goes");
            int64_t id = churn ? ROWS + oldest++ : (int64_t)(check_random(random) % ROWS);
            accounts_put(transaction, id, (int64_t)(check_random(random) % 100), 2);
        }
        transaction_commit(transaction);
        size_t used = store_used_bytes(store);
        if (epoch < EPOCHS / 2 && used > first_half_peak)
            first_half_peak = used;
        CHECK(used < first_half_peak * 21 / 20, "memory stops growing");
        CHECK(used < start * (old_snapshot ? 25 : 14) / 10, "a snapshot keeps only the images that it sees");
    }
    if (snapshot) {
        const struct table *table = accounts_table(snapshot_catalog(snapshot));
        CHECK(accounts_sum(snapshot, table->indexes, NULL).balances == ROWS, "and it still sees them");
        snapshot_destroy(snapshot);
        transaction_reclaim(store);
        CHECK(store_used_bytes(store) < start * 14 / 10, "they go when it does");
    }
    check_store(store);
    store_destroy(store);
}

static void test_huge_epoch_is_discarded(enum layout layout)
{
    struct store *store = filled_store(layout);
    size_t start = store_used_bytes(store);
    struct transaction *transaction = begin(store);
    for (int64_t id = 0; id < (int64_t)ROWS * 10; id++)
        accounts_put(transaction, id, id % 7, 2);
    transaction_discard(transaction);
    CHECK(store_used_bytes(store) == start, "a discard gives back the lines and the directory");
    check_store(store);
    store_destroy(store);
}

static void test_dropping_works_over_budget(void)
{
    struct store *store = filled_store(LAYOUT_SORTED);
    size_t start = store_used_bytes(store);
    struct snapshot *snapshot = pin(store);
    store_set_budget(store, 0);
    struct error err;
    struct transaction *transaction = begin(store);
    CHECK(transaction_drop_table(transaction, accounts_table(transaction_catalog(transaction)), &err) == 0,
          "a table can be dropped when the budget is spent");
    transaction_commit(transaction);
    const struct table *table = accounts_table(snapshot_catalog(snapshot));
    CHECK(accounts_sum(snapshot, table->indexes, NULL).rows == ROWS, "an older snapshot still reads it");
    snapshot_destroy(snapshot);
    transaction_reclaim(store);
    CHECK(store_used_bytes(store) < start / 20, "then its memory comes back");
    store_destroy(store);
    CHECK(!store_create(100, &err) && error_is(&err, "53200"),
          "a budget too small for the catalog is refused");
}

static void test_update_leaves_index_alone(enum layout layout)
{
    struct store *store = filled_store(layout);
    struct transaction *transaction = begin(store);
    for (int64_t id = 0; id < ROWS; id++)
        accounts_put(transaction, id, id % 100, 2);
    const struct table *table = accounts_table(transaction_catalog(transaction));
    const struct shard_map *map = access_shards(table->indexes->access, WRITER_VIEW);
    for (size_t i = 0; i < map->count; i++) {
        const struct shard *shard = map->ranges[i].shard;
        for (uint32_t slot = 0; slot < shard->lines.slot_count; slot++)
            CHECK(!shard_slot(shard, slot)->chain.older, "no line of the index is copied");
        for (uint32_t slot = 0; slot < shard->buckets.slot_count; slot++)
            CHECK(!shard_slot(shard, LINE_BUCKET | slot)->chain.older, "nor is any bucket");
    }
    transaction_commit(transaction);
    store_destroy(store);
}

int main(void)
{
    uint64_t random = check_seed();
    for (enum layout layout = LAYOUT_SORTED; layout <= LAYOUT_HASHED; layout++) {
        test_bytes_a_row(layout, true, layout == LAYOUT_SORTED ? 75 : 100, &random);
        test_bytes_a_row(layout, false, 100, &random);
        for (int variant = 0; variant < 4; variant++)
            test_memory_stays_flat(layout, variant & 1, variant & 2, &random);
        test_huge_epoch_is_discarded(layout);
        test_update_leaves_index_alone(layout);
    }
    test_dropping_works_over_budget();
    return 0;
}
