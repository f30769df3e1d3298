/* sql/parse/depth.h: libpg_query recurses without a limit, so depth is bounded before it sees the text. */
#pragma once

#include "base/bytes.h"

/* False if the text's parse tree might be deeper than SQL_MAX_DEPTH. */
bool depth_is_safe(struct slice text);
