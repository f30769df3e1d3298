#include "clone/listeners/event.h"

#include "base/json_text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <utf8proc.h>

enum { ID_RANDOM_CHARACTERS = 8 };

const char *const event_type_names[] = {"START", "SUCCESS", "FAILURE"};

struct time_text {
    char text[26];
};

static struct time_text time_text(int64_t wall_us, bool compact)
{
    struct time_text time;
    struct tm utc;
    gmtime_r(&(time_t){wall_us / 1000000}, &utc);
    size_t size =
        strftime(time.text, sizeof time.text, compact ? "%Y%m%dT%H%M%S" : "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(time.text + size, sizeof time.text - size, ".%03uZ", (unsigned)(wall_us / 1000 % 1000));
    return time;
}

struct event_id event_id_make(bool partitioned, int64_t wall_us)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    char random[ID_RANDOM_CHARACTERS + 1] = "";
    for (size_t i = 0; i < ID_RANDOM_CHARACTERS; i++)
        random[i] = alphabet[arc4random_uniform(sizeof alphabet - 1)];
    struct event_id id;
    snprintf(id.text, sizeof id.text, "%s-%s-%s", partitioned ? "ctp" : "ctt", time_text(wall_us, true).text,
             random);
    return id;
}

/* A path or a server's error may hold bytes that are not UTF-8, for which a reader would refuse the message.
 */
static void append_string(struct buffer *out, const char *before, const char *text)
{
    struct buffer clean = {0};
    for (const uint8_t *at = (const uint8_t *)text; at && *at;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size =
            utf8proc_iterate(at, (utf8proc_ssize_t)strnlen((const char *)at, 4), &character);
        if (size > 0)
            buffer_append(&clean, at, (size_t)size);
        else
            buffer_append_string(&clean, "\xef\xbf\xbd");
        at += size > 0 ? size : 1;
    }
    json_append_text(out, before, text ? buffer_string(&clean) : NULL);
    out->failed = out->failed || clean.failed;
    buffer_free(&clean);
}

static void append_field(struct buffer *out, const char *name, const char *text)
{
    if (!text)
        return;
    buffer_printf(out, ",\"%s\":", name);
    append_string(out, "", text);
}

/* `first` may be NULL or empty. */
static void append_joined(struct buffer *out, const char *name, const char *first, const char *separator,
                          const char *second)
{
    struct buffer text = {0};
    if (first && *first)
        buffer_printf(&text, "%s%s", first, separator);
    buffer_append_string(&text, second);
    append_field(out, name, buffer_string(&text));
    out->failed = out->failed || text.failed;
    buffer_free(&text);
}

static void append_pairs(struct buffer *out, const char *name, const struct event_pair *pairs, size_t count)
{
    if (count == 0)
        return;
    buffer_printf(out, ",\"%s\":", name);
    for (size_t i = 0; i < count; i++) {
        append_string(out, i ? "," : "{", pairs[i].name);
        append_string(out, ":", pairs[i].value);
    }
    buffer_append_byte(out, '}');
}

static void append_replica(struct buffer *out, const struct event *event)
{
    const struct location *replica = event->replica;
    if (!replica) {
        append_field(out, "replicaTableLocation", event->replica_location);
        append_field(out, "replicaMetastoreUris", event->replica_location);
        return;
    }
    struct buffer uri = {0};
    location_append_public(replica, &uri);
    append_field(out, "replicaTableLocation",
                 event->replica_location ? event->replica_location : buffer_string(&uri));
    append_field(out, "replicaMetastoreUris", buffer_string(&uri));
    out->failed = out->failed || uri.failed;
    buffer_free(&uri);
}

/* It comes last, so that the size of the whole message is known. */
static void append_partitions(struct buffer *out, const struct event *event)
{
    append_pairs(out, "partitionKeys", event->partition_keys, event->partition_key_count);
    buffer_append_string(out, ",\"modifiedPartitions\":[");
    size_t list_start = out->size;
    const char *const *value = event->partition_values;
    for (size_t i = 0; i < event->partition_count && out->size <= EVENT_MAX_BYTES; i++) {
        for (size_t key = 0; key < event->partition_key_count; key++)
            append_string(out, key ? "," : i ? ",[" : "[", *value++);
        buffer_append_byte(out, ']');
    }
    bool fits = out->size + strlen("]}") <= EVENT_MAX_BYTES;
    out->size = fits ? out->size : list_start;
    buffer_append_string(out, fits ? "]" : "],\"messageTruncated\":true");
}

void event_write(const struct event *event, const struct event_pair *headers, size_t header_count,
                 struct buffer *out)
{
    buffer_clear(out);
    buffer_append_string(out, "{\"protocolVersion\":\"1.2\"");
    append_field(out, "type", event_type_names[event->type]);
    append_pairs(out, "headers", headers, header_count);
    append_field(out, "startTime", time_text(event->start_us, false).text);
    if (event->type != EVENT_START)
        append_field(out, "endTime", time_text(event->end_us, false).text);
    append_field(out, "eventId", event->id.text);
    append_field(out, "sourceCatalog", event->source_catalog);
    append_field(out, "replicaCatalog", event->replica_catalog);
    append_joined(out, "sourceTable", event->source_database, ".", event->source_table);
    append_joined(out, "replicaTable", event->replica_database, ".", event->replica_table);
    append_replica(out, event);
    if (event->type == EVENT_FAILURE)
        append_joined(out, "errorMessage", event->cause->context, ": ", event->cause->message);
    if (event->type == EVENT_SUCCESS && event->has_data)
        json_append_number(out, ",\"bytesReplicated\":", event->byte_count);
    if (event->type == EVENT_SUCCESS && event->partition_key_count > 0)
        append_partitions(out, event);
    buffer_append_byte(out, '}');
}
