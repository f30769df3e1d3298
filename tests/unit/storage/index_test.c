/* Indexes on filled tables, and very many rows with one value. */
#include "accounts.h"
#include "check.h"
#include "invariants.h"

enum { ROWS = 30000, BRANCHES = 50, ABSENT = -1 };

static void change_at_random(struct transaction *transaction, int *branches, uint64_t *random)
{
    /* Mostly deletes, so that blocks merge and buckets go while the index is being filled. */
    for (int i = 0; i < ROWS / 5; i++) {
        int id = (int)(check_random(random) % ROWS);
        branches[id] = check_random(random) % 8 ? ABSENT : (int)(check_random(random) % BRANCHES);
        if (branches[id] == ABSENT)
            CHECK(accounts_delete(transaction, id, 0, 0) >= 0, "a row is deleted");
        else
            accounts_put(transaction, id, branches[id], id);
    }
}

static void check_branches(struct snapshot *snapshot, const int *branches)
{
    const struct index *index = accounts_table(snapshot_catalog(snapshot))->indexes;
    struct account_sums expected[BRANCHES] = {0};
    for (int id = 0; id < ROWS; id++) {
        if (branches[id] != ABSENT) {
            expected[branches[id]].rows++;
            expected[branches[id]].ids += id;
        }
    }
    for (int64_t branch = 0; branch < BRANCHES; branch++) {
        struct account_sums sums = accounts_sum(snapshot, index, &branch);
        CHECK(sums.rows == expected[branch].rows && sums.ids == expected[branch].ids &&
                  sums.balances == sums.ids,
              "the index leads to just the model's rows");
    }
}

static void test_fill_while_rows_change(enum layout table_layout, enum layout index_layout, uint64_t *random)
{
    static int branches[ROWS];
    struct error err;
    struct store *store = accounts_create_store(table_layout, true);
    struct snapshot *snapshot = snapshot_create(store, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    for (int id = 0; id < ROWS; id++)
        accounts_put(transaction, id, branches[id] = id % BRANCHES, id);
    accounts_create_index(transaction, ACCOUNT_BRANCH, index_layout);
    transaction_commit(transaction);

    int steps = 0;
    for (int more = 1; more; steps++) {
        snapshot_pin(snapshot);
        CHECK(accounts_table(snapshot_catalog(snapshot))->index_count == 0,
              "readers do not see it half filled");
        transaction = transaction_begin(store, &err);
        CHECK(transaction_advance(transaction, &err) >= 0, "a step that will be discarded is taken");
        transaction_discard(transaction);
        transaction = transaction_begin(store, &err);
        change_at_random(transaction, branches, random);
        more = transaction_advance(transaction, &err);
        CHECK(more >= 0, err.message);
        transaction_commit(transaction);
    }
    CHECK(steps > 2, "filling takes several bounded steps");
    snapshot_pin(snapshot);
    CHECK(accounts_table(snapshot_catalog(snapshot))->index_count == 1, "then the index is ready");
    check_branches(snapshot, branches);
    check_store(store);
    snapshot_destroy(snapshot);
    store_destroy(store);
}

static void change_few_keys_often(struct transaction *transaction, int *branches, uint64_t *random)
{
    struct error err;
    const struct table *table = accounts_table(transaction_catalog(transaction));
    for (int i = 0, id = 0; i < ROWS / 4 + 7; i++) {
        id = check_random(random) % 4 ? (int)(check_random(random) % ROWS) : id;
        uint64_t choice = check_random(random) % 100;
        if (choice == 0)
            CHECK(accounts_delete(transaction, id, 0, 0) == (branches[id] != ABSENT),
                  "a delete sees what waits");
        else if (choice < 30)
            CHECK(transaction_remove(transaction, table, (struct value[ACCOUNT_COLUMNS]){value_integer(id)},
                                     &err) == 0,
                  err.message);
        branches[id] = choice < 30 ? ABSENT : (int)(check_random(random) % BRANCHES);
        if (branches[id] != ABSENT)
            accounts_put(transaction, id, branches[id], id);
    }
}

static void test_deferred_changes(enum layout table_layout, enum layout index_layout, uint64_t *random)
{
    static int branches[ROWS];
    struct error err;
    struct store *store = accounts_create_store(table_layout, true);
    struct snapshot *snapshot = snapshot_create(store, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    accounts_create_index(transaction, ACCOUNT_BRANCH, index_layout);
    CHECK(transaction_advance(transaction, &err) == 0, "the index is ready");
    transaction_commit(transaction);
    for (int epoch = 0; epoch < 6; epoch++) {
        transaction = transaction_begin(store, &err);
        transaction_defer(transaction);
        accounts_put(transaction, ROWS, 0, 1); /* It must not outlive the discard, or the truncate. */
        if (epoch % 5 == 0) {
            CHECK(transaction_truncate(transaction, accounts_table(transaction_catalog(transaction)), &err) ==
                      0,
                  err.message);
            for (int id = 0; id < ROWS; id++)
                branches[id] = ABSENT;
        } else {
            transaction_discard(transaction);
            transaction = transaction_begin(store, &err);
            transaction_defer(transaction);
        }
        change_few_keys_often(transaction, branches, random);
        CHECK(transaction_settle(transaction, &err) == 0, err.message);
        transaction_commit(transaction);
        snapshot_pin(snapshot);
        check_branches(snapshot, branches);
        check_store(store);
    }
    snapshot_destroy(snapshot);
    store_destroy(store);
}

/* Identical rows share the hash that keys their table, and the one that keys the index. */
static void test_identical_rows(void)
{
    struct error err;
    struct store *store = accounts_create_store(LAYOUT_HASHED, false);
    struct snapshot *snapshot = snapshot_create(store, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    accounts_create_index(transaction, ACCOUNT_BRANCH, LAYOUT_HASHED);
    CHECK(transaction_advance(transaction, &err) == 0, "the index is ready");
    int64_t branch = 7;
    for (int i = 0; i < ROWS; i++)
        accounts_put(transaction, 1, branch, 1);
    transaction_commit(transaction);
    check_store(store);
    snapshot_pin(snapshot);
    const struct index *index = accounts_table(snapshot_catalog(snapshot))->indexes;
    const struct shard_map *map = access_shards(index->access, WRITER_VIEW);
    for (size_t i = 0; i < map->count; i++)
        CHECK(line_read(WRITER_VIEW, map->ranges[i].shard, HEAD_LINE)->head.bucket_count <= 2,
              "one value does not make the map grow");

    transaction = transaction_begin(store, &err);
    CHECK(accounts_delete(transaction, 1, branch, 2) == 0, "a row that differs in one column is not deleted");
    for (int i = 0; i <= ROWS; i++)
        CHECK(accounts_delete(transaction, 1, branch, 1) == (i < ROWS), "each delete takes one copy");
    transaction_commit(transaction);
    CHECK(accounts_sum(snapshot, index, &branch).rows == ROWS, "the snapshot finds every copy");
    check_store(store);
    snapshot_destroy(snapshot);
    store_destroy(store);
}

/* With the table's rows taken away behind the index's back, only a read that needs no look-up can work. */
static void test_covered_read_skips_the_table(void)
{
    struct error err;
    struct store *store = accounts_create_store(LAYOUT_SORTED, true);
    struct transaction *transaction = transaction_begin(store, &err);
    accounts_put(transaction, 5, 6, 7);
    accounts_create_index(transaction, ACCOUNT_BALANCE, LAYOUT_SORTED);
    CHECK(transaction_advance(transaction, &err) == 0, "the index is ready");
    struct contents *rows = accounts_table(transaction_catalog(transaction))->key.access->contents;
    CHECK(records_reset_shards(transaction->records, transaction_writer(transaction, &err), rows, 0) == 0,
          "the table is emptied");
    transaction_commit(transaction);
    struct snapshot *snapshot = snapshot_create(store, &err);
    snapshot_pin(snapshot);
    struct account_sums sums =
        accounts_sum(snapshot, accounts_table(snapshot_catalog(snapshot))->indexes, NULL);
    CHECK(sums.rows == 1 && sums.ids == 5 && sums.balances == 7,
          "the index alone gives its column and the key");
    snapshot_destroy(snapshot);
    store_destroy(store);
}

int main(void)
{
    uint64_t random = check_seed();
    test_fill_while_rows_change(LAYOUT_SORTED, LAYOUT_HASHED, &random);
    test_fill_while_rows_change(LAYOUT_HASHED, LAYOUT_SORTED, &random);
    test_deferred_changes(LAYOUT_SORTED, LAYOUT_SORTED, &random);
    test_deferred_changes(LAYOUT_HASHED, LAYOUT_HASHED, &random);
    test_identical_rows();
    test_covered_read_skips_the_table();
    return 0;
}
