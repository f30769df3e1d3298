#include "accounts.h"
#include "check.h"
#include "invariants.h"

static const struct column columns[] = {{"id", &type_int4, NO_TYPMOD}, {"code", &type_varchar, 14, true}};
static const struct key_column id_twice[] = {{0}, {0}};

static struct table table_named(const char *schema, const char *name)
{
    return (struct table){
        .schema = schema, .name = name, .columns = columns, .column_count = COUNT_OF(columns)};
}

static void test_refusals_change_nothing(void)
{
    static const struct column repeated[] = {{"id", &type_int4}, {"id", &type_text}};
    static const struct key_column beyond = {2};
    static const char long_name[] = "a123456789b123456789c123456789d123456789e123456789f123456789g123";
    static const struct {
        const char *claim, *sqlstate;
        struct table table;
    } cases[] = {
        {"a missing schema", "3F000", {0, "nowhere", "t", columns, 2}},
        {"a table's name", "42P07", {0, "public", "accounts", columns, 2}},
        {"a key's name", "42P07", {0, "public", "accounts_pkey", columns, 2}},
        {"a key named as its table",
         "42P07",
         {0, "public", "t", columns, 2, {0, "t", .columns = id_twice, 1}}},
        {"a name of 64 bytes", "42622", {0, "public", long_name, columns, 2}},
        {"a repeated column", "42701", {0, "public", "t", repeated, 2}},
        {"a repeated key column", "42701", {0, "public", "t", columns, 2, {.columns = id_twice, 2}}},
        {"a key on no column", "42703", {0, "public", "t", columns, 2, {.columns = &beyond, 1}}},
        {"too many columns", "54011", {0, "public", "t", columns, TABLE_MAX_COLUMNS + 1}},
    };
    struct error err;
    struct store *store = accounts_create_store(LAYOUT_SORTED, true);
    size_t used = store_used_bytes(store);
    struct transaction *transaction = transaction_begin(store, &err);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(transaction_create_table(transaction, &cases[i].table, &err) < 0 &&
                  error_is(&err, cases[i].sqlstate),
              cases[i].claim);
    const struct table *table = accounts_table(transaction_catalog(transaction));
    struct value row[ACCOUNT_COLUMNS] = {value_null(), value_null(), value_null(), value_null(),
                                         value_null()};
    CHECK(transaction_upsert(transaction, table, row, &err) < 0 && error_is(&err, "23502"), "NULL in a key");
    CHECK(transaction_delete(transaction, table, row, &err) == 0, "no row has a NULL key");
    CHECK(transaction_drop_index(transaction, table, &table->key, &err) < 0 && error_is(&err, "2BP01"),
          "the key");
    CHECK(transaction_create_schema(transaction, "public", &err) < 0 && error_is(&err, "42P06"),
          "a schema twice");
    CHECK(transaction_drop_schema(transaction, "public", &err) < 0 && error_is(&err, "2BP01"),
          "a schema in use");
    CHECK(store_used_bytes(store) == used, "nothing was written");
    transaction_commit(transaction);
    store_destroy(store);
}

static void test_versions(void)
{
    struct error err;
    struct store *store = accounts_create_store(LAYOUT_SORTED, true);
    struct snapshot *old = snapshot_create(store, &err), *new = snapshot_create(store, &err);
    snapshot_pin(old);
    const struct table *accounts = accounts_table(snapshot_catalog(old));

    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(transaction_truncate(transaction, accounts, &err) == 0, "the table is truncated");
    CHECK(transaction_block_table(transaction, accounts, "it is loading", &err) == 0, "and blocked");
    accounts_put(transaction, 1, 1, 1);
    transaction_commit(transaction);
    snapshot_pin(new);
    CHECK(snapshot_catalog(new) == snapshot_catalog(old), "only definitions make a new catalog");
    CHECK(snapshot_check_table(old, accounts, &err) == 0, "an older snapshot is not blocked");
    CHECK(snapshot_check_table(new, accounts, &err) < 0 && error_is(&err, "55000") &&
              strstr(err.message, "it is loading"),
          "a newer one is, with the reason");

    struct table table = table_named("public", "t");
    transaction = transaction_begin(store, &err);
    CHECK(transaction_create_table(transaction, &table, &err) == 0, err.message);
    uint32_t discarded_id = catalog_find_table(transaction_catalog(transaction), "public", "t")->id;
    uint64_t discarded_version = catalog_version(transaction_catalog(transaction));
    transaction_discard(transaction);

    transaction = transaction_begin(store, &err);
    CHECK(transaction_create_table(transaction, &table, &err) == 0, "a discarded name is free");
    const struct catalog *catalog = transaction_catalog(transaction);
    const struct table *created = catalog_find_table(catalog, "public", "t");
    CHECK(created->id == discarded_id, "a replay gives the same id");
    CHECK(catalog_version(catalog) > discarded_version, "but never the same version");
    CHECK(transaction_drop_table(transaction, created, &err) == 0, "a new table is dropped");
    CHECK(transaction_create_table(transaction, &table, &err) == 0, "and made again");
    CHECK(transaction_block_table(transaction, accounts, NULL, &err) == 0, "the blockade is lifted");
    transaction_commit(transaction);
    snapshot_pin(new);
    CHECK(catalog_find_table(snapshot_catalog(new), "public", "t")->id > discarded_id, "ids are not reused");
    CHECK(snapshot_check_table(new, accounts, &err) == 0, "the table can be read again");
    CHECK(!catalog_find_table(snapshot_catalog(old), "public", "t"), "an older snapshot keeps its catalog");
    snapshot_destroy(old);
    snapshot_destroy(new);
    store_destroy(store);
}

static void test_many_tables(void)
{
    enum { TABLES = 200 };
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(transaction_create_schema(transaction, "shop", &err) == 0, err.message);
    for (int i = 0; i < TABLES; i++) {
        char name[16];
        snprintf(name, sizeof name, "t%d", i / 2);
        struct table table = table_named(i % 2 ? "shop" : "public", name);
        table.topic = i % 2 ? name : NULL;
        table.copies = COPIES_ALL;
        CHECK(transaction_create_table(transaction, &table, &err) == 0, "schemas have their own names");
    }
    const struct catalog *catalog = transaction_catalog(transaction);
    CHECK(catalog_table_count(catalog) == TABLES, "every table is listed");
    for (size_t i = 0; i < TABLES; i++) {
        const struct table *table = catalog_table_at(catalog, i);
        CHECK(catalog_table_by_id(catalog, table->id) == table &&
                  catalog_find_table(catalog, table->schema, table->name) == table,
              "a table is found by id and by name");
        CHECK((i % 2 ? strcmp(table->topic, table->name) == 0 : !table->topic) &&
                  table->copies == COPIES_ALL && table->columns[1].type == &type_varchar &&
                  table->columns[1].typmod == 14 && table->columns[1].not_null,
              "its definition is copied whole");
    }
    for (int i = 0; i < TABLES; i++)
        CHECK(transaction_drop_table(transaction, catalog_table_at(transaction_catalog(transaction), 0),
                                     &err) == 0,
              err.message);
    CHECK(transaction_drop_schema(transaction, "shop", &err) == 0, "an empty schema is dropped");
    transaction_commit(transaction);
    check_store(store);
    CHECK(shard_entry_count(shard_written(store->records.shard)) == 2,
          "only \"public\" and the next id are left");
    store_destroy(store);
}

int main(void)
{
    test_refusals_change_nothing();
    test_versions();
    test_many_tables();
    return 0;
}
