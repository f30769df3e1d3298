/* Set-returning functions, in FROM and in the select list. Several run side by side until the last has
 * ended, and the others give NULL meanwhile. */
#include "sql/functions/constructs.h"
#include "sql/functions/row_functions.h"
#include "sql/run/cursor.h"
#include "sql/run/eval.h"

struct running {
    struct value *args;
    void *state;
    bool ended;
};

struct generate_cursor {
    struct cursor cursor;
    struct cursor *input;
    struct running *running; /* one for each generator, in the pass's arena; NULL between an input's rows */
    int64_t ordinal;
};

static int start_generator(struct cursor *cursor, const struct expr *expr, struct running *running)
{
    struct execution *execution = cursor->execution;
    struct arena *arena = &cursor->pass_arena;
    const struct generator_methods *methods = expr->routine->generator;
    if (!(running->args = execution_alloc(execution, arena, expr->arg_count, sizeof(struct value))) ||
        !(running->state = execution_alloc(execution, arena, 1, methods->state_size)))
        return -1;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (eval(execution, expr->args[i], arena, &running->args[i]) != 0)
            return -1;
        running->ended = running->ended || (running->args[i].null && expr->routine->strict);
    }
    struct call call = execution_call(execution, expr->routine, running->args, arena);
    return running->ended || !methods->start ? 0 : methods->start(&call, running->state);
}

static int start_generators(struct generate_cursor *self)
{
    struct cursor *cursor = &self->cursor;
    const struct list *generators = &cursor->node->generate.generators;
    arena_reset(&cursor->pass_arena);
    if (!(self->running = execution_alloc(cursor->execution, &cursor->pass_arena, generators->count,
                                          sizeof(struct running))))
        return -1;
    for (size_t i = 0; i < generators->count; i++) {
        const struct generator *generator = generators->items[i];
        if (generator_returns_set(generator) &&
            start_generator(cursor, generator->call, &self->running[i]) != 0)
            return -1;
    }
    return 0;
}

static int start(struct cursor *cursor)
{
    struct generate_cursor *self = (struct generate_cursor *)cursor;
    self->running = NULL;
    self->ordinal = 0;
    if (cursor->node->generate.from)
        return start_generators(self);
    return (self->input = cursor_start_input(cursor, 0)) ? 0 : -1;
}

static int give_value(struct cursor *cursor, const struct generator *generator, struct value value,
                      struct value *columns)
{
    if (generator->expanded)
        return record_unpack(generator->expanded, &value, columns, cursor->execution->err);
    *columns = value;
    return 0;
}

/* Returns as cursor_next() does. */
static int next_of_set(struct cursor *cursor, const struct generator *generator, struct running *running,
                       struct value *columns)
{
    struct execution *execution = cursor->execution;
    const struct routine *routine = generator->call->routine;
    struct call call = execution_call(execution, routine, running->args, &cursor->row_arena);
    if (routine->fields && generator->expanded)
        return routine->generator->next(&call, running->state, columns);
    struct value *row =
        execution_alloc(execution, call.arena, routine->fields ? routine->fields->count : 1, sizeof *row);
    int status = row ? routine->generator->next(&call, running->state, row) : -1;
    if (status <= 0)
        return status;
    if (routine->fields)
        return record_make(routine->fields, row, call.arena, columns, call.err) == 0 ? 1 : -1;
    return give_value(cursor, generator, *row, columns) == 0 ? 1 : -1;
}

static int advance(struct cursor *cursor, const struct generator *generator, struct running *running)
{
    struct value *columns = &cursor->execution->slots[generator->range->first_slot + generator->place];
    struct value value = value_null();
    bool gives = !running->ended;
    if (gives && generator_returns_set(generator)) {
        int status = next_of_set(cursor, generator, running, columns);
        if (status != 0)
            return status;
        gives = false;
    }
    running->ended = true;
    if (gives && eval(cursor->execution, generator->call, &cursor->row_arena, &value) != 0)
        return -1;
    return give_value(cursor, generator, value, columns) == 0 ? gives : -1;
}

static int advance_all(struct generate_cursor *self)
{
    const struct list *generators = &self->cursor.node->generate.generators;
    int any = 0;
    for (size_t i = 0; i < generators->count; i++) {
        int status = advance(&self->cursor, generators->items[i], &self->running[i]);
        if (status < 0)
            return -1;
        any |= status;
    }
    return any;
}

static int next(struct cursor *cursor)
{
    struct generate_cursor *self = (struct generate_cursor *)cursor;
    const struct from *from = cursor->node->generate.from;
    if (from && from->ordinality)
        cursor->execution->slots[from->range->first_slot + from->range->count - 1] =
            value_integer(++self->ordinal);
    for (;;) {
        int status = self->running ? advance_all(self) : 0;
        if (status != 0 || from)
            return status;
        if ((status = cursor_next(self->input)) <= 0)
            return status;
        arena_reset(&cursor->row_arena);
        if (start_generators(self) != 0)
            return -1;
    }
}

const struct cursor_methods generate_methods = {sizeof(struct generate_cursor), start, next};
