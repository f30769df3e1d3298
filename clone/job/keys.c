#include "clone/job/keys.h"

#include "base/log.h"

void key_refuse(const struct object *object, const char *key, const char *problem)
{
    if (!object->parsing->failed)
        error_describe(object->parsing->err, "22023", NULL, "\"%s%s\" %s", object->path, key, problem);
    object->parsing->failed = true;
}

void *parsing_allocate(struct parsing *parsing, size_t count, size_t size)
{
    void *memory = arena_array(parsing->arena, count, size);
    if (!memory && !parsing->failed)
        error_no_memory(parsing->err);
    parsing->failed = parsing->failed || !memory;
    return memory;
}

struct object open_container(const struct object *parent, const char *key, struct json_value value,
                             enum json_kind kind)
{
    struct object object = {parent->parsing, .present = value.kind == kind};
    snprintf(object.path, sizeof object.path, "%s%s%s", parent->path, key,
             *key && kind == JSON_OBJECT ? "." : "");
    if (!object.present && value.kind != JSON_NONE)
        key_refuse(parent, key, kind == JSON_OBJECT ? "must be an object" : "must be a list");
    for (int pass = 0; object.present && pass < 2; pass++) {
        struct json json = json_of(value.text);
        struct member member = {0};
        object.count = 0;
        json_enter(&json, kind);
        for (; kind == JSON_OBJECT ? json_next_member(&json, &member.name) : json_next_element(&json);
             object.count++) {
            member.value = json_read(&json);
            if (object.members)
                object.members[object.count] = member;
        }
        if (pass == 0 && !(object.members = parsing_allocate(object.parsing, object.count, sizeof member)))
            return (struct object){parent->parsing};
    }
    return object;
}

struct json_value take_value(struct object *object, const char *keys)
{
    struct json_value found = {0};
    const char *space = strchr(keys, ' ');
    for (struct member *member = object->members; member && member < object->members + object->count;
         member++) {
        if (!slice_equal(member->name.text, slice_of(keys, strcspn(keys, " "))) &&
            !(space && json_is(&member->name, space + 1)))
            continue;
        member->used = true;
        if (found.kind != JSON_NONE && member->value.kind != JSON_NULL &&
            !slice_equal(found.text, member->value.text))
            key_refuse(object, keys, "is given twice");
        found = member->value.kind == JSON_NULL ? found : member->value;
    }
    return found;
}

struct object take_container(struct object *object, const char *key, enum json_kind kind)
{
    return open_container(object, key, take_value(object, key), kind);
}

void warn_of_unknown_keys(const struct object *object)
{
    for (size_t i = 0; i < object->count; i++)
        if (!object->members[i].used)
            log_line(LOG_WARNING, "the job's key \"%s%.*s\" is unknown, and has no effect", object->path,
                     (int)object->members[i].name.text.size, (const char *)object->members[i].name.text.data);
}

static struct key_name first_spelling(const char *keys)
{
    struct key_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(keys, " "), keys);
    return name;
}

const char *text_from(const struct object *object, const char *key, struct json_value value)
{
    struct slice text = value.text;
    struct error cause;
    if (value.kind == JSON_NONE)
        return NULL;
    if ((value.kind != JSON_STRING && value.kind != JSON_NUMBER) ||
        (value.kind == JSON_STRING && json_string(&value, object->parsing->arena, &text, &cause) != 0) ||
        text_check(text, &cause) != 0) {
        key_refuse(object, first_spelling(key).text, "must be a string, in UTF-8");
        return NULL;
    }
    char *kept = parsing_allocate(object->parsing, text.size + 1, 1);
    return kept && text.size ? memcpy(kept, text.data, text.size) : kept;
}

const char *take_text(struct object *object, const char *key, const char *initial)
{
    const char *text = text_from(object, key, take_value(object, key));
    return text && *text ? text : initial;
}

const char *need_text(struct object *object, const char *key)
{
    const char *text = take_text(object, key, NULL);
    if (!text)
        key_refuse(object, first_spelling(key).text, "is missing");
    return text ? text : "";
}

int64_t take_number(struct object *object, const char *key, int64_t low, int64_t high, int64_t initial)
{
    struct json_value value = take_value(object, key);
    struct json digits = json_of(value.text);
    int64_t number;
    if (value.kind == JSON_NONE || (value.kind == JSON_STRING && value.text.size == 0))
        return initial;
    value = json_read(&digits);
    if (json_integer(&value, &number) && digits.at == digits.end && number >= low && number <= high)
        return number;
    char problem[80];
    snprintf(problem, sizeof problem, "must be a whole number from %lld to %lld", (long long)low,
             (long long)high);
    key_refuse(object, first_spelling(key).text, problem);
    return initial;
}

bool take_switch(struct object *object, const char *key, bool initial)
{
    struct json_value value = take_value(object, key);
    bool is_true = slice_equal(value.text, slice_of_string("true"));
    if (value.kind != JSON_NONE && !is_true && !slice_equal(value.text, slice_of_string("false")))
        key_refuse(object, key, "must be true or false");
    return value.kind == JSON_NONE ? initial : is_true;
}

const char *item_key(size_t at, struct key_name *room)
{
    snprintf(room->text, sizeof room->text, "[%zu]", at);
    return room->text;
}

const char **take_names(struct object *object, const char *key, size_t *count)
{
    struct object list = take_container(object, key, JSON_ARRAY);
    const char **names = list.present ? parsing_allocate(object->parsing, list.count, sizeof *names) : NULL;
    struct key_name room;
    *count = names ? list.count : 0;
    for (size_t i = 0; i < *count; i++)
        if (!(names[i] = text_from(&list, item_key(i, &room), list.members[i].value)) || !*names[i]) {
            key_refuse(&list, room.text, "must be a name");
            names[i] = "";
        }
    return names;
}
