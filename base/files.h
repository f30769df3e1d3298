/* base/files.h: folders, and errors from the file system. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <limits.h>

struct path {
    char text[PATH_MAX];
};

int path_join(struct path *path, const char *folder, const char *name, struct error *err);

/* Segments and checkpoints are named by a number of 20 digits and a suffix. */
int path_join_numbered(struct path *path, const char *folder, int64_t number, const char *suffix,
                       struct error *err);
/* Fills `numbers` with an int64_t for each such name in the folder, in ascending order. */
int folder_list_numbered(const char *folder, const char *suffix, struct buffer *numbers, struct error *err);

/* Describes errno, as "could not ACTION "PATH": cause", with PostgreSQL's SQLSTATE for it. */
void file_describe_error(const char *action, const char *path, struct error *err);

static inline int file_error(const char *action, const char *path, struct error *err)
{
    file_describe_error(action, path, err);
    return -1;
}

/* Appends all of a file. Fails with 54000 if it has more than `max_bytes`. */
int file_read_whole(const char *path, size_t max_bytes, struct buffer *text, struct error *err);

/* Makes the folder and those above it, durably, where they are missing. */
int folder_make(const char *path, struct error *err);

/* Makes the name of a new file or folder durable. */
int folder_sync_parent(const char *path, struct error *err);

/* Raises the limit on descriptors, whose usual 1,024 is too few for many connections or topics. */
void files_allow_most(void);

/* Makes the folder and keeps other nodes out of it until the descriptor that is returned is closed. */
int folder_lock(const char *path, struct error *err);
