/* CURLOPT_AWS_SIGV4 will not do. libcurl 7.88 sorts whole header lines, and since '-' is less than ':', it
 * puts x-amz-server-side-encryption-aws-kms-key-id before x-amz-server-side-encryption. The standard sorts by
 * name. KMS keys and S3's conditional copies need such pairs. */
#include "clone/stores/aws_signature.h"

#include "clone/row.h"

#include <assert.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_HEADERS = 16 };

static void append_digest(struct buffer *out, struct slice bytes)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(bytes.size ? bytes.data : digest, bytes.size, digest);
    hex_append(slice_of(digest, sizeof digest), out);
}

static int compare_headers(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    return slice_compare(slice_of(a, strcspn(a, ":")), slice_of(b, strcspn(b, ":")));
}

struct signing {
    const struct http_request *request;
    const char *headers[MAX_HEADERS + 2];
    size_t header_count;
    char time[32], scope[160];
    struct buffer body_digest, added, names, text;
};

/* Each is followed by a zero byte in `added`. */
static void gather_headers(struct signing *s, const struct aws_credentials *credentials)
{
    const char *host = strstr(s->request->url, "://") + 3;
    buffer_printf(&s->added, "host: %.*s%cx-amz-date: %s%cx-amz-content-sha256: %s%c",
                  (int)strcspn(host, "/?"), host, 0, s->time, 0, buffer_string(&s->body_digest), 0);
    if (credentials->token[0])
        buffer_printf(&s->added, "x-amz-security-token: %s%c", credentials->token, 0);
    for (size_t at = 0; !s->added.failed && at < s->added.size; at += strlen((char *)s->added.data + at) + 1)
        s->headers[s->header_count++] = (const char *)s->added.data + at;
    for (const char *const *header = s->request->headers; header && *header; header++) {
        assert(s->header_count < MAX_HEADERS);
        s->headers[s->header_count++] = *header;
    }
    qsort(s->headers, s->header_count, sizeof *s->headers, compare_headers);
}

static void write_canonical_request(struct signing *s)
{
    const char *host = strstr(s->request->url, "://") + 3, *path = host + strcspn(host, "/?");
    int path_size = (int)strcspn(path, "?");
    buffer_printf(&s->text, "%s\n%s%.*s\n%s\n", s->request->method, path_size ? "" : "/", path_size, path,
                  path + path_size + (path[path_size] == '?'));
    for (size_t i = 0; i < s->header_count; i++) {
        const char *header = s->headers[i];
        int size = (int)strcspn(header, ":");
        buffer_printf(&s->text, "%.*s:%s\n", size, header, header + size + strspn(header + size, ": "));
        buffer_printf(&s->names, "%s%.*s", i ? ";" : "", size, header);
    }
    buffer_printf(&s->text, "\n%s\n%s", buffer_string(&s->names), buffer_string(&s->body_digest));
}

static void mix(uint8_t key[static SHA256_DIGEST_LENGTH], struct slice old_key, struct slice text)
{
    uint8_t next[SHA256_DIGEST_LENGTH] = {0};
    HMAC(EVP_sha256(), old_key.data, (int)old_key.size, text.data, text.size, next, NULL);
    memcpy(key, next, sizeof next);
}

/* Leaves the header "authorization" in `text`, in place of the canonical request. */
static void write_authorization(struct signing *s, const struct aws_credentials *credentials)
{
    char first_key[sizeof credentials->secret + 4];
    uint8_t key[SHA256_DIGEST_LENGTH];
    struct slice old_key = slice_of(first_key, (size_t)sprintf(first_key, "AWS4%s", credentials->secret));
    for (const char *part = s->scope; *part; old_key = slice_of(key, sizeof key)) {
        size_t size = strcspn(part, "/");
        mix(key, old_key, slice_of(part, size));
        part += size + (part[size] == '/');
    }
    char space[512];
    struct buffer summary = buffer_over(space, sizeof space);
    buffer_printf(&summary, "AWS4-HMAC-SHA256\n%s\n%s\n", s->time, s->scope);
    append_digest(&summary, buffer_slice(&s->text));
    mix(key, old_key, buffer_slice(&summary));
    buffer_free(&summary);
    s->text.size = 0;
    buffer_printf(&s->text, "authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=",
                  credentials->key_id, s->scope, buffer_string(&s->names));
    hex_append(slice_of(key, sizeof key), &s->text);
}

int aws_send_signed(const char *region, const char *service, const struct aws_credentials *credentials,
                    const struct http_request *request, struct http_reply *reply, struct error *err)
{
    struct signing s = {request};
    struct tm now;
    strftime(s.time, sizeof s.time, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    snprintf(s.scope, sizeof s.scope, "%.8s/%s/%s/aws4_request", s.time, region, service);
    append_digest(&s.body_digest, request->body);
    gather_headers(&s, credentials);
    write_canonical_request(&s);
    write_authorization(&s, credentials);
    s.headers[s.header_count] = buffer_string(&s.text);
    struct http_request whole = *request;
    whole.headers = s.headers;
    int status = s.body_digest.failed || s.added.failed || s.names.failed || s.text.failed
                     ? error_no_memory(err)
                     : http_send(&whole, reply, err);
    buffer_free(&s.body_digest);
    buffer_free(&s.added);
    buffer_free(&s.names);
    buffer_free(&s.text);
    return status;
}
