/* Finds a statement's plan in the cache or makes one, and reads its literals for it. */
#include "sql/bind/bind.h"
#include "sql/parse/syntax.h"
#include "sql/plan/planner.h"
#include "sql/prepared.h"
#include "sql/statements.h"

#include <xxhash.h>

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

/* The plan may not be too large at all. Returns -1. */
static int blame_crowding(const struct shared_plan *shared, struct error *err)
{
    return shared->budget.was_crowded_out ? budget_pool_error(err) : -1;
}

static struct shared_plan *bind_plan(const struct query_context *context, const struct plan_order *order,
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

static int finish_plan(const struct query_context *context, const struct plan_order *order,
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

bool instance_is_cheaper(const struct instance *instance, const struct instance *other)
{
    return instance->shared->plan.root->cost < other->shared->plan.root->cost;
}

/* Takes over the reference to `shared`. */
static struct instance *open_instance(const struct query_context *context, const struct plan_order *order,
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
static struct instance *plan_anew(const struct query_context *context, const struct plan_order *order,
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
    if (!shared->shape.explain && (!order->is_tailored || instance_is_cheaper(instance, order->earlier)))
        plan_cache_add(context->engine->plans, fingerprint, shared);
    return instance;
}

int instance_make(const struct query_context *context, const struct plan_order *order,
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
            ? bind_plan(context, &(struct plan_order){source, source->text, tree->stmts[0]->stmt},
                        &fingerprint, err)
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
