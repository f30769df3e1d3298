/* clone/stores/store.h: a place that holds files: file://FOLDER, s3://BUCKET/PREFIX, or
 * hdfs://HOST:PORT/FOLDER with the port of WebHDFS. A key is a path below it, without a slash at either end.
 * Folders come to be with their first file. Any thread may call. Network faults are retried. A missing file
 * is 58P01. */
#pragma once

#include "clone/location.h"
#include "clone/stores/http.h"

#include <stdatomic.h>

enum { STORE_MAX_PARALLEL = 64, ETAG_BYTES = 128 };

struct stored_file {
    const char *key;
    uint64_t size;
    int64_t modified_us;   /* since 1970 */
    bool is_folder;        /* a link is not one */
    const char *upload_id; /* or NULL, unless it is the remains of an unfinished upload to S3 */
};

/* The file is borrowed for the call. */
struct file_visitor {
    int (*visit)(struct file_visitor *visitor, const struct stored_file *file, struct error *err);
};

/* A file that is being written, by one thread. Readers may see part of it, except in S3. */
struct upload {
    struct byte_sink sink;
    /* After it succeeds, the file is durable. */
    int (*finish)(struct upload *upload, struct error *err);
    void (*free)(struct upload *upload);
    char etag[ETAG_BYTES]; /* S3's, once it has finished */
};

struct file_store {
    const struct file_store_methods *methods;
    struct location location;
    const char *url; /* without user, options or a slash at the end; a folder's is absolute */
    size_t max_parallel;
    struct arena arena;
};

bool file_store_has_scheme(const char *scheme);
/* The location's strings must outlive it. It connects when it is first used. */
struct file_store *file_store_open(const struct location *location, struct error *err);
/* The same, from a URL. `like` may be NULL, or else gives options that the URL can override. */
struct file_store *file_store_open_url(const char *url, const struct location *like, struct error *err);
/* It may be NULL. */
void file_store_close(struct file_store *store);

/* Streams a file. A download that breaks goes on where it was. */
int file_store_get(struct file_store *store, const char *key, struct byte_sink *sink, struct error *err);
/* Appends a whole file, and fails (54000) if it has more than `max_bytes`. */
int file_store_read(struct file_store *store, const char *key, size_t max_bytes, struct buffer *out,
                    struct error *err);

/* Replaces any file of that key. The key must outlive the upload. */
struct upload *file_store_upload(struct file_store *store, const char *key, struct error *err);
/* Makes a small file appear whole, or not at all. Fails with 58P02 if one with other contents has the key. If
 * it is killed, it may leave a file whose key is this one's and then ".tmp-" and more. */
int file_store_create(struct file_store *store, const char *key, struct slice contents, struct error *err);

/* Visits what is in a folder, which may be "" or missing. `deep` takes in all below it, each folder after its
 * contents, and unfinished uploads; S3 then shows no folders. */
int file_store_list(struct file_store *store, const char *folder, bool deep, struct file_visitor *visitor,
                    struct error *err);
/* Removes a file, an unfinished upload, or a folder if it is empty. One that is missing is no failure. */
int file_store_remove(struct file_store *store, const struct stored_file *file, struct error *err);

/* Whether s3_copy() can pass files between the two. */
bool s3_shares_server(const struct file_store *from, const struct file_store *to);
/* Has the server copy a file of up to 5 GiB, with the rights of `to`. Returns 1, or 0 if the file no longer
 * has that `etag`, or -1. */
int s3_copy(struct file_store *from, const char *from_key, const char *etag, struct file_store *to,
            const char *to_key, char new_etag[static ETAG_BYTES], struct error *err);
