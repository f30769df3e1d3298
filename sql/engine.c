#include "sql/prepared.h"
#include "sql/run/vm.h"

#include <stdlib.h>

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
