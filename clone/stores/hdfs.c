/* HDFS as a store, through WebHDFS. The name node sends readers and writers on to a data node. A file is
 * gathered on the local disk and sent whole, since an append cannot safely be repeated. */
#include "clone/stores/methods.h"

#include "base/json.h"
#include "clone/stores/spool.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEFAULT_PORT = 9870, DEFAULT_TLS_PORT = 9871 };

struct hdfs_store {
    struct file_store base;
    char authority[300];
    const char *root, *user;
    bool uses_tls;
};

struct hdfs_upload {
    struct upload base;
    const struct hdfs_store *store;
    const char *key;
    FILE *spool;
};

static int open_store(struct file_store *store, struct error *err)
{
    struct hdfs_store *hdfs = (struct hdfs_store *)store;
    const struct location *location = &store->location;
    if (!location->host || strpbrk(location->host, "/?#@ ") || location->password)
        return error_set(err, "22023", NULL, "write hdfs://USER@HOST:PORT/FOLDER, with the port of WebHDFS");
    if (file_store_switch(store, "hdfs-tls", &hdfs->uses_tls, err) != 0)
        return -1;
    hdfs->user = location->user ? location->user : getenv("HADOOP_USER_NAME");
    hdfs->user = hdfs->user ? hdfs->user : getenv("USER");
    bool is_v6 = strchr(location->host, ':');
    snprintf(hdfs->authority, sizeof hdfs->authority, "%s%s%s:%u", is_v6 ? "[" : "", location->host,
             is_v6 ? "]" : "",
             location->port   ? location->port
             : hdfs->uses_tls ? DEFAULT_TLS_PORT
                              : DEFAULT_PORT);
    return file_store_set_url(store, hdfs->authority, location->path, &hdfs->root, err);
}

/* Moves to the value of the first member of that name in the object that is next. */
static bool enter_member(struct json *json, const char *wanted)
{
    struct json_value name;
    for (bool entered = json_enter(json, JSON_OBJECT); entered && json_next_member(json, &name);
         json_read(json))
        if (json_is(&name, wanted))
            return true;
    return false;
}

static struct json_value exception_part(const struct http_reply *reply, const char *name)
{
    struct json json = json_of(buffer_slice(&reply->body));
    return enter_member(&json, "RemoteException") && enter_member(&json, name) ? json_read(&json)
                                                                               : (struct json_value){{0}};
}

static int reply_error(const struct http_reply *reply, const char *operation, const char *key,
                       struct error *err)
{
    struct json_value kind = exception_part(reply, "exception"), message = exception_part(reply, "message");
    if (message.kind != JSON_STRING)
        return error_set(err, "58030", "The URL must have the name node's HTTP port, which is usually 9870.",
                         "WebHDFS answered %ld to %.*s of %s", reply->status, (int)strcspn(operation, "&"),
                         operation, key);
    const char *sqlstate = json_is(&kind, "FileNotFoundException")              ? "58P01"
                           : json_is(&kind, "PathIsNotEmptyDirectoryException") ? "2BP01"
                           : json_is(&kind, "AccessControlException")           ? "42501"
                                                                                : "58030";
    return error_set(err, sqlstate, NULL, "HDFS: %.*s", (int)message.text.size,
                     (const char *)message.text.data);
}

static bool may_pass(const struct http_reply *reply)
{
    struct json_value kind = exception_part(reply, "exception");
    return reply->status >= 500 || reply->status == 429 || json_is(&kind, "RetriableException") ||
           json_is(&kind, "SafeModeException") || json_is(&kind, "AlreadyBeingCreatedException") ||
           json_is(&kind, "RecoveryInProgressException");
}

struct watched_sink {
    struct byte_sink sink, *next;
    bool has_bytes;
};

static int watch(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct watched_sink *watched = (struct watched_sink *)sink;
    watched->has_bytes = true;
    return watched->next->put(watched->next, bytes, err);
}

/* Each attempt begins at the name node, which may choose another data node. */
static int attempt(const struct hdfs_store *hdfs, struct http_request request, struct http_reply *reply,
                   struct error *err)
{
    struct http_request first = {request.method, request.url, .sink = request.sink, .attempts = 1};
    if (http_send(&first, reply, err) != 0)
        return -1;
    if (reply->status != 307)
        return request.body_file && http_succeeded(reply)
                   ? error_set(err, "08P01", NULL, "WebHDFS did not name a data node")
                   : 0;
    struct buffer target = reply->redirect;
    reply->redirect = (struct buffer){0};
    request.url = buffer_string(&target);
    request.headers = (const char *[]){"content-type: application/octet-stream", NULL};
    request.attempts = 1;
    int status = hdfs->uses_tls && strncmp(request.url, "https://", 8) != 0
                     ? error_set(err, "08P01", NULL, "WebHDFS named a data node without TLS")
                     : http_send(&request, reply, err);
    buffer_free(&target);
    return status;
}

/* `operation` is followed by its parameters. The caller frees the reply. */
static int call(const struct hdfs_store *hdfs, struct http_request request, const char *key,
                const char *operation, struct http_reply *reply, struct error *err)
{
    struct watched_sink watched = {{watch}, request.sink};
    struct buffer url = {0};
    buffer_printf(&url, "http%s://%s/webhdfs/v1/", hdfs->uses_tls ? "s" : "", hdfs->authority);
    key_append_encoded(&url, hdfs->root, key, "/=");
    buffer_printf(&url, "?op=%s%s", operation, hdfs->user ? "&user.name=" : "");
    url_append_encoded(&url, hdfs->user ? hdfs->user : "", "");
    request.url = buffer_string(&url);
    request.sink = request.sink ? &watched.sink : NULL;
    int status = url.failed ? error_no_memory(err) : 0;
    for (int count = 1; !url.failed; count++) {
        status = attempt(hdfs, request, reply, err);
        if (count == HTTP_ATTEMPTS || watched.has_bytes ||
            !(status == 0 ? may_pass(reply) : error_is(err, "08006")))
            break;
        http_back_off(count);
    }
    buffer_free(&url);
    return status == 0 && !http_succeeded(reply) ? reply_error(reply, operation, key, err) : status;
}

static int get(struct file_store *store, const char *key, uint64_t offset, struct byte_sink *sink,
               struct error *err)
{
    struct http_reply reply = {0};
    char operation[64];
    snprintf(operation, sizeof operation, "OPEN&offset=%" PRIu64, offset);
    int status = call((struct hdfs_store *)store, (struct http_request){"GET", .sink = sink}, key, operation,
                      &reply, err);
    http_reply_free(&reply);
    return status;
}

static int write_bytes(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    FILE *spool = ((struct hdfs_upload *)sink)->spool;
    return bytes.size == 0 || fwrite(bytes.data, bytes.size, 1, spool) == 1 ? 0 : spool_error(err);
}

static int finish_upload(struct upload *base, struct error *err)
{
    struct hdfs_upload *upload = (struct hdfs_upload *)base;
    struct http_reply reply = {0};
    int status = fflush(upload->spool) != 0
                     ? spool_error(err)
                     : call(upload->store, (struct http_request){"PUT", .body_file = upload->spool},
                            upload->key, "CREATE&overwrite=true", &reply, err);
    http_reply_free(&reply);
    return status;
}

static void free_upload(struct upload *base)
{
    fclose(((struct hdfs_upload *)base)->spool);
    free(base);
}

static struct upload *begin_upload(struct file_store *store, const char *key, struct error *err)
{
    struct hdfs_upload *upload = malloc(sizeof *upload);
    if (!upload) {
        error_no_memory(err);
        return NULL;
    }
    *upload = (struct hdfs_upload){
        {{write_bytes}, finish_upload, free_upload}, (struct hdfs_store *)store, key, spool_open(err)};
    if (upload->spool)
        return &upload->base;
    free(upload);
    return NULL;
}

static int rename_file(struct file_store *store, const char *from, const char *to, struct error *err)
{
    const struct hdfs_store *hdfs = (const struct hdfs_store *)store;
    struct buffer operation = {0};
    struct http_reply reply = {0};
    buffer_append_string(&operation, "RENAME&destination=/");
    key_append_encoded(&operation, hdfs->root, to, "/");
    int status = call(hdfs, (struct http_request){"PUT"}, from, buffer_string(&operation), &reply, err);
    struct json json = json_of(buffer_slice(&reply.body));
    if (status == 0 &&
        !(enter_member(&json, "boolean") && slice_equal(json_read(&json).text, slice_of_string("true"))))
        status = error_set(err, "58P02", NULL, "%s/%s exists", store->url, to);
    buffer_free(&operation);
    http_reply_free(&reply);
    return status;
}

struct listing {
    const char *folder;
    struct file_visitor *visitor;
    struct buffer key;
    struct arena arena;
};

static int visit_status(struct listing *listing, struct json *json, struct error *err)
{
    struct stored_file file = {0};
    struct json_value name;
    struct slice suffix = {0};
    int64_t number = 0;
    arena_reset(&listing->arena);
    for (bool entered = json_enter(json, JSON_OBJECT); entered && json_next_member(json, &name);) {
        struct json_value value = json_read(json);
        if (json_is(&name, "pathSuffix") && value.kind == JSON_STRING &&
            json_string(&value, &listing->arena, &suffix, err) != 0)
            return -1;
        if (json_is(&name, "length") && json_integer(&value, &number))
            file.size = (uint64_t)number;
        if (json_is(&name, "modificationTime") && json_integer(&value, &number) && number > 0 &&
            number < INT64_MAX / 1000)
            file.modified_us = number * 1000;
        file.is_folder = file.is_folder || (json_is(&name, "type") && json_is(&value, "DIRECTORY"));
    }
    if (suffix.size == 0)
        return error_set(err, "42809", NULL, "\"%s\" in HDFS is not a folder", listing->folder);
    buffer_clear(&listing->key);
    buffer_printf(&listing->key, "%s%s%.*s", listing->folder, *listing->folder ? "/" : "", (int)suffix.size,
                  (const char *)suffix.data);
    file.key = buffer_string(&listing->key);
    return listing->key.failed ? error_no_memory(err) : listing->visitor->visit(listing->visitor, &file, err);
}

/* Returns whether more pages follow, or -1. */
static int visit_page(struct listing *listing, struct slice page, struct error *err)
{
    struct json json = json_of(page), rest = json;
    size_t count = 0;
    if (!enter_member(&json, "DirectoryListing") || !enter_member(&json, "partialListing") ||
        !enter_member(&json, "FileStatuses") || !enter_member(&json, "FileStatus") ||
        !json_enter(&json, JSON_ARRAY) || !enter_member(&rest, "DirectoryListing") ||
        !enter_member(&rest, "remainingEntries"))
        return error_set(err, "08P01", NULL, "WebHDFS gave a listing that cannot be read");
    for (; json_next_element(&json); count++)
        if (visit_status(listing, &json, err) != 0)
            return -1;
    if (json.problem)
        return json_finish(&json, err);
    return count > 0 && !slice_equal(json_read(&rest).text, slice_of_string("0"));
}

static int list(struct file_store *store, const char *folder, struct file_visitor *visitor, struct error *err)
{
    struct listing listing = {folder, visitor};
    struct buffer operation = {0};
    struct http_reply reply = {0};
    int status;
    do {
        buffer_clear(&operation);
        buffer_printf(&operation, "LISTSTATUS_BATCH%s", listing.key.size ? "&startAfter=" : "");
        if (listing.key.size > 0)
            url_append_encoded(&operation, buffer_string(&listing.key) + strlen(folder) + (*folder != '\0'),
                               "");
        status = call((struct hdfs_store *)store, (struct http_request){"GET"}, folder,
                      buffer_string(&operation), &reply, err);
        if (status == 0)
            status = visit_page(&listing, buffer_slice(&reply.body), err);
        else if (error_is(err, "58P01"))
            status = 0;
    } while (status > 0);
    http_reply_free(&reply);
    buffer_free(&operation);
    buffer_free(&listing.key);
    arena_free(&listing.arena);
    return status;
}

static int remove_file(struct file_store *store, const struct stored_file *file, struct error *err)
{
    struct http_reply reply = {0};
    int status = call((struct hdfs_store *)store, (struct http_request){"DELETE"}, file->key,
                      "DELETE&recursive=false", &reply, err);
    http_reply_free(&reply);
    return status != 0 && error_is(err, "2BP01") ? 0 : status;
}

const struct file_store_methods hdfs_methods = {
    "hdfs",       sizeof(struct hdfs_store), open_store,
    .get = get,   .upload = begin_upload,    .rename = rename_file,
    .list = list, .remove = remove_file};
