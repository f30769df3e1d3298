#include "sql/query_facts.h"

#include "sql/prepared.h"
#include "sql/rights.h"

int query_check_grants(const struct query_context *context, struct query *query, struct error *err)
{
    const struct rights *rights = context->environment->rights;
    if (!rights)
        return 0;
    /* The names may lead elsewhere by now, so it is the plan that will run that counts. */
    if (query_refresh(context, query, err) != 0)
        return -1;
    const struct named_relation *named = query->current->shared->shape.named;
    while (named && rights_check_read(rights, named->schema, named->name, err) == 0)
        named = named->next;
    return named ? -1 : 0;
}

struct slice query_text(const struct query *query)
{
    return query->source.text;
}
