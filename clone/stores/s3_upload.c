/* An upload to S3. A small file is one request. A larger one goes in parts, each on a thread of its own while
 * the next is filled, so a store holds one part for each upload and `max_parallel` more. */
#include "clone/stores/s3.h"

#include "clone/stores/xml.h"

#include <pthread.h>
#include <stdlib.h>

enum { PART_BYTES = 8 << 20, MAX_PARTS = 10000 };

struct part {
    struct part *next;
    struct s3_upload *upload;
    size_t number;
    struct buffer bytes;
    pthread_t thread;
    char etag[ETAG_BYTES];
};

struct s3_upload {
    struct upload base;
    struct s3_store *s3;
    const char *key;
    char id[1024]; /* empty unless the server has an unfinished upload */
    struct buffer filling;
    struct part *first, **last, **unjoined;
    size_t part_count;
    atomic_bool failed;
    struct error cause; /* of the part that failed first; read it once all are joined */
};

static const char *write_query(struct buffer *query, size_t part_number, const char *upload_id)
{
    if (part_number > 0)
        buffer_printf(query, "partNumber=%zu&", part_number);
    buffer_append_string(query, "uploadId=");
    url_append_encoded(query, upload_id, "");
    return buffer_string(query);
}

int s3_abort_upload(const struct s3_store *s3, const char *key, const char *upload_id, struct error *err)
{
    struct buffer query = {0};
    struct http_reply reply = {0};
    struct s3_request request = {"DELETE", key, write_query(&query, 0, upload_id)};
    int status = query.failed ? error_no_memory(err) : s3_send(s3, &request, "abort an upload", &reply, err);
    buffer_free(&query);
    http_reply_free(&reply);
    return reply.status == 404 ? 0 : status;
}

static void *send_part(void *argument)
{
    struct part *part = argument;
    struct s3_upload *upload = part->upload;
    struct buffer query = {0};
    struct http_reply reply = {0};
    struct error err;
    struct s3_request request = {"PUT", upload->key, write_query(&query, part->number, upload->id),
                                 buffer_slice(&part->bytes)};
    int status = query.failed ? error_no_memory(&err) : s3_send(upload->s3, &request, "write", &reply, &err);
    if (status != 0 && !atomic_exchange(&upload->failed, true))
        upload->cause = err;
    snprintf(part->etag, sizeof part->etag, "%s", reply.etag);
    http_reply_free(&reply);
    buffer_free(&query);
    buffer_free(&part->bytes);
    sem_post(&upload->s3->senders);
    return NULL;
}

static int join_parts(struct s3_upload *upload, struct error *err)
{
    for (; *upload->unjoined; upload->unjoined = &(*upload->unjoined)->next)
        pthread_join((*upload->unjoined)->thread, NULL);
    if (upload->failed)
        *err = upload->cause;
    return upload->failed ? -1 : 0;
}

static int initiate(struct s3_upload *upload, struct error *err)
{
    struct http_reply reply = {0};
    struct s3_request request = {"POST", upload->key, "uploads=", .makes_file = true};
    int status = s3_send(upload->s3, &request, "write", &reply, err);
    if (status == 0 && !xml_find(buffer_slice(&reply.body), "UploadId", upload->id, sizeof upload->id))
        status = error_set(err, "08P01", NULL, "S3 gave an upload no id");
    http_reply_free(&reply);
    return status;
}

static int dispatch(struct s3_upload *upload, struct error *err)
{
    if (upload->failed)
        return join_parts(upload, err);
    if (upload->part_count == MAX_PARTS)
        return error_set(err, "54000", NULL, "a file in S3 would have more than %d parts", MAX_PARTS);
    if (!upload->id[0] && initiate(upload, err) != 0)
        return -1;
    struct part *part = malloc(sizeof *part);
    if (!part)
        return error_no_memory(err);
    *part = (struct part){NULL, upload, ++upload->part_count, upload->filling};
    while (sem_wait(&upload->s3->senders) != 0)
        continue;
    if (pthread_create(&part->thread, NULL, send_part, part) != 0) {
        sem_post(&upload->s3->senders);
        free(part);
        return error_set(err, "53000", NULL, "could not start a thread");
    }
    upload->filling = (struct buffer){0};
    *upload->last = part;
    upload->last = &part->next;
    return 0;
}

static int write_bytes(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct s3_upload *upload = (struct s3_upload *)sink;
    struct buffer *filling = &upload->filling;
    while (bytes.size > 0) {
        if (filling->size == PART_BYTES && dispatch(upload, err) != 0)
            return -1;
        size_t room = PART_BYTES - filling->size, size = bytes.size < room ? bytes.size : room;
        if (!buffer_reserve(filling, upload->part_count > 0 ? room : size))
            return error_no_memory(err);
        buffer_append(filling, bytes.data, size);
        bytes = slice_after(bytes, size);
    }
    return 0;
}

static int complete(struct s3_upload *upload, struct http_reply *reply, struct error *err)
{
    struct buffer query = {0}, body = {0};
    buffer_append_string(&body, "<CompleteMultipartUpload>");
    for (const struct part *part = upload->first; part; part = part->next)
        buffer_printf(&body, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", part->number,
                      part->etag);
    buffer_append_string(&body, "</CompleteMultipartUpload>");
    struct s3_request request = {"POST", upload->key, write_query(&query, 0, upload->id),
                                 buffer_slice(&body)};
    int status = query.failed || body.failed ? error_no_memory(err)
                                             : s3_send(upload->s3, &request, "write", reply, err);
    xml_find(buffer_slice(&reply->body), "ETag", reply->etag, sizeof reply->etag);
    /* An attempt whose answer was lost has ended the upload, and then the file is there. */
    struct error ignored;
    if (status != 0 && reply->status == 404 && reply->attempt_count > 1)
        status =
            s3_send(upload->s3, &(struct s3_request){"GET", upload->key, .headers = {"range: bytes=0-0"}},
                    "read", reply, &ignored);
    if (status == 0)
        upload->id[0] = '\0';
    buffer_free(&query);
    buffer_free(&body);
    return status;
}

static int finish_upload(struct upload *base, struct error *err)
{
    struct s3_upload *upload = (struct s3_upload *)base;
    struct http_reply reply = {0};
    struct s3_request whole = {"PUT", upload->key, NULL, buffer_slice(&upload->filling), .makes_file = true};
    int status = upload->part_count == 0 ? s3_send(upload->s3, &whole, "write", &reply, err)
                 : dispatch(upload, err) == 0 && join_parts(upload, err) == 0 ? complete(upload, &reply, err)
                                                                              : -1;
    snprintf(base->etag, sizeof base->etag, "%s", reply.etag);
    http_reply_free(&reply);
    return status;
}

static void free_upload(struct upload *base)
{
    struct s3_upload *upload = (struct s3_upload *)base;
    struct error ignored;
    join_parts(upload, &ignored);
    if (upload->id[0])
        s3_abort_upload(upload->s3, upload->key, upload->id, &ignored);
    for (struct part *part; (part = upload->first); free(part))
        upload->first = part->next;
    buffer_free(&upload->filling);
    free(upload);
}

struct upload *s3_begin_upload(struct file_store *store, const char *key, struct error *err)
{
    struct s3_upload *upload = malloc(sizeof *upload);
    if (!upload) {
        error_no_memory(err);
        return NULL;
    }
    *upload = (struct s3_upload){{{write_bytes}, finish_upload, free_upload}, (struct s3_store *)store, key};
    upload->last = upload->unjoined = &upload->first;
    return &upload->base;
}
