/* base/members_error.h: an error that cluster/ and ingest/ both give. Neither may include the other. */
#pragma once

#include "base/error.h"

static inline int error_members_changed(struct error *err)
{
    return error_set(err, "40003", "See whether it has taken effect, and if not, run it again.",
                     "the cluster's members changed during the statement");
}
