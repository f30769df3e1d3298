#include "base/json_pattern.h"

#include <ctype.h>

enum { VECTOR_BYTES = 32 };

/* Only the first of several digits cannot become a zero, unless it is one. */
static void loosen(struct json_pattern *pattern, size_t start, struct slice text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit(text.data[i]))
            continue;
        bool leads = (i == 0 || !isdigit(text.data[i - 1])) && i + 1 < text.size &&
                     isdigit(text.data[i + 1]) && text.data[i] != '0';
        pattern->lowest[start + i] = leads ? '1' : '0';
        pattern->spread[start + i] = leads ? 8 : 9;
    }
}

bool json_pattern_learn(struct json_pattern *pattern, const struct json *json)
{
    struct json whole = *json, members = *json;
    struct json_value object = json_read(&whole);
    pattern->size = 0;
    if (object.kind != JSON_OBJECT || object.text.size < VECTOR_BYTES ||
        object.text.size > JSON_PATTERN_MAX_BYTES)
        return false;
    pattern->size = object.text.size;
    pattern->depth = json->depth;
    memcpy(pattern->lowest, object.text.data, pattern->size);
    memset(pattern->spread, 0, pattern->size);
    json_enter(&members, JSON_OBJECT);
    for (struct json_value name; json_next_member(&members, &name);) {
        struct json_value value = json_read(&members);
        if (value.kind == JSON_NUMBER || value.kind == JSON_STRING)
            loosen(pattern, (size_t)(value.text.data - object.text.data), value.text);
    }
    return true;
}

/* The inner loops have a fixed length, so the compiler makes each a few vector instructions. */
static inline __attribute__((always_inline)) bool matches(const struct json_pattern *pattern,
                                                          const uint8_t *text)
{
    uint8_t strays[VECTOR_BYTES] = {0}, any = 0;
    for (size_t next = 0, last = pattern->size - VECTOR_BYTES; next < pattern->size; next += VECTOR_BYTES) {
        size_t start = next < last ? next : last;
        for (size_t i = 0; i < VECTOR_BYTES; i++)
            strays[i] |= (uint8_t)(text[start + i] - pattern->lowest[start + i]) > pattern->spread[start + i];
    }
    for (size_t i = 0; i < VECTOR_BYTES; i++)
        any |= strays[i];
    return !any;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static bool matches_by_avx2(const struct json_pattern *pattern,
                                                            const uint8_t *text)
{
    return matches(pattern, text);
}
#endif

static bool matches_on_this_cpu(const struct json_pattern *pattern, const uint8_t *text)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return matches_by_avx2(pattern, text);
#endif
    return matches(pattern, text);
}

const uint8_t *json_pattern_skip(const struct json_pattern *pattern, struct json *json)
{
    if (pattern->size == 0 || json_peek(json) != JSON_OBJECT || json->depth != pattern->depth ||
        (size_t)(json->end - json->at) < pattern->size || !matches_on_this_cpu(pattern, json->at))
        return NULL;
    json->at += pattern->size;
    return json->at - pattern->size;
}
