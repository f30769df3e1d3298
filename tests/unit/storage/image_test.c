/* A store that is restored from an image is the store of that snapshot, and goes on from there. */
#include "base/log.h"
#include "check.h"
#include "invariants.h"
#include "items.h"
#include "storage/image.h"

struct copying {
    struct transaction *transaction;
    const struct image_shard *shard;
    uint64_t count;
};

static int restore_page(void *context, struct slice page, struct error *err)
{
    struct copying *copying = context;
    return image_restore_page(copying->transaction, copying->shard, page, &copying->count, err);
}

static int copy_store(struct snapshot *snapshot, struct transaction *transaction, struct error *err)
{
    struct buffer catalog = {0}, list = {0};
    CHECK(image_write_catalog(snapshot, &catalog, err) == 0, err->message);
    CHECK(image_list_shards(snapshot, &list, err) == 0, err->message);
    int status = image_restore_catalog(transaction, snapshot_epoch(snapshot), buffer_slice(&catalog), err);
    const struct image_shard *shards = (const struct image_shard *)list.data;
    for (size_t i = 0; status == 0 && i < list.size / sizeof *shards; i++) {
        struct copying copying = {transaction, &shards[i]};
        status = image_write_shard(snapshot, &shards[i], restore_page, &copying, err);
        CHECK(status != 0 || copying.count == shards[i].entry_count,
              "a shard has the entries that it claims");
    }
    buffer_free(&catalog);
    buffer_free(&list);
    return status;
}

static void change_items(struct store *store, struct items *items, bool finish_indexes, uint64_t *random)
{
    struct error err;
    struct transaction *transaction = transaction_begin(store, &err);
    for (int i = 0; i < 600; i++)
        CHECK(items_change(items, transaction, random, &err) >= 0, err.message);
    while (finish_indexes && transaction_advance(transaction, &err) > 0)
        continue;
    transaction_commit(transaction);
}

/* With every index but the last ready. */
static struct store *filled_store(struct items *items, enum layout layout, uint64_t *random)
{
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    for (size_t i = 0; i < ITEM_INDEXES; i++) {
        struct transaction *transaction = transaction_begin(store, &err);
        CHECK(i > 0 || items_create(transaction, items->key, layout, &err) == 0, err.message);
        CHECK(items_toggle_index(transaction, i, &err) == 0, err.message);
        transaction_commit(transaction);
        change_items(store, items, i + 1 < ITEM_INDEXES, random);
    }
    return store;
}

static void test_copy(enum item_key key, enum layout layout, uint64_t *random)
{
    struct error err;
    struct items items = {key};
    struct store *original = filled_store(&items, layout, random), *copy = store_create(SIZE_MAX, &err);
    struct snapshot *from = snapshot_create(original, &err), *to = snapshot_create(copy, &err);
    snapshot_pin(from);
    struct items later = items;
    change_items(original, &later, true, random);

    size_t empty_bytes = store_used_bytes(copy);
    struct transaction *transaction = transaction_begin(copy, &err);
    for (size_t charge = 1;; charge += 1 + charge / 3) {
        copy->history.charges_to_fault = charge;
        if (copy_store(from, transaction, &err) == 0)
            break;
        transaction_discard(transaction);
        CHECK(store_used_bytes(copy) == empty_bytes, "a restore that fails leaves the store empty");
        transaction = transaction_begin(copy, &err);
    }
    copy->history.charges_to_fault = 0;
    transaction_commit(transaction);
    check_store(copy);
    snapshot_pin(to);
    CHECK(snapshot_epoch(to) == snapshot_epoch(from), "epochs go on from the image's");
    CHECK(items_table(snapshot_catalog(to))->filling_count == 1, "an index is still being filled");
    items_check(&items, to, random);
    snapshot_unpin(to);

    change_items(copy, &items, true, random);
    snapshot_pin(to);
    CHECK(items_table(snapshot_catalog(to))->index_count == ITEM_INDEXES, "its filling goes on");
    items_check(&items, to, random);
    snapshot_destroy(from);
    snapshot_destroy(to);
    store_destroy(original);
    store_destroy(copy);
}

static void test_definitions(uint64_t *random)
{
    struct error err;
    struct items items = {NOT_KEYED};
    struct store *stores[] = {filled_store(&items, LAYOUT_SORTED, random), store_create(SIZE_MAX, &err)};
    struct transaction *transaction = transaction_begin(stores[0], &err);
    const struct table *table = items_table(transaction_catalog(transaction));
    CHECK(transaction_block_table(transaction, table, "a reason", &err) == 0 &&
              transaction_create_schema(transaction, "empty", &err) == 0 &&
              items_toggle_index(transaction, ITEM_INDEXES - 1, &err) == 0,
          err.message);
    transaction_commit(transaction);
    struct snapshot *from = snapshot_create(stores[0], &err), *to = snapshot_create(stores[1], &err);
    snapshot_pin(from);
    transaction = transaction_begin(stores[1], &err);
    CHECK(copy_store(from, transaction, &err) == 0, err.message);
    transaction_commit(transaction);
    snapshot_pin(to);
    CHECK(catalog_has_schema(snapshot_catalog(to), "empty"), "a schema without tables is kept");
    CHECK(snapshot_check_table(to, items_table(snapshot_catalog(to)), &err) != 0 &&
              strstr(err.message, "a reason"),
          "a blocked table stays blocked");
    snapshot_destroy(from);
    snapshot_destroy(to);

    uint32_t ids[2];
    for (size_t i = 0; i < 2; i++) {
        transaction = transaction_begin(stores[i], &err);
        CHECK(items_toggle_index(transaction, ITEM_INDEXES - 1, &err) == 0, err.message);
        ids[i] = items_table(transaction_catalog(transaction))->indexes[ITEM_INDEXES - 1].id;
        transaction_discard(transaction);
        store_destroy(stores[i]);
    }
    CHECK(ids[0] == ids[1], "the id of a dropped index is not given out again");
}

/* Whatever is restored from it can be listed, and dropped again. */
static void restore_damaged(struct slice catalog, uint64_t epoch)
{
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    if (image_restore_catalog(transaction, epoch, catalog, &err) == 0) {
        transaction_commit(transaction);
        struct buffer list = {0};
        struct snapshot *snapshot = snapshot_create(store, &err);
        snapshot_pin(snapshot);
        CHECK(image_list_shards(snapshot, &list, &err) == 0, err.message);
        snapshot_destroy(snapshot);
        buffer_free(&list);
        transaction = transaction_begin(store, &err);
        CHECK(image_restore_catalog(transaction, 0, slice_of("", 0), &err) == 0, err.message);
    } else {
        CHECK(error_is(&err, "XX001"), err.message);
    }
    transaction_discard(transaction);
    store_destroy(store);
}

static void test_damaged_catalog(void)
{
    log_set_level((enum log_level)(LOG_ERROR + 1));
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(items_create(transaction, KEYED_BY_PRICE, LAYOUT_SORTED, &err) == 0 &&
              items_toggle_index(transaction, 0, &err) == 0,
          err.message);
    transaction_commit(transaction);
    struct buffer catalog = {0};
    struct snapshot *snapshot = snapshot_create(store, &err);
    snapshot_pin(snapshot);
    CHECK(image_write_catalog(snapshot, &catalog, &err) == 0, err.message);
    restore_damaged(buffer_slice(&catalog), UINT64_MAX);
    for (size_t bit = 0; bit < catalog.size * 8; bit++) {
        catalog.data[bit / 8] ^= 1 << bit % 8;
        restore_damaged(buffer_slice(&catalog), 1);
        catalog.data[bit / 8] ^= 1 << bit % 8;
    }
    buffer_free(&catalog);
    snapshot_destroy(snapshot);
    store_destroy(store);
}

int main(void)
{
    uint64_t random = check_seed();
    for (enum item_key key = 0; key <= NOT_KEYED; key++)
        for (enum layout layout = 0; layout <= LAYOUT_HASHED; layout++)
            test_copy(key, layout, &random);
    test_definitions(&random);
    test_damaged_catalog();
    return 0;
}
