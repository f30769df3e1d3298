/* Zones are loaded on first use and kept for the life of the process, in a hash table that only grows.
 * Readers take no lock, because a query can look a zone up for every row. */
#include "types/zone.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

#include "types/ascii.h"
#include "types/calendar.h"
#include "types/digits.h"
#include "types/interval.h"
#include "types/methods.h"
#include "types/zone_file.h"

/* Files are few, but clients can make up rules without end. */
enum { BUCKET_COUNT = 512, MAX_RULE_ZONES = 10000, MAX_OFFSET_HOURS = 168 };

static struct {
    _Atomic(const struct time_zone *) buckets[BUCKET_COUNT];
    pthread_mutex_t adding;
    size_t rule_zone_count;
} cache = {.adding = PTHREAD_MUTEX_INITIALIZER};

static bool follows_rule(const struct time_zone *zone, int64_t instant)
{
    return zone->transition_count == 0 || instant >= zone->transitions[zone->transition_count - 1].instant;
}

/* NULL before the first. */
static const struct zone_transition *latest_transition(const struct time_zone *zone, int64_t instant)
{
    size_t low = 0;
    for (size_t high = zone->transition_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (zone->transitions[middle].instant <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &zone->transitions[low - 1] : NULL;
}

int32_t zone_offset_at(const struct time_zone *zone, int64_t instant)
{
    if (!zone)
        return 0;
    if (follows_rule(zone, instant))
        return zone_rule_offset_at(&zone->rule, instant);
    const struct zone_transition *latest = latest_transition(zone, instant);
    return latest ? latest->offset : zone->first_offset;
}

const char *zone_label_at(const struct time_zone *zone, int64_t instant)
{
    if (!zone)
        return "UTC";
    const struct zone_rule *rule = &zone->rule;
    if (follows_rule(zone, instant))
        return zone_rule_offset_at(rule, instant) == rule->standard_offset ? rule->standard_label
                                                                           : rule->summer_label;
    const struct zone_transition *latest = latest_transition(zone, instant);
    return latest ? latest->label : zone->first_label;
}

/* No zone changes its clocks twice in two days. */
int32_t zone_offset_of_local(const struct time_zone *zone, int64_t local)
{
    int32_t before = zone_offset_at(zone, local - SECONDS_PER_DAY);
    int32_t after = zone_offset_at(zone, local + SECONDS_PER_DAY);
    return before == after || zone_offset_at(zone, local - after) == after ? after : before;
}

uint8_t *zone_put_offset(uint8_t *to, int32_t offset)
{
    uint64_t seconds = magnitude_of(offset);
    *to = offset < 0 ? '-' : '+';
    to = digits_put(to + 1, seconds / 3600, 2);
    for (uint64_t unit = 3600; seconds % unit; unit /= 60) {
        *to = ':';
        to = digits_put(to + 1, seconds % unit / (unit / 60), 2);
    }
    return to;
}

static const struct time_zone *find_cached(const struct time_zone *zone, const char *name)
{
    while (zone && strcasecmp(zone->name, name) != 0)
        zone = zone->next;
    return zone;
}

static int make_rule_zone(const char *name, struct time_zone **zone, struct error *err)
{
    struct zone_rule rule;
    if (name[0] == ':' || !zone_rule_parse(name, &rule))
        return 0;
    if (cache.rule_zone_count == MAX_RULE_ZONES)
        return error_set(err, "54000", "Use a zone's name, such as Europe/Paris.",
                         "more than %d different POSIX time zones have been used", MAX_RULE_ZONES);
    *zone = calloc(1, sizeof **zone);
    if (!*zone)
        return error_no_memory(err);
    cache.rule_zone_count++;
    (*zone)->rule = rule;
    snprintf((*zone)->name, sizeof(*zone)->name, "%s", name);
    return 0;
}

static int make_zone(const char *name, struct time_zone **zone, struct error *err)
{
    int status = zone_file_load(name, zone);
    if (status == ENOMEM)
        return error_no_memory(err);
    if (status != 0)
        return error_set(err, "58030", NULL, "could not read time zone \"%s\": %s", name,
                         strerrordesc_np(status));
    return *zone ? 0 : make_rule_zone(name, zone, err);
}

int zone_by_name(struct slice name, const struct time_zone **zone, struct error *err)
{
    *zone = NULL;
    if (name.size > ZONE_NAME_MAX_BYTES)
        return 0;
    char upper[ZONE_NAME_MAX_BYTES + 1] = "";
    for (size_t i = 0; i < name.size; i++)
        upper[i] = (char)ascii_upper(name.data[i]);
    _Atomic(const struct time_zone *) *bucket = &cache.buckets[XXH3_64bits(upper, name.size) % BUCKET_COUNT];
    *zone = find_cached(*bucket, upper);
    if (*zone)
        return 0;

    pthread_mutex_lock(&cache.adding);
    struct time_zone *made = NULL;
    *zone = find_cached(*bucket, upper);
    int status = *zone ? 0 : make_zone(upper, &made, err);
    if (made) {
        made->next = *bucket;
        *bucket = *zone = made;
    }
    pthread_mutex_unlock(&cache.adding);
    return status;
}

/* A number of seconds east, which becomes a rule such as "<+05:30>-05:30". */
static int find_by_offset(double seconds, const struct time_zone **zone, struct error *err)
{
    *zone = NULL;
    if (!(fabs(seconds) < MAX_OFFSET_HOURS * 3600))
        return 0;
    int32_t offset = (int32_t)seconds;
    uint8_t east[ZONE_OFFSET_MAX_BYTES] = "";
    zone_put_offset(east, offset);
    char rule[2 * ZONE_OFFSET_MAX_BYTES + 2];
    snprintf(rule, sizeof rule, "<%s>%c%s", (char *)east, offset < 0 ? '+' : '-', (char *)east + 1);
    return zone_by_name(slice_of_string(rule), zone, err);
}

/* What follows the word in INTERVAL '-08:00'. */
static int find_by_interval(const char *quoted, const struct time_zone **zone, struct error *err)
{
    *zone = NULL;
    while (ascii_is_space(*quoted))
        quoted++;
    const char *end = *quoted == '\'' ? strchr(quoted + 1, '\'') : NULL;
    if (!end || end[1])
        return 0;
    struct arena arena = {0};
    struct value value;
    int status = value_from_text(&type_interval, NO_TYPMOD, slice_of(quoted + 1, (size_t)(end - quoted - 1)),
                                 &format_default, &arena, &value, err);
    struct interval span = status == 0 ? interval_of(&value) : (struct interval){0};
    arena_free(&arena);
    return status != 0 || span.months || span.days ? status
                                                   : find_by_offset((double)span.us / 1e6, zone, err);
}

int time_zone_find(const char *name, const struct time_zone **zone, struct error *err)
{
    if (strcasecmp(name, "UTC") == 0) { /* which must work without the zone folder */
        *zone = NULL;
        return 0;
    }
    char *end;
    double hours = strtod(name, &end);
    bool is_number = end != name && !*end,
         is_interval = strncasecmp(name, "interval", strlen("interval")) == 0;
    const struct time_zone *found;
    if ((is_interval ? find_by_interval(name + strlen("interval"), &found, err)
         : is_number ? find_by_offset(hours * 3600, &found, err)
                     : zone_by_name(slice_of_string(name), &found, err)) != 0)
        return -1;
    if (!found)
        return error_set(err, "22023", NULL, "invalid value for parameter \"TimeZone\": \"%s\"", name);
    if (found->has_leap_seconds || (!is_number && !is_interval && zone_offset_at(found, 0) % 60 != 0))
        return error_set(err, "22023", NULL, "time zone \"%s\" appears to use leap seconds", name);
    *zone = found;
    return 0;
}

const char *time_zone_name(const struct time_zone *zone)
{
    return zone ? zone->name : "UTC";
}

enum { OFFSET_VARIES = INT32_MAX };

struct abbreviation {
    char name[8];
    int32_t offset;
};

static const struct abbreviation abbreviations[] = {
#include "types/zone_abbreviations.inc"
};

static int compare_abbreviation(const void *name, const void *entry)
{
    return strcmp(name, ((const struct abbreviation *)entry)->name);
}

int zone_abbreviation(struct slice name, int32_t *offset, struct error *err)
{
    char lower[sizeof abbreviations[0].name] = "";
    if (name.size >= sizeof lower)
        return 0;
    for (size_t i = 0; i < name.size; i++)
        lower[i] = (char)ascii_lower(name.data[i]);
    const struct abbreviation *found =
        bsearch(lower, abbreviations, COUNT_OF(abbreviations), sizeof *found, compare_abbreviation);
    if (!found)
        return 0;
    if (found->offset == OFFSET_VARIES)
        return error_set(err, "0A000", "Use a zone's name or a numeric offset.",
                         "time zone abbreviation \"%.*s\" is not supported", QUOTED(name));
    *offset = found->offset;
    return 1;
}
