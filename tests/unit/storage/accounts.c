#include "accounts.h"

#include "check.h"

struct store *accounts_create_store(enum layout layout, bool keyed)
{
    static const struct column columns[] = {
        {"id", &type_int4, NO_TYPMOD},      {"branch", &type_int4, NO_TYPMOD},
        {"balance", &type_int4, NO_TYPMOD}, {"price", &type_numeric, NO_TYPMOD},
        {"note", &type_text, NO_TYPMOD},
    };
    static const struct key_column id = {ACCOUNT_ID};
    struct table table = {.schema = "public", .name = "accounts", .columns = columns};
    table.column_count = ACCOUNT_COLUMNS;
    table.key =
        (struct index){.name = "accounts_pkey", .layout = layout, .columns = &id, .column_count = keyed};
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(transaction_create_table(transaction, &table, &err) == 0, err.message);
    transaction_commit(transaction);
    return store;
}

const struct table *accounts_table(const struct catalog *catalog)
{
    return catalog_table_at(catalog, 0);
}

void accounts_create_index(struct transaction *transaction, uint16_t column, enum layout layout)
{
    struct index index = {0, "by_column", layout, false, &(struct key_column){column}, 1};
    const struct table *table = accounts_table(transaction_catalog(transaction));
    struct error err;
    CHECK(transaction_create_index(transaction, table, &index, &err) == 0, err.message);
}

static void make_row(int64_t id, int64_t branch, int64_t balance, struct value *row)
{
    struct arena unused = {0};
    struct error err;
    row[ACCOUNT_ID] = value_integer(id);
    row[ACCOUNT_BRANCH] = value_integer(branch);
    row[ACCOUNT_BALANCE] = value_integer(balance);
    CHECK(value_from_text(&type_numeric, NO_TYPMOD, slice_of_string("12345678.90"), &format_default, &unused,
                          &row[ACCOUNT_PRICE], &err) == 0 &&
              row[ACCOUNT_PRICE].size == 0,
          "a price needs no memory of its own");
    arena_free(&unused);
    row[ACCOUNT_NOTE] = value_bytes("forty characters of text, and no fewer..", 40);
}

void accounts_put(struct transaction *transaction, int64_t id, int64_t branch, int64_t balance)
{
    struct value row[ACCOUNT_COLUMNS];
    struct error err;
    make_row(id, branch, balance, row);
    CHECK(transaction_upsert(transaction, accounts_table(transaction_catalog(transaction)), row, &err) == 0,
          err.message);
}

int accounts_delete(struct transaction *transaction, int64_t id, int64_t branch, int64_t balance)
{
    struct value row[ACCOUNT_COLUMNS];
    struct error err;
    make_row(id, branch, balance, row);
    return transaction_delete(transaction, accounts_table(transaction_catalog(transaction)), row, &err);
}

struct account_sums accounts_sum(struct snapshot *snapshot, const struct index *index,
                                 const int64_t *equal_to)
{
    static const bool wanted[ACCOUNT_COLUMNS] = {[ACCOUNT_ID] = true, [ACCOUNT_BALANCE] = true};
    struct arena arena = {0};
    struct buffer key = {0};
    if (equal_to)
        key_append(&type_int4, &(struct value){.integer = *equal_to}, (struct key_order){0}, &key);
    struct scan *scan =
        scan_create(snapshot, accounts_table(snapshot_catalog(snapshot)), index, wanted, &arena);
    scan_seek(scan, &(struct key_range){buffer_slice(&key), buffer_slice(&key)}, false);
    struct account_sums sums = {0};
    struct value row[ACCOUNT_COLUMNS];
    struct error err;
    int status;
    while ((status = scan_next(scan, row, &arena, &err)) == 1) {
        sums.rows++;
        sums.ids += row[ACCOUNT_ID].integer;
        sums.balances += row[ACCOUNT_BALANCE].integer;
    }
    CHECK(status == 0, err.message);
    buffer_free(&key);
    arena_free(&arena);
    return sums;
}
