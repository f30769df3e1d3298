/* clone/replicate/names.h: the names of a stored table's folders. Whatever users call a table or put in a
 * partition, it becomes one plain part of a path. */
#pragma once

#include "clone/replicate/manifest.h"

/* Escapes as %XX all but letters, digits, and "-_." after the first. A long name is cut and ends in its hash.
 */
void path_append_name(struct buffer *out, const char *name);
/* Appends "KEY=VALUE/" for each key, as Hive does. */
void path_append_partition(struct buffer *out, const struct replica_manifest *manifest,
                           const struct partition *partition);

/* Whether the first part of the path is an event's id. */
bool path_is_of_event(const char *path);
