#include "clone/replicate/job_reading.h"

#include "clone/listeners/listeners.h"

#include <stdio.h>
#include <strings.h>

static const struct job_setting absent = {0};

void reading_blame_if(struct reading *r, const struct job_setting *at, bool failed)
{
    if (failed)
        r->failed = job_blame_line(at->line, r->err);
}

const struct job_setting *reading_find(const struct reading *r, const struct job_setting *map,
                                       const char *key)
{
    const struct job_setting *found = r->failed ? NULL : job_setting_find(map, key);
    return found ? found : &absent;
}

void reading_check_map(struct reading *r, const struct job_setting *map, const char *name, const char *known)
{
    if (map->text || map->is_list)
        REFUSE(r, map, "%s must have lines of the form `key: value`", name);
    for (const struct job_setting *member = map->members;
         !r->failed && member && member < map->members + map->member_count; member++) {
        char word[64];
        snprintf(word, sizeof word, " %s ", member->key);
        bool is_listener = strstr(known, " *-event-listener ") && listeners_own_key(member->key);
        if (is_listener ||
            (strlen(member->key) < sizeof word - 2 && !strchr(member->key, ' ') && strstr(known, word)))
            continue;
        REFUSE(r, member, "%s has no key \"%s\"", name, member->key);
        snprintf(r->err->hint, sizeof r->err->hint, "It has:%s", known);
    }
}

const struct job_setting *reading_find_map(struct reading *r, const struct job_setting *outer,
                                           const char *key, const char *known)
{
    const struct job_setting *map = reading_find(r, outer, key);
    reading_check_map(r, map, key, known);
    return r->failed ? &absent : map;
}

const char *reading_optional(struct reading *r, const struct job_setting *map, const char *key)
{
    const struct job_setting *found = reading_find(r, map, key);
    if (found->member_count > 0 || found->is_list || (found->text && !*found->text))
        REFUSE(r, found, "%s must be a single value, and not empty", key);
    return r->failed ? NULL : found->text;
}

const char *reading_required(struct reading *r, const struct job_setting *outer, const char *map_key,
                             const char *key)
{
    const struct job_setting *map = reading_find(r, outer, map_key);
    const char *text = reading_optional(r, map, key);
    if (!text)
        REFUSE(r, map->line ? map : outer, "%s needs %s", map_key, key);
    return text ? text : "";
}

size_t reading_choice(struct reading *r, const struct job_setting *map, const char *key,
                      const char *const *names, size_t count)
{
    const char *text = reading_optional(r, map, key);
    char all[128] = "";
    for (size_t i = 0; text && i < count; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return i;
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s%s",
                 !i              ? ""
                 : i + 1 < count ? ", "
                                 : " or ",
                 names[i]);
    }
    if (text)
        REFUSE(r, reading_find(r, map, key), "%s must be %s", key, all);
    return count;
}

bool reading_is_on(struct reading *r, const struct job_setting *map, const char *key)
{
    return reading_choice(r, map, key, (const char *[]){"true", "false"}, 2) == 0;
}
