/* sql/session/setting_table.h: the settings that exist, and the values that each accepts. */
#pragma once

#include "types/type.h"

/* In the order of their names, as SHOW ALL lists them. */
enum setting_id {
    SETTING_APPLICATION_NAME,
    SETTING_BYTEA_OUTPUT,
    SETTING_CLIENT_ENCODING,
    SETTING_CLIENT_MIN_MESSAGES,
    SETTING_DATE_STYLE,
    SETTING_DEFAULT_TABLE_ACCESS_METHOD,
    SETTING_DEFAULT_TRANSACTION_DEFERRABLE,
    SETTING_DEFAULT_TRANSACTION_ISOLATION,
    SETTING_DEFAULT_TRANSACTION_READ_ONLY,
    SETTING_MAX_STALENESS,
    SETTING_MIN_POSITION,
    SETTING_POSITION_TIMEOUT,
    SETTING_STATEMENT_MEMORY,
    SETTING_EXTRA_FLOAT_DIGITS,
    SETTING_IDLE_IN_TRANSACTION_TIMEOUT,
    SETTING_IN_HOT_STANDBY,
    SETTING_INTEGER_DATETIMES,
    SETTING_INTERVAL_STYLE,
    SETTING_IS_SUPERUSER,
    SETTING_JIT,
    SETTING_LC_COLLATE,
    SETTING_LC_CTYPE,
    SETTING_LOCK_TIMEOUT,
    SETTING_MAX_IDENTIFIER_LENGTH,
    SETTING_MAX_INDEX_KEYS,
    SETTING_SEARCH_PATH,
    SETTING_SERVER_ENCODING,
    SETTING_SERVER_VERSION,
    SETTING_SERVER_VERSION_NUM,
    SETTING_SESSION_AUTHORIZATION,
    SETTING_STANDARD_CONFORMING_STRINGS,
    SETTING_STATEMENT_TIMEOUT,
    SETTING_TIME_ZONE,
    SETTING_TRANSACTION_DEFERRABLE,
    SETTING_TRANSACTION_ISOLATION,
    SETTING_TRANSACTION_READ_ONLY,
    SETTING_WORK_MEM,
    SETTING_COUNT,
};

enum {
    SETTING_IS_REPORTED = 1 << 0, /* clients are told of every change */
    SETTING_IS_FIXED = 1 << 1,
    SETTING_IS_LIST = 1 << 2,
    SETTING_HOLDS_NAMES = 1 << 3,
    SETTING_OF_TRANSACTION = 1 << 4, /* it lasts for one transaction, and starts as default_NAME */
};

/* Places among the choices of client_min_messages. */
enum message_level { LEVEL_NOTICE = 7, LEVEL_WARNING };

enum { SETTING_WORD_BYTES = 64, SEARCH_PATH_MAX_SCHEMAS = 32 };

/* A value that a setting has accepted. */
struct setting_reading {
    const char *text; /* as SHOW prints it: the input, a constant, or `space` */
    int64_t number;   /* a quantity in the setting's unit, or the place of a choice */
    const struct time_zone *zone;
    char space[SETTING_WORD_BYTES];
};

struct setting_unit;

struct setting {
    const char *name, *initial;
    unsigned flags;
    const char *description;
    /* NULL accepts any text. It is called with the input in `reading->text`. */
    int (*read)(const struct setting *setting, struct setting_reading *reading, struct error *err);
    const char *const *choices; /* ends with NULL */
    int64_t min, max;
    const struct setting_unit *units;
};

extern const struct setting setting_table[SETTING_COUNT];

/* Case does not matter. NULL if there is none. */
const struct setting *setting_find(const char *name);
/* What its number counts, such as "ms"; or NULL. */
const char *setting_unit_name(const struct setting *setting);

struct name_list {
    char names[SEARCH_PATH_MAX_SCHEMAS][SETTING_WORD_BYTES];
    size_t count;
};

/* Splits identifiers at commas, folding those that are not quoted. False if the text is no such list. */
bool name_list_read(const char *text, struct name_list *list);
