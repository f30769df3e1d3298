/* How many values a key has, and how many rows it finds, from the sample and by probing indexes with it. */
#include "sql/plan/findings.h"

#include "storage/scan_parts.h"

#include <math.h>

enum { PROBES = 128, PROBED_ROWS = 8192 /* for one join */ };

/* Returns false if it fails, or if a part is NULL. `index` may be NULL. */
static bool key_for_row(struct statistics *self, const struct range *range, size_t row,
                        const struct expr *const *exprs, size_t count, const struct index *index,
                        struct buffer *key)
{
    buffer_clear(key);
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (sample_try_on_row(self, range, sample_of(self, range), row, exprs[i], &self->execution.arena,
                              &value) != 0 ||
            value.null)
            return false;
        key_append(exprs[i]->type, &value, index ? index->columns[i].order : (struct key_order){0}, key);
    }
    return !key->failed;
}

/* The sums, over the probes that were made, of the rows found and of one over that. */
struct probing {
    double probes, rows, inverses;
};

static struct probing probe(struct statistics *self, const struct table *table, const struct index *index,
                            const struct expr *const *keys, size_t count)
{
    const struct range *range = statistics_subject(keys[0]);
    struct probing sums = {0};
    if (!range)
        return sums;
    for (size_t i = 0; i < count; i++)
        if (statistics_subject(keys[i]) != range || !sample_prepare_to_try(self, keys[i]))
            return sums;
    struct arena *arena = &self->execution.arena;
    struct snapshot *snapshot = self->input->snapshot;
    const bool *nothing = arena_array(arena, table->column_count, sizeof(bool));
    struct scan *scan = nothing ? scan_create(snapshot, table, index, nothing, arena) : NULL;
    size_t sampled = sample_of(self, range)->count;
    struct buffer key = {0};
    struct patience patience = snapshot_set_patience(snapshot, (struct patience){.never_waits = true});
    /* A stride that is prime takes rows from all over the sample, wherever the budget ends. */
    for (size_t i = 0; scan && i < sampled && i < PROBES && sums.rows < PROBED_ROWS; i++) {
        double found = 0;
        int status = 0;
        if (key_for_row(self, range, i * 1031 * 613 % sampled, keys, count, index, &key)) {
            scan_seek(scan, &(struct key_range){buffer_slice(&key), buffer_slice(&key)}, false);
            while (found < PROBED_ROWS && (status = scan_next(scan, NULL, arena, &self->ignored)) > 0)
                found++;
        }
        if (status != 0) { /* Its lines are elsewhere, or it has too many rows to count. */
            sums.probes = 0;
            break;
        }
        sums = (struct probing){sums.probes + 1, sums.rows + found, sums.inverses + (found ? 1 / found : 0)};
    }
    snapshot_set_patience(snapshot, patience);
    buffer_free(&key);
    return sums;
}

double statistics_fan_out(struct statistics *self, const struct table *table, const struct index *index,
                          const struct expr *const *keys, size_t count)
{
    struct finding *finding = finding_of(self, OF_FAN_OUT, index, keys[count - 1]);
    if (!finding_must_observe(self, finding, sizeof(double)))
        return finding->number;
    struct probing sums = probe(self, table, index, keys, count);
    return finding_note_number(self, finding, sums.probes > 0 ? fmax(sums.rows, 0.5) / sums.probes : -1);
}

static const struct index *index_led_by(const struct range *range, const struct expr *expr)
{
    const struct table *table = range->table;
    for (size_t i = 0; expr->kind == EXPR_COLUMN && i <= table->index_count; i++) {
        const struct index *index = i == 0 ? &table->key : &table->indexes[i - 1];
        if (index->column_count > 0 && index->sql.bytes.size == 0 &&
            range->first_slot + index->columns[0].column == expr->column.slot &&
            (index->layout == LAYOUT_SORTED || index->column_count == 1))
            return index;
    }
    return NULL;
}

/* Haas and Stokes's estimator, from the values that a sample has and those that it has once. */
static double count_in_sample(struct statistics *self, const struct range *range, const struct expr *expr,
                              double rows)
{
    struct key_table seen = {0};
    struct buffer key = {0};
    double sampled = 0, once = 0;
    for (size_t row = 0; row < sample_of(self, range)->count; row++) {
        size_t *times = key_for_row(self, range, row, &expr, 1, NULL, &key)
                            ? key_table_add(&self->execution, &seen, buffer_slice(&key), sizeof *times,
                                            &self->execution.arena, NULL)
                            : NULL;
        if (!times)
            continue;
        sampled++;
        once += ++*times == 1 ? 1 : *times == 2 ? -1 : 0;
    }
    buffer_free(&key);
    return sampled > 0 ? fmin(rows, sampled * (double)seen.count / (sampled - once + once * sampled / rows))
                       : 0;
}

/* A row of a sample stands for one over its value's count of a value, so an index tells more than a sample
 * does of values that are rare. */
static double count_distinct(struct statistics *self, const struct range *range, const struct expr *expr)
{
    double rows = fmax((double)snapshot_row_count(self->input->snapshot, range->table), 1);
    const struct index *index = index_led_by(range, expr);
    if (index && index->column_count == 1 && (index->unique || index == &range->table->key))
        return rows;
    double sampled = sample_prepare_to_try(self, expr) ? count_in_sample(self, range, expr, rows) : 0;
    struct probing sums =
        index && sampled > SAMPLE_ROWS ? probe(self, range->table, index, &expr, 1) : (struct probing){0};
    return sums.probes > 0 && sums.inverses > 0 ? rows * sums.inverses / sums.probes : sampled;
}

double statistics_distinct(struct statistics *self, const struct expr *expr)
{
    expr = expr_key_source(expr);
    const struct range *range = statistics_subject(expr);
    if (!range || expr->type->incomparable)
        return 0;
    const void *name =
        expr->kind == EXPR_COLUMN ? (const void *)&range->used[expr->column.slot - range->first_slot] : expr;
    struct finding *finding = finding_of(self, OF_DISTINCT, name, NULL);
    return finding_must_observe(self, finding, sizeof(double))
               ? finding_note_number(self, finding, count_distinct(self, range, expr))
               : finding->number;
}
