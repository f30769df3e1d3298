/* S3 as a store. */
#include "clone/stores/s3.h"

#include "clone/endpoint.h"
#include "clone/stores/xml.h"

#include <inttypes.h>

static int choose_encryption(struct s3_store *s3, struct error *err)
{
    const char *key_id = location_option(&s3->base.location, "s3-kms-key-id");
    bool encrypts;
    if (file_store_switch(&s3->base, "s3-server-side-encryption", &encrypts, err) != 0)
        return -1;
    if (!key_id) {
        s3->encryption[0] = encrypts ? "x-amz-server-side-encryption: AES256" : NULL;
        return 0;
    }
    struct buffer header = {0};
    buffer_printf(&header, "x-amz-server-side-encryption-aws-kms-key-id: %s", key_id);
    s3->encryption[0] = "x-amz-server-side-encryption: aws:kms";
    return (s3->encryption[1] = buffer_keep(&header, &s3->base.arena, err)) ? 0 : -1;
}

static int open_store(struct file_store *store, struct error *err)
{
    struct s3_store *s3 = (struct s3_store *)store;
    const struct location *location = &store->location;
    const char *bucket = location->host;
    struct aws_options options = {
        "s3", location_option(location, "region"), location_option(location, "s3-endpoint-uri"),
        location_option(location, "assume-role"), location_option(location, "sts-endpoint-uri")};
    sem_init(&s3->senders, 0, (unsigned)store->max_parallel);
    if (!bucket || bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789.-")] || *bucket == '.' ||
        location->port || location->user || location->password)
        return error_set(err, "22023",
                         "s3-endpoint-uri names the server, and AWS's variables or files the keys.",
                         "write s3://BUCKET/PREFIX, with the bucket's name in lower case");
    if (file_store_switch(store, "instance-metadata", &options.asks_instance, err) != 0 ||
        choose_encryption(s3, err) != 0 || !(s3->aws = aws_open(&options, err)))
        return -1;
    /* AWS's certificate does not cover a bucket with a dot in the host's name. */
    struct buffer url = {0};
    if (aws_is_amazon(s3->aws) && !strchr(bucket, '.'))
        buffer_printf(&url, "https://%s.%s", bucket, aws_endpoint(s3->aws) + strlen("https://"));
    else
        buffer_printf(&url, "%s/%s", aws_endpoint(s3->aws), bucket);
    if (!(s3->bucket_url = buffer_keep(&url, &store->arena, err)))
        return -1;
    return file_store_set_url(store, bucket, location->path, &s3->prefix, err);
}

static void close_store(struct file_store *store)
{
    aws_close(((struct s3_store *)store)->aws);
}

/* S3 may fail after it has sent 200, and it reports some passing faults as the client's. */
static bool may_pass(const struct s3_request *request, const struct http_reply *reply, bool *failed)
{
    char code[64] = "";
    if (!http_succeeded(reply) || strcmp(request->method, "GET") != 0)
        xml_find(buffer_slice(&reply->body), "Code", code, sizeof code);
    *failed = !http_succeeded(reply) || code[0];
    return (http_succeeded(reply) && code[0]) || strcmp(code, "RequestTimeout") == 0 ||
           strcmp(code, "ConditionalRequestConflict") == 0;
}

int s3_send(const struct s3_store *s3, const struct s3_request *request, const char *action,
            struct http_reply *reply, struct error *err)
{
    const char *headers[2 * COUNT_OF(request->headers) + 2] = {"content-type: application/octet-stream"};
    size_t count = 1;
    for (size_t i = 0; i < COUNT_OF(request->headers); i++) {
        if (request->headers[i])
            headers[count++] = request->headers[i];
        if (request->makes_file && s3->encryption[i])
            headers[count++] = s3->encryption[i];
    }
    struct buffer url = {0};
    buffer_printf(&url, "%s/", s3->bucket_url);
    if (request->key)
        key_append_encoded(&url, s3->prefix, request->key, "/");
    if (request->query)
        buffer_printf(&url, "?%s", request->query);
    struct http_request whole = {request->method, buffer_string(&url), headers, request->body,
                                 .sink = request->sink};
    bool failed = false;
    int status = url.failed ? error_no_memory(err) : 0;
    for (int attempt = 1; status == 0; attempt++) {
        status = aws_send(s3->aws, &whole, reply, err);
        if (status != 0 || !may_pass(request, reply, &failed) || attempt == HTTP_ATTEMPTS)
            break;
        http_back_off(attempt);
    }
    buffer_free(&url);
    if (status != 0 || !failed)
        return status;
    aws_reply_error(reply, action, err);
    error_context(err, "%s/%s", s3->base.url, request->key ? request->key : "");
    return -1;
}

/* As s3_send(). A condition that is not met means that the file exists. */
static int send_without_reply(const struct s3_store *s3, const struct s3_request *request, const char *action,
                              struct error *err)
{
    struct http_reply reply = {0};
    int status = s3_send(s3, request, action, &reply, err);
    if (status != 0 && reply.status == 412)
        snprintf(err->sqlstate, sizeof err->sqlstate, "58P02");
    http_reply_free(&reply);
    return status;
}

static int get(struct file_store *store, const char *key, uint64_t offset, struct byte_sink *sink,
               struct error *err)
{
    char range[64];
    snprintf(range, sizeof range, "range: bytes=%" PRIu64 "-", offset);
    struct s3_request request = {"GET", key, .headers = {offset ? range : NULL}, .sink = sink};
    return send_without_reply((struct s3_store *)store, &request, "read", err);
}

static int create(struct file_store *store, const char *key, struct slice contents, struct error *err)
{
    struct s3_request request = {"PUT", key, NULL, contents, {"if-none-match: *"}, .makes_file = true};
    return send_without_reply((struct s3_store *)store, &request, "create", err);
}

static int remove_file(struct file_store *store, const struct stored_file *file, struct error *err)
{
    const struct s3_store *s3 = (const struct s3_store *)store;
    if (file->upload_id)
        return s3_abort_upload(s3, file->key, file->upload_id, err);
    return file->is_folder ? 0
                           : send_without_reply(s3, &(struct s3_request){"DELETE", file->key}, "remove", err);
}

bool s3_shares_server(const struct file_store *from, const struct file_store *to)
{
    if (from->methods != &s3_methods || to->methods != &s3_methods)
        return false;
    const struct aws *a = ((const struct s3_store *)from)->aws, *b = ((const struct s3_store *)to)->aws;
    return (aws_is_amazon(a) && aws_is_amazon(b)) || strcmp(aws_endpoint(a), aws_endpoint(b)) == 0;
}

int s3_copy(struct file_store *from, const char *from_key, const char *etag, struct file_store *to,
            const char *to_key, char new_etag[static ETAG_BYTES], struct error *err)
{
    struct buffer source = {0};
    struct http_reply reply = {0};
    char condition[ETAG_BYTES + 32];
    snprintf(condition, sizeof condition, "x-amz-copy-source-if-match: %s", etag);
    buffer_printf(&source, "x-amz-copy-source: /%s/", from->location.host);
    key_append_encoded(&source, ((const struct s3_store *)from)->prefix, from_key, "/");
    struct s3_request request = {"PUT", to_key, .headers = {buffer_string(&source), condition},
                                 .makes_file = true};
    int status =
        source.failed ? error_no_memory(err) : s3_send((struct s3_store *)to, &request, "copy", &reply, err);
    xml_find(buffer_slice(&reply.body), "ETag", new_etag, ETAG_BYTES);
    if (status != 0 && reply.status == 403)
        snprintf(err->hint, sizeof err->hint,
                 "Let the replica's role read the source, or name the copier s3-multipart.");
    buffer_free(&source);
    http_reply_free(&reply);
    return status == 0 ? 1 : reply.status == 412 ? 0 : -1;
}

const struct file_store_methods s3_methods = {
    "s3",   sizeof(struct s3_store), open_store,   close_store, get, s3_begin_upload,
    create, .list = s3_list,         s3_list_deep, remove_file};
