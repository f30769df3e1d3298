/* clone/listeners/kind.h: what each kind of listener supplies, and how it reads its block.
 * No error from a listener repeats a value that may be a secret, and a URL may be one. */
#pragma once

#include "clone/listeners/listeners.h"

struct listener {
    const struct listener_kind *kind;
    const struct job_setting *block;
    struct arena *arena;
    int timeout_ms;      /* for one event */
    int64_t deadline_us; /* of the event that is being sent, on the monotonic clock */

    /* These are for listeners.c. */
    struct listener *next;
    const struct event_pair *headers;
    size_t header_count;
    unsigned timeouts_in_a_row;
    int64_t rests_until_us;
};

struct listener_kind {
    const char *key;
    const char *const *settings; /* its own keys, and then NULL */
    size_t size;                 /* of its struct, which begins with a struct listener and is zeroed */
    int (*configure)(struct listener *listener, struct error *err);
    /* A zero byte follows the message. */
    int (*send)(struct listener *listener, const struct event *event, struct slice message,
                struct error *err);
    /* Optional. Safe on whatever configure() left. */
    void (*close)(struct listener *listener);
};

extern const struct listener_kind file_listener, kafka_listener, redis_listener, sns_listener,
    webhook_listener;

/* Describes what is wrong with a key of the block, present or not, and returns -1. */
int setting_refuse(const struct listener *listener, const char *key, const char *problem, struct error *err);
/* The same, where another module has found the fault. */
int setting_blame(const struct listener *listener, const char *key, const struct error *cause,
                  struct error *err);
/* Fails for a key that is given twice or has a value of the wrong shape, and perhaps for an unknown one. */
int settings_check(const struct listener *listener, bool lenient, struct error *err);

/* The rest come after settings_check(). NULL if the key is absent or empty. */
const char *setting_text(const struct listener *listener, const char *key);
int setting_need(const struct listener *listener, const char *key, const char **text, struct error *err);
/* From 1 to `high`. If the key is absent, `*number` stays as it is. */
int setting_number(const struct listener *listener, const char *key, int high, int *number,
                   struct error *err);
int setting_switch(const struct listener *listener, const char *key, bool *is_on, struct error *err);
/* Of a key whose name ends in "headers" or "options". They are in the listener's arena. */
int setting_pairs(const struct listener *listener, const char *key, const struct event_pair **pairs,
                  size_t *count, struct error *err);

#define TOPIC_SETTINGS "topic", "start-topic", "success-topic", "fail-topic"

/* A type without a topic gets NULL, and is not sent. `check` gives what is wrong with a topic, or NULL. */
int setting_topics(const struct listener *listener, const char *(*check)(const char *topic),
                   const char *topics[EVENT_TYPE_COUNT], struct error *err);
