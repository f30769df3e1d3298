#include "clone/listeners/kind.h"

#include "base/clock.h"
#include "base/log.h"

#include <stdlib.h>

/* A listener that hangs is rested, or it would cost a job of many tables its timeout for every event. */
enum { DEFAULT_TIMEOUT_S = 10, MAX_TIMEOUT_S = 600, TIMEOUTS_BEFORE_REST = 3, TIMEOUTS_OF_REST = 30 };

static const struct listener_kind *const kinds[] = {&file_listener, &kafka_listener, &redis_listener,
                                                    &sns_listener, &webhook_listener};

struct listeners {
    struct arena arena;
    struct listener *first;
    struct buffer message;
};

bool listeners_own_key(const char *key)
{
    static const char suffix[] = "-event-listener";
    size_t size = strlen(key);
    return size >= strlen(suffix) && strcmp(key + size - strlen(suffix), suffix) == 0;
}

static int add(struct listeners *listeners, const struct job_setting *block, bool lenient, struct error *err)
{
    struct listener named = {.block = block, .arena = &listeners->arena}, **end = &listeners->first;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        named.kind = strcmp(kinds[i]->key, block->key) == 0 ? kinds[i] : named.kind;
    if (!named.kind)
        return setting_refuse(&named, "", "is unknown: the kinds are sns, kafka, redis, webhook and file",
                              err);
    for (; *end; end = &(*end)->next)
        if ((*end)->kind == named.kind)
            return setting_refuse(&named, "", "is given twice", err);
    struct listener *listener = *end = arena_array(&listeners->arena, 1, named.kind->size);
    if (!listener)
        return error_no_memory(err);
    *listener = named;
    int timeout_s = DEFAULT_TIMEOUT_S;
    if (settings_check(listener, lenient, err) != 0 ||
        setting_number(listener, "timeout-seconds", MAX_TIMEOUT_S, &timeout_s, err) != 0 ||
        setting_pairs(listener, "headers", &listener->headers, &listener->header_count, err) != 0)
        return -1;
    listener->timeout_ms = timeout_s * 1000;
    return listener->kind->configure(listener, err);
}

struct listeners *listeners_open(const struct job_setting *blocks, size_t count, bool lenient,
                                 struct error *err)
{
    struct listeners *listeners = calloc(1, sizeof *listeners);
    int status = listeners ? 0 : error_no_memory(err);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = add(listeners, &blocks[i], lenient, err);
    if (status == 0)
        return listeners;
    listeners_close(listeners);
    return NULL;
}

static int deliver(struct listener *listener, const struct event *event, struct buffer *message,
                   struct error *err)
{
    int64_t began_us = clock_monotonic_us(), timeout_us = (int64_t)listener->timeout_ms * 1000;
    if (began_us < listener->rests_until_us)
        return error_set(err, "57014", NULL, "it is passed over for a while, since it does not answer");
    event_write(event, listener->headers, listener->header_count, message);
    const char *text = buffer_string(message);
    if (message->failed)
        return error_no_memory(err);
    listener->deadline_us = began_us + timeout_us;
    int status = listener->kind->send(listener, event, slice_of(text, message->size), err);
    /* Libraries round their timeouts, so they may give up a little early. */
    bool timed_out = status != 0 && clock_monotonic_us() - began_us > timeout_us / 2;
    listener->timeouts_in_a_row = timed_out ? listener->timeouts_in_a_row + 1 : 0;
    if (listener->timeouts_in_a_row >= TIMEOUTS_BEFORE_REST)
        listener->rests_until_us = clock_monotonic_us() + TIMEOUTS_OF_REST * timeout_us;
    return status;
}

void listeners_announce(struct listeners *listeners, const struct event *event)
{
    struct error err;
    for (struct listener *listener = listeners->first; listener; listener = listener->next)
        if (deliver(listener, event, &listeners->message, &err) != 0)
            log_line(LOG_ERROR, "%s did not take %s of table \"%s\", event %s: %s", listener->kind->key,
                     event_type_names[event->type], event->replica_table, event->id.text, err.message);
}

void listeners_close(struct listeners *listeners)
{
    if (!listeners)
        return;
    for (struct listener *listener = listeners->first; listener; listener = listener->next)
        if (listener->kind->close)
            listener->kind->close(listener);
    buffer_free(&listeners->message);
    arena_free(&listeners->arena);
    free(listeners);
}
