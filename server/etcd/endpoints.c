#include "server/etcd/endpoints.h"

#include "base/buffer.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_CLUSTER_NAME_BYTES = 100 };

static bool wants_tls(const struct etcd_options *options)
{
    return options->ca_file || options->cert_file;
}

static bool has_part(CURLU *url, CURLUPart part, const char *unless)
{
    char *text = NULL;
    bool found = curl_url_get(url, part, &text, 0) == CURLUE_OK && (!unless || strcmp(text, unless) != 0);
    curl_free(text);
    return found;
}

/* NULL, or what is wrong. A URL is never repeated, since a password may have been put in it. */
static const char *check_url(CURLU *url, const char *text, bool tls)
{
    if (curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK ||
        (has_part(url, CURLUPART_SCHEME, "http") && has_part(url, CURLUPART_SCHEME, "https")) ||
        !has_part(url, CURLUPART_PORT, NULL) || has_part(url, CURLUPART_PATH, "/") || strpbrk(text, "?#"))
        return "is not of the form http://HOST:PORT or https://HOST:PORT";
    if (strchr(text, '@'))
        return "holds a user or a password, which have options of their own";
    if (tls && has_part(url, CURLUPART_SCHEME, "https"))
        return "is not https, although certificates are given";
    return NULL;
}

static int add_url(struct endpoints *endpoints, struct slice given, struct error *err)
{
    if (endpoints->count == ETCD_MAX_ENDPOINTS)
        return error_set(err, "22023", NULL, "etcd can have at most %d URLs", ETCD_MAX_ENDPOINTS);
    bool tls = wants_tls(&endpoints->options);
    if (given.size > 0 && given.data[given.size - 1] == '/')
        given.size--;
    struct buffer text = {0};
    if (!memmem(given.data, given.size, "://", 3))
        buffer_append_string(&text, tls ? "https://" : "http://");
    buffer_append(&text, given.data, given.size);
    const char *kept = buffer_keep(&text, &endpoints->arena, err);
    CURLU *url = kept ? curl_url() : NULL;
    if (!url)
        return error_no_memory(err);
    const char *problem = check_url(url, kept, tls);
    curl_url_cleanup(url);
    endpoints->urls[endpoints->count++] = kept;
    return problem ? error_set(err, "22023", NULL, "etcd's URL number %zu %s", endpoints->count, problem) : 0;
}

/* The name goes into etcd's keys and Kafka's topics. */
static int check_cluster_name(const char *name, struct error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    if (size > 0 && size <= MAX_CLUSTER_NAME_BYTES && !name[size])
        return 0;
    return error_set(err, "22023", NULL,
                     "a cluster's name must be 1 to %d letters, digits, dots, dashes and underscores",
                     MAX_CLUSTER_NAME_BYTES);
}

static int check_credentials(const struct etcd_options *options, struct error *err)
{
    if (!options->user != !options->password)
        return error_set(err, "22023", NULL, "etcd's user and password must be given together");
    if (!options->cert_file != !options->key_file)
        return error_set(err, "22023", NULL, "etcd's client certificate and key must be given together");
    const char *files[] = {options->ca_file, options->cert_file, options->key_file};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (files[i] && access(files[i], R_OK) != 0)
            return error_set(err, "22023", NULL, "could not read %s: %s", files[i], strerror(errno));
    return 0;
}

int endpoints_read(struct endpoints *endpoints, const struct etcd_options *options, struct error *err)
{
    if (check_cluster_name(options->cluster_name, err) != 0 || check_credentials(options, err) != 0)
        return -1;
    struct etcd_options *own = &endpoints->options;
    *own = *options;
    const char **texts[] = {&own->urls,    &own->cluster_name, &own->user,    &own->password,
                            &own->ca_file, &own->cert_file,    &own->key_file};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = arena_string(&endpoints->arena, slice_of_string(*texts[i]))))
            return error_no_memory(err);
    for (const char *rest = options->urls;; rest++) {
        rest += strspn(rest, " ");
        size_t size = strcspn(rest, ",");
        if (add_url(endpoints, slice_of(rest, size), err) != 0)
            return -1;
        if (!*(rest += size))
            return 0;
    }
}

int etcd_options_check(const struct etcd_options *options, struct error *err)
{
    struct endpoints endpoints = {0};
    int result = endpoints_read(&endpoints, options, err);
    arena_free(&endpoints.arena);
    return result;
}
