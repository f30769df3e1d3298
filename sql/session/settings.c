#include "sql/session/settings.h"

#include "sql/node_facts.h"
#include "types/collation.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct setting_value {
    int64_t number;
    const struct time_zone *zone;
    char text[];
};

struct setting_change {
    struct setting_change *older;
    struct setting_variable *variable;
    enum setting_layer layer;
    struct setting_value *replaced;
};

struct custom_setting {
    struct custom_setting *next;
    struct setting_variable variable;
    char name[];
};

static const struct setting_value *value_up_to(const struct setting_variable *variable,
                                               enum setting_layer top)
{
    for (int layer = (int)top; layer >= 0; layer--)
        if (variable->layers[layer])
            return variable->layers[layer];
    return value_up_to(variable->fallback, LAYER_LOCAL);
}

static const struct setting_value *known_value(const struct settings *settings, enum setting_id id)
{
    return value_up_to(&settings->known[id], LAYER_LOCAL);
}

int64_t settings_number(const struct settings *settings, enum setting_id id)
{
    return known_value(settings, id)->number;
}

const char *settings_known_text(const struct settings *settings, enum setting_id id)
{
    return known_value(settings, id)->text;
}

static void publish(struct settings *settings)
{
    struct environment *environment = settings->environment;
    environment->format.zone = known_value(settings, SETTING_TIME_ZONE)->zone;
    environment->format.extra_float_digits = (int)settings_number(settings, SETTING_EXTRA_FLOAT_DIGITS);

    name_list_read(known_value(settings, SETTING_SEARCH_PATH)->text, &settings->schemas);
    for (size_t i = 0; i < settings->schemas.count; i++) {
        const char *name = settings->schemas.names[i];
        settings->search_path[i] = strcmp(name, "$user") == 0 ? environment->user : name;
    }
    environment->search_path = settings->search_path;
    environment->search_path_count = settings->schemas.count;
    environment->current_schema = NULL;
    settings->next_report = 0;
}

static struct setting_value *make_value(const struct setting_reading *reading, struct error *err)
{
    size_t size = strlen(reading->text) + 1;
    struct setting_value *value = malloc(sizeof *value + size);
    if (!value) {
        (void)error_no_memory(err);
        return NULL;
    }
    value->number = reading->number;
    value->zone = reading->zone;
    memcpy(value->text, reading->text, size);
    return value;
}

/* `setting` is NULL for a custom one. */
static struct setting_value *read_value(const struct setting *setting, const char *text, struct error *err)
{
    struct setting_reading reading = {.text = text};
    if (setting && setting->read && setting->read(setting, &reading, err) != 0)
        return NULL;
    return make_value(&reading, err);
}

int settings_init(struct settings *settings, struct environment *environment, struct error *err)
{
    settings->environment = environment;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        struct setting_variable *variable = &settings->known[i];
        if (setting->flags & SETTING_OF_TRANSACTION) {
            char name[SETTING_WORD_BYTES];
            snprintf(name, sizeof name, "default_%s", setting->name);
            variable->fallback = &settings->known[setting_find(name) - setting_table];
            continue;
        }
        const char *given = i == SETTING_SESSION_AUTHORIZATION                 ? environment->user
                            : i == SETTING_IS_SUPERUSER && environment->rights ? "off"
                            : i == SETTING_LC_COLLATE || i == SETTING_LC_CTYPE
                                ? environment->node->collation->name
                                : NULL;
        variable->layers[LAYER_INITIAL] =
            given ? read_value(NULL, given, err) : read_value(setting, setting->initial, err);
        if (!variable->layers[LAYER_INITIAL])
            return -1;
    }
    publish(settings);
    return 0;
}

static void free_variable(struct setting_variable *variable)
{
    for (size_t layer = 0; layer < LAYER_COUNT; layer++)
        free(variable->layers[layer]);
    free(variable->reported);
}

void settings_free(struct settings *settings)
{
    settings_commit(settings);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        free_variable(&settings->known[i]);
    while (settings->custom) {
        struct custom_setting *custom = settings->custom;
        settings->custom = custom->next;
        free_variable(&custom->variable);
        free(custom);
    }
}

static struct setting_variable *find_variable(struct settings *settings, const char *name, struct error *err)
{
    const struct setting *setting = setting_find(name);
    if (setting)
        return &settings->known[setting - setting_table];
    for (struct custom_setting *custom = settings->custom; custom; custom = custom->next)
        if (strcasecmp(custom->name, name) == 0)
            return &custom->variable;
    error_describe(err, "42704", "SHOW ALL lists the settings.",
                   "unrecognized configuration parameter \"%s\"", name);
    return NULL;
}

const char *settings_text(struct settings *settings, const char *name, struct error *err)
{
    const struct setting_variable *variable = find_variable(settings, name, err);
    return variable ? value_up_to(variable, LAYER_LOCAL)->text : NULL;
}

/* A misspelt setting of our own must not pass for an application's. */
static bool may_be_custom(const char *name)
{
    return strchr(name, '.') && strncasecmp(name, "ectype.", strlen("ectype.")) != 0;
}

static struct setting_variable *add_custom(struct settings *settings, const char *name, struct error *err)
{
    if (settings->custom_count == SETTINGS_MAX_CUSTOM) {
        error_describe(err, "54000", NULL, "a session can have at most %d custom settings",
                       SETTINGS_MAX_CUSTOM);
        return NULL;
    }
    size_t size = strlen(name) + 1;
    struct custom_setting *custom = calloc(1, sizeof *custom + size);
    struct setting_value *empty = read_value(NULL, "", err);
    if (!custom || !empty) {
        free(custom);
        free(empty);
        (void)error_no_memory(err);
        return NULL;
    }
    memcpy(custom->name, name, size);
    custom->variable.layers[LAYER_INITIAL] = empty;
    custom->next = settings->custom;
    settings->custom = custom;
    settings->custom_count++;
    return &custom->variable;
}

/* Only the first change to a layer since the newest mark needs to be remembered. */
static bool is_journaled(const struct settings *settings, const struct setting_variable *variable,
                         enum setting_layer layer)
{
    const struct setting_change *change = settings->journal;
    for (size_t place = settings->journal_size; place > settings->newest_mark;
         place--, change = change->older)
        if (change->variable == variable && change->layer == layer)
            return true;
    return false;
}

/* Takes `value`, even on failure. */
static int put_value(struct settings *settings, struct setting_variable *variable, enum setting_layer layer,
                     struct setting_value *value, struct error *err)
{
    struct setting_value *replaced = variable->layers[layer];
    if (layer == LAYER_INITIAL || (!value && !replaced) || is_journaled(settings, variable, layer)) {
        free(replaced);
    } else {
        struct setting_change *change = malloc(sizeof *change);
        if (!change) {
            free(value);
            return error_no_memory(err);
        }
        *change = (struct setting_change){settings->journal, variable, layer, replaced};
        settings->journal = change;
        settings->journal_size++;
    }
    variable->layers[layer] = value;
    return 0;
}

/* A change for the session also ends what SET LOCAL did. */
static int assign(struct settings *settings, struct setting_variable *variable, enum setting_layer layer,
                  struct setting_value *value, struct error *err)
{
    if (put_value(settings, variable, layer, value, err) != 0)
        return -1;
    return layer == LAYER_SESSION ? put_value(settings, variable, LAYER_LOCAL, NULL, err) : 0;
}

static struct setting_value *copy_initial(const struct setting_variable *variable, struct error *err)
{
    const struct setting_value *initial = value_up_to(variable, LAYER_INITIAL);
    return make_value(&(struct setting_reading){initial->text, initial->number, initial->zone}, err);
}

int settings_set(struct settings *settings, const char *name, const char *text, enum setting_layer layer,
                 struct error *err)
{
    const struct setting *setting = setting_find(name);
    if (setting && setting->flags & SETTING_IS_FIXED)
        return error_set(err, "55P02", NULL, "parameter \"%s\" cannot be changed", setting->name);
    if (setting && setting->flags & SETTING_OF_TRANSACTION)
        layer = LAYER_LOCAL;
    if (strlen(name) + (text ? strlen(text) : 0) > SETTING_MAX_BYTES)
        return error_set(err, "54000", NULL, "a setting can take at most %d bytes", SETTING_MAX_BYTES);

    struct setting_variable *variable = find_variable(settings, name, err);
    if (!variable && may_be_custom(name))
        variable = add_custom(settings, name, err);
    if (!variable)
        return -1;
    struct setting_value *value = text ? read_value(setting, text, err) : copy_initial(variable, err);
    if (!value)
        return -1;
    int result = assign(settings, variable, layer, value, err);
    publish(settings);
    return result;
}

int settings_reset_all(struct settings *settings, struct error *err)
{
    int result = 0;
    for (size_t i = 0; i < SETTING_COUNT && result == 0; i++)
        if (!(setting_table[i].flags & SETTING_OF_TRANSACTION))
            result = assign(settings, &settings->known[i], LAYER_SESSION, NULL, err);
    for (struct custom_setting *custom = settings->custom; custom && result == 0; custom = custom->next)
        result = assign(settings, &custom->variable, LAYER_SESSION, NULL, err);
    publish(settings);
    return result;
}

bool settings_next_report(struct settings *settings, const char **name, const char **value)
{
    while (settings->next_report < SETTING_COUNT) {
        enum setting_id id = settings->next_report++;
        struct setting_variable *variable = &settings->known[id];
        *name = setting_table[id].name;
        *value = known_value(settings, id)->text;
        if (!(setting_table[id].flags & SETTING_IS_REPORTED) ||
            (variable->reported && strcmp(variable->reported, *value) == 0))
            continue;
        free(variable->reported);
        variable->reported = strdup(*value); /* Without memory, the client merely hears it again. */
        return true;
    }
    return false;
}

size_t settings_mark(struct settings *settings)
{
    return settings->newest_mark = settings->journal_size;
}

static void unwind(struct settings *settings, size_t mark, bool keep_changes)
{
    settings->newest_mark = mark;
    if (settings->journal_size == mark)
        return;
    for (; settings->journal_size > mark; settings->journal_size--) {
        struct setting_change *change = settings->journal;
        struct setting_value **slot = &change->variable->layers[change->layer];
        settings->journal = change->older;
        if (keep_changes && change->layer == LAYER_SESSION) {
            free(change->replaced);
        } else {
            free(*slot);
            *slot = change->replaced;
        }
        free(change);
    }
    publish(settings);
}

void settings_roll_back(struct settings *settings, size_t mark)
{
    unwind(settings, mark, false);
}

void settings_commit(struct settings *settings)
{
    unwind(settings, 0, true);
}
