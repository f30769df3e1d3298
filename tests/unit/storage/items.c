#include "items.h"

#include "check.h"

enum { MAX_COPIES = 4 };

static const struct column columns[] = {
    {"shelf", &type_int8, NO_TYPMOD}, {"label", &type_text, NO_TYPMOD}, {"price", &type_numeric, NO_TYPMOD},
    {"kind", &type_int4, NO_TYPMOD},  {"note", &type_text, NO_TYPMOD},
};

const struct table *items_table(const struct catalog *catalog)
{
    return catalog_find_table(catalog, "public", "items");
}

int items_create(struct transaction *transaction, enum item_key key, enum layout layout, struct error *err)
{
    static const struct key_column parts[] = {{SHELF}, {LABEL}, {PRICE}};
    struct table table = {
        .schema = "public", .name = "items", .columns = columns, .column_count = ITEM_COLUMNS};
    table.key = (struct index){.name = "items_pkey", .layout = layout};
    table.key.columns = key == KEYED_BY_PRICE ? &parts[2] : parts;
    table.key.column_count = key == NOT_KEYED ? 0 : key == KEYED_BY_PRICE ? 1 : 2;
    return transaction_create_table(transaction, &table, err);
}

int items_toggle_index(struct transaction *transaction, size_t which, struct error *err)
{
    static const struct key_column kind_price[] = {{KIND, {.nulls_first = true}},
                                                   {PRICE, {.descending = true}}};
    static const struct key_column note[] = {{NOTE, {.descending = true, .nulls_first = true}}};
    static const struct key_column kind[] = {{KIND}}, label_price[] = {{LABEL}, {PRICE}};
    static const struct index indexes[ITEM_INDEXES] = {
        {0, "by_kind_price", LAYOUT_SORTED, false, kind_price, 2},
        {0, "by_note", LAYOUT_SORTED, false, note, 1},
        {0, "by_kind_not_really_unique", LAYOUT_SORTED, true, kind, 1},
        {0, "hash_of_kind", LAYOUT_HASHED, false, kind, 1},
        {0, "hash_of_label_price", LAYOUT_HASHED, false, label_price, 2},
    };
    const struct catalog *catalog = transaction_catalog(transaction);
    const struct table *table = items_table(catalog);
    const struct index *existing = catalog_find_index(catalog, "public", indexes[which].name, &table);
    return existing ? transaction_drop_index(transaction, table, existing, err)
                    : transaction_create_index(transaction, table, &indexes[which], err);
}

static struct value make_text(size_t size, uint64_t last, struct arena *arena)
{
    char *text = memset(arena_alloc(arena, size + 1), 'x', size + 1);
    text[size] = (char)('a' + last % 26);
    return value_bytes(text, size + 1);
}

/* Equal prices print differently in different versions. */
static struct value make_price(unsigned whole, uint64_t zeros, struct arena *arena)
{
    char text[32];
    snprintf(text, sizeof text, "%u.%.*s", whole, (int)(zeros % 3 + 1), "000");
    struct value price;
    struct error err;
    CHECK(value_from_text(&type_numeric, NO_TYPMOD, slice_of_string(text), &format_default, arena, &price,
                          &err) == 0,
          "a price is read");
    return price;
}

static void make_row(enum item_key key, unsigned item, uint32_t state, struct value *row, struct arena *arena)
{
    uint64_t seed = key == NOT_KEYED ? item / 2 : state, bits = check_random(&seed);
    row[SHELF] = value_integer(((int64_t)item / 8 - 20) * 1000003);
    row[LABEL] = make_text(item % 8 == 7 ? 1300 : item % 8 == 6 ? 222 : 2, item % 8, arena);
    row[PRICE] = make_price(key == KEYED_BY_PRICE ? item : bits % 9, bits >> 8, arena);
    if (key != KEYED_BY_PRICE && (bits >> 12) % 8 == 0)
        row[PRICE] = value_null();
    row[KIND] = (bits >> 16) % 4 ? value_integer((int64_t)(bits >> 20) % 3) : value_null();
    size_t note_size = (bits >> 28) % ((bits >> 24) % 8 ? 30 : 2500);
    row[NOTE] = (bits >> 44) % 8 ? make_text(note_size, bits >> 48, arena) : value_null();
}

static struct slice keep(struct buffer *buffer, struct arena *arena)
{
    struct slice kept = slice_of(arena_copy(arena, buffer->data, buffer->size), buffer->size);
    buffer_free(buffer);
    return kept;
}

static struct slice print_row(const struct value *row, const bool *wanted, struct arena *arena)
{
    struct buffer text = {0};
    for (size_t i = 0; i < ITEM_COLUMNS; i++) {
        if ((!wanted || wanted[i]) && !row[i].null)
            value_to_text(columns[i].type, &row[i], &format_default, &text);
        buffer_append_byte(&text, '|');
    }
    return keep(&text, arena);
}

static void check_get(const struct items *items, struct transaction *transaction, unsigned item,
                      const struct value *row, struct arena *arena)
{
    struct value found[ITEM_COLUMNS], expected[ITEM_COLUMNS];
    struct error err;
    int result =
        transaction_get(transaction, items_table(transaction_catalog(transaction)), row, found, arena, &err);
    CHECK(result == (items->states[item] != 0), "the writer finds the rows that it has written");
    make_row(items->key, item, items->states[item], expected, arena);
    CHECK(!result || slice_equal(print_row(found, NULL, arena), print_row(expected, NULL, arena)),
          "and reads them back");
}

int items_change(struct items *items, struct transaction *transaction, uint64_t *random, struct error *err)
{
    const struct table *table = items_table(transaction_catalog(transaction));
    unsigned item = check_random(random) % MAX_ITEMS, action = check_random(random) % 3;
    uint32_t version = check_random(random) % 50 + 1, *state = &items->states[item];
    bool keyed = items->key != NOT_KEYED;
    struct arena arena = {0};
    struct value row[ITEM_COLUMNS];
    make_row(items->key, item, version, row, &arena);
    check_get(items, transaction, item, row, &arena);
    int result;
    if (action == 0 || (!keyed && *state == MAX_COPIES)) {
        result = transaction_delete(transaction, table, row, err);
        CHECK(result < 0 || result == (*state != 0), "a delete says whether a row went");
        *state = keyed || *state == 0 ? 0 : *state - 1;
    } else if (action == 1 && keyed && *state) {
        CHECK(transaction_insert(transaction, table, row, err) < 0 && error_is(err, "23505"),
              "a key that is taken is refused");
        result = 0;
    } else {
        result = (action == 1 ? transaction_insert : transaction_upsert)(transaction, table, row, err);
        *state = keyed ? version : *state + 1;
    }
    arena_free(&arena);
    CHECK(result >= 0 || error_is(err, "53200"), err->message);
    return result < 0 ? -1 : 0;
}

struct query {
    const struct table *table;
    const struct index *index;
    struct key_range range;
    bool backward, wanted[ITEM_COLUMNS];
};

struct result_row {
    struct slice order, text;
};

static void append_key(const struct index *index, size_t part_count, const struct value *row,
                       struct buffer *out)
{
    for (size_t i = 0; i < part_count; i++) {
        struct key_column part = index->columns[i];
        key_append(columns[part.column].type, &row[part.column], part.order, out);
    }
}

static int compare_to_bound(struct slice key, struct slice bound)
{
    return slice_compare(slice_of(key.data, key.size < bound.size ? key.size : bound.size), bound);
}

static int compare_results(const void *left, const void *right)
{
    const struct result_row *a = left, *b = right;
    int order = slice_compare(a->order, b->order);
    return order ? order : slice_compare(a->text, b->text);
}

static size_t expect_rows(const struct items *items, const struct query *query, struct result_row *rows,
                          struct arena *arena)
{
    size_t count = 0;
    for (unsigned item = 0; item < MAX_ITEMS; item++) {
        if (!items->states[item])
            continue;
        struct value row[ITEM_COLUMNS];
        make_row(items->key, item, items->states[item], row, arena);
        struct buffer key = {0};
        append_key(query->index, query->index->column_count, row, &key);
        append_key(&query->table->key, query->table->key.column_count, row, &key);
        struct slice order = keep(&key, arena);
        if (compare_to_bound(order, query->range.low) < query->range.exclude_low ||
            compare_to_bound(order, query->range.high) > -query->range.exclude_high)
            continue;
        for (uint32_t copies = items->key == NOT_KEYED ? items->states[item] : 1; copies > 0; copies--)
            rows[count++] = (struct result_row){order, print_row(row, query->wanted, arena)};
    }
    return count;
}

static void check_query(const struct items *items, const struct query *query, struct scan *scan,
                        struct arena *arena)
{
    struct result_row *expected = arena_array(arena, (size_t)MAX_ITEMS * MAX_COPIES, sizeof *expected);
    size_t count = expect_rows(items, query, expected, arena);
    struct result_row *actual = arena_array(arena, count, sizeof *actual);
    struct arena scratch = {0};
    struct value row[ITEM_COLUMNS];
    struct error err;
    scan_seek(scan, &query->range, query->backward);
    for (size_t i = 0; i < count; i++) {
        CHECK(scan_next(scan, row, &scratch, &err) == 1, "a scan misses no row");
        actual[query->backward ? count - 1 - i : i].text = print_row(row, query->wanted, arena);
        arena_reset(&scratch);
    }
    for (int again = 0; again < 2; again++)
        CHECK(scan_next(scan, row, &scratch, &err) == 0, "a scan adds no row, and stays ended");
    arena_free(&scratch);

    if (query->index->layout == LAYOUT_HASHED || items->key == NOT_KEYED) {
        for (size_t i = 0; i < count; i++)
            expected[i].order = slice_of("", 0);
        qsort(actual, count, sizeof *actual, compare_results);
    }
    qsort(expected, count, sizeof *expected, compare_results);
    for (size_t i = 0; i < count; i++)
        CHECK(slice_equal(actual[i].text, expected[i].text), "a scan gives the model's rows, in order");
}

static struct slice random_bound(const struct items *items, const struct index *index, uint64_t *random,
                                 struct arena *arena)
{
    unsigned item = check_random(random) % MAX_ITEMS;
    struct value row[ITEM_COLUMNS];
    make_row(items->key, item, items->states[item], row, arena);
    size_t parts = index->column_count;
    if (index->layout == LAYOUT_SORTED)
        parts = check_random(random) % (parts + 1);
    struct buffer key = {0};
    append_key(index, parts, row, &key);
    return keep(&key, arena);
}

static void check_index(const struct items *items, struct snapshot *snapshot, const struct table *table,
                        const struct index *index, uint64_t *random)
{
    struct arena arena = {0};
    struct query query = {table, index, .wanted = {true, true, true, true, true}};
    check_query(items, &query, scan_create(snapshot, table, index, query.wanted, &arena), &arena);
    for (size_t i = 0; i < ITEM_COLUMNS; i++)
        query.wanted[i] = check_random(random) % 2;
    struct scan *scan = scan_create(snapshot, table, index, query.wanted, &arena);
    for (int round = 0; round < 2; round++) {
        struct slice low = random_bound(items, index, random, &arena);
        query.range = (struct key_range){low, low};
        query.backward = check_random(random) % 2;
        if (index->layout == LAYOUT_SORTED && round == 0)
            query.range = (struct key_range){low, random_bound(items, index, random, &arena),
                                             check_random(random) % 3 == 0, check_random(random) % 3 == 0};
        check_query(items, &query, scan, &arena);
    }
    arena_free(&arena);
}

void items_check(const struct items *items, struct snapshot *snapshot, uint64_t *random)
{
    const struct table *table = items_table(snapshot_catalog(snapshot));
    uint64_t count = 0;
    for (size_t item = 0; item < MAX_ITEMS; item++)
        count += items->key == NOT_KEYED ? items->states[item] : items->states[item] != 0;
    CHECK(snapshot_row_count(snapshot, table) == count, "the row count is exact");
    check_index(items, snapshot, table, &table->key, random);
    for (size_t i = 0; i < table->index_count; i++)
        check_index(items, snapshot, table, &table->indexes[i], random);
}
