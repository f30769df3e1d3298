/* sql/plan/findings.h: what the files behind statistics.h share. */
#pragma once

#include "base/reader.h"
#include "sql/plan/statistics.h"
#include "sql/run/eval.h"
#include "sql/run/key_table.h"

enum { SAMPLE_ROWS = 1024 };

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

/* statistics.c */
struct finding *finding_of(struct statistics *self, enum subject_kind kind, const void *first,
                           const void *second);
/* Whether the caller must find it out from the data, and then call finding_note(). */
bool finding_must_observe(struct statistics *self, struct finding *finding, size_t size);
void finding_note(struct statistics *self, struct finding *finding, size_t size);
double finding_note_number(struct statistics *self, struct finding *finding, double number);

/* statistics_sample.c */
const struct sample *sample_of(struct statistics *self, const struct range *range);
/* Returns whether the expression can be tried. */
bool sample_prepare_to_try(struct statistics *self, const struct expr *expr);
int sample_try_on_row(struct statistics *self, const struct range *range, const struct sample *sample,
                      size_t row, const struct expr *expr, struct arena *arena, struct value *out);
