#include "types/zone_rule.h"

#include <stdio.h>

#include "types/ascii.h"
#include "types/calendar.h"

enum { MAX_HOURS = 167, DEFAULT_CHANGE_SECONDS = 2 * 3600 };

/* Each reader moves `*at` past what it read, and returns false if that is malformed. */
static bool read_char(const char **at, char wanted)
{
    bool found = **at == wanted;
    *at += found;
    return found;
}

static bool read_number(const char **at, int least, int most, int *number)
{
    if (!ascii_is_digit(**at))
        return false;
    for (*number = 0; ascii_is_digit(**at) && *number <= most; ++*at)
        *number = *number * 10 + (**at - '0');
    return *number >= least && *number <= most;
}

static bool read_seconds(const char **at, int32_t *total)
{
    int sign = read_char(at, '-') ? -1 : 1, hours, minutes = 0, seconds = 0;
    if (sign > 0)
        read_char(at, '+');
    if (!read_number(at, 0, MAX_HOURS, &hours))
        return false;
    if (read_char(at, ':') &&
        (!read_number(at, 0, 59, &minutes) || (read_char(at, ':') && !read_number(at, 0, 60, &seconds))))
        return false;
    *total = sign * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

/* POSIX counts westward. */
static bool read_offset(const char **at, int32_t *offset)
{
    int32_t west = 0;
    bool valid = read_seconds(at, &west);
    *offset = -west;
    return valid;
}

static bool read_name(const char **at, size_t shortest, char label[ZONE_LABEL_BYTES])
{
    bool bracketed = read_char(at, '<');
    size_t length = strcspn(*at, bracketed ? ">" : "0123456789,+-");
    snprintf(label, ZONE_LABEL_BYTES, "%.*s", (int)length, *at);
    *at += length;
    return length >= shortest && (!bracketed || read_char(at, '>'));
}

static bool read_change_day(const char **at, struct zone_change *change)
{
    if (read_char(at, 'M')) {
        change->kind = ON_WEEKDAY;
        return read_number(at, 1, 12, &change->month) && read_char(at, '.') &&
               read_number(at, 1, 5, &change->week) && read_char(at, '.') &&
               read_number(at, 0, 6, &change->day);
    }
    change->kind = read_char(at, 'J') ? ON_DAY_OF_COMMON_YEAR : ON_DAY_OF_YEAR;
    return read_number(at, change->kind == ON_DAY_OF_COMMON_YEAR, 365, &change->day);
}

static bool read_change(const char **at, struct zone_change *change)
{
    change->local_seconds = DEFAULT_CHANGE_SECONDS;
    return read_char(at, ',') && read_change_day(at, change) &&
           (!read_char(at, '/') || read_seconds(at, &change->local_seconds));
}

/* Like PostgreSQL, this lets the first name be empty, and takes the rules of the USA if none are given. */
bool zone_rule_parse(const char *text, struct zone_rule *rule)
{
    *rule = (struct zone_rule){0};
    if (!read_name(&text, 0, rule->standard_label) || !read_offset(&text, &rule->standard_offset))
        return false;
    rule->summer_offset = rule->standard_offset;
    if (!*text)
        return true;
    rule->summer_offset += 3600;
    if (!read_name(&text, 1, rule->summer_label) ||
        (*text && *text != ',' && !read_offset(&text, &rule->summer_offset)))
        return false;
    if (!*text)
        text = ",M3.2.0,M11.1.0";
    return read_change(&text, &rule->start) && read_change(&text, &rule->end) && !*text;
}

static int64_t change_day(const struct zone_change *change, int64_t year)
{
    if (change->kind == ON_DAY_OF_YEAR)
        return calendar_day(year, 1, 1) + change->day;
    if (change->kind == ON_DAY_OF_COMMON_YEAR)
        return change->day < 60 ? calendar_day(year, 1, change->day)
                                : calendar_day(year, 3, change->day - 59);
    int64_t first = calendar_day(year, change->month, 1);
    int days_after = (change->day - calendar_weekday(first) + 7) % 7 + 7 * (change->week - 1);
    return first + days_after - (days_after >= calendar_month_length(year, change->month) ? 7 : 0);
}

/* The last time that the change happened, up to `instant`. */
static int64_t latest_change(const struct zone_change *change, int32_t offset_before, int64_t instant)
{
    int64_t local = instant + offset_before - change->local_seconds,
            day = floor_divide(local, SECONDS_PER_DAY);
    int64_t year = calendar_date(day).year, found = change_day(change, year);
    if (found > day)
        found = change_day(change, year - 1);
    return found * SECONDS_PER_DAY + change->local_seconds - offset_before;
}

int32_t zone_rule_offset_at(const struct zone_rule *rule, int64_t instant)
{
    bool summer = rule->summer_offset != rule->standard_offset &&
                  latest_change(&rule->start, rule->standard_offset, instant) >=
                      latest_change(&rule->end, rule->summer_offset, instant);
    return summer ? rule->summer_offset : rule->standard_offset;
}
