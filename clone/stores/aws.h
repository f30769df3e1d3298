/* clone/stores/aws.h: signed requests to a service of AWS, or to one that speaks as it does.
 *
 * Credentials are the first of: the AWS_ACCESS_KEY_ID variables; the profile in ~/.aws/credentials, and then
 * in ~/.aws/config; and, only if it is asked for, the instance's metadata service. They are fetched at the
 * first request, and again before they expire. Any thread may send. */
#pragma once

#include "clone/stores/http.h"

/* All but `service` may be NULL. The strings must outlive the client. */
struct aws_options {
    const char *service;      /* "s3", "sns" */
    const char *region;       /* [AWS_REGION, AWS_DEFAULT_REGION, the profile's, us-east-1] */
    const char *endpoint;     /* [AWS_ENDPOINT_URL_<SERVICE>, AWS_ENDPOINT_URL, AWS's own] */
    const char *role;         /* the ARN of one to assume */
    const char *sts_endpoint; /* [AWS_ENDPOINT_URL_STS, else as `endpoint`] */
    bool asks_instance;
};

struct aws;

/* It sends nothing yet. */
struct aws *aws_open(const struct aws_options *options, struct error *err);
/* It may be NULL. */
void aws_close(struct aws *aws);

/* As "https://HOST", without a slash at the end. */
const char *aws_endpoint(const struct aws *aws);
/* Whether that is AWS's own. */
bool aws_is_amazon(const struct aws *aws);

/* Signs the request and sends it as http_send() does. Its URL must be encoded by url_append_encoded(), with
 * the query's names in order and an = after each. Header names must be in lower case. */
int aws_send(struct aws *aws, const struct http_request *request, struct http_reply *reply,
             struct error *err);
/* Posts a form, such as "Action=Publish&...", to the endpoint. It fails unless the reply is a success. The
 * deadline is as in struct http_request. */
int aws_post_form(struct aws *aws, struct slice form, int64_t deadline_us, struct http_reply *reply,
                  struct error *err);

/* Describes a reply that is no success, as "could not ACTION: Code: Message", and returns -1. */
int aws_reply_error(const struct http_reply *reply, const char *action, struct error *err);
