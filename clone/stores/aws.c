/* Requests are signed here, by Signature Version 4. libcurl 7.88 can sign, but it sorts a header after one
 * whose name merely begins with its own, and S3's copies and KMS keys need such pairs. */
#include "clone/stores/aws.h"

#include "base/clock.h"
#include "clone/row.h"
#include "clone/stores/aws_credentials.h"
#include "clone/stores/xml.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAX_HEADERS = 16, RENEW_EARLY_US = 300000000 };

struct aws {
    struct aws_options options;
    char region[64], endpoint[512], sts_endpoint[512];
    bool is_amazon;
    pthread_mutex_t mutex; /* for the rest */
    bool has_credentials;
    struct aws_credentials credentials;
};

/* Returns whether it is AWS's own, or -1. */
static int choose_endpoint(const struct aws *aws, const char *service, const char *named,
                           const char *fallback, char endpoint[static 512], struct error *err)
{
    char variable[64];
    snprintf(variable, sizeof variable, "AWS_ENDPOINT_URL_%s", service);
    for (char *at = variable; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    named = named ? named : aws_variable(variable);
    named = named ? named : fallback ? fallback : aws_variable("AWS_ENDPOINT_URL");
    if (!named) {
        snprintf(endpoint, 512, "https://%s.%s.amazonaws.com%s", service, aws->region,
                 strncmp(aws->region, "cn-", 3) == 0 ? ".cn" : "");
        return 1;
    }
    size_t size = strlen(named), start = !strncmp(named, "http://", 7)    ? 7
                                         : !strncmp(named, "https://", 8) ? 8
                                                                          : 0;
    size -= size > start && named[size - 1] == '/';
    if (start == 0 || size == start || size >= 512 || strcspn(named + start, "/?#@ \r\n") < size - start)
        return error_set(err, "22023", NULL,
                         "the endpoint of %s must be http://HOST:PORT or https://HOST:PORT", service);
    snprintf(endpoint, 512, "%.*s", (int)size, named);
    return 0;
}

static int choose_places(struct aws *aws, struct error *err)
{
    const struct aws_options *options = &aws->options;
    const char *region = options->region ? options->region : aws_variable("AWS_REGION");
    region = region ? region : aws_variable("AWS_DEFAULT_REGION");
    if (region || !aws_profile_setting("region", aws->region, sizeof aws->region))
        snprintf(aws->region, sizeof aws->region, "%s", region ? region : "us-east-1");
    if (!aws->region[0] || aws->region[strspn(aws->region, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return error_set(err, "22023", NULL, "\"%s\" is not a region such as eu-west-1", aws->region);
    int is_amazon = choose_endpoint(aws, options->service, options->endpoint, NULL, aws->endpoint, err);
    aws->is_amazon = is_amazon > 0;
    return is_amazon < 0 || choose_endpoint(aws, "sts", options->sts_endpoint,
                                            is_amazon ? NULL : aws->endpoint, aws->sts_endpoint, err) < 0
               ? -1
               : 0;
}

struct aws *aws_open(const struct aws_options *options, struct error *err)
{
    struct aws *aws = malloc(sizeof *aws);
    if (!aws) {
        error_no_memory(err);
        return NULL;
    }
    *aws = (struct aws){*options, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (choose_places(aws, err) == 0)
        return aws;
    free(aws);
    return NULL;
}

void aws_close(struct aws *aws)
{
    free(aws);
}

const char *aws_endpoint(const struct aws *aws)
{
    return aws->endpoint;
}

bool aws_is_amazon(const struct aws *aws)
{
    return aws->is_amazon;
}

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
    for (const char *const *header = s->request->headers; header && *header && s->header_count < MAX_HEADERS;)
        s->headers[s->header_count++] = *header++;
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

static int send_signed(const struct aws *aws, const char *service, const struct aws_credentials *credentials,
                       const struct http_request *request, struct http_reply *reply, struct error *err)
{
    struct signing s = {request};
    struct tm now;
    strftime(s.time, sizeof s.time, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    snprintf(s.scope, sizeof s.scope, "%.8s/%s/%s/aws4_request", s.time, aws->region, service);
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

static struct http_request form_request(const char *endpoint, struct slice form, int64_t deadline_us)
{
    static const char *const headers[] = {"content-type: application/x-www-form-urlencoded", NULL};
    return (struct http_request){"POST", endpoint, headers, form, .deadline_us = deadline_us};
}

static int assume_role(struct aws *aws, int64_t deadline_us, struct error *err)
{
    struct aws_credentials *c = &aws->credentials;
    struct buffer form = {0};
    struct http_reply reply = {0};
    char expiry[64];
    buffer_append_string(&form, "Action=AssumeRole&Version=2011-06-15&RoleSessionName=ectype&RoleArn=");
    url_append_encoded(&form, aws->options.role, "");
    struct http_request request = form_request(aws->sts_endpoint, buffer_slice(&form), deadline_us);
    int status = form.failed ? error_no_memory(err) : send_signed(aws, "sts", c, &request, &reply, err);
    struct slice body = buffer_slice(&reply.body);
    if (status == 0 &&
        !(http_succeeded(&reply) && xml_find(body, "AccessKeyId", c->key_id, sizeof c->key_id) &&
          xml_find(body, "SecretAccessKey", c->secret, sizeof c->secret) &&
          xml_find(body, "SessionToken", c->token, sizeof c->token)))
        status = aws_reply_error(&reply, "assume the role", err);
    xml_find(body, "Expiration", expiry, sizeof expiry);
    c->expires_us = aws_time_us(expiry);
    http_reply_free(&reply);
    buffer_free(&form);
    return status;
}

int aws_send(struct aws *aws, const struct http_request *request, struct http_reply *reply, struct error *err)
{
    pthread_mutex_lock(&aws->mutex);
    int64_t expires_us = aws->credentials.expires_us;
    if (!aws->has_credentials || (expires_us && clock_wall_us() > expires_us - RENEW_EARLY_US))
        aws->has_credentials =
            aws_credentials_find(aws->options.asks_instance, &aws->credentials, err) == 0 &&
            (!aws->options.role || assume_role(aws, request->deadline_us, err) == 0);
    bool has_credentials = aws->has_credentials;
    struct aws_credentials credentials = aws->credentials;
    pthread_mutex_unlock(&aws->mutex);
    return has_credentials ? send_signed(aws, aws->options.service, &credentials, request, reply, err) : -1;
}

int aws_post_form(struct aws *aws, struct slice form, int64_t deadline_us, struct http_reply *reply,
                  struct error *err)
{
    struct http_request request = form_request(aws->endpoint, form, deadline_us);
    char action[32];
    snprintf(action, sizeof action, "call %s", aws->options.service);
    if (aws_send(aws, &request, reply, err) != 0)
        return -1;
    return http_succeeded(reply) ? 0 : aws_reply_error(reply, action, err);
}

int aws_reply_error(const struct http_reply *reply, const char *action, struct error *err)
{
    char code[64], message[512];
    if (!xml_find(buffer_slice(&reply->body), "Code", code, sizeof code))
        snprintf(code, sizeof code, "HTTP status %ld", reply->status);
    xml_find(buffer_slice(&reply->body), "Message", message, sizeof message);
    const char *sqlstate = strcmp(code, "NoSuchKey") == 0 ? "58P01"
                           : reply->status == 403         ? "42501"
                                                          : "58030";
    return error_set(err, sqlstate, reply->status == 301 ? "Name the bucket's region." : NULL,
                     "could not %s: %s%s%s", action, code, *message ? ": " : "", message);
}
