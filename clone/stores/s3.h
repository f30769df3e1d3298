/* clone/stores/s3.h: what the files of the S3 store share. */
#pragma once

#include "clone/stores/aws.h"
#include "clone/stores/methods.h"

#include <semaphore.h>

struct s3_store {
    struct file_store base;
    struct aws *aws;
    const char *bucket_url, *prefix;
    const char *encryption[3]; /* headers for a request that makes a file, and then NULL */
    sem_t senders;             /* how many more parts may be on their way, of all its uploads */
};

struct s3_request {
    const char *method;
    const char *key;   /* NULL for the bucket itself */
    const char *query; /* encoded and in order; or NULL */
    struct slice body;
    const char *headers[3];
    bool makes_file;
    struct byte_sink *sink;
};

/* Fails unless it succeeds. `action` is for that message. The caller frees the reply. */
int s3_send(const struct s3_store *s3, const struct s3_request *request, const char *action,
            struct http_reply *reply, struct error *err);

/* s3_upload.c */
struct upload *s3_begin_upload(struct file_store *store, const char *key, struct error *err);
int s3_abort_upload(const struct s3_store *s3, const char *key, const char *upload_id, struct error *err);

/* s3_list.c */
int s3_list(struct file_store *store, const char *folder, struct file_visitor *visitor, struct error *err);
int s3_list_deep(struct file_store *store, const char *folder, struct file_visitor *visitor,
                 struct error *err);
