#include "sql/plan/statistics.h"

#include "base/reader.h"
#include "sql/run/eval.h"
#include "sql/run/key_table.h"
#include "storage/scan_parts.h"
#include "types/array.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAMPLE_ROWS = 1024,
    PROBES = 128,
    PROBED_ROWS = 8192, /* for one join */
    SCRATCH_BYTES = 32 << 20,
    TRIAL_STEPS = 1 << 19, /* for all that one plan tries on its samples */
    TRIAL_MAX_WEIGHT = 2000,
};

enum subject_kind { OF_ROWS, OF_REMOTE, OF_MASK, OF_DISTINCT, OF_FAN_OUT, OF_CONSTANT, OF_SAMPLE };

struct sample {
    struct value *rows; /* each with a value for every column */
    size_t count;
};

/* Which rows of a sample meet a condition. */
struct mask {
    uint64_t count; /* of rows; 0 if it could not be tried */
    uint64_t bits[SAMPLE_ROWS / 64];
};

struct finding {
    bool is_known;
    union {
        double number;
        struct mask mask;
        struct sample sample;
    };
};

struct statistics {
    struct plan *plan;
    const struct plan_input *input;
    struct buffer notes;
    struct reader replay;
    struct key_table findings;
    struct finding spare; /* stands in when there is no room */
    struct error ignored;
    struct execution execution; /* its slots are made when they are first needed */
    size_t slot_count, memo_count, set_count;
};

struct statistics *statistics_open(struct plan *plan, const struct plan_input *input)
{
    struct statistics *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->plan = plan;
    self->input = input;
    self->replay = reader_of(input->notes);
    struct execution *execution = &self->execution;
    *execution = (struct execution){plan, .environment = input->environment, .params = input->params,
                                    .literals = input->literals, .err = &self->ignored};
    execution_set_budget(execution, SCRATCH_BYTES);
    execution_allow_steps(execution, TRIAL_STEPS);
    return self;
}

bool statistics_close(struct statistics *self, struct arena *arena)
{
    self->plan->notes = slice_of(arena_copy(arena, self->notes.data, self->notes.size), self->notes.size);
    bool is_kept = self->plan->notes.data && !self->notes.failed;
    buffer_free(&self->notes);
    buffer_free(&self->execution.key);
    arena_free(&self->execution.arena);
    free(self);
    return is_kept;
}

static struct finding *finding_of(struct statistics *self, enum subject_kind kind, const void *first,
                                  const void *second)
{
    uintptr_t key[] = {kind, (uintptr_t)first, (uintptr_t)second};
    struct finding *finding = key_table_add(&self->execution, &self->findings, slice_of(key, sizeof key),
                                            sizeof *finding, &self->execution.arena, NULL);
    if (!finding)
        self->spare = (struct finding){0};
    return finding ? finding : &self->spare;
}

/* Whether the caller must find it out from the data, and then call note(). */
static bool must_observe(struct statistics *self, struct finding *finding, size_t size)
{
    if (finding->is_known || !self->input->notes.data)
        return !finding->is_known;
    struct slice bytes = reader_bytes(&self->replay, size);
    if (bytes.size == size)
        memcpy(&finding->mask, bytes.data, size);
    finding->is_known = true;
    return false;
}

static void note(struct statistics *self, struct finding *finding, size_t size)
{
    buffer_append(&self->notes, &finding->mask, size);
    finding->is_known = true;
}

static double note_number(struct statistics *self, struct finding *finding, double number)
{
    finding->number = number;
    note(self, finding, sizeof number);
    return number;
}

double statistics_rows(struct statistics *self, const struct table *table)
{
    struct finding *finding = finding_of(self, OF_ROWS, table, NULL);
    return must_observe(self, finding, sizeof(double))
               ? note_number(self, finding, (double)snapshot_row_count(self->input->snapshot, table))
               : finding->number;
}

double statistics_remote_share(struct statistics *self, const struct table *table)
{
    struct finding *finding = finding_of(self, OF_REMOTE, table, NULL);
    return must_observe(self, finding, sizeof(double))
               ? note_number(self, finding, snapshot_remote_share(self->input->snapshot, table))
               : finding->number;
}

double statistics_resolution(struct statistics *self, const struct table *table)
{
    return 1 / fmin(fmax(statistics_rows(self, table), 1), SAMPLE_ROWS);
}

static int stop_at_second_range(const struct expr *column, void *found)
{
    const struct range **range = found;
    if (*range && *range != column->column.range)
        return 1;
    *range = column->column.range;
    return column->column.slot >= (*range)->first_slot + (*range)->count;
}

const struct range *statistics_subject(const struct expr *expr)
{
    const struct range *range = NULL;
    if ((expr->traits & (HAS_VOLATILE_CALL | HAS_SUBQUERY | HAS_AGGREGATE)) ||
        expr->weight > TRIAL_MAX_WEIGHT || expr_visit_columns(expr, stop_at_second_range, &range) != 0)
        return NULL;
    return range && range->table ? range : NULL;
}

/* One from each stretch of the table, at a place that no period in the data can follow. */
static const struct sample *sample_of(struct statistics *self, const struct range *range)
{
    struct finding *finding = finding_of(self, OF_SAMPLE, range, NULL);
    struct sample *sample = &finding->sample;
    struct arena *arena = &self->execution.arena;
    if (finding->is_known)
        return sample;
    finding->is_known = self->plan->is_sampled = true;
    struct snapshot *snapshot = self->input->snapshot;
    size_t wanted = (size_t)fmin((double)snapshot_row_count(snapshot, range->table), SAMPLE_ROWS);
    struct scan *scan = scan_create(snapshot, range->table, &range->table->key, range->used, arena);
    sample->rows = arena_array(arena, wanted, range->count * sizeof *sample->rows);
    uint64_t random = 1;
    for (size_t i = 0; scan && sample->rows && i < wanted; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        double offset = wanted < SAMPLE_ROWS ? 0.5 : (double)(random >> 40) / (1 << 24);
        sample->count += scan_sample(scan, ((double)i + offset) / (double)wanted,
                                     &sample->rows[sample->count * range->count], arena);
    }
    return sample;
}

/* Whether it is a plain scalar, and all its literals and parameters have values. */
static bool is_at_hand(struct statistics *self, const struct expr *expr)
{
    if (expr->kind == EXPR_LITERAL || expr->kind == EXPR_PARAM) {
        self->plan->is_tailored = true;
        return expr->kind == EXPR_LITERAL ? self->input->literals : self->input->params;
    }
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!is_at_hand(self, expr->args[i]))
            return false;
    return expr->kind != EXPR_SUBQUERY && (expr->kind != EXPR_CALL || expr->routine->scalar);
}

/* The plan grows while it is made, and the evaluator's arrays with it. */
static bool prepare_to_try(struct statistics *self, const struct expr *expr)
{
    struct execution *execution = &self->execution;
    const struct plan *plan = self->plan;
    if (!is_at_hand(self, expr))
        return false;
    if (!execution->slots || self->slot_count < plan->slot_count || self->memo_count < plan->memo_count ||
        self->set_count < plan->set_count) {
        self->slot_count = 2 * plan->slot_count;
        self->memo_count = 2 * plan->memo_count + 16;
        self->set_count = plan->set_count;
        execution->slots = arena_array(&execution->arena, self->slot_count, sizeof *execution->slots);
        execution->memos = arena_array(&execution->arena, self->memo_count + 1, sizeof *execution->memos);
        execution->sets = arena_array(&execution->arena, self->set_count, sizeof(struct value_set *));
    }
    return execution->slots && execution->memos && execution->sets;
}

static int try_on_row(struct statistics *self, const struct range *range, const struct sample *sample,
                      size_t row, const struct expr *expr, struct arena *arena, struct value *out)
{
    struct execution *execution = &self->execution;
    memcpy(&execution->slots[range->first_slot], &sample->rows[row * range->count],
           range->count * sizeof *sample->rows);
    return execution_charge(execution, 1 + expr->weight / 8) == 0 ? eval(execution, expr, arena, out) : -1;
}

static const struct mask *mask_of(struct statistics *self, const struct range *range,
                                  const struct expr *condition)
{
    struct finding *finding = finding_of(self, OF_MASK, condition, NULL);
    if (!must_observe(self, finding, sizeof finding->mask))
        return &finding->mask;
    const struct sample *sample = prepare_to_try(self, condition) ? sample_of(self, range) : NULL;
    struct arena scratch = execution_arena(&self->execution);
    for (size_t row = 0; sample && row < sample->count && !self->execution.over_budget; row++) {
        struct value met;
        if (try_on_row(self, range, sample, row, condition, &scratch, &met) == 0 && !met.null && met.integer)
            finding->mask.bits[row / 64] |= UINT64_C(1) << row % 64;
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    finding->mask.count = sample && !self->execution.over_budget ? sample->count : 0;
    note(self, finding, sizeof finding->mask);
    return &finding->mask;
}

double statistics_share(struct statistics *self, const struct range *range,
                        const struct expr *const *conditions, size_t count, bool *tried)
{
    struct mask all = {0};
    for (size_t i = 0; i < count; i++) {
        const struct mask *mask =
            range && statistics_subject(conditions[i]) == range ? mask_of(self, range, conditions[i]) : NULL;
        if (!(tried[i] = mask && mask->count > 0))
            continue;
        for (size_t word = 0; word < COUNT_OF(all.bits); word++)
            all.bits[word] = mask->bits[word] & (all.count ? all.bits[word] : UINT64_MAX);
        all.count = mask->count;
    }
    double met = 0;
    for (size_t word = 0; word < COUNT_OF(all.bits); word++)
        met += __builtin_popcountll(all.bits[word]);
    return all.count ? met / (double)all.count : 1;
}

/* Returns false if it fails, or if a part is NULL. `index` may be NULL. */
static bool key_for_row(struct statistics *self, const struct range *range, size_t row,
                        const struct expr *const *exprs, size_t count, const struct index *index,
                        struct buffer *key)
{
    buffer_clear(key);
    for (size_t i = 0; i < count; i++) {
        struct value value;
        if (try_on_row(self, range, sample_of(self, range), row, exprs[i], &self->execution.arena, &value) !=
                0 ||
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
        if (statistics_subject(keys[i]) != range || !prepare_to_try(self, keys[i]))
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
    if (!must_observe(self, finding, sizeof(double)))
        return finding->number;
    struct probing sums = probe(self, table, index, keys, count);
    return note_number(self, finding, sums.probes > 0 ? fmax(sums.rows, 0.5) / sums.probes : -1);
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
    double sampled = prepare_to_try(self, expr) ? count_in_sample(self, range, expr, rows) : 0;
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
    return must_observe(self, finding, sizeof(double))
               ? note_number(self, finding, count_distinct(self, range, expr))
               : finding->number;
}

double statistics_constant(struct statistics *self, const struct expr *expr, double otherwise)
{
    struct finding *finding = finding_of(self, OF_CONSTANT, expr, NULL);
    if (!must_observe(self, finding, sizeof(double)))
        return finding->number;
    struct value value;
    bool is_known = expr_is_constant(expr) && prepare_to_try(self, expr) &&
                    eval(&self->execution, expr, &self->execution.arena, &value) == 0 && !value.null;
    if (is_known && expr->type->element)
        return note_number(self, finding, (double)array_read(&value).left);
    return note_number(self, finding, is_known ? (double)value.integer : otherwise);
}
