/* sql/session/settings.h: the values of one session's settings.
 *
 * A variable has up to three values, and the highest layer that has one counts. Every change inside a
 * transaction goes into a journal, which keeps the value that it replaced, so a rollback cannot fail. */
#pragma once

#include "sql/environment.h"
#include "sql/session/setting_table.h"

enum { SETTINGS_MAX_CUSTOM = 1000, SETTING_MAX_BYTES = 64 << 10 };

enum setting_layer { LAYER_INITIAL, LAYER_SESSION, LAYER_LOCAL, LAYER_COUNT };

struct setting_variable {
    struct setting_value *layers[LAYER_COUNT];
    const struct setting_variable *fallback; /* for when no layer has a value */
    char *reported;                          /* what the client has heard */
};

struct settings {
    struct environment *environment; /* kept in step with the values */
    struct setting_change *journal;  /* the newest first */
    size_t journal_size, newest_mark;
    size_t next_report; /* the first setting that may have news */
    struct setting_variable known[SETTING_COUNT];
    struct custom_setting *custom; /* those with a dot in their name, which applications invent */
    size_t custom_count;
    struct name_list schemas;
    const char *search_path[SEARCH_PATH_MAX_SCHEMAS];
};

/* `settings` starts zeroed, and must be freed even after a failure. The environment has its user already. */
int settings_init(struct settings *settings, struct environment *environment, struct error *err);
void settings_free(struct settings *settings);

/* A NULL `text` is the initial value. */
int settings_set(struct settings *settings, const char *name, const char *text, enum setting_layer layer,
                 struct error *err);
int settings_reset_all(struct settings *settings, struct error *err);

/* Valid until the next change. NULL, with 42704, if there is no such setting. */
const char *settings_text(struct settings *settings, const char *name, struct error *err);
const char *settings_known_text(const struct settings *settings, enum setting_id id);
int64_t settings_number(const struct settings *settings, enum setting_id id);
bool settings_next_report(struct settings *settings, const char **name, const char **value);

/* A point to roll back to. The start of the transaction is 0. */
size_t settings_mark(struct settings *settings);
void settings_roll_back(struct settings *settings, size_t mark);
void settings_commit(struct settings *settings);
