/* Lists S3's files and unfinished uploads, a page at a time. */
#include "clone/stores/s3.h"

#include "clone/stores/aws_credentials.h"
#include "clone/stores/xml.h"

#include <stdlib.h>

struct listing {
    const struct s3_store *s3;
    struct file_visitor *visitor;
    struct buffer prefix; /* of every key that is wanted */
    struct buffer key, upload_id, next_mark, next_upload_id;
    struct stored_file file;
    bool is_truncated;
};

static void set_text(struct buffer *buffer, const char *text)
{
    buffer->size = 0;
    buffer_append_string(buffer, text);
}

static int visit_entry(struct listing *listing, const char *element, struct error *err)
{
    struct stored_file file = listing->file;
    struct buffer *key = &listing->key;
    size_t prefix_size = listing->prefix.size, root_size = strlen(listing->s3->prefix);
    listing->file = (struct stored_file){0};
    if (key->failed || listing->upload_id.failed)
        return error_no_memory(err);
    if (key->size <= prefix_size ||
        (prefix_size && memcmp(key->data, listing->prefix.data, prefix_size) != 0))
        return 0;
    /* Consoles make an empty file whose key ends with a slash, to stand for a folder. */
    file.is_folder = key->data[key->size - 1] == '/';
    key->size -= file.is_folder;
    file.key = buffer_string(key) + root_size + (root_size > 0);
    file.upload_id = strcmp(element, "Upload") == 0 ? buffer_string(&listing->upload_id) : NULL;
    return listing->visitor->visit(listing->visitor, &file, err);
}

static int take_element(void *context, const char *name, const char *text, struct error *err)
{
    struct listing *listing = context;
    if (strcmp(name, "Key") == 0 || strcmp(name, "Prefix") == 0)
        set_text(&listing->key, text);
    else if (strcmp(name, "UploadId") == 0)
        set_text(&listing->upload_id, text);
    else if (strcmp(name, "Size") == 0)
        listing->file.size = strtoull(text, NULL, 10);
    else if (strcmp(name, "LastModified") == 0 || strcmp(name, "Initiated") == 0)
        listing->file.modified_us = aws_time_us(text);
    else if (strcmp(name, "IsTruncated") == 0)
        listing->is_truncated = strcmp(text, "true") == 0;
    else if (strcmp(name, "NextContinuationToken") == 0 || strcmp(name, "NextKeyMarker") == 0)
        set_text(&listing->next_mark, text);
    else if (strcmp(name, "NextUploadIdMarker") == 0)
        set_text(&listing->next_upload_id, text);
    else if (strcmp(name, "Contents") == 0 || strcmp(name, "CommonPrefixes") == 0 ||
             strcmp(name, "Upload") == 0)
        return visit_entry(listing, name, err);
    return 0;
}

static void append_parameter(struct buffer *query, const char *name, struct buffer *value)
{
    if (value->size == 0)
        return;
    buffer_printf(query, "%s=", name);
    url_append_encoded(query, buffer_string(value), "");
    buffer_append_byte(query, '&');
    query->failed = query->failed || value->failed;
}

/* MinIO finds uploads only by a whole key, or with no prefix at all, so it is asked for all the bucket's. */
static void write_query(struct listing *listing, bool of_uploads, bool deep, struct buffer *query)
{
    buffer_clear(query);
    append_parameter(query, of_uploads ? "key-marker" : "continuation-token", &listing->next_mark);
    if (!of_uploads)
        buffer_printf(query, "%slist-type=2&", deep ? "" : "delimiter=%2F&");
    if (!of_uploads || aws_is_amazon(listing->s3->aws))
        append_parameter(query, "prefix", &listing->prefix);
    append_parameter(query, "upload-id-marker", &listing->next_upload_id);
    buffer_append_string(query, of_uploads ? "uploads=&" : "");
    query->size -= query->size > 0;
    listing->next_mark.size = listing->next_upload_id.size = 0;
}

static int list_pages(const struct s3_store *s3, const char *folder, bool of_uploads, bool deep,
                      struct file_visitor *visitor, struct error *err)
{
    struct listing listing = {s3, visitor};
    struct buffer query = {0};
    struct http_reply reply = {0};
    int status;
    buffer_printf(&listing.prefix, "%s%s%s%s", s3->prefix, *s3->prefix ? "/" : "", folder,
                  *folder ? "/" : "");
    do {
        write_query(&listing, of_uploads, deep, &query);
        struct s3_request request = {"GET", NULL, buffer_string(&query)};
        listing.is_truncated = false;
        status = query.failed || listing.prefix.failed
                     ? error_no_memory(err)
                     : s3_send(s3, &request, of_uploads ? "list uploads" : "list", &reply, err);
        if (status == 0)
            status = xml_walk(buffer_slice(&reply.body), take_element, &listing, err);
        if (status == 0 && listing.is_truncated && listing.next_mark.size == 0)
            status =
                error_set(err, "08P01", NULL, "S3 cut a listing short, and did not say where it goes on");
    } while (status == 0 && listing.is_truncated);
    struct buffer *buffers[] = {&query,
                                &listing.prefix,
                                &listing.key,
                                &listing.upload_id,
                                &listing.next_mark,
                                &listing.next_upload_id};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    http_reply_free(&reply);
    return status;
}

int s3_list(struct file_store *store, const char *folder, struct file_visitor *visitor, struct error *err)
{
    return list_pages((struct s3_store *)store, folder, false, false, visitor, err);
}

int s3_list_deep(struct file_store *store, const char *folder, struct file_visitor *visitor,
                 struct error *err)
{
    const struct s3_store *s3 = (const struct s3_store *)store;
    return list_pages(s3, folder, false, true, visitor, err) == 0
               ? list_pages(s3, folder, true, true, visitor, err)
               : -1;
}
