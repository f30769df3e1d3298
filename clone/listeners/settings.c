/* Reads a listener's block. Every error names the line and the key, and none the value. */
#include "clone/listeners/kind.h"

#include "base/log.h"
#include "base/strings.h"

#include <stdio.h>
#include <stdlib.h>

/* With these, a message without its partitions fits in EVENT_MAX_BYTES, however much of it is escaped. */
enum { MAX_MEMBERS = 100, MAX_PAIRS_BYTES = 16384 };

static int refuse_at(const struct listener *listener, const struct job_setting *at, const char *key,
                     const char *problem, struct error *err)
{
    error_describe(err, "22023", NULL, "\"%s%s%s\" %s", listener->block->key, *key ? "." : "", key, problem);
    return job_blame_line(at->line, err);
}

int setting_refuse(const struct listener *listener, const char *key, const char *problem, struct error *err)
{
    const struct job_setting *setting = job_setting_find(listener->block, key);
    return refuse_at(listener, setting ? setting : listener->block, key, problem, err);
}

int setting_blame(const struct listener *listener, const char *key, const struct error *cause,
                  struct error *err)
{
    char problem[sizeof cause->message + 16];
    snprintf(problem, sizeof problem, "is wrong: %s", cause->message);
    return setting_refuse(listener, key, problem, err);
}

static int check_block(const struct listener *listener, const struct job_setting *block, const char *key,
                       struct error *err)
{
    if (block->is_list || (block->text && *block->text))
        return refuse_at(listener, block, key, "must be a block of keys and values", err);
    if (block->member_count > MAX_MEMBERS)
        return refuse_at(listener, block, key, "has more than 100 keys", err);
    for (size_t i = 0; i < block->member_count; i++)
        if (job_setting_find(block, block->members[i].key) != &block->members[i])
            return refuse_at(listener, &block->members[i], key, "has a key twice", err);
    return 0;
}

static int check_pairs(const struct listener *listener, const struct job_setting *block, struct error *err)
{
    if (check_block(listener, block, block->key, err) != 0)
        return -1;
    size_t size = 0;
    for (size_t i = 0; i < block->member_count; i++) {
        const struct job_setting *pair = &block->members[i];
        if (!pair->text)
            return refuse_at(listener, pair, block->key, "must have a single value for each key", err);
        size += strlen(pair->key) + strlen(pair->text);
    }
    return size > MAX_PAIRS_BYTES ? refuse_at(listener, block, block->key, "is larger than 16 KiB", err) : 0;
}

int settings_check(const struct listener *listener, bool lenient, struct error *err)
{
    static const char *const common[] = {"headers", "timeout-seconds", NULL};
    static const char *const blocks[] = {"headers", "http-headers", "options", NULL};
    if (check_block(listener, listener->block, "", err) != 0)
        return -1;
    for (size_t i = 0; i < listener->block->member_count; i++) {
        const struct job_setting *setting = &listener->block->members[i];
        if (!string_is_among(setting->key, common) &&
            !string_is_among(setting->key, listener->kind->settings)) {
            if (!lenient)
                return refuse_at(listener, setting, setting->key, "is unknown", err);
            log_line(LOG_WARNING, "the job's key \"%s.%s\" is unknown, and has no effect",
                     listener->block->key, setting->key);
        } else if (string_is_among(setting->key, blocks)) {
            if (check_pairs(listener, setting, err) != 0)
                return -1;
        } else if (setting->is_list || setting->member_count > 0) {
            return refuse_at(listener, setting, setting->key, "must be a single value", err);
        }
    }
    return 0;
}

const char *setting_text(const struct listener *listener, const char *key)
{
    const struct job_setting *setting = job_setting_find(listener->block, key);
    return setting && setting->text && *setting->text ? setting->text : NULL;
}

int setting_need(const struct listener *listener, const char *key, const char **text, struct error *err)
{
    return (*text = setting_text(listener, key)) ? 0 : setting_refuse(listener, key, "is missing", err);
}

int setting_number(const struct listener *listener, const char *key, int high, int *number, struct error *err)
{
    const char *text = setting_text(listener, key);
    if (!text)
        return 0;
    char *end, problem[64];
    long value = strtol(text, &end, 10);
    if (!*end && value >= 1 && value <= high) {
        *number = (int)value;
        return 0;
    }
    snprintf(problem, sizeof problem, "must be a whole number from 1 to %d", high);
    return setting_refuse(listener, key, problem, err);
}

int setting_switch(const struct listener *listener, const char *key, bool *is_on, struct error *err)
{
    const char *text = setting_text(listener, key);
    *is_on = text && strcmp(text, "true") == 0;
    return !text || *is_on || strcmp(text, "false") == 0
               ? 0
               : setting_refuse(listener, key, "must be true or false", err);
}

int setting_pairs(const struct listener *listener, const char *key, const struct event_pair **pairs,
                  size_t *count, struct error *err)
{
    const struct job_setting *block = job_setting_find(listener->block, key);
    *count = block ? block->member_count : 0;
    struct event_pair *items = arena_array(listener->arena, *count, sizeof *items);
    if (!items)
        return error_no_memory(err);
    for (size_t i = 0; i < *count; i++)
        items[i] = (struct event_pair){block->members[i].key, block->members[i].text};
    *pairs = items;
    return 0;
}

int setting_topics(const struct listener *listener, const char *(*check)(const char *topic),
                   const char *topics[EVENT_TYPE_COUNT], struct error *err)
{
    static const char *const keys[1 + EVENT_TYPE_COUNT] = {TOPIC_SETTINGS};
    bool has_any = false;
    for (size_t type = 0; type < EVENT_TYPE_COUNT; type++) {
        const char *key = keys[setting_text(listener, keys[1 + type]) ? 1 + type : 0];
        const char *problem = (topics[type] = setting_text(listener, key)) ? check(topics[type]) : NULL;
        if (problem)
            return setting_refuse(listener, key, problem, err);
        has_any = has_any || topics[type];
    }
    return has_any ? 0 : setting_refuse(listener, "topic", "is missing", err);
}
