/* server/json_member.h: picks values out of small JSON documents, such as replies over HTTP. */
#pragma once

#include "base/json.h"

/* The member of that name in an object, or JSON_NONE. */
struct json_value json_member(struct slice object, const char *name);
