/* clone/replicate/yaml_tree.h: a YAML document as settings. The items of a list are its members, without
 * keys. */
#pragma once

#include "base/arena.h"
#include "clone/job_setting.h"

enum { YAML_MAX_BYTES = 4 << 20, YAML_MAX_DEPTH = 8, YAML_MAX_KEYS = 256, YAML_MAX_ITEMS = 10000 };

/* The settings are in `arena`. An alias shares what its anchor has. Errors are as of job_line_error(). */
int yaml_tree_read(struct slice text, struct arena *arena, struct job_setting *root, struct error *err);
