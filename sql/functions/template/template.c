#include "sql/functions/template/template.h"

#include "types/ascii.h"
#include "types/text.h"

const char *const month_names[] = {"January", "February", "March",     "April",   "May",      "June",
                                   "July",    "August",   "September", "October", "November", "December"};
const char *const day_names[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                 "Thursday", "Friday", "Saturday"};
const char *const roman_months[] = {"I", "Ii", "Iii", "Iv", "V", "Vi", "Vii", "Viii", "Ix", "X", "Xi", "Xii"};

/* Each comes before any that it starts with. It may be written as it is here or all in lower case. */
struct keyword {
    const char *text;
    enum pattern_id id;
    int width;
};

static const struct keyword date_keywords[] = {
    {"A.D.", ERA},
    {"A.M.", MERIDIEM},
    {"AD", ERA},
    {"AM", MERIDIEM},
    {"B.C.", ERA},
    {"BC", ERA},
    {"CC", CENTURY, 2},
    {"DAY", DAY_NAME},
    {"Day", DAY_NAME},
    {"DY", DAY_NAME, 3},
    {"Dy", DAY_NAME, 3},
    {"DDD", DAY_OF_YEAR, 3},
    {"DD", DAY_OF_MONTH, 2},
    {"D", DAY_OF_WEEK, 1},
    {"FF1", FRACTION, 1},
    {"FF2", FRACTION, 2},
    {"FF3", FRACTION, 3},
    {"FF4", FRACTION, 4},
    {"FF5", FRACTION, 5},
    {"FF6", FRACTION, 6},
    {"FX", FIXED},
    {"HH24", HOUR_24, 2},
    {"HH12", HOUR_12, 2},
    {"HH", HOUR_12, 2},
    {"IDDD", ISO_DAY_OF_YEAR, 3},
    {"ID", ISO_DAY_OF_WEEK, 1},
    {"IW", ISO_WEEK, 2},
    {"IYYY", ISO_YEAR, 4},
    {"IYY", ISO_YEAR, 3},
    {"IY", ISO_YEAR, 2},
    {"I", ISO_YEAR, 1},
    {"J", JULIAN_DAY, 1},
    {"MI", MINUTE, 2},
    {"MM", MONTH, 2},
    {"MONTH", MONTH_NAME},
    {"Month", MONTH_NAME},
    {"MON", MONTH_NAME, 3},
    {"Mon", MONTH_NAME, 3},
    {"MS", MILLISECOND, 3},
    {"OF", ZONE_OFFSET},
    {"P.M.", MERIDIEM},
    {"PM", MERIDIEM},
    {"Q", QUARTER, 1},
    {"RM", ROMAN_MONTH},
    {"SSSSS", SECOND_OF_DAY, 5},
    {"SSSS", SECOND_OF_DAY, 4},
    {"SS", SECOND, 2},
    {"TZH", ZONE_HOUR, 2},
    {"TZM", ZONE_MINUTE, 2},
    {"TZ", ZONE_NAME},
    {"US", MICROSECOND, 6},
    {"WW", WEEK_OF_YEAR, 2},
    {"W", WEEK_OF_MONTH, 1},
    {"Y,YYY", GROUPED_YEAR},
    {"YYYY", YEAR, 4},
    {"YYY", YEAR, 3},
    {"YY", YEAR, 2},
    {"Y", YEAR, 1},
    {0},
};

static const struct keyword number_keywords[] = {
    {"9", DIGIT},        {"0", ZERO},        {",", GROUPING},
    {".", POINT},        {"B", BLANK},       {"C", IGNORED},
    {"D", POINT},        {"EEEE", EXPONENT}, {"FM", COMPACT},
    {"G", GROUPING},     {"L", CURRENCY},    {"MI", MINUS},
    {"PL", PLUS},        {"PR", BRACKETS},   {"RN", ROMAN},
    {"SG", EITHER_SIGN}, {"SP", IGNORED},    {"S", SIGN},
    {"TH", ORDINAL},     {"V", SHIFT},       {0},
};

static struct slice take(struct slice *rest, size_t size)
{
    *rest = slice_after(*rest, size);
    return slice_of(rest->data - size, size);
}

static bool take_word(struct slice *rest, const char *word)
{
    bool same = true, lower = true;
    size_t size = 0;
    for (; word[size] && size < rest->size && (same || lower); size++) {
        same &= rest->data[size] == (uint8_t)word[size];
        lower &= rest->data[size] == ascii_lower((uint8_t)word[size]);
    }
    return !word[size] && (same || lower) && take(rest, size).size;
}

static bool take_keyword(struct slice *rest, const struct keyword *keyword, struct pattern *pattern)
{
    const uint8_t *start = rest->data;
    while (keyword->text && !take_word(rest, keyword->text))
        keyword++;
    pattern->id = keyword->id;
    pattern->width = keyword->width;
    pattern->text = slice_of(start, (size_t)(rest->data - start));
    return keyword->text;
}

/* Outside quotes, a backslash escapes only a quote. */
static struct pattern take_literal(struct slice *rest, bool quoted)
{
    if (rest->data[0] == '\\' && rest->size > 1 && (quoted || rest->data[1] == '"'))
        take(rest, 1);
    return (struct pattern){LITERAL, take(rest, utf8_size(rest->data[0])), .quoted = quoted};
}

static int read_template(const struct call *call, const struct keyword *keywords, struct template *out)
{
    struct slice rest = arg_slice(call, 1);
    *out = (struct template){arena_array(call->arena, rest.size, sizeof *out->list)};
    if (!out->list)
        return error_no_memory(call->err);
    bool has_affixes = keywords == date_keywords;
    while (rest.size) {
        struct pattern pattern = {.compact = has_affixes && take_word(&rest, "FM")};
        pattern.translated = has_affixes && !pattern.compact && take_word(&rest, "TM");
        if (take_keyword(&rest, keywords, &pattern)) {
            if (has_affixes && take_word(&rest, "TH"))
                pattern.ordinal = (char)rest.data[-2];
            else if (has_affixes && rest.size && rest.data[0] == 'S')
                take_word(&rest, "SP");
            out->list[out->count++] = pattern;
        } else if (take_word(&rest, "\"")) {
            while (rest.size && !take_word(&rest, "\""))
                out->list[out->count++] = take_literal(&rest, true);
        } else if (rest.size) {
            out->list[out->count++] = take_literal(&rest, false);
        }
    }
    return 0;
}

int template_of_dates(const struct call *call, struct template *out)
{
    return read_template(call, date_keywords, out);
}

int template_of_numbers(const struct call *call, struct template *out)
{
    return read_template(call, number_keywords, out);
}

void template_append_ordinal(struct slice digits, char like, struct buffer *out)
{
    static const char *const suffixes[][4] = {{"th", "st", "nd", "rd"}, {"TH", "ST", "ND", "RD"}};
    int last = digits.size ? digits.data[digits.size - 1] - '0' : 0;
    bool is_teen = digits.size > 1 && digits.data[digits.size - 2] == '1';
    buffer_append_string(out, suffixes[like == 'T'][is_teen || last < 0 || last > 3 ? 0 : last]);
}
