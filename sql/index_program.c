/* An expression that fails on a row must not stop ingest. Its key is then NULL, and a predicate that fails
 * lets the row in. Scans test IS NULL and the predicate again, and so meet the same error. */
#include "sql/index_program.h"

#include "sql/bind/bind.h"
#include "sql/run/eval.h"

#include <stdlib.h>

enum { PROGRAM_MAX_BYTES = 1 << 30 };

struct index_program {
    struct arena arena, scratch;
    struct plan plan;
    struct bound_index index;
    struct execution execution;
};

static void free_program(struct index_program *program)
{
    execution_end(&program->execution);
    arena_free(&program->scratch);
    arena_free(&program->arena);
    free(program);
}

static int begin(struct index_program *program, struct error *err)
{
    static const struct environment environment = {.format = {.extra_float_digits = 1}};
    const struct list *literals = &program->plan.literals;
    struct value *values = arena_array(&program->arena, literals->count, sizeof *values);
    if (!values)
        return error_no_memory(err);
    for (size_t i = 0; i < literals->count; i++) {
        const struct literal *literal = literals->items[i];
        if (value_from_text(literal->type, literal->typmod, slice_of_string(literal->text),
                            &environment.format, &program->arena, &values[i], err) != 0)
            return -1;
    }
    program->execution = (struct execution){&program->plan, .environment = &environment, .literals = values,
                                            .err = err, .limits.memory_bytes = PROGRAM_MAX_BYTES};
    int status = execution_begin(&program->execution);
    program->scratch = execution_arena(&program->execution);
    return status;
}

static struct index_program *compile(const struct table *table, const struct index *index, struct error *err)
{
    struct index_program *program = calloc(1, sizeof *program);
    struct stored_statement stored;
    if (!program) {
        error_no_memory(err);
        return NULL;
    }
    if (stored_decode(&index->sql, &program->arena, &stored, err) == 0 &&
        bind_stored_index(table, &stored, &program->arena, &program->plan, &program->index, err) == 0 &&
        begin(program, err) == 0)
        return program;
    free_program(program);
    return NULL;
}

static int eval_or(struct index_program *program, const struct expr *expr, struct value on_failure,
                   struct value *out)
{
    if (eval(&program->execution, expr, &program->scratch, out) == 0)
        return 0;
    *out = on_failure;
    return error_is(program->execution.err, "53200") ? -1 : 0;
}

static int run(struct index_program *program, const struct value *row, struct value *keys,
               struct arena *arena, struct error *err)
{
    const struct bound_index *index = &program->index;
    struct error failure;
    program->execution.err = &failure;
    arena_reset(&program->scratch);
    memcpy(&program->execution.slots[index->range->first_slot], row, index->range->count * sizeof *row);
    struct value belongs = value_integer(true);
    int status = index->predicate ? eval_or(program, index->predicate, belongs, &belongs) : 0;
    bool is_wanted = !belongs.null && belongs.integer;
    for (size_t i = 0; status == 0 && is_wanted && i < KEY_MAX_COLUMNS; i++)
        if (index->keys[i] &&
            (eval_or(program, index->keys[i], value_null(), &keys[i]) != 0 || !value_keep(&keys[i], arena)))
            status = -1;
    program->execution.err = NULL;
    return status == 0 ? is_wanted : error_no_memory(err);
}

const struct index_compiler sql_index_compiler = {compile, run, free_program};
