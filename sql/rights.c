#include "sql/rights.h"

#include <string.h>

/* These views quote the rows of any table, or the statements of any user. */
static bool is_reserved(const char *schema, const char *relation)
{
    return strcmp(schema, "ectype") == 0 &&
           (strcmp(relation, "rejects") == 0 || strcmp(relation, "statements") == 0);
}

bool rights_cover(const struct rights *rights, const char *schema, const char *relation)
{
    if (!rights)
        return true;
    for (size_t i = 0; i < rights->grant_count; i++) {
        const struct grant *grant = &rights->grants[i];
        if ((grant->schema ? strcmp(grant->schema, schema) == 0 : strcmp(schema, "ectype") != 0) &&
            (!grant->relation || strcmp(grant->relation, relation) == 0))
            return !is_reserved(schema, relation);
    }
    return false;
}

int rights_check_read(const struct rights *rights, const char *schema, const char *relation,
                      struct error *err)
{
    if (rights_cover(rights, schema, relation))
        return 0;
    return error_set(err, "42501",
                     is_reserved(schema, relation)
                         ? "Only an administrator may read it."
                         : "An administrator can allow it with `ectype user grant`.",
                     "permission denied for table %s", relation);
}

int rights_check_administrator(const struct rights *rights, const char *action, struct error *err)
{
    return rights ? error_set(err, "42501", "Only an administrator may.", "permission denied to %s", action)
                  : 0;
}
