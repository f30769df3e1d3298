/* Folders and files for ingest's tests. */
#pragma once

#include "base/buffer.h"
#include "base/files.h"
#include "check.h"

/* A new empty folder, and its removal with all that is in it. */
struct path scratch_create(void);
void scratch_remove(const struct path *folder);

struct path path_in(const struct path *folder, const char *name);

/* The caller frees it. It has failed if there is no such file. */
struct buffer file_read(const char *path);
void file_write(const char *path, struct slice contents);

/* CHECK for a call that returns 0 or describes an error. */
#define CHECK_OK(call, err) CHECK((call) == 0, (err).message)
