#include "client/option_values.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

int option_blame(const struct option_value *value, struct error *err)
{
    error_context(err, "%s", value->origin);
    return -1;
}

int option_address(const struct option_value *value, union address *address, struct error *err)
{
    return address_read(value->text, address, err) == 0 ? 0 : option_blame(value, err);
}

int option_switch(const struct option_value *value, bool *on, struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *on = i % 2;
        if (strcasecmp(value->text ? value->text : "false", words[i]) == 0)
            return 0;
    }
    error_describe(err, "22023", NULL, "\"%s\" is neither true nor false", value->text);
    return option_blame(value, err);
}

int option_count(const struct option_value *value, size_t max, size_t *count, struct error *err)
{
    if (!value->text)
        return 0;
    char *end;
    *count = strtoull(value->text, &end, 10);
    if (isdigit((unsigned char)*value->text) && !*end && *count >= 1 && *count <= max)
        return 0;
    error_describe(err, "22023", NULL, "\"%s\" is not a number from 1 to %zu", value->text, max);
    return option_blame(value, err);
}

/* K, KB and KiB are all 1,024 bytes, as kB is in PostgreSQL. Returns 0 for what is not a unit. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));
    if (!prefix || (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0))
        return 0;
    return (double)(UINT64_C(1) << 10 * (prefix - prefixes + 1));
}

int option_size(const struct option_value *value, size_t min_bytes, size_t *bytes, struct error *err)
{
    if (!value->text)
        return 0;
    char *unit;
    double size = strtod(value->text, &unit);
    size *= unit_bytes(unit + strspn(unit, " "));
    if (size >= (double)min_bytes && size < (double)(SIZE_MAX / 2)) {
        *bytes = (size_t)size;
        return 0;
    }
    bool in_mb = min_bytes >= 1 << 20;
    error_describe(err, "22023", "Write it like 64kB, 512MB or 1.5GB.",
                   "\"%s\" is not a size of at least %zu%s", value->text, min_bytes >> (in_mb ? 20 : 10),
                   in_mb ? "MB" : "kB");
    return option_blame(value, err);
}

int option_duration(const struct option_value *value, int64_t *duration_us, struct error *err)
{
    static const struct {
        const char *name;
        double us;
    } units[] = {{"", 1e6},     {"ms", 1e3},   {"s", 1e6},    {"m", 60e6},
                 {"min", 60e6}, {"h", 3600e6}, {"d", 86400e6}};
    char *unit;
    double count = strtod(value->text, &unit);
    for (size_t i = 0; unit != value->text && i < COUNT_OF(units); i++) {
        double us = count * units[i].us;
        if (strcmp(unit + strspn(unit, " "), units[i].name) == 0 && us >= 0 && us < (double)(INT64_MAX / 4)) {
            *duration_us = (int64_t)us;
            return 0;
        }
    }
    error_describe(err, "22023", "Write it like 500ms, 30s, 5min or 1h.", "\"%s\" is not a length of time",
                   value->text);
    return option_blame(value, err);
}

int option_choice(const struct option_value *value, const char *const *words, size_t count, size_t *place,
                  struct error *err)
{
    char all[128] = "";
    for (*place = 0; *place < count; ++*place) {
        if (strcmp(value->text, words[*place]) == 0)
            return 0;
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s%s", *place ? ", " : "", words[*place]);
    }
    error_describe(err, "22023", NULL, "\"%s\" is not one of %s", value->text, all);
    return option_blame(value, err);
}
