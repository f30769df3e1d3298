/* Draws a table's sample, and tries expressions on it. */
#include "sql/plan/findings.h"

#include "storage/scan_parts.h"
#include "types/array.h"

#include <math.h>

enum { TRIAL_MAX_WEIGHT = 2000 };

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
const struct sample *sample_of(struct statistics *self, const struct range *range)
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
bool sample_prepare_to_try(struct statistics *self, const struct expr *expr)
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

int sample_try_on_row(struct statistics *self, const struct range *range, const struct sample *sample,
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
    if (!finding_must_observe(self, finding, sizeof finding->mask))
        return &finding->mask;
    const struct sample *sample = sample_prepare_to_try(self, condition) ? sample_of(self, range) : NULL;
    struct arena scratch = execution_arena(&self->execution);
    for (size_t row = 0; sample && row < sample->count && !self->execution.over_budget; row++) {
        struct value met;
        if (sample_try_on_row(self, range, sample, row, condition, &scratch, &met) == 0 && !met.null &&
            met.integer)
            finding->mask.bits[row / 64] |= UINT64_C(1) << row % 64;
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    finding->mask.count = sample && !self->execution.over_budget ? sample->count : 0;
    finding_note(self, finding, sizeof finding->mask);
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

double statistics_constant(struct statistics *self, const struct expr *expr, double otherwise)
{
    struct finding *finding = finding_of(self, OF_CONSTANT, expr, NULL);
    if (!finding_must_observe(self, finding, sizeof(double)))
        return finding->number;
    struct value value;
    bool is_known = expr_is_constant(expr) && sample_prepare_to_try(self, expr) &&
                    eval(&self->execution, expr, &self->execution.arena, &value) == 0 && !value.null;
    if (is_known && expr->type->element)
        return finding_note_number(self, finding, (double)array_read(&value).left);
    return finding_note_number(self, finding, is_known ? (double)value.integer : otherwise);
}
