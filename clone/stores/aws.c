#include "clone/stores/aws.h"

#include "base/clock.h"
#include "clone/stores/aws_signature.h"
#include "clone/stores/xml.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>

enum { RENEW_EARLY_US = 300000000 };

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
    int status =
        form.failed ? error_no_memory(err) : aws_send_signed(aws->region, "sts", c, &request, &reply, err);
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
    return has_credentials
               ? aws_send_signed(aws->region, aws->options.service, &credentials, request, reply, err)
               : -1;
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
