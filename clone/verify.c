/* Keys are hashed, since two databases need not order them alike, and the hashes are cut into ranges. One
 * pass sums the rows' checksums in each range. If some sums differ, another pass keeps the rows of the first
 * such ranges, and names those without a match. */
#include "clone/verify.h"

#include <stdlib.h>
#include <xxhash.h>

enum { RANGE_BITS = 18, RANGE_COUNT = 1 << RANGE_BITS, MAX_KEPT_ROWS = 1 << 20 };

struct range {
    uint64_t sum; /* the source's checksums less the target's */
    uint32_t row_count;
    bool kept;
};

struct kept_row {
    uint64_t key, checksum;
    bool in_target;
    const char *name;
};

struct verifying {
    struct row_sink sink;
    const struct clone_table *table;
    bool reversed, in_target, keeping;
    uint64_t row_count;
    struct range *ranges;
    struct buffer kept; /* of struct kept_row */
    uint64_t *hashes;   /* of the row's values */
    struct row_splitter splitter;
    struct buffer text;
    struct arena scratch, names;
};

/* What cannot be read as the type is compared as it stands. */
static uint64_t hash_value(struct verifying *v, const struct clone_column *column, struct slice text)
{
    struct value value;
    struct error ignored;
    if (value_is_absent(text))
        return 0;
    enum key_family family = column->type->family;
    if (family != KEY_TEXT && family != KEY_JSON && family != KEY_ENUM && text_check(text, &ignored) == 0 &&
        value_from_text(column->type, NO_TYPMOD, text, &format_default, &v->scratch, &value, &ignored) == 0) {
        buffer_clear(&v->text);
        value_to_text(column->type, &value, &format_default, &v->text);
        text = buffer_slice(&v->text);
    }
    while (family == KEY_BPCHAR && text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return XXH3_64bits(text.data, text.size) | 1;
}

static int keep_row(struct verifying *v, struct kept_row row, const struct slice *values, struct error *err)
{
    buffer_clear(&v->text);
    row_describe(v->table, values, &v->text);
    row.name = arena_string(&v->names, buffer_slice(&v->text));
    buffer_append(&v->kept, &row, sizeof row);
    return row.name && !v->kept.failed ? 0 : error_no_memory(err);
}

static int take_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct verifying *v = (struct verifying *)sink;
    const struct clone_table *table = v->table;
    const struct slice *values = row_split(&v->splitter, row, table->column_count, err);
    if (!values)
        return -1;
    arena_reset(&v->scratch);
    for (size_t i = 0; i < table->column_count; i++)
        v->hashes[i] = hash_value(v, &table->columns[i], values[i]);
    uint64_t checksum = XXH3_64bits(v->hashes, table->column_count * sizeof *v->hashes);
    uint64_t key = table->key.column_count ? 0 : checksum;
    for (size_t i = 0; i < table->key.column_count; i++)
        key = XXH3_64bits_withSeed(&v->hashes[table->key.columns[i].column], sizeof key, key);
    struct range *range = &v->ranges[key >> (64 - RANGE_BITS)];
    if (v->keeping)
        return range->kept && v->kept.size < MAX_KEPT_ROWS * sizeof(struct kept_row)
                   ? keep_row(v, (struct kept_row){key, checksum, v->in_target}, values, err)
                   : 0;
    range->sum += v->in_target ? -checksum : checksum;
    range->row_count++;
    v->row_count++;
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct kept_row *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static void name_rows(struct verifying *v, FILE *out)
{
    struct kept_row *rows = (struct kept_row *)v->kept.data;
    size_t count = v->kept.size / sizeof *rows, named = 0;
    if (count > 0)
        qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t first = 0, end; first < count && named < VERIFY_MAX_NAMED; first = end) {
        uint64_t sum = 0;
        size_t counts[2] = {0};
        for (end = first; end < count && rows[end].key == rows[first].key; end++) {
            sum += rows[end].in_target ? -rows[end].checksum : rows[end].checksum;
            counts[rows[end].in_target]++;
        }
        if (sum == 0)
            continue;
        named++;
        fprintf(out, "%s: %s %s\n", table_label(v->table->schema, v->table->name).text, rows[first].name,
                counts[1] == 0          ? "is missing from the target"
                : counts[0] == 0        ? "is only in the target"
                : counts[0] < counts[1] ? "is more often in the target"
                : counts[0] > counts[1] ? "is more often in the source"
                                        : "differs");
    }
}

static bool choose_ranges(struct verifying *v)
{
    size_t chosen = 0, rows = 0;
    for (struct range *range = v->ranges; range < v->ranges + RANGE_COUNT && chosen < VERIFY_MAX_NAMED;
         range++)
        if (range->sum != 0 && (chosen == 0 || rows + range->row_count <= MAX_KEPT_ROWS)) {
            range->kept = true;
            rows += range->row_count;
            chosen++;
        }
    return chosen > 0;
}

static int read_side(struct verifying *v, struct endpoint *endpoint, const struct clone_table *table,
                     struct error *err)
{
    v->in_target = (table != v->table) != v->reversed;
    v->row_count = 0;
    if (endpoint->methods->read(endpoint, 0, &(struct table_part){table, 0, 1}, &v->sink, err) == 0)
        return 0;
    if (!err->context[0])
        error_context(err, "table %s of the %s", table_label(table->schema, table->name).text,
                      v->in_target ? "target" : "source");
    return -1;
}

int verify_table(struct endpoint *source, struct endpoint *target, const struct table_load *load,
                 bool reversed, FILE *out, struct verdict *verdict, struct error *err)
{
    const struct clone_table *table = load->table;
    struct clone_table twin = {load->schema, load->name, .columns = table->columns,
                               .column_count = table->column_count};
    struct verifying v = {{take_row},
                          table,
                          reversed,
                          .ranges = calloc(RANGE_COUNT, sizeof *v.ranges),
                          .hashes = calloc(table->column_count + 1, sizeof *v.hashes)};
    int status = v.ranges && v.hashes ? read_side(&v, source, table, err) : error_no_memory(err);
    *(reversed ? &verdict->target_rows : &verdict->source_rows) = v.row_count;
    if (status == 0)
        status = read_side(&v, target, &twin, err);
    *(reversed ? &verdict->source_rows : &verdict->target_rows) = v.row_count;
    v.keeping = verdict->differs = status == 0 && choose_ranges(&v);
    if (v.keeping && (status = read_side(&v, source, table, err)) == 0 &&
        (status = read_side(&v, target, &twin, err)) == 0)
        name_rows(&v, out);
    free(v.ranges);
    free(v.hashes);
    buffer_free(&v.kept);
    buffer_free(&v.text);
    row_splitter_free(&v.splitter);
    arena_free(&v.scratch);
    arena_free(&v.names);
    return status;
}
