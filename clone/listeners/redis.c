/* Appends to a list in Redis, publishes on a channel, or both. */
#include "clone/listeners/kind.h"

#include "clone/redis.h"

struct redis {
    struct listener listener;
    struct location server;
    const char *list, *channel;
};

static int configure(struct listener *listener, struct error *err)
{
    struct redis *redis = (struct redis *)listener;
    int port = REDIS_PORT;
    if (setting_need(listener, "host", &redis->server.host, err) != 0 ||
        setting_number(listener, "port", UINT16_MAX, &port, err) != 0)
        return -1;
    redis->server.port = (unsigned)port;
    redis->server.user = setting_text(listener, "username");
    redis->server.password = setting_text(listener, "auth");
    redis->list = setting_text(listener, "list");
    redis->channel = setting_text(listener, "channel");
    return redis->list || redis->channel ? 0
                                         : setting_refuse(listener, "", "needs \"list\" or \"channel\"", err);
}

static int run(const struct redis *redis, const char *verb, const char *key, struct slice message,
               struct error *err)
{
    const char *const words[] = {verb, key, (const char *)message.data, NULL};
    return key ? redis_run(&redis->server, words, redis->listener.timeout_ms, err) : 0;
}

static int push(struct listener *listener, const struct event *event, struct slice message, struct error *err)
{
    const struct redis *redis = (struct redis *)listener;
    (void)event;
    return run(redis, "RPUSH", redis->list, message, err) == 0
               ? run(redis, "PUBLISH", redis->channel, message, err)
               : -1;
}

const struct listener_kind redis_listener = {
    "redis-event-listener",
    (const char *const[]){"host", "port", "username", "auth", "list", "channel", NULL}, sizeof(struct redis),
    configure, push};
