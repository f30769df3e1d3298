#include "ingest/format/registry.h"

#include "base/clock.h"
#include "base/log.h"
#include "ingest/format/avro.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CONNECT_TIMEOUT_MS = 5000,
    REQUEST_TIMEOUT_MS = 15000,
    FIRST_WAIT_MS = 100, /* for a new request to a registry that has been answering */
    LATER_WAIT_MS = 5,
    PAUSE_MS = 500, /* after a request has failed */
    REFUSAL_KEPT_MS = 2000,
    LOG_INTERVAL_MS = 30000,
    ANSWER_MAX_BYTES = 2 * SCHEMA_MAX_BYTES,
    BUCKET_COUNT = 256,
    REFUSAL_COUNT = 16,
    SCHEMA_NOT_FOUND = 40403, /* the protocol's error_code */
};

struct known_schema {
    struct known_schema *next;
    uint32_t id;
    const struct avro_type *type;
    struct arena arena;
};

/* An answer that gave no usable schema. It is kept a while, since another id may have been asked for since.
 */
struct refusal {
    uint32_t id;
    int64_t until_ms;
    struct error cause;
};

struct schema_registry {
    char *url;       /* without a final slash */
    char shown[128]; /* its host and port alone */
    CURLM *multi;
    CURL *request;
    bool requesting;
    uint32_t requested_id;
    struct buffer answer;

    char trouble[96]; /* why the last request failed; empty if it did not */
    int64_t next_request_ms, next_log_ms;

    struct known_schema *buckets[BUCKET_COUNT];
    struct budget budget;
    struct refusal refusals[REFUSAL_COUNT];
    size_t next_refusal;
};

static int64_t now_ms(void)
{
    return clock_monotonic_us() / 1000;
}

static bool has_part(CURLU *parsed, CURLUPart part)
{
    char *text = NULL;
    bool found = curl_url_get(parsed, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return found;
}

static bool read_url(struct schema_registry *registry, const char *url)
{
    CURLU *parsed = curl_url();
    char *scheme = NULL, *host = NULL, *port = NULL;
    bool valid = parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
                 curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
                 (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0) &&
                 curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                 curl_url_get(parsed, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
                 !has_part(parsed, CURLUPART_QUERY) && !has_part(parsed, CURLUPART_FRAGMENT);
    if (valid)
        snprintf(registry->shown, sizeof registry->shown, "%s:%s", host, port);
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return valid;
}

static size_t take_answer(char *data, size_t item_size, size_t count, void *owner)
{
    struct buffer *answer = owner;
    if (answer->size + item_size * count > ANSWER_MAX_BYTES)
        return 0;
    buffer_append(answer, data, item_size * count);
    return answer->failed ? 0 : count;
}

struct schema_registry *schema_registry_open(const char *url, struct error *err)
{
    struct schema_registry *registry = calloc(1, sizeof *registry);
    if (!registry || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        free(registry);
        error_no_memory(err);
        return NULL;
    }
    size_t size = strlen(url);
    while (size > 0 && url[size - 1] == '/')
        size--;
    registry->url = strndup(url, size);
    registry->budget.limit_bytes = REGISTRY_MAX_BYTES;
    registry->multi = curl_multi_init();
    registry->request = curl_easy_init();
    if (!registry->url || !registry->multi || !registry->request) {
        error_no_memory(err);
    } else if (!read_url(registry, url)) {
        error_describe(err, "22023", "Give it as http://HOST:PORT or https://USER:PASSWORD@HOST:PORT.",
                       "the schema registry's URL is not valid");
    } else {
        curl_easy_setopt(registry->request, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(registry->request, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
        curl_easy_setopt(registry->request, CURLOPT_TIMEOUT_MS, (long)REQUEST_TIMEOUT_MS);
        curl_easy_setopt(registry->request, CURLOPT_WRITEFUNCTION, take_answer);
        curl_easy_setopt(registry->request, CURLOPT_WRITEDATA, &registry->answer);
        return registry;
    }
    schema_registry_close(registry);
    return NULL;
}

static void forget_schema(struct known_schema *known)
{
    arena_free(&known->arena);
    free(known);
}

void schema_registry_close(struct schema_registry *registry)
{
    if (!registry)
        return;
    if (registry->requesting)
        curl_multi_remove_handle(registry->multi, registry->request);
    curl_easy_cleanup(registry->request);
    curl_multi_cleanup(registry->multi);
    curl_global_cleanup();
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        for (struct known_schema *known = registry->buckets[i], *next; known; known = next) {
            next = known->next;
            forget_schema(known);
        }
    buffer_free(&registry->answer);
    free(registry->url);
    free(registry);
}

static int start_request(struct schema_registry *registry, uint32_t id, struct error *err)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/schemas/ids/%" PRIu32, registry->url, id);
    buffer_clear(&registry->answer);
    registry->requested_id = id;
    registry->requesting =
        !url.failed && curl_easy_setopt(registry->request, CURLOPT_URL, buffer_string(&url)) == CURLE_OK &&
        curl_multi_add_handle(registry->multi, registry->request) == CURLM_OK;
    buffer_free(&url);
    return registry->requesting ? 0 : error_no_memory(err);
}

static void note_trouble(struct schema_registry *registry, const char *trouble)
{
    snprintf(registry->trouble, sizeof registry->trouble, "%s", trouble);
    registry->next_request_ms = now_ms() + PAUSE_MS;
    if (now_ms() < registry->next_log_ms)
        return;
    registry->next_log_ms = now_ms() + LOG_INTERVAL_MS;
    log_line(LOG_WARNING, "the schema registry at %s is not available, and will be tried again: %s",
             registry->shown, trouble);
}

static struct json_value answer_member(const struct schema_registry *registry, const char *wanted)
{
    struct json json = json_of(buffer_slice(&registry->answer));
    struct json_value name, found = {0};
    for (bool entered = json_enter(&json, JSON_OBJECT); entered && json_next_member(&json, &name);) {
        struct json_value value = json_read(&json);
        if (json_is(&name, wanted))
            found = value;
    }
    return json.problem ? (struct json_value){0} : found;
}

static int keep_schema(struct schema_registry *registry, struct json_value schema, struct error *err)
{
    struct json_value format = answer_member(registry, "schemaType");
    if (format.kind == JSON_STRING && !json_is(&format, "AVRO"))
        return error_set(err, "0A000", NULL, "the schema is not Avro's");
    struct known_schema *known = malloc(sizeof *known);
    if (!known)
        return error_no_memory(err);
    struct known_schema **bucket = &registry->buckets[registry->requested_id % BUCKET_COUNT];
    *known = (struct known_schema){*bucket, registry->requested_id, .arena.budget = &registry->budget};
    struct slice text;
    schema.text.data = arena_copy(&known->arena, schema.text.data, schema.text.size);
    if (!schema.text.data)
        error_no_memory(err);
    else if (json_string(&schema, &known->arena, &text, err) == 0 &&
             avro_parse_schema(text, &known->arena, &known->type, err) == 0)
        *bucket = known;
    if (*bucket == known)
        return 0;
    forget_schema(known);
    return -1;
}

static void refuse(struct schema_registry *registry, struct error *cause)
{
    error_context(cause, "schema %" PRIu32, registry->requested_id);
    registry->refusals[registry->next_refusal++ % REFUSAL_COUNT] =
        (struct refusal){registry->requested_id, now_ms() + REFUSAL_KEPT_MS, *cause};
}

/* Only the protocol's own answers count. Anything else may come from a proxy, or a registry that is starting.
 */
static void finish_request(struct schema_registry *registry, CURLcode result)
{
    long status = 0;
    int64_t code;
    struct error cause;
    char trouble[sizeof registry->trouble];
    curl_easy_getinfo(registry->request, CURLINFO_RESPONSE_CODE, &status);
    curl_multi_remove_handle(registry->multi, registry->request);
    registry->requesting = false;
    struct json_value schema = answer_member(registry, "schema"),
                      error_code = answer_member(registry, "error_code");
    if (result == CURLE_WRITE_ERROR && status == 200 && !registry->answer.failed) {
        error_describe(&cause, "54000", NULL, "the schema is larger than %d bytes", SCHEMA_MAX_BYTES);
        refuse(registry, &cause);
    } else if (result == CURLE_OK && status == 200 && schema.kind == JSON_STRING) {
        if (keep_schema(registry, schema, &cause) != 0)
            refuse(registry, &cause);
    } else if (result == CURLE_OK && status == 404 && json_integer(&error_code, &code) &&
               code == SCHEMA_NOT_FOUND) {
        error_describe(&cause, "42704", "Check that --schema-registry is the one that the producer uses.",
                       "the registry has no such schema");
        refuse(registry, &cause);
    } else {
        snprintf(trouble, sizeof trouble, "it answered with HTTP status %ld and no schema", status);
        note_trouble(registry, result == CURLE_OK ? trouble : curl_easy_strerror(result));
        return;
    }
    if (registry->trouble[0])
        log_line(LOG_INFO, "the schema registry at %s is available again", registry->shown);
    registry->trouble[0] = '\0';
    registry->next_log_ms = 0;
}

static void advance_request(struct schema_registry *registry, int wait_ms)
{
    for (int64_t deadline_ms = now_ms() + wait_ms;;) {
        int count;
        curl_multi_perform(registry->multi, &count);
        const CURLMsg *message = curl_multi_info_read(registry->multi, &count);
        if (message && message->msg == CURLMSG_DONE) {
            finish_request(registry, message->data.result);
            return;
        }
        int64_t left_ms = deadline_ms - now_ms();
        if (left_ms <= 0)
            return;
        curl_multi_poll(registry->multi, NULL, 0, (int)left_ms, NULL);
    }
}

/* Returns 1 with the type, -1 with the refusal, or 0 if there is no answer. */
static int look_up(const struct schema_registry *registry, uint32_t id, const struct avro_type **type,
                   struct error *err)
{
    for (const struct known_schema *known = registry->buckets[id % BUCKET_COUNT]; known;
         known = known->next) {
        *type = known->type;
        if (known->id == id)
            return 1;
    }
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        if (registry->refusals[i].id == id && registry->refusals[i].until_ms > now_ms()) {
            *err = registry->refusals[i].cause;
            return -1;
        }
    return 0;
}

int schema_registry_get(struct schema_registry *registry, uint32_t id, const struct avro_type **type,
                        struct error *err)
{
    int found = look_up(registry, id, type, err);
    if (found == 0 && registry->requesting) {
        advance_request(registry, LATER_WAIT_MS);
        found = look_up(registry, id, type, err);
    }
    if (found == 0 && !registry->requesting && now_ms() >= registry->next_request_ms) {
        if (start_request(registry, id, err) != 0)
            return -1;
        advance_request(registry, registry->trouble[0] ? LATER_WAIT_MS : FIRST_WAIT_MS);
        found = look_up(registry, id, type, err);
    }
    if (found != 0)
        return found > 0 ? 0 : -1;
    return error_set(err, "08006", NULL, "waiting for schema %" PRIu32 " from the registry at %s%s%s", id,
                     registry->shown, registry->trouble[0] ? ": " : "", registry->trouble);
}
