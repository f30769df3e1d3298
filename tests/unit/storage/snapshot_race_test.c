/* Readers race a writer that commits, discards, truncates and redefines. Every published epoch has ROWS rows
 * whose balances add up to that epoch's number, and no discarded one does. */
#include "accounts.h"
#include "check.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { ROWS = 200, READERS = 3, MIN_EPOCHS = 600, MIN_READS = 300, POISON = 1000000 };

struct race {
    struct store *store;
    atomic_bool over;
    atomic_uint reads;
};

static void check_snapshot(struct snapshot *snapshot)
{
    const struct table *table = accounts_table(snapshot_catalog(snapshot));
    CHECK(snapshot_row_count(snapshot, table) == ROWS, "the count is that of a whole epoch");
    for (size_t i = 0; i <= table->index_count; i++) {
        struct account_sums sums = accounts_sum(snapshot, i ? &table->indexes[i - 1] : &table->key, NULL);
        CHECK(sums.rows == ROWS && sums.balances == (int64_t)snapshot_epoch(snapshot),
              "a snapshot shows its own epoch, whole");
    }
}

static void *read_until_over(void *argument)
{
    struct race *race = argument;
    struct error err;
    uint64_t last_epoch = 0;
    while (!race->over) {
        struct snapshot *snapshot = snapshot_create(race->store, &err);
        for (int pins = 0; pins < 8; pins++) {
            snapshot_pin(snapshot);
            CHECK(snapshot_epoch(snapshot) >= last_epoch, "time does not go back");
            last_epoch = snapshot_epoch(snapshot);
            for (int reads = 0; reads <= pins % 4; reads++) {
                check_snapshot(snapshot);
                race->reads++;
            }
            snapshot_unpin(snapshot);
            sched_yield();
        }
        snapshot_destroy(snapshot);
    }
    return NULL;
}

/* The writer's own copy. Each of its places has one of two ids at a time. */
struct ledger {
    int64_t ids[ROWS], balances[ROWS];
};

static void write_place(const struct ledger *ledger, struct transaction *transaction, size_t place)
{
    accounts_put(transaction, ledger->ids[place], ledger->balances[place] % 5, ledger->balances[place]);
}

static void write_epoch(struct ledger *ledger, struct transaction *transaction, int64_t gain,
                        uint64_t *random)
{
    struct error err;
    const struct table *table = accounts_table(transaction_catalog(transaction));
    unsigned choice = check_random(random) % 40;
    if (choice == 0) {
        CHECK(transaction_truncate(transaction, table, &err) == 0, err.message);
        for (size_t place = 0; place < ROWS; place++)
            write_place(ledger, transaction, place);
    } else if (choice < 4) {
        if (table->index_count)
            CHECK(transaction_drop_index(transaction, table, table->indexes, &err) == 0, err.message);
        accounts_create_index(transaction, ACCOUNT_BRANCH, choice % 2 ? LAYOUT_SORTED : LAYOUT_HASHED);
        CHECK(transaction_advance(transaction, &err) == 0, "the index is filled");
    }
    for (int left = 10; left > 0; left--) {
        size_t place = check_random(random) % ROWS;
        int64_t amount = left > 1 ? (int64_t)(check_random(random) % 200) - 100 : gain;
        gain -= amount;
        ledger->balances[place] += amount;
        CHECK(accounts_delete(transaction, ledger->ids[place], 0, 0) == 1, "a row leaves its old key");
        ledger->ids[place] = -ledger->ids[place];
        write_place(ledger, transaction, place);
    }
}

static void write_until_read_enough(struct race *race, struct ledger *ledger, uint64_t *random)
{
    struct error err;
    for (int epoch = 0; epoch < MIN_EPOCHS || race->reads < MIN_READS; epoch++) {
        struct transaction *transaction = transaction_begin(race->store, &err);
        if (check_random(random) % 3 == 0) {
            struct ledger doomed = *ledger;
            write_epoch(&doomed, transaction, POISON, random);
            transaction_discard(transaction);
        } else {
            write_epoch(ledger, transaction, 1, random);
            transaction_commit(transaction);
        }
    }
    race->over = true;
}

static void test_race(enum layout layout, uint64_t *random)
{
    struct error err;
    struct race race = {.store = accounts_create_store(layout, true)};
    struct snapshot *snapshot = snapshot_create(race.store, &err);
    snapshot_pin(snapshot);
    struct ledger ledger = {.balances = {(int64_t)snapshot_epoch(snapshot) + 1}};
    struct transaction *transaction = transaction_begin(race.store, &err);
    for (size_t place = 0; place < ROWS; place++) {
        ledger.ids[place] = (int64_t)place + 1;
        write_place(&ledger, transaction, place);
    }
    transaction_commit(transaction);
    snapshot_pin(snapshot);

    pthread_t readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        CHECK(pthread_create(&readers[i], NULL, read_until_over, &race) == 0, "a reader starts");
    write_until_read_enough(&race, &ledger, random);
    for (size_t i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);
    check_snapshot(snapshot);
    snapshot_destroy(snapshot);
    store_destroy(race.store);
}

int main(void)
{
    uint64_t random = check_seed();
    test_race(LAYOUT_SORTED, &random);
    test_race(LAYOUT_HASHED, &random);
    return 0;
}
