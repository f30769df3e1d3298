/* types/zone_rule.h: POSIX time zone rules, such as "CET-1CEST,M3.5.0,M10.5.0/3". Private to types/. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of a name such as CEST, with its zero byte. A longer one is cut. */
enum { ZONE_LABEL_BYTES = 12 };

/* When the clocks change each year. */
struct zone_change {
    enum { ON_WEEKDAY, ON_DAY_OF_YEAR, ON_DAY_OF_COMMON_YEAR } kind;
    int month, week, day;
    int32_t local_seconds;
};

struct zone_rule {
    int32_t standard_offset, summer_offset; /* the same if there is no summer time */
    struct zone_change start, end;
    char standard_label[ZONE_LABEL_BYTES], summer_label[ZONE_LABEL_BYTES];
};

bool zone_rule_parse(const char *text, struct zone_rule *rule);
int32_t zone_rule_offset_at(const struct zone_rule *rule, int64_t instant);
