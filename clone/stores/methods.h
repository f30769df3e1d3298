/* clone/stores/methods.h: what each kind of store supplies. Keys have been checked. */
#pragma once

#include "clone/stores/store.h"

struct file_store_methods {
    const char *scheme;
    size_t size; /* of its struct, which begins with a struct file_store */
    /* Sets the URL. */
    int (*open)(struct file_store *store, struct error *err);
    void (*close)(struct file_store *store); /* optional; safe on whatever open() left */
    int (*get)(struct file_store *store, const char *key, uint64_t offset, struct byte_sink *sink,
               struct error *err);
    struct upload *(*upload)(struct file_store *store, const char *key, struct error *err);
    /* Each gives the file its key, and fails with 58P02 if that is taken. A store has one of the two. */
    int (*create)(struct file_store *store, const char *key, struct slice contents, struct error *err);
    int (*rename)(struct file_store *store, const char *from, const char *to, struct error *err);
    int (*list)(struct file_store *store, const char *folder, struct file_visitor *visitor,
                struct error *err);
    /* Optional. Without it, folders are listed one by one. */
    int (*list_deep)(struct file_store *store, const char *folder, struct file_visitor *visitor,
                     struct error *err);
    int (*remove)(struct file_store *store, const struct stored_file *file, struct error *err);
};

extern const struct file_store_methods folder_methods, s3_methods, hdfs_methods;

/* Reads "true" or "false". What is not given is false. */
int file_store_switch(const struct file_store *store, const char *name, bool *value, struct error *err);
/* Sets the URL to SCHEME://`authority`/`path`, and gives the path without slashes at its ends. */
int file_store_set_url(struct file_store *store, const char *authority, const char *path,
                       const char **trimmed, struct error *err);
/* Appends the two, encoded for a URL, with a slash between them if neither is empty. */
void key_append_encoded(struct buffer *out, const char *prefix, const char *key, const char *kept);
