#include "sql/query.h"

#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"
#include "sql/plan/planner.h"
#include "sql/prepared.h"

#include <xxhash.h>

enum { INLINE_NAMES_BYTES = 128 };
/* A fingerprint is not charged to any budget, so a longer text must first get past the parser, which is. */
enum { QUICK_MAX_BYTES = 64 << 10 };
/* A run that takes less would gain little from a plan of its own, which costs up to a millisecond a table. */
enum { WORTH_TAILORING_US = 5000 };

static int make_query(const struct query_context *context, const struct query_source *source,
                      struct slice statement, const PgQuery__Node *tree, struct query **out,
                      struct error *err)
{
    struct instance *instance = NULL;
    int status = instance_make(context, &(struct plan_order){source, statement, tree}, &instance, err);
    if (!instance)
        return status;
    struct query *query = arena_alloc(&instance->arena, sizeof *query);
    const uint8_t *text = arena_copy(&instance->arena, statement.data, statement.size);
    if (!query || !text) {
        instance_release(instance);
        return error_no_memory(err);
    }
    /* As in PostgreSQL, a later plan takes the parameters' types as they were first inferred. */
    const struct query_shape *shape = &instance->shared->shape;
    *query = (struct query){
        .first = instance,
        .current = instance,
        .source = {slice_of(text, statement.size), shape->param_types, shape->param_count,
                   source->allow_params},
    };
    instance->references++;
    *out = query;
    return 1;
}

int query_find(const struct query_context *context, const struct query_source *source, struct query **query,
               struct error *err)
{
    static const char *const first_words[] = {"select", "with", "values", "table", "explain", NULL};
    struct slice rest = source->text;
    struct token first = lexer_next(&rest);
    if (source->text.size > QUICK_MAX_BYTES ||
        !(token_is_one_of(&first, first_words) || token_is_symbol(&first, '(')))
        return 0;
    return make_query(context, source, source->text, NULL, query, err);
}

struct query *query_prepare(const struct query_context *context, const struct query_source *source,
                            const PgQuery__RawStmt *statement, struct error *err)
{
    struct slice text = syntax_statement_text(source->text, statement);
    struct query *query = NULL;
    make_query(context, source, text, statement->stmt, &query, err);
    return query;
}

void query_free(struct query *query)
{
    if (query) {
        instance_release(query->current);
        instance_release(query->first);
    }
}

const struct query_shape *query_shape(const struct query *query)
{
    return &query->first->shared->shape;
}

static bool suits(const struct shared_plan *shared, const struct query_context *context)
{
    uint8_t space[INLINE_NAMES_BYTES];
    struct buffer names = buffer_over(space, sizeof space);
    fingerprint_append_names(context, &names);
    bool same_names = slice_equal(buffer_slice(&names), shared->names);
    buffer_free(&names);
    return same_names && plan_still_fits(&shared->plan, context->snapshot);
}

static bool same_columns(const struct query_shape *a, const struct query_shape *b)
{
    bool same = a->column_count == b->column_count;
    for (size_t i = 0; same && i < a->column_count; i++)
        same = a->columns[i].type == b->columns[i].type && a->columns[i].typmod == b->columns[i].typmod &&
               strcmp(a->columns[i].name, b->columns[i].name) == 0;
    return same;
}

static struct instance *plan_again(const struct query_context *context, struct query *query, bool is_tailored,
                                   const struct value *params, struct error *err)
{
    struct arena arena = {.budget = &(struct budget){.limit_bytes = SIZE_MAX, .is_pooled = true}};
    struct instance *fresh = NULL;
    const PgQuery__ParseResult *tree = parse_sql(query->source.text, &arena, err);
    if (tree)
        instance_make(context,
                      &(struct plan_order){&query->source, query->source.text, tree->stmts[0]->stmt,
                                           query->current, is_tailored, params},
                      &fresh, err);
    arena_free(&arena);
    if (!fresh || same_columns(&fresh->shared->shape, query_shape(query)))
        return fresh;
    instance_release(fresh);
    error_describe(err, "0A000", NULL, "cached plan must not change result type");
    return NULL;
}

static bool deserves_own_plan(const struct query *query)
{
    const struct shared_plan *shared = query->current->shared;
    int64_t long_run_us = shared->long_run_us;
    if (!shared->plan.is_tailored || (!query->has_outrun && !shared->shape.explain))
        return false;
    if (shared->shape.param_count == 0 &&
        shared->text_hash == XXH3_64bits(query->source.text.data, query->source.text.size))
        return false;
    return shared->shape.explain || long_run_us == 0 || long_run_us >= WORTH_TAILORING_US;
}

static void make_current(struct query *query, struct instance *instance)
{
    instance_release(query->current);
    query->current = instance;
}

int query_refresh(const struct query_context *context, struct query *query, struct error *err)
{
    if (suits(query->current->shared, context))
        return 0;
    struct instance *instance = plan_again(context, query, false, NULL, err);
    if (instance)
        make_current(query, instance);
    return instance ? 0 : -1;
}

struct instance *query_instance(const struct query_context *context, struct query *query,
                                const struct value *params, struct error *err)
{
    struct instance *instance = NULL;
    if (query_refresh(context, query, err) != 0)
        return NULL;
    if (deserves_own_plan(query)) {
        if (!(instance = plan_again(context, query, true, params, err)))
            return NULL;
        if (query_shape(query)->param_count > 0 && !instance_is_cheaper(instance, query->current))
            return instance;
        make_current(query, instance);
    }
    query->current->references++;
    return query->current;
}
