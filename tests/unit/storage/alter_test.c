/* Changing a table's columns: the rows, the indexes, old snapshots, discards, and which types widen. */
#include "check.h"
#include "invariants.h"
#include "storage/alteration.h"
#include "storage/scan.h"

enum { ROWS = 300, MAX_COLUMNS = 5 };

static const struct table *table_of(const struct catalog *catalog)
{
    return catalog_find_table(catalog, "public", "t");
}

/* t (spare text, id int, size int), with an index on spare and one on size. Row n is ('x', n, 1000 - n). */
static struct store *create_store(enum layout layout, bool keyed)
{
    static const struct column columns[] = {
        {"spare", &type_text, NO_TYPMOD}, {"id", &type_int4, NO_TYPMOD}, {"size", &type_int4, NO_TYPMOD}};
    static const struct key_column parts[] = {{0}, {1}, {2}};
    struct table table = {0, "public", "t", columns, 3, {.layout = layout, .columns = &parts[1], keyed}};
    struct index indexes[] = {{0, "by_spare", layout, false, &parts[0], 1},
                              {0, "by_size", layout, false, &parts[2], 1}};
    struct error err;
    struct store *store = store_create(SIZE_MAX, &err);
    struct transaction *transaction = transaction_begin(store, &err);
    CHECK(transaction_create_table(transaction, &table, &err) == 0, err.message);
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        CHECK(transaction_create_index(transaction, table_of(transaction_catalog(transaction)), &indexes[i],
                                       &err) == 0,
              err.message);
    while (transaction_advance(transaction, &err) > 0)
        continue;
    for (int n = 0; n < ROWS; n++) {
        struct value row[] = {value_bytes("x", 1), value_integer(n), value_integer(1000 - n)};
        CHECK(transaction_insert(transaction, table_of(transaction_catalog(transaction)), row, &err) == 0,
              err.message);
    }
    transaction_commit(transaction);
    return store;
}

/* `pattern` is how each row prints, with I for its id and S for its size. */
static void check_index(struct snapshot *snapshot, const struct index *index, const char *pattern,
                        const char *claim)
{
    static const bool wanted[MAX_COLUMNS] = {true, true, true, true, true};
    const struct table *table = table_of(snapshot_catalog(snapshot));
    struct arena arena = {0};
    struct error err;
    struct value row[MAX_COLUMNS];
    struct scan *scan = scan_create(snapshot, table, index, wanted, &arena);
    bool seen[ROWS] = {false};
    int count = 0;
    scan_seek(scan, &(struct key_range){slice_of("", 0), slice_of("", 0)}, false);
    for (; scan_next(scan, row, &arena, &err) > 0; count++) {
        struct buffer got = {0}, expected = {0};
        long id = 0;
        for (size_t i = 0; i < table->column_count; i++) {
            size_t start = got.size;
            if (!row[i].null)
                value_to_text(table->columns[i].type, &row[i], &format_default, &got);
            if (strcmp(table->columns[i].name, "id") == 0)
                id = strtol(buffer_string(&got) + start, NULL, 10);
            buffer_append_byte(&got, '|');
        }
        for (const char *at = pattern; *at; at++)
            if (*at == 'I' || *at == 'S')
                buffer_printf(&expected, "%ld", *at == 'I' ? id : 1000 - id);
            else
                buffer_append_byte(&expected, (uint8_t)*at);
        CHECK(slice_equal(buffer_slice(&got), buffer_slice(&expected)) && !seen[id], claim);
        seen[id] = true;
        buffer_free(&got);
        buffer_free(&expected);
    }
    CHECK(count == ROWS, claim);
    arena_free(&arena);
}

static void check_rows(struct snapshot *snapshot, const char *pattern, size_t index_count, const char *claim)
{
    const struct table *table = table_of(snapshot_catalog(snapshot));
    CHECK(table->index_count == index_count, claim);
    check_index(snapshot, &table->key, pattern, claim);
    for (size_t i = 0; i < table->index_count; i++)
        check_index(snapshot, &table->indexes[i], pattern, claim);
}

enum step { ADD_NULL, ADD_DEFAULT, DROP_FIRST, WIDEN, ADD_AGAIN, STEP_COUNT };

static const struct {
    const char *claim, *pattern;
    size_t index_count;
} steps[STEP_COUNT] = {
    [ADD_NULL] = {"an added column is NULL", "x|I|S||", 2},
    [ADD_DEFAULT] = {"or else its default", "x|I|S||d|", 2},
    [DROP_FIRST] = {"a dropped column takes its index along, and the others move", "I|S||d|", 1},
    [WIDEN] = {"widening converts keys and indexed values", "I|S.00||d|", 1},
    [ADD_AGAIN] = {"a name that returns is a new column", "I|S.00||d||", 1},
};

static int take_step(struct transaction *transaction, enum step step, struct error *err)
{
    struct arena arena = {0};
    const struct table *table = table_of(transaction_catalog(transaction));
    struct alteration *next = alteration_begin(table, 1, &arena);
    if (step == DROP_FIRST) {
        alteration_drop(next, 0);
    } else if (step == WIDEN) {
        next->columns[0].type = next->columns[1].type = &type_numeric;
        type_make_typmod(&type_numeric, (int32_t[]){12, 2}, 2, &next->columns[1].typmod, err);
    } else {
        const char *name = step == ADD_NULL ? "none" : step == ADD_DEFAULT ? "some" : "spare";
        alteration_add(next, (struct column){name, &type_text, NO_TYPMOD,
                                             .default_text = step == ADD_DEFAULT ? "d" : NULL});
    }
    int status = transaction_alter_table(transaction, table, &next->table, err);
    arena_free(&arena);
    return status;
}

/* Each step is first cut short at one allocation after another, and discarded. */
static void test_steps(enum layout layout, bool keyed)
{
    struct error err;
    struct store *store = create_store(layout, keyed);
    struct snapshot *snapshots[STEP_COUNT + 1];
    snapshot_pin(snapshots[STEP_COUNT] = snapshot_create(store, &err));
    for (enum step step = 0; step < STEP_COUNT; step++) {
        size_t used_bytes = store_used_bytes(store);
        struct transaction *transaction = transaction_begin(store, &err);
        for (size_t charge = 1;; charge += 1 + charge / 8) {
            store->history.charges_to_fault = charge;
            if (take_step(transaction, step, &err) == 0)
                break;
            transaction_discard(transaction);
            CHECK(error_is(&err, "53200") && store_used_bytes(store) == used_bytes, "a discard frees it all");
            transaction = transaction_begin(store, &err);
        }
        store->history.charges_to_fault = 0;
        transaction_commit(transaction);
        check_store(store);
        snapshot_pin(snapshots[step] = snapshot_create(store, &err));
    }
    check_rows(snapshots[STEP_COUNT], "x|I|S|", 2, "an old snapshot has the old columns");
    for (enum step step = 0; step < STEP_COUNT; step++)
        check_rows(snapshots[step], steps[step].pattern, steps[step].index_count, steps[step].claim);
    for (size_t i = 0; i < COUNT_OF(snapshots); i++)
        snapshot_destroy(snapshots[i]);
    store_destroy(store);
}

static void test_one_epoch(enum layout layout, bool keyed)
{
    struct error err;
    struct store *store = create_store(layout, keyed);
    struct snapshot *snapshot = snapshot_create(store, &err);
    for (int commits = 0; commits <= 1; commits++) {
        struct transaction *transaction = transaction_begin(store, &err);
        for (enum step step = 0; step < STEP_COUNT; step++)
            CHECK(take_step(transaction, step, &err) == 0, err.message);
        (commits ? transaction_commit : transaction_discard)(transaction);
        snapshot_pin(snapshot);
        check_rows(snapshot, commits ? steps[ADD_AGAIN].pattern : "x|I|S|", commits ? 1 : 2,
                   "several changes in one epoch stand or fall together");
        snapshot_unpin(snapshot);
    }
    snapshot_destroy(snapshot);
    store_destroy(store);
}

static void test_widening(void)
{
    static const struct {
        const struct type *from, *to;
        int32_t from_modifiers[2], to_modifiers[2]; /* none if the first is 0 */
        bool widens;
    } cases[] = {
        {&type_int2, &type_int8, .widens = true},
        {&type_int8, &type_int4},
        {&type_int8, &type_float8},
        {&type_int4, &type_text},
        {&type_int4, &type_numeric, {0}, {12, 2}, true},
        {&type_int4, &type_numeric, {0}, {11, 2}},
        {&type_numeric, &type_numeric, {10, 2}, {11, 3}, true},
        {&type_numeric, &type_numeric, {10, 2}, {10, 3}},
        {&type_numeric, &type_numeric, {10, 2}, {12, 1}},
        {&type_numeric, &type_numeric, {0}, {30, 10}},
        {&type_float8, &type_float4},
        {&type_varchar, &type_text, {5}, {0}, true},
        {&type_text, &type_varchar, {0}, {5}},
        {&type_timestamp, &type_timestamp, {0}, {3}},
        {&type_timestamp, &type_timestamptz},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        struct column columns[] = {{"c", cases[i].from, NO_TYPMOD}, {"c", cases[i].to, NO_TYPMOD}};
        const int32_t *modifiers[] = {cases[i].from_modifiers, cases[i].to_modifiers};
        for (size_t k = 0; k < 2; k++)
            CHECK(!modifiers[k][0] || type_make_typmod(columns[k].type, modifiers[k], modifiers[k][1] ? 2 : 1,
                                                       &columns[k].typmod, &err) == 0,
                  err.message);
        CHECK(column_widens(&columns[0], &columns[1]) == cases[i].widens, cases[i].from->name);
    }
}

int main(void)
{
    for (enum layout layout = 0; layout <= LAYOUT_HASHED; layout++)
        for (int keyed = 0; keyed <= 1; keyed++) {
            test_steps(layout, keyed);
            test_one_epoch(layout, keyed);
        }
    test_widening();
    return 0;
}
