/* ingest/log/files.h: folders, and errors from the file system. */
#pragma once

#include "base/error.h"

#include <limits.h>

struct path {
    char text[PATH_MAX];
};

int path_join(struct path *path, const char *folder, const char *name, struct error *err);

/* Describes errno, as "could not ACTION "PATH": cause", with PostgreSQL's SQLSTATE for it. */
void file_describe_error(const char *action, const char *path, struct error *err);

static inline int file_error(const char *action, const char *path, struct error *err)
{
    file_describe_error(action, path, err);
    return -1;
}

/* Makes the folder and those above it, durably, where they are missing. */
int folder_make(const char *path, struct error *err);

/* Makes the name of a new file or folder durable. */
int folder_sync_parent(const char *path, struct error *err);

/* Makes the folder and keeps other nodes out of it until the descriptor that is returned is closed. */
int folder_lock(const char *path, struct error *err);
