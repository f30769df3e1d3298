/* client/config_file.h: options from a YAML file, which maps their names to values. A repeatable option takes
 * a list too, or a mapping, whose entries stand for KEY=VALUE. */
#pragma once

#include "client/options.h"

int config_file_read(const char *path, struct options *options, struct error *err);
