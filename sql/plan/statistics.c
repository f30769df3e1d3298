/* Keeps the findings of one plan, and notes or replays them. */
#include "sql/plan/findings.h"

#include <stdlib.h>

enum { SCRATCH_BYTES = 32 << 20, TRIAL_STEPS = 1 << 19 /* for all that one plan tries on its samples */ };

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

struct finding *finding_of(struct statistics *self, enum subject_kind kind, const void *first,
                           const void *second)
{
    uintptr_t key[] = {kind, (uintptr_t)first, (uintptr_t)second};
    struct finding *finding = key_table_add(&self->execution, &self->findings, slice_of(key, sizeof key),
                                            sizeof *finding, &self->execution.arena, NULL);
    if (!finding)
        self->spare = (struct finding){0};
    return finding ? finding : &self->spare;
}

bool finding_must_observe(struct statistics *self, struct finding *finding, size_t size)
{
    if (finding->is_known || !self->input->notes.data)
        return !finding->is_known;
    struct slice bytes = reader_bytes(&self->replay, size);
    if (bytes.size == size)
        memcpy(&finding->mask, bytes.data, size);
    finding->is_known = true;
    return false;
}

void finding_note(struct statistics *self, struct finding *finding, size_t size)
{
    buffer_append(&self->notes, &finding->mask, size);
    finding->is_known = true;
}

double finding_note_number(struct statistics *self, struct finding *finding, double number)
{
    finding->number = number;
    finding_note(self, finding, sizeof number);
    return number;
}

double statistics_rows(struct statistics *self, const struct table *table)
{
    struct finding *finding = finding_of(self, OF_ROWS, table, NULL);
    return finding_must_observe(self, finding, sizeof(double))
               ? finding_note_number(self, finding, (double)snapshot_row_count(self->input->snapshot, table))
               : finding->number;
}

double statistics_remote_share(struct statistics *self, const struct table *table)
{
    struct finding *finding = finding_of(self, OF_REMOTE, table, NULL);
    return finding_must_observe(self, finding, sizeof(double))
               ? finding_note_number(self, finding, snapshot_remote_share(self->input->snapshot, table))
               : finding->number;
}
