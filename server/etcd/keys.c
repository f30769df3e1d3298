#include "server/etcd/keys.h"

#include "ingest/format/encodings.h"
#include "server/etcd/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

enum { KEY_BYTES = 160 };

static const char view_suffix[] = "/view", nodes_suffix[] = "/nodes/";

static struct slice key_of(const struct gateway *gateway, const char *suffix, char key[KEY_BYTES])
{
    snprintf(key, KEY_BYTES, "/ectype/%s%s", gateway->endpoints->options.cluster_name, suffix);
    return slice_of_string(key);
}

static void begin_request(struct gateway *gateway, const char *text)
{
    buffer_clear(&gateway->request);
    buffer_append_string(&gateway->request, text);
}

static void add_bytes(struct gateway *gateway, const char *field, struct slice bytes)
{
    buffer_printf(&gateway->request, "\"%s\":\"", field);
    base64_append(bytes, &gateway->request);
    buffer_append_byte(&gateway->request, '"');
}

static void add_key(struct gateway *gateway, const char *field, const char *suffix)
{
    char key[KEY_BYTES];
    add_bytes(gateway, field, key_of(gateway, suffix, key));
}

static void add_all_keys(struct gateway *gateway)
{
    add_key(gateway, "key", "/");
    buffer_append_byte(&gateway->request, ',');
    add_key(gateway, "range_end", "0"); /* the byte after the slash */
}

/* Frees the record. */
static void add_pair(struct gateway *gateway, const char *suffix, struct buffer *record)
{
    add_key(gateway, "key", suffix);
    buffer_append_byte(&gateway->request, ',');
    add_bytes(gateway, "value", buffer_slice(record));
    gateway->request.failed |= record->failed;
    buffer_free(record);
}

static void remove_member(struct reading *reading, size_t place)
{
    for (reading->count--; place < reading->count; place++) {
        reading->registered[place] = reading->registered[place + 1];
        reading->registered_at[place] = reading->registered_at[place + 1];
    }
}

/* A node that has been restarted holds the address, so its predecessor is dead, whatever its lease says. */
static void add_member(struct reading *reading, const struct member *member, int64_t since)
{
    for (size_t i = 0; i < reading->count; i++) {
        if (strcmp(reading->registered[i].name, member->name) != 0)
            continue;
        if (reading->registered_at[i] > since)
            return;
        remove_member(reading, i);
        break;
    }
    if (reading->count == ETCD_MAX_REGISTERED) {
        if (reading->registered_at[reading->count - 1] < since)
            return;
        reading->count--;
    }
    size_t place = reading->count++;
    for (; place > 0 && reading->registered_at[place - 1] > since; place--) {
        reading->registered[place] = reading->registered[place - 1];
        reading->registered_at[place] = reading->registered_at[place - 1];
    }
    reading->registered[place] = *member;
    reading->registered_at[place] = since;
}

static bool decode_field(struct slice pair, const char *name, struct arena *arena, struct slice *bytes)
{
    struct error err;
    return bytes_from_base64(json_member(pair, name).text, BASE64_STANDARD, arena, bytes, &err) == 0;
}

static bool take_pair(struct gateway *gateway, struct slice pair, struct arena *arena,
                      struct reading *reading)
{
    struct slice key, value;
    if (!decode_field(pair, "key", arena, &key) || !decode_field(pair, "value", arena, &value))
        return false;
    char space[KEY_BYTES];
    const char *problem = NULL, *consequence = "it is left out";
    if (slice_equal(key, key_of(gateway, view_suffix, space))) {
        problem = record_read_view(value, &reading->view);
        consequence = "the cluster's membership cannot change";
        reading->view_unreadable = problem != NULL;
        reading->view_revision = gateway_number(pair, "mod_revision");
    }
    struct slice nodes = key_of(gateway, nodes_suffix, space);
    struct member member;
    if (key.size > nodes.size && memcmp(key.data, nodes.data, nodes.size) == 0 &&
        !(problem = record_read_member(value, &member)))
        add_member(reading, &member, gateway_number(pair, "create_revision"));
    if (problem && gateway->speaks)
        complain(&gateway->complaints, "the record %.*s in etcd %s, so %s", (int)key.size,
                 (const char *)key.data, problem, consequence);
    return true;
}

bool keys_read(struct gateway *gateway, struct reading *reading)
{
    begin_request(gateway, "{");
    add_all_keys(gateway);
    buffer_append_byte(&gateway->request, '}');
    if (!gateway_call(gateway, "kv/range", false))
        return false;

    struct slice answer = buffer_slice(&gateway->answer), pairs = json_member(answer, "kvs").text;
    memset(reading, 0, sizeof *reading);
    reading->revision = gateway_number(json_member(answer, "header").text, "revision");
    reading->digest = XXH3_64bits(pairs.data, pairs.size);
    struct json whole = json_of(answer), list = json_of(pairs);
    struct error err;
    json_read(&whole);
    bool sound = json_finish(&whole, &err) == 0 && reading->revision > 0;
    struct arena arena = {0};
    if (json_enter(&list, JSON_ARRAY))
        while (sound && json_next_element(&list))
            sound = take_pair(gateway, json_read(&list).text, &arena, reading);
    arena_free(&arena);
    if (!sound)
        complain(&gateway->complaints, "could not understand an answer of etcd at %s",
                 gateway->endpoints->urls[gateway->endpoint]);
    return sound;
}

void keys_watch(struct gateway *gateway, int64_t revision)
{
    begin_request(gateway, "{\"create_request\":{");
    add_all_keys(gateway);
    buffer_printf(&gateway->request, ",\"start_revision\":\"%" PRIu64 "\"}}", (uint64_t)revision + 1);
    gateway_watch(gateway);
}

void keys_swap_view(struct gateway *gateway, int64_t view_revision, const struct cluster_view *next)
{
    struct buffer record = {0};
    record_write_view(next, &record);
    begin_request(gateway, "{\"compare\":[{\"target\":\"MOD\",\"result\":\"EQUAL\",");
    add_key(gateway, "key", view_suffix);
    buffer_printf(&gateway->request, ",\"mod_revision\":\"%" PRId64 "\"}],\"success\":[{\"request_put\":{",
                  view_revision);
    add_pair(gateway, view_suffix, &record);
    buffer_append_string(&gateway->request, "}}]}");
    gateway_call(gateway, "kv/txn", true);
}

static void ask_about_lease(struct gateway *gateway, const char *field, int64_t number)
{
    buffer_clear(&gateway->request);
    buffer_printf(&gateway->request, "{\"%s\":\"%" PRId64 "\"}", field, number);
}

bool keys_grant_lease(struct gateway *gateway, int64_t *lease)
{
    ask_about_lease(gateway, "TTL", ETCD_LEASE_S);
    *lease = gateway_call(gateway, "lease/grant", false)
                 ? gateway_number(buffer_slice(&gateway->answer), "ID")
                 : 0;
    return *lease != 0;
}

bool keys_renew_lease(struct gateway *gateway, int64_t *lease)
{
    ask_about_lease(gateway, "ID", *lease);
    if (!gateway_call(gateway, "lease/keepalive", false))
        return false;
    if (gateway_number(json_member(buffer_slice(&gateway->answer), "result").text, "TTL") <= 0)
        *lease = 0;
    return true;
}

void keys_revoke_lease(struct gateway *gateway, int64_t lease)
{
    ask_about_lease(gateway, "ID", lease);
    gateway_last_call(gateway, "lease/revoke");
}

bool keys_put_member(struct gateway *gateway, int64_t lease, const struct member *member)
{
    char suffix[KEY_BYTES];
    snprintf(suffix, sizeof suffix, "%s%016" PRIx64, nodes_suffix, (uint64_t)lease);
    struct buffer record = {0};
    record_write_member(member, &record);
    begin_request(gateway, "{");
    add_pair(gateway, suffix, &record);
    buffer_printf(&gateway->request, ",\"lease\":\"%" PRId64 "\"}", lease);
    return gateway_call(gateway, "kv/put", false);
}
