/* Whether a jsonb holds another, or has keys. */
#include "sql/functions/json/parts.h"

static bool scalars_equal(const struct json_value *a, const struct json_value *b)
{
    if (a->kind != JSON_NUMBER)
        return slice_equal(a->text, b->text);
    struct value x = value_bytes(a->text.data, a->text.size), y = value_bytes(b->text.data, b->text.size);
    return value_compare(&type_jsonb, &x, &y) == 0;
}

static int holds(const struct call *call, const struct json_value *whole, const struct json_value *sought);

/* These two return 1 or 0, or -1 on failure. */
static int some_part_holds(const struct call *call, struct json_parts parts, const struct json_part *sought)
{
    int found = call_charge(call, parts.count / 16);
    for (size_t i = 0; found == 0 && i < parts.count; i++)
        if (slice_equal(parts.list[i].name, sought->name))
            found = holds(call, &parts.list[i].value, &sought->value);
    return found;
}

static int holds(const struct call *call, const struct json_value *whole, const struct json_value *sought)
{
    if (whole->kind != sought->kind)
        return 0;
    if (!json_is_container(whole))
        return scalars_equal(whole, sought);
    /* Every pair of two arrays' elements comes here, so their parts must not pile up. */
    struct arena scratch = {.budget = call->arena->budget};
    struct call inner = *call;
    inner.arena = whole->text.size + sought->text.size == call->args[0].size + call->args[1].size
                      ? call->arena
                      : &scratch;
    struct json_parts held, wanted = {0};
    int found =
        json_parts_of(&inner, whole, &held) == 0 && json_parts_of(&inner, sought, &wanted) == 0 ? 1 : -1;
    for (size_t i = 0; found == 1 && i < wanted.count; i++)
        found = some_part_holds(call, held, &wanted.list[i]);
    arena_free(&scratch);
    return found;
}

/* At the top only, an array holds a lone scalar. */
static int test_containment(const struct call *call, size_t outer, struct value *out)
{
    struct json_value whole = json_argument(call, outer);
    struct json_part sought = {.value = json_argument(call, 1 - outer)};
    struct json_parts parts;
    int found;
    if (whole.kind != JSON_ARRAY || json_is_container(&sought.value))
        found = holds(call, &whole, &sought.value);
    else
        found = json_parts_of(call, &whole, &parts) != 0 ? -1 : some_part_holds(call, parts, &sought);
    return found < 0 ? -1 : result_integer(out, found);
}

static int contains(const struct call *call, struct value *out)
{
    return test_containment(call, 0, out);
}

static int is_contained(const struct call *call, struct value *out)
{
    return test_containment(call, 1, out);
}

static int has_keys(const struct call *call, bool all, struct value *out)
{
    struct json_keyed keyed;
    if (json_keyed_of(call, &keyed) != 0)
        return -1;
    for (size_t i = 0; i < keyed.keys.count; i++) {
        const struct value *key = &keyed.keys.list[i];
        bool found = false;
        for (size_t at = 0; !found && at < keyed.parts.count; at++)
            found = json_has_key(&keyed.parts.list[at], key);
        if (!key->null && found != all)
            return result_integer(out, found);
        if (call_charge(call, keyed.parts.count / 16) != 0)
            return -1;
    }
    return result_integer(out, all);
}

static int has_any(const struct call *call, struct value *out)
{
    return has_keys(call, false, out);
}

static int has_all(const struct call *call, struct value *out)
{
    return has_keys(call, true, out);
}

const struct implementation json_containment_functions[] = {
    {"@>", "kk", contains},
    {"jsonb_contains", "kk", contains},
    {"<@", "kk", is_contained},
    {"jsonb_contained", "kk", is_contained},
    {"?", "kt", has_any},
    {"jsonb_exists", "kt", has_any},
    {"?|", "ka", has_any},
    {"jsonb_exists_any", "ka", has_any},
    {"?&", "ka", has_all},
    {"jsonb_exists_all", "ka", has_all},
    {0},
};
