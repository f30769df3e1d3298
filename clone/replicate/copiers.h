/* clone/replicate/copiers.h: the ways in which data can travel. Rows always stream through this process.
 * Between stores, files pass as they are, and the copier says how. */
#pragma once

#include "clone/replicate/stored.h"

/* In order of precedence. */
enum copier { COPIER_S3_TO_S3, COPIER_S3_MULTIPART, COPIER_STREAMING, COPIER_COUNT };
extern const char *const copier_names[COPIER_COUNT];

/* Either store is NULL if that side is not one, or if rows must be read. */
bool copier_supports(enum copier copier, const struct file_store *from, const struct file_store *to);

/* Copies the files of the partitions that the revision has chosen from `source`, and points them at the
 * copies. */
int copier_copy_files(enum copier copier, const struct stored_table *source, struct revision *revision,
                      const atomic_bool *stopping, struct error *err);
