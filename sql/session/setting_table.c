#include "sql/session/setting_table.h"

#include "sql/session/state.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The largest first. Sizes are in the unit that the setting counts in. */
struct setting_unit {
    const char *name;
    double size;
};

static const struct setting_unit milliseconds[] = {
    {"d", 86400000}, {"h", 3600000}, {"min", 60000}, {"s", 1000}, {"ms", 1}, {"us", 0.001}, {NULL},
};

static const struct setting_unit kilobytes[] = {
    {"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / 1024}, {NULL},
};

static int invalid(const struct setting *setting, const char *text, struct error *err)
{
    return error_set(err, "22023", NULL, "invalid value for parameter \"%s\": \"%s\"", setting->name, text);
}

/* For a value that PostgreSQL would obey, and that would change answers. */
static int unsupported(const struct setting *setting, const char *text, struct error *err)
{
    char hint[sizeof err->hint];
    snprintf(hint, sizeof hint, "Use \"%s\".", setting->initial);
    return error_set(err, "0A000", hint, "%s \"%s\" is not supported", setting->name, text);
}

static int place_among(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static int read_choice(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    reading->number = place_among(setting->choices, reading->text);
    if (reading->number < 0)
        return invalid(setting, reading->text, err);
    reading->text = setting->choices[reading->number];
    return 0;
}

static int require_initial(const struct setting *setting, const struct setting_reading *reading,
                           struct error *err)
{
    return strcmp(reading->text, setting->initial) == 0 ? 0 : unsupported(setting, reading->text, err);
}

static int read_initial_choice(const struct setting *setting, struct setting_reading *reading,
                               struct error *err)
{
    return read_choice(setting, reading, err) != 0 ? -1 : require_initial(setting, reading, err);
}

static int read_bool(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    reading->number =
        place_among(WORDS("on", "1", "t", "tr", "tru", "true", "y", "ye", "yes"), reading->text) >= 0;
    if (!reading->number &&
        place_among(WORDS("off", "of", "0", "f", "fa", "fal", "fals", "false", "n", "no"), reading->text) < 0)
        return error_set(err, "22023", NULL, "parameter \"%s\" requires a Boolean value", setting->name);
    reading->text = reading->number ? "on" : "off";
    return 0;
}

static int read_initial_bool(const struct setting *setting, struct setting_reading *reading,
                             struct error *err)
{
    return read_bool(setting, reading, err) != 0 ? -1 : require_initial(setting, reading, err);
}

/* Drivers ask for READ WRITE as a matter of course. It is the write itself that is refused. */
static int read_read_only(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    if (read_bool(setting, reading, err) != 0)
        return -1;
    reading->text = "on";
    return 0;
}

static bool read_quantity(const char *text, const struct setting_unit *units, double *quantity)
{
    char *end;
    *quantity = (double)strtoll(text, &end, 0);
    if (*end == '.' || *end == 'e' || *end == 'E')
        *quantity = strtod(text, &end);
    if (end == text)
        return false;
    const char *rest = skip_spaces(end);
    for (; *rest && units && units->name; units++) {
        size_t size = strlen(units->name);
        if (strncmp(rest, units->name, size) == 0 && !*skip_spaces(rest + size)) {
            *quantity *= units->size;
            return true;
        }
    }
    return !*rest;
}

static int read_number(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    double quantity;
    if (!read_quantity(reading->text, setting->units, &quantity) || !(fabs(quantity) <= INT32_MAX))
        return invalid(setting, reading->text, err);
    int64_t number = reading->number = llrint(quantity);
    if (number < setting->min || number > setting->max)
        return error_set(err, "22023", NULL,
                         "%" PRId64 " is outside the valid range for parameter \"%s\" (%" PRId64
                         " .. %" PRId64 ")",
                         number, setting->name, setting->min, setting->max);

    const struct setting_unit *unit = number > 0 ? setting->units : NULL;
    while (unit && number % (int64_t)unit->size != 0)
        unit++;
    snprintf(reading->space, sizeof reading->space, "%" PRId64 "%s",
             unit ? number / (int64_t)unit->size : number, unit ? unit->name : "");
    reading->text = reading->space;
    return 0;
}

static int read_application_name(const struct setting *setting, struct setting_reading *reading,
                                 struct error *err)
{
    (void)setting, (void)err;
    session_copy_name(reading->space, reading->text);
    for (char *at = reading->space; *at; at++)
        *at = isprint((unsigned char)*at) ? *at : '?';
    reading->text = reading->space;
    return 0;
}

/* Only letters and digits count in an encoding's name. SQL_ASCII asks for no conversion. */
static int read_encoding(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    size_t size = 0;
    for (const char *at = reading->text; *at && size < sizeof reading->space - 1; at++)
        if (isalnum((unsigned char)*at))
            reading->space[size++] = *at;
    reading->space[size] = '\0';
    if (place_among(WORDS("utf8", "unicode"), reading->space) >= 0)
        reading->text = "UTF8";
    else if (strcasecmp(reading->space, "sqlascii") == 0)
        reading->text = "SQL_ASCII";
    else
        return unsupported(setting, reading->text, err);
    return 0;
}

static int read_date_style(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    struct name_list list;
    if (!name_list_read(reading->text, &list))
        return invalid(setting, reading->text, err);
    for (size_t i = 0; i < list.count; i++) {
        if (place_among(WORDS("sql", "postgres", "german", "ymd", "dmy", "euro", "european"),
                        list.names[i]) >= 0)
            return unsupported(setting, reading->text, err);
        if (place_among(WORDS("iso", "mdy", "us", "noneuro", "noneuropean", "default"), list.names[i]) < 0)
            return invalid(setting, reading->text, err);
    }
    reading->text = setting->initial;
    return 0;
}

static int read_search_path(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    struct name_list list;
    if (name_list_read(reading->text, &list))
        return 0;
    if (list.count == SEARCH_PATH_MAX_SCHEMAS)
        return error_set(err, "54000", NULL, "search_path can name at most %d schemas",
                         SEARCH_PATH_MAX_SCHEMAS);
    return invalid(setting, reading->text, err);
}

static int read_time_zone(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    (void)setting;
    if (time_zone_find(reading->text, &reading->zone, err) != 0)
        return -1;
    reading->text = time_zone_name(reading->zone);
    return 0;
}

static int read_user(const struct setting *setting, struct setting_reading *reading, struct error *err)
{
    (void)setting, (void)reading;
    return error_set(err, "0A000", NULL, "SET SESSION AUTHORIZATION is not supported");
}

static const char *const isolation_levels[] = {"serializable", "repeatable read", "read committed",
                                               "read uncommitted", NULL};

enum { REPORTED = SETTING_IS_REPORTED, FIXED = SETTING_IS_FIXED };

/* clang-format off */
const struct setting setting_table[SETTING_COUNT] = {
    [SETTING_APPLICATION_NAME] = {"application_name", "", REPORTED,
        "The client's name for itself.", read_application_name},
    [SETTING_BYTEA_OUTPUT] = {"bytea_output", "hex", 0,
        "How bytea is printed.", read_initial_choice, WORDS("hex", "escape")},
    [SETTING_CLIENT_ENCODING] = {"client_encoding", "UTF8", REPORTED,
        "The client's character set.", read_encoding},
    [SETTING_CLIENT_MIN_MESSAGES] = {"client_min_messages", "notice", 0,
        "The lowest level of message that the client is sent.", read_choice,
        WORDS("debug5", "debug4", "debug3", "debug2", "debug1", "log", "info", "notice", "warning", "error")},
    [SETTING_DATE_STYLE] = {"DateStyle", "ISO, MDY", REPORTED | SETTING_IS_LIST,
        "How dates are read and printed.", read_date_style},
    [SETTING_DEFAULT_TABLE_ACCESS_METHOD] = {"default_table_access_method", "heap", 0,
        "What pg_class shows for every table.", read_choice, WORDS("heap")},
    [SETTING_DEFAULT_TRANSACTION_DEFERRABLE] = {"default_transaction_deferrable", "off", 0,
        "Has no effect.", read_bool},
    [SETTING_DEFAULT_TRANSACTION_ISOLATION] = {"default_transaction_isolation", "repeatable read", 0,
        "A block reads one snapshot at every level.", read_choice, isolation_levels},
    [SETTING_DEFAULT_TRANSACTION_READ_ONLY] = {"default_transaction_read_only", "on", REPORTED,
        "Always on.", read_read_only},
    [SETTING_MAX_STALENESS] = {"ectype.max_staleness", "0", 0,
        "Above zero, queries fail if the copy is older.", read_number, NULL, 0, INT32_MAX, milliseconds},
    [SETTING_MIN_POSITION] = {"ectype.min_position", "", 0,
        "Queries wait until the source's log has been applied this far."},
    [SETTING_POSITION_TIMEOUT] = {"ectype.position_timeout", "5s", 0,
        "How long a query waits for ectype.min_position.", read_number, NULL, 0, INT32_MAX, milliseconds},
    [SETTING_STATEMENT_MEMORY] = {"ectype.statement_memory", "1GB", 0,
        "The memory that one query may use.", read_number, NULL, 1024, INT32_MAX, kilobytes},
    [SETTING_EXTRA_FLOAT_DIGITS] = {"extra_float_digits", "1", 0,
        "Above zero, floats are printed exactly.", read_number, NULL, -15, 3},
    [SETTING_IDLE_IN_TRANSACTION_TIMEOUT] = {"idle_in_transaction_session_timeout", "0", 0,
        "Ends a session that is idle in a block for this long.", read_number, NULL, 0, INT32_MAX, milliseconds},
    [SETTING_IN_HOT_STANDBY] = {"in_hot_standby", "off", REPORTED | FIXED,
        "Whether this is a PostgreSQL standby."},
    [SETTING_INTEGER_DATETIMES] = {"integer_datetimes", "on", REPORTED | FIXED,
        "Whether binary timestamps are integers."},
    [SETTING_INTERVAL_STYLE] = {"IntervalStyle", "postgres", REPORTED,
        "How intervals are printed.", read_initial_choice,
        WORDS("postgres", "postgres_verbose", "sql_standard", "iso_8601")},
    [SETTING_IS_SUPERUSER] = {"is_superuser", "on", REPORTED | FIXED,
        "Whether the user is an administrator."},
    [SETTING_JIT] = {"jit", "off", 0,
        "Has no effect.", read_bool},
    [SETTING_LC_COLLATE] = {"lc_collate", "C.UTF-8", FIXED,
        "How text is ordered."},
    [SETTING_LC_CTYPE] = {"lc_ctype", "C.UTF-8", FIXED,
        "How characters are classified."},
    [SETTING_LOCK_TIMEOUT] = {"lock_timeout", "0", 0,
        "Has no effect: queries take no locks.", read_number, NULL, 0, INT32_MAX, milliseconds},
    [SETTING_MAX_IDENTIFIER_LENGTH] = {"max_identifier_length", "63", FIXED,
        "The bytes in the longest name."},
    [SETTING_MAX_INDEX_KEYS] = {"max_index_keys", "32", FIXED,
        "The most columns in an index."},
    [SETTING_SEARCH_PATH] = {"search_path", "\"$user\", public", SETTING_IS_LIST | SETTING_HOLDS_NAMES,
        "The schemas in which names are looked up.", read_search_path},
    [SETTING_SERVER_ENCODING] = {"server_encoding", "UTF8", REPORTED | FIXED,
        "The server's character set."},
    [SETTING_SERVER_VERSION] = {"server_version", "15.0 (ectype " ECTYPE_VERSION ")", REPORTED | FIXED,
        "The PostgreSQL whose answers ectype gives."},
    [SETTING_SERVER_VERSION_NUM] = {"server_version_num", "150000", FIXED,
        "The same, as a number."},
    [SETTING_SESSION_AUTHORIZATION] = {"session_authorization", NULL, REPORTED,
        "The user's name.", read_user},
    [SETTING_STANDARD_CONFORMING_STRINGS] = {"standard_conforming_strings", "on", REPORTED,
        "Whether a backslash in a string is just a backslash.", read_initial_bool},
    [SETTING_STATEMENT_TIMEOUT] = {"statement_timeout", "0", 0,
        "Cancels a query or COPY that takes this long.", read_number, NULL, 0, INT32_MAX, milliseconds},
    [SETTING_TIME_ZONE] = {"TimeZone", "UTC", REPORTED,
        "The zone in which timestamps are read and printed.", read_time_zone},
    [SETTING_TRANSACTION_DEFERRABLE] = {"transaction_deferrable", NULL, SETTING_OF_TRANSACTION,
        "Has no effect.", read_bool},
    [SETTING_TRANSACTION_ISOLATION] = {"transaction_isolation", NULL, SETTING_OF_TRANSACTION,
        "A block reads one snapshot at every level.", read_choice, isolation_levels},
    [SETTING_TRANSACTION_READ_ONLY] = {"transaction_read_only", NULL, SETTING_OF_TRANSACTION,
        "Always on.", read_read_only},
    [SETTING_WORK_MEM] = {"work_mem", "4MB", 0,
        "Has no effect; see ectype.statement_memory.", read_number, NULL, 64, INT32_MAX, kilobytes},
};
/* clang-format on */

const struct setting *setting_find(const char *name)
{
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (strcasecmp(setting_table[i].name, name) == 0)
            return &setting_table[i];
    return NULL;
}

const char *setting_unit_name(const struct setting *setting)
{
    const struct setting_unit *unit = setting->units;
    while (unit && unit->size > 1)
        unit++;
    return unit ? unit->name : NULL;
}

/* Returns what follows the name, or NULL if there is none here. */
static const char *read_name(const char *at, char name[SETTING_WORD_BYTES])
{
    char whole[SETTING_WORD_BYTES + 1] = "";
    size_t size = 0;
    bool quoted = *at == '"';
    for (at += quoted; *at; at++) {
        if (quoted ? *at == '"' && at[1] != '"' : *at == ',' || isspace((unsigned char)*at))
            break;
        at += quoted && *at == '"';
        if (size < SETTING_WORD_BYTES)
            whole[size++] = quoted ? *at : (char)tolower((unsigned char)*at);
    }
    session_copy_name(name, whole);
    if (quoted)
        return *at ? at + 1 : NULL;
    return size > 0 ? at : NULL;
}

bool name_list_read(const char *text, struct name_list *list)
{
    list->count = 0;
    if (!*skip_spaces(text))
        return true;
    while (list->count < SEARCH_PATH_MAX_SCHEMAS) {
        text = read_name(skip_spaces(text), list->names[list->count]);
        if (!text)
            return false;
        list->count++;
        text = skip_spaces(text);
        if (*text != ',')
            return !*text;
        text++;
    }
    return false;
}
