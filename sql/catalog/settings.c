/* The session's settings as SQL sees them: pg_settings, and the functions that read and change them. */
#include "sql/session/settings.h"

#include "sql/catalog/listing.h"
#include "sql/catalog/oids.h"
#include "sql/functions/implementation.h"

#include <inttypes.h>

void list_settings(struct listing *listing)
{
    const struct settings *settings = listing->call->environment->settings;
    listing->refuses_the_rest = true;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *unit = setting_unit_name(&setting_table[id]);
        struct value value = unit ? listing_print(listing, "%" PRId64, settings_number(settings, id))
                                  : as_text(settings_known_text(settings, id));
        if (!unit && !listing->failed && !value_keep(&value, listing->call->arena))
            listing->failed = error_no_memory(listing->call->err);
        if (id != SETTING_IS_SUPERUSER && id != SETTING_SESSION_AUTHORIZATION) /* PostgreSQL hides these. */
            LIST_ROW(listing, {"name", as_text(setting_table[id].name)}, {"setting", value},
                     {"unit", as_text(unit)}, {"short_desc", as_text(setting_table[id].description)});
    }
}

static const char *string_argument(const struct call *call, size_t index)
{
    const char *text = arena_string(call->arena, arg_slice(call, index));
    if (!text)
        error_no_memory(call->err);
    return text;
}

/* It copies, since the setting may change while the run goes on. */
static int result_copy(const struct call *call, const char *text, struct value *out)
{
    *out = as_text(text);
    return value_keep(out, call->arena) ? 0 : error_no_memory(call->err);
}

static int current_setting(const struct call *call, struct value *out)
{
    const char *name = string_argument(call, 0);
    if (!name)
        return -1;
    const char *text = settings_text(call->environment->settings, name, call->err);
    bool may_be_missing = call->routine->arg_count > 1 && call->args[1].integer;
    return text || may_be_missing ? result_copy(call, text, out) : -1;
}

static int set_config(const struct call *call, struct value *out)
{
    /* A run that outgrows its budget starts again. This makes it do so before it changes anything. */
    enum { MORE_THAN_A_BUDGET = 1 << 30 };
    if (call->args[0].null)
        return error_set(call->err, "22004", NULL, "SET requires parameter name");
    const char *name = string_argument(call, 0),
               *value = call->args[1].null ? NULL : string_argument(call, 1);
    if (!name || (!value && !call->args[1].null) || call_charge(call, MORE_THAN_A_BUDGET) != 0)
        return -1;
    const struct setting *setting = setting_find(name);
    if (setting &&
        (setting->flags & SETTING_OF_TRANSACTION || setting == &setting_table[SETTING_MIN_POSITION]))
        return error_set(call->err, "0A000", "Use SET.", "set_config() of %s is not supported",
                         setting->name);
    struct settings *settings = call->environment->settings;
    bool is_local = !call->args[2].null && call->args[2].integer;
    if (settings_set(settings, name, value, is_local ? LAYER_LOCAL : LAYER_SESSION, call->err) != 0)
        return -1;
    return result_copy(call, settings_text(settings, name, call->err), out);
}

/* Those of the search path that exist, each once. */
static int find_schemas(const struct call *call, bool with_implicit, struct value *schemas, size_t *count)
{
    const struct environment *environment = call->environment;
    bool has_implicit = searched_schema(environment, environment->search_path_count);
    const char *schema;
    *count = 0;
    for (size_t i = has_implicit && !with_implicit; (schema = searched_schema(environment, i)); i++) {
        bool is_new = schema_exists(snapshot_catalog(environment->snapshot), schema);
        for (size_t earlier = 0; earlier < *count; earlier++)
            is_new = is_new && !slice_equal(value_slice(&schemas[earlier]), slice_of_string(schema));
        if (is_new && result_copy(call, schema, &schemas[(*count)++]) != 0)
            return -1;
    }
    return 0;
}

static int current_schemas(const struct call *call, struct value *out)
{
    struct value schemas[SEARCH_PATH_MAX_SCHEMAS + 1];
    size_t count;
    return find_schemas(call, call->args[0].integer, schemas, &count) == 0
               ? result_array(call, schemas, count, out)
               : -1;
}

static int current_schema(const struct call *call, struct value *out)
{
    struct value schemas[SEARCH_PATH_MAX_SCHEMAS + 1] = {value_null()};
    size_t count;
    return find_schemas(call, false, schemas, &count) == 0 ? result_value(out, schemas[0]) : -1;
}

const struct implementation setting_functions[] = {
    {"current_setting", "t*", current_setting},
    {"set_config", "ttb", set_config},
    {"current_schemas", "b", current_schemas},
    {"current_schema", "", current_schema},
    {0},
};
