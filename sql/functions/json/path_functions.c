/* The operators and functions that take a jsonpath. The operators are silent: they pass over faults. */
#include "sql/functions/json/path.h"

static bool is_operator(const struct call *call)
{
    return call->routine->name[0] == '@';
}

static bool is_silent(const struct call *call)
{
    return is_operator(call) || (call->routine->arg_count == 4 && call->args[3].integer);
}

/* Leaves the items in `listed` as values. After a silent fault they are those found before it. */
static enum outcome run(const struct call *call, bool one_is_enough, struct listed *listed)
{
    struct path path;
    struct json_value root = json_argument(call, 0), given = {slice_of_string("{}"), JSON_OBJECT};
    struct json_parts variables;
    if (call->routine->arg_count > 2)
        given = json_argument(call, 2);
    if (path_parse(arg_slice(call, 1), call->arena, &path, call->err) != 0 ||
        path_check_patterns(call, path.first) != 0)
        return FAILED;
    if (given.kind != JSON_OBJECT)
        return error_set(call->err, "22023", NULL, "\"vars\" argument is not an object");
    if (json_parts_of(call, &given, &variables) != 0)
        return FAILED;
    struct walk walk = {call,
                        &root,
                        &root,
                        is_operator(call) ? NULL : &variables,
                        .strict = path.strict,
                        .forgiving = !path.strict};
    struct items items = {.one_is_enough = one_is_enough && !path.strict};
    enum outcome outcome = path_gather(walk, path.first, &root, false, &items);
    for (size_t i = 0; outcome != FAILED && i < items_count(&items); i++) {
        struct slice source = json_value_source(items_at(&items, i));
        if (listed_add(call, listed, value_bytes(source.data, source.size)) != 0)
            outcome = FAILED;
    }
    buffer_free(&items.list);
    return outcome == FAULTED && !is_silent(call) ? FAILED : outcome;
}

static int start_query(const struct call *call, void *state)
{
    return run(call, false, state) == FAILED ? -1 : 0;
}

static int exists(const struct call *call, struct value *out)
{
    struct listed found = {0};
    enum outcome outcome = run(call, true, &found);
    *out = outcome == FAULTED ? value_null() : value_integer(listed_next(call, &found, &(struct value){0}));
    return outcome == FAILED ? -1 : 0;
}

static int first(const struct call *call, struct value *out)
{
    struct listed found = {0};
    if (start_query(call, &found) != 0)
        return -1;
    return listed_next(call, &found, out) ? 0 : result_value(out, value_null());
}

static int match(const struct call *call, struct value *out)
{
    struct listed found = {0};
    struct value item;
    if (start_query(call, &found) != 0)
        return -1;
    bool single =
        listed_next(call, &found, &item) && !listed_next(call, &found, &item) && strchr("tfn", item.data[0]);
    if (!single && !is_silent(call))
        return error_set(call->err, "22038", NULL, "single boolean result is expected");
    return result_value(out,
                        single && item.data[0] != 'n' ? value_integer(item.data[0] == 't') : value_null());
}

static int as_array(const struct call *call, struct value *out)
{
    struct listed found = {0};
    struct buffer text = {0};
    int status = start_query(call, &found);
    buffer_append_byte(&text, '[');
    for (struct value item; status == 0 && listed_next(call, &found, &item);) {
        buffer_append_string(&text, text.size > 1 ? "," : "");
        result_append(call, &text, value_slice(&item));
    }
    buffer_append_byte(&text, ']');
    return result_json(call, status, &text, out);
}

static const struct generator_methods query = {sizeof(struct listed), start_query, listed_next};

const struct implementation json_path_functions[] = {
    {"@?", "kj", exists},
    {"@@", "kj", match},
    {"jsonb_path_exists", "kj*", exists},
    {"jsonb_path_match", "kj*", match},
    {"jsonb_path_query_first", "kj*", first},
    {"jsonb_path_query_array", "kj*", as_array},
    {"jsonb_path_query", "kj*", .generator = &query},
    {0},
};
