/* Whole tables with their indexes against a plain model: with old snapshots, discards and a spent budget. */
#include "check.h"
#include "invariants.h"
#include "items.h"

enum { SNAPSHOTS = 3, EPOCHS = 40 };

static struct store *store_with_items(enum item_key key, enum layout layout)
{
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(items_create(transaction, key, layout, &err) == 0, err.message);
    transaction_commit(transaction);
    return store;
}

static int write_epoch(struct items *items, struct transaction *transaction, unsigned steps, uint64_t *random,
                       struct error *err)
{
    int result = 0;
    for (; result >= 0 && steps > 0; steps--) {
        unsigned choice = check_random(random) % 2000;
        if (choice == 0) {
            result = transaction_truncate(transaction, items_table(transaction_catalog(transaction)), err);
            *items = (struct items){items->key};
        } else if (choice < 10) {
            result = items_toggle_index(transaction, choice % ITEM_INDEXES, err);
        } else if (choice < 40) {
            result = transaction_advance(transaction, err);
        } else {
            result = items_change(items, transaction, random, err);
        }
    }
    return result < 0 ? -1 : 0;
}

static void test_against_model(enum item_key key, enum layout layout, uint64_t *random)
{
    struct error err;
    struct store *store = store_with_items(key, layout);
    struct items committed = {key}, seen[SNAPSHOTS];
    struct snapshot *snapshots[SNAPSHOTS];
    for (size_t i = 0; i < SNAPSHOTS; i++) {
        snapshot_pin(snapshots[i] = snapshot_create(store, &err));
        seen[i] = committed;
    }
    for (unsigned epoch = 0; epoch < EPOCHS; epoch++) {
        struct items written = committed;
        struct transaction *transaction = transaction_begin(store, &err);
        CHECK(write_epoch(&written, transaction, check_random(random) % 400, random, &err) == 0, err.message);
        size_t reader = check_random(random) % SNAPSHOTS;
        items_check(&seen[reader], snapshots[reader], random);
        if (check_random(random) % 4 == 0) {
            transaction_discard(transaction);
        } else {
            transaction_commit(transaction);
            committed = written;
        }
        check_store(store);
        snapshot_unpin(snapshots[reader]);
        snapshot_pin(snapshots[reader]);
        seen[reader] = committed;
    }
    for (size_t i = 0; i < SNAPSHOTS; i++)
        snapshot_destroy(snapshots[i]);
    store_destroy(store);
}

/* Definitions, an index build and rows: every kind of allocation. */
static int write_mixed_epoch(struct items *items, struct transaction *transaction, uint64_t random,
                             struct error *err)
{
    struct table other = *items_table(transaction_catalog(transaction));
    other.schema = "other";
    other.key.layout = LAYOUT_SORTED;
    if (transaction_create_schema(transaction, "other", err) != 0 ||
        transaction_create_table(transaction, &other, err) != 0 ||
        items_toggle_index(transaction, 3, err) != 0 || transaction_advance(transaction, err) != 0)
        return -1;
    for (int i = 0; i < 40; i++)
        if (items_change(items, transaction, &random, err) != 0)
            return -1;
    return 0;
}

static void test_failure_at_every_allocation(enum item_key key, enum layout layout, uint64_t *random)
{
    struct error err;
    struct store *store = store_with_items(key, layout);
    struct items before = {key}, after;
    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(items_toggle_index(transaction, 1, &err) == 0 && transaction_advance(transaction, &err) == 0,
          "indexed");
    for (int i = 0; i < 40; i++)
        CHECK(items_change(&before, transaction, random, &err) == 0, err.message);
    transaction_commit(transaction);

    struct snapshot *snapshot = snapshot_create(store, &err);
    size_t used = store_used_bytes(store);
    uint64_t seed = check_random(random);
    for (size_t fault = 1;; fault++) {
        store->history.charges_to_fault = fault;
        after = before;
        transaction = transaction_begin(store, &err);
        if (write_mixed_epoch(&after, transaction, seed, &err) == 0)
            break;
        CHECK(error_is(&err, "53200"), "the failure is reported");
        transaction_discard(transaction);
        CHECK(store_used_bytes(store) == used, "a discard gives back every byte");
        check_store(store);
        snapshot_pin(snapshot);
        CHECK(!catalog_has_schema(snapshot_catalog(snapshot), "other"), "no definition is left");
        items_check(&before, snapshot, random);
    }
    CHECK(store->history.charges_to_fault == 1, "every allocation has failed once, and none was passed over");
    transaction_commit(transaction);
    check_store(store);
    snapshot_pin(snapshot);
    items_check(&after, snapshot, random);
    snapshot_destroy(snapshot);
    store_destroy(store);
}

static void test_budget_is_kept(uint64_t *random)
{
    struct error err;
    struct store *store = store_with_items(NOT_KEYED, LAYOUT_SORTED);
    size_t used = store_used_bytes(store), budget = used + (size_t)20 * LINE_BYTES;
    store_set_budget(store, budget);
    struct items items = {NOT_KEYED};
    struct transaction *transaction = transaction_begin(store, &err);
    while (items_change(&items, transaction, random, &err) == 0)
        CHECK(store_used_bytes(store) <= budget, "the budget is never passed");
    CHECK(error_is(&err, "53200") && strstr(err.message, "budget"), "a spent budget is named");
    transaction_discard(transaction);
    CHECK(store_used_bytes(store) == used, "and it comes back");
    store_destroy(store);
}

int main(void)
{
    uint64_t random = check_seed();
    for (enum item_key key = KEYED_BY_SHELF_AND_LABEL; key <= NOT_KEYED; key++) {
        test_against_model(key, LAYOUT_SORTED, &random);
        test_against_model(key, LAYOUT_HASHED, &random);
    }
    test_failure_at_every_allocation(KEYED_BY_SHELF_AND_LABEL, LAYOUT_HASHED, &random);
    test_failure_at_every_allocation(NOT_KEYED, LAYOUT_SORTED, &random);
    test_budget_is_kept(&random);
    return 0;
}
