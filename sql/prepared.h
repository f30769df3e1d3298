/* sql/prepared.h: the insides of an engine and a query, which preparing and running share. */
#pragma once

#include "sql/cache/plan_cache.h"

struct engine {
    struct plan_cache *plans;
    struct vm_pool *vms;
};

/* A plan with the values of one statement's literals. It lives in its own arena. */
struct instance {
    struct arena arena;
    size_t references; /* its query's, and its runs' */
    struct shared_plan *shared;
    struct value *literals;
};

struct query {
    struct instance *first; /* it holds the query itself, its source and its shape */
    struct instance *current;
    struct query_source source;
    bool has_outrun; /* its last run was too long for a loop */
};

/* Makes `current` suit the context, planning again if need be. */
int query_refresh(const struct query_context *context, struct query *query, struct error *err);
/* A new reference to an instance that suits the context, planning again if need be. NULL on failure. */
struct instance *query_instance(const struct query_context *context, struct query *query,
                                const struct value *params, struct error *err);
/* The plan that another node made of that source, with one reference; or NULL. */
struct shared_plan *query_plan_from_notes(const struct query_context *context,
                                          const struct query_source *source, struct slice notes,
                                          struct error *err);

/* What a plan is made from. */
struct plan_order {
    const struct query_source *source;
    struct slice statement;         /* a part of the source's text */
    const PgQuery__Node *tree;      /* NULL if only the cache is to be asked */
    const struct instance *earlier; /* of the same statement, whose literals keep their values; or NULL */
    bool is_tailored;               /* to these very literals and parameters, whatever the cache has */
    const struct value *params;
};

/* From the cache, or else from the tree if there is one. Returns 1, 0 if it takes a tree, or -1. */
int instance_make(const struct query_context *context, const struct plan_order *order,
                  struct instance **instance, struct error *err);
bool instance_is_cheaper(const struct instance *instance, const struct instance *other);
void instance_release(struct instance *instance);
