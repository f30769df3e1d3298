/* clone/replicate/yaml_tree.h: a YAML document as settings. The items of a list are its members, without
 * keys. */
#pragma once

#include "clone/listeners/listeners.h"

enum { YAML_MAX_BYTES = 4 << 20, YAML_MAX_DEPTH = 8, YAML_MAX_KEYS = 256, YAML_MAX_ITEMS = 10000 };

/* The settings are in `arena`. An alias shares what its anchor has. Errors are as of line_error(). */
int yaml_tree_read(struct slice text, struct arena *arena, struct listener_setting *root, struct error *err);

/* Gives an error the context "line N of the job file", and returns -1. */
int line_blame(size_t line, struct error *err);
#define line_error(err, line, ...)                                                                           \
    (error_describe(err, "22023", NULL, __VA_ARGS__), line_blame(line, err), -1)
