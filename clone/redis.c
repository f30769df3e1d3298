#include "clone/redis.h"

#include <hiredis.h>

/* A server that does not know AUTH repeats its arguments, so only the first word of that reply is kept. */
static int run(redisContext *redis, const char *const *words, bool is_secret, struct error *err)
{
    int count = 0;
    while (words[count])
        count++;
    redisReply *reply = redisCommandArgv(redis, count, (const char **)words, NULL);
    if (!reply)
        return error_set(err, "08006", NULL, "Redis did not answer: %s", redis->errstr);
    int status = 0;
    if (reply->type == REDIS_REPLY_ERROR)
        status = error_set(err, "58000", NULL, "Redis refused %s: %.*s", words[0],
                           (int)strcspn(reply->str, is_secret ? " " : ""), reply->str);
    freeReplyObject(reply);
    return status;
}

int redis_run(const struct location *server, const char *const *words, int timeout_ms, struct error *err)
{
    const struct timeval timeout = {timeout_ms / 1000, (suseconds_t)(timeout_ms % 1000) * 1000};
    const char *const login[] = {"AUTH", server->user ? server->user : server->password,
                                 server->user ? server->password : NULL, NULL};
    redisContext *redis = redisConnectWithTimeout(server->host, (int)server->port, timeout);
    if (!redis)
        return error_no_memory(err);
    int status = redis->err || redisSetTimeout(redis, timeout) != REDIS_OK
                     ? error_set(err, "08001", NULL, "could not connect to Redis: %s", redis->errstr)
                     : 0;
    if (status == 0 && server->password)
        status = run(redis, login, true, err);
    if (status == 0)
        status = run(redis, words, false, err);
    redisFree(redis);
    return status;
}
