#include "clone/stores/aws_credentials.h"

#include "base/json.h"
#include "clone/stores/http.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

const char *aws_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int64_t aws_time_us(const char *text)
{
    struct tm parts = {0};
    return strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) ? (int64_t)timegm(&parts) * 1000000 : 0;
}

static char *trim(char *text)
{
    size_t size = strlen(text);
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        text[--size] = '\0';
    return text + strspn(text, " \t");
}

static const char *profile_name(void)
{
    return aws_variable("AWS_PROFILE") ? aws_variable("AWS_PROFILE") : "default";
}

static bool read_setting(bool from_config, const char *name, char *value, size_t size)
{
    const char *path = aws_variable(from_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    char usual[PATH_MAX], *line = NULL;
    if (!path && aws_variable("HOME")) {
        snprintf(usual, sizeof usual, "%s/.aws/%s", aws_variable("HOME"),
                 from_config ? "config" : "credentials");
        path = usual;
    }
    FILE *file = path ? fopen(path, "re") : NULL;
    bool in_profile = false, found = false;
    for (size_t capacity = 0; file && !found && getline(&line, &capacity, file) >= 0;) {
        char *rest = trim((char *)slice_without_bom(slice_of_string(line)).data);
        if (*rest == '[') {
            rest++;
            char *section = trim(strsep(&rest, "]"));
            if (from_config && strncmp(section, "profile ", strlen("profile ")) == 0)
                section = trim(section + strlen("profile "));
            in_profile = strcmp(section, profile_name()) == 0;
        } else if (in_profile && strcasecmp(trim(strsep(&rest, "=")), name) == 0 && rest) {
            found = snprintf(value, size, "%s", trim(rest)) > 0;
        }
    }
    free(line);
    if (file)
        fclose(file);
    return found;
}

bool aws_profile_setting(const char *name, char *value, size_t size)
{
    return read_setting(true, name, value, size);
}

static bool from_variables(struct aws_credentials *c)
{
    const char *key_id = aws_variable("AWS_ACCESS_KEY_ID"), *secret = aws_variable("AWS_SECRET_ACCESS_KEY"),
               *token = aws_variable("AWS_SESSION_TOKEN");
    if (!key_id || !secret)
        return false;
    snprintf(c->key_id, sizeof c->key_id, "%s", key_id);
    snprintf(c->secret, sizeof c->secret, "%s", secret);
    snprintf(c->token, sizeof c->token, "%s", token ? token : "");
    return true;
}

static bool from_file(bool from_config, struct aws_credentials *c)
{
    if (!read_setting(from_config, "aws_access_key_id", c->key_id, sizeof c->key_id) ||
        !read_setting(from_config, "aws_secret_access_key", c->secret, sizeof c->secret))
        return false;
    read_setting(from_config, "aws_session_token", c->token, sizeof c->token);
    return true;
}

/* `header` may be in `reply`. */
static int ask_instance(const char *method, const char *path, const char *header, struct http_reply *reply,
                        struct error *err)
{
    const char *endpoint = aws_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");
    char url[1024];
    endpoint = endpoint ? endpoint : "http://169.254.169.254";
    snprintf(url, sizeof url, "%.*s/latest/%s",
             (int)strlen(endpoint) - (endpoint[strlen(endpoint) - 1] == '/'), endpoint, path);
    struct http_request request = {method, url, (const char *[]){header, NULL}, .attempts = 2,
                                   .is_nearby = true};
    if (http_send(&request, reply, err) != 0)
        return -1;
    return http_succeeded(reply)
               ? 0
               : error_set(err, "28000", NULL, "the instance's metadata service answered %ld", reply->status);
}

static int read_instance_keys(struct slice text, struct aws_credentials *c, struct error *err)
{
    char expiry[64] = "";
    const struct {
        const char *name;
        char *value;
        size_t size;
    } fields[] = {{"AccessKeyId", c->key_id, sizeof c->key_id},
                  {"SecretAccessKey", c->secret, sizeof c->secret},
                  {"Token", c->token, sizeof c->token},
                  {"Expiration", expiry, sizeof expiry}};
    struct json json = json_of(text);
    struct arena arena = {0};
    struct json_value name;
    for (bool entered = json_enter(&json, JSON_OBJECT); entered && json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (json_is(&name, fields[i].name) && value.kind == JSON_STRING &&
                json_string(&value, &arena, &text, err) == 0)
                snprintf(fields[i].value, fields[i].size, "%.*s", (int)text.size, (const char *)text.data);
    }
    arena_free(&arena);
    c->expires_us = aws_time_us(expiry);
    return c->key_id[0] && c->secret[0]
               ? 0
               : error_set(err, "28000", NULL, "the instance's metadata service gave no keys");
}

/* By version 2 of its protocol, which begins with a token. */
static int from_instance(struct aws_credentials *c, struct error *err)
{
    struct http_reply reply = {0};
    char header[512], path[512] = "meta-data/iam/security-credentials/";
    int status = ask_instance("PUT", "api/token", "x-aws-ec2-metadata-token-ttl-seconds: 60", &reply, err);
    snprintf(header, sizeof header, "x-aws-ec2-metadata-token: %s", buffer_string(&reply.body));
    if (status == 0)
        status = ask_instance("GET", path, header, &reply, err);
    const char *role = buffer_string(&reply.body);
    snprintf(path + strlen(path), sizeof path - strlen(path), "%.*s", (int)strcspn(role, "\r\n"), role);
    if (status == 0)
        status = ask_instance("GET", path, header, &reply, err);
    if (status == 0)
        status = read_instance_keys(buffer_slice(&reply.body), c, err);
    http_reply_free(&reply);
    return status;
}

int aws_credentials_find(bool asks_instance, struct aws_credentials *credentials, struct error *err)
{
    *credentials = (struct aws_credentials){0};
    if (from_variables(credentials) || from_file(false, credentials) || from_file(true, credentials))
        return 0;
    *credentials = (struct aws_credentials){0};
    if (asks_instance)
        return from_instance(credentials, err);
    return error_set(err, "28000",
                     "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, fill in ~/.aws/credentials, or on EC2 "
                     "turn on instance-metadata.",
                     "there are no AWS credentials for profile \"%s\"", profile_name());
}
