#include "sql/query.h"

#include "sql/bind/bind.h"
#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"
#include "sql/plan/planner.h"
#include "sql/prepared.h"
#include "sql/run/vm.h"
#include "sql/statements.h"

#include <stdlib.h>
#include <xxhash.h>

enum { INLINE_NAMES_BYTES = 128 };
/* A fingerprint is not charged to any budget, so a longer text must first get past the parser, which is. */
enum { QUICK_MAX_BYTES = 64 << 10 };
/* A run that takes less would gain little from a plan of its own, which costs up to a millisecond a table. */
enum { WORTH_TAILORING_US = 5000 };

struct engine *engine_create(struct error *err)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (engine && (engine->plans = plan_cache_create()) && (engine->vms = vm_pool_create()))
        return engine;
    engine_destroy(engine);
    error_no_memory(err);
    return NULL;
}

void engine_limit_plans(struct engine *engine, size_t limit_bytes)
{
    plan_cache_limit(engine->plans, limit_bytes);
}

void engine_destroy(struct engine *engine)
{
    if (engine && engine->plans)
        plan_cache_destroy(engine->plans);
    if (engine && engine->vms)
        vm_pool_destroy(engine->vms);
    free(engine);
}

void instance_release(struct instance *instance)
{
    if (--instance->references > 0)
        return;
    shared_plan_release(instance->shared);
    struct arena arena = instance->arena;
    arena_free(&arena);
}

static int read_literals(struct instance *instance, const struct fingerprint *fingerprint,
                         const struct environment *environment, struct error *err)
{
    const struct list *literals = &instance->shared->plan.literals;
    if (!(instance->literals = arena_alloc(&instance->arena, literals->count * sizeof(struct value))))
        return error_no_memory(err);
    for (size_t i = 0; i < literals->count; i++) {
        const struct literal *literal = literals->items[i];
        const struct literal_token *token = literal->token < 0 ? NULL : &fingerprint->tokens[literal->token];
        struct slice text = token ? token_value_text(token, literal->negated, &instance->arena)
                                  : slice_of_string(literal->text);
        if (!text.data)
            return error_no_memory(err);
        if (value_from_text(literal->type, literal->typmod, text, &environment->format, &instance->arena,
                            &instance->literals[i], err) != 0)
            return syntax_locate(err, token ? token->location : literal->location);
    }
    return 0;
}

/* Takes over the reference to `shared`, even if it fails. */
static struct instance *make_instance(struct shared_plan *shared, const struct fingerprint *fingerprint,
                                      const struct environment *environment, struct error *err)
{
    struct arena arena = {0};
    struct instance *instance = arena_alloc(&arena, sizeof *instance);
    if (!instance) {
        shared_plan_release(shared);
        error_no_memory(err);
        return NULL;
    }
    *instance = (struct instance){.arena = arena, .references = 1, .shared = shared};
    if (read_literals(instance, fingerprint, environment, err) == 0)
        return instance;
    instance_release(instance);
    return NULL;
}

static int keep_names(struct shared_plan *shared, const struct query_context *context, struct error *err)
{
    struct buffer names = {0};
    fingerprint_append_names(context, &names);
    shared->catalog_version = catalog_version(snapshot_catalog(context->snapshot));
    shared->names =
        slice_of(names.failed ? NULL : arena_copy(&shared->arena, names.data, names.size), names.size);
    buffer_free(&names);
    return shared->names.data ? 0 : error_no_memory(err);
}

/* What a plan is made from. */
struct order {
    const struct query_source *source;
    struct slice statement;         /* a part of the source's text */
    const PgQuery__Node *tree;      /* NULL if only the cache is to be asked */
    const struct instance *earlier; /* of the same statement, whose literals keep their values; or NULL */
    bool is_tailored;               /* to these very literals and parameters, whatever the cache has */
    const struct value *params;
};

/* The plan may not be too large at all. Returns -1. */
static int blame_crowding(const struct shared_plan *shared, struct error *err)
{
    return shared->budget.was_crowded_out ? budget_pool_error(err) : -1;
}

static struct shared_plan *bind_plan(const struct query_context *context, const struct order *order,
                                     struct fingerprint *fingerprint, struct error *err)
{
    struct shared_plan *shared = shared_plan_create();
    if (!shared) {
        error_no_memory(err);
        return NULL;
    }
    struct bind_input input = {snapshot_catalog(context->snapshot), context->environment, order->source,
                               fingerprint};
    if (snapshot_check_store(context->snapshot, err) == 0 &&
        bind_statement(&input, order->tree, &shared->arena, &shared->plan, &shared->shape, err) == 0 &&
        keep_names(shared, context, err) == 0)
        return shared;
    blame_crowding(shared, err);
    shared_plan_release(shared);
    return NULL;
}

/* A literal such as 'now' was read when the statement was prepared. */
static int keep_literals(struct instance *instance, const struct instance *earlier, struct error *err)
{
    const struct list *literals = &instance->shared->plan.literals, *before = &earlier->shared->plan.literals;
    bool are_same =
        literals->count == before->count && slice_equal(instance->shared->names, earlier->shared->names);
    for (size_t i = 0; are_same && i < literals->count; i++) {
        const struct literal *literal = literals->items[i], *other = before->items[i];
        if (literal->token < 0 || literal->token != other->token || literal->type != other->type ||
            literal->negated != other->negated)
            continue;
        instance->literals[i] = earlier->literals[i];
        if (!value_keep(&instance->literals[i], &instance->arena))
            return error_no_memory(err);
    }
    return 0;
}

static int finish_plan(const struct query_context *context, const struct order *order,
                       struct fingerprint *fingerprint, struct instance *instance, struct error *err)
{
    struct shared_plan *shared = instance->shared;
    struct plan_input input = {context->snapshot, context->environment, fingerprint, instance->literals,
                               order->params};
    if (plan_build(&shared->plan, &input, &shared->arena, err) != 0)
        return blame_crowding(shared, err);
    if (shared->plan.gathers.count > 0) {
        struct slice text = slice_of(arena_copy(&shared->arena, order->statement.data, order->statement.size),
                                     order->statement.size);
        shared->source = (struct query_source){text, shared->shape.param_types, shared->shape.param_count,
                                               order->source->allow_params};
        if (!text.data)
            return error_no_memory(err);
    }
    shared->text_hash = XXH3_64bits(order->statement.data, order->statement.size);
    struct statements *statements = context->environment->node->statements;
    shared->record = statements ? statements_find(statements, order->statement) : NULL;
    return 0;
}

static bool is_cheaper(const struct instance *instance, const struct instance *other)
{
    return instance->shared->plan.root->cost < other->shared->plan.root->cost;
}

/* Takes over the reference to `shared`. */
static struct instance *open_instance(const struct query_context *context, const struct order *order,
                                      const struct fingerprint *fingerprint, struct shared_plan *shared,
                                      struct error *err)
{
    struct instance *instance = make_instance(shared, fingerprint, context->environment, err);
    if (!instance || !order->earlier || keep_literals(instance, order->earlier, err) == 0)
        return instance;
    instance_release(instance);
    return NULL;
}

/* Of plans that are tailored to different values, the cache keeps the cheapest. A run that it does not suit
 * soon outgrows its loop, and then gets its own. */
static struct instance *plan_anew(const struct query_context *context, const struct order *order,
                                  struct fingerprint *fingerprint, struct error *err)
{
    struct shared_plan *shared = bind_plan(context, order, fingerprint, err);
    struct instance *instance = shared ? open_instance(context, order, fingerprint, shared, err) : NULL;
    if (!instance)
        return NULL;
    if (finish_plan(context, order, fingerprint, instance, err) != 0) {
        instance_release(instance);
        return NULL;
    }
    if (!shared->shape.explain && (!order->is_tailored || is_cheaper(instance, order->earlier)))
        plan_cache_add(context->engine->plans, fingerprint, shared);
    return instance;
}

/* From the cache, or else from the tree if there is one. Returns 1, 0 if it takes a tree, or -1. */
static int instantiate(const struct query_context *context, const struct order *order,
                       struct instance **instance, struct error *err)
{
    struct fingerprint fingerprint;
    int status = fingerprint_take(&fingerprint, context, order->source, order->statement, err);
    struct shared_plan *cached =
        status == 0 && !order->is_tailored
            ? plan_cache_find(context->engine->plans, &fingerprint, context->snapshot)
            : NULL;
    if (cached || (status == 0 && order->tree)) {
        *instance = cached ? open_instance(context, order, &fingerprint, cached, err)
                           : plan_anew(context, order, &fingerprint, err);
        status = *instance ? 1 : -1;
    }
    fingerprint_free(&fingerprint);
    return status;
}

struct shared_plan *query_plan_from_notes(const struct query_context *context,
                                          const struct query_source *source, struct slice notes,
                                          struct error *err)
{
    struct arena arena = {0};
    struct fingerprint fingerprint;
    const PgQuery__ParseResult *tree = fingerprint_take(&fingerprint, context, source, source->text, err) == 0
                                           ? parse_sql(source->text, &arena, err)
                                           : NULL;
    if (tree && tree->n_stmts != 1)
        error_describe(err, "08P01", NULL, "a fragment is not one statement");
    struct shared_plan *shared =
        tree && tree->n_stmts == 1
            ? bind_plan(context, &(struct order){source, source->text, tree->stmts[0]->stmt}, &fingerprint,
                        err)
            : NULL;
    struct plan_input input = {context->snapshot, context->environment, &fingerprint, .notes = notes};
    if (shared && plan_build(&shared->plan, &input, &shared->arena, err) == 0) {
        shared->source = *source;
        shared->plan.notes = notes;
    } else {
        shared_plan_release(shared);
        shared = NULL;
    }
    fingerprint_free(&fingerprint);
    arena_free(&arena);
    return shared;
}

static int make_query(const struct query_context *context, const struct query_source *source,
                      struct slice statement, const PgQuery__Node *tree, struct query **out,
                      struct error *err)
{
    struct instance *instance = NULL;
    int status = instantiate(context, &(struct order){source, statement, tree}, &instance, err);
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
        instantiate(context,
                    &(struct order){&query->source, query->source.text, tree->stmts[0]->stmt, query->current,
                                    is_tailored, params},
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
        if (query_shape(query)->param_count > 0 && !is_cheaper(instance, query->current))
            return instance;
        make_current(query, instance);
    }
    query->current->references++;
    return query->current;
}
