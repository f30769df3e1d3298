/* Reads text by a template. Unless it has FX, this is lenient about spaces and separators. */
#include "sql/functions/template/read_date.h"

#include <stdlib.h>
#include <strings.h>

#include "types/ascii.h"
#include "types/digits.h"
#include "types/text.h"

struct reader {
    const struct call *call;
    const char *at; /* in a copy that ends with a zero byte */
    const struct pattern *pattern, *end;
    bool fixed;
    int skipped; /* how many more characters have been passed than the template asked for */
    struct found_fields *found;
};

#define PATTERN_NAME(reader) (int)(reader)->pattern->text.size, (const char *)(reader)->pattern->text.data

static bool is_separator(int c)
{
    return ascii_is_space(c) || (c > ' ' && c < 0x7f && !ascii_is_letter(c) && !ascii_is_digit(c));
}

static void skip_character(struct reader *reader)
{
    reader->at += *reader->at ? utf8_size((uint8_t)*reader->at) : 0;
}

static int skip_spaces(struct reader *reader)
{
    int count = 0;
    for (; ascii_is_space(*reader->at); reader->at++)
        count++;
    return count;
}

static int invalid_value(const struct reader *reader, const char *text, size_t size)
{
    return error_set(reader->call->err, "22007", NULL, "invalid value \"%.*s\" for \"%.*s\"", (int)size, text,
                     PATTERN_NAME(reader));
}

static int store(struct reader *reader, enum pattern_id field, int64_t number)
{
    int64_t *stored = &reader->found->numbers[field];
    if (number != (int32_t)number)
        return error_set(reader->call->err, "22008", NULL,
                         "value for \"%.*s\" in source string is out of range", PATTERN_NAME(reader));
    if (*stored && *stored != number && field != QUARTER)
        return error_set(reader->call->err, "22007", NULL,
                         "conflicting values for \"%.*s\" field in formatting string", PATTERN_NAME(reader));
    *stored = number;
    return 0;
}

/* A number has just its pattern's width if another follows at once. */
static bool has_fixed_width(const struct reader *reader)
{
    const struct pattern *next = reader->pattern + 1;
    if (reader->pattern->compact || reader->pattern->ordinal || next == reader->end)
        return false;
    return next->id == LITERAL ? ascii_is_digit(next->text.data[0]) : next->id <= LAST_NUMERIC;
}

/* Returns how many characters it took, or -1. */
static int read_number(struct reader *reader, enum pattern_id field)
{
    const char *start = reader->at;
    skip_spaces(reader);
    size_t width = (size_t)reader->pattern->width, size = strnlen(reader->at, width);
    bool fixed = has_fixed_width(reader);
    if (fixed && size < width)
        return error_set(reader->call->err, "22007",
                         "If your source string is not fixed-width, try using the \"FM\" modifier.",
                         "source string too short for \"%.*s\" formatting field", PATTERN_NAME(reader));
    char cut[8] = "", *end;
    while (utf8_is_continuation((uint8_t)reader->at[size])) /* for the message */
        size--;
    memcpy(cut, reader->at, size);
    int64_t number = strtoll(fixed ? cut : start, &end, 10);
    reader->at = fixed ? reader->at + (end - cut) : end;
    if (reader->at == start || (fixed && end > cut && end < cut + width))
        return invalid_value(reader, cut, size);
    return store(reader, field, number) != 0 ? -1 : (int)(reader->at - start);
}

/* Stores `first` for the first of the words, and so on. The longest that fits is taken. */
static int read_word(struct reader *reader, enum pattern_id field, const char *const *words, int count,
                     int first)
{
    size_t longest = 0;
    int chosen = 0;
    for (int i = 0; i < count; i++) {
        size_t size = reader->pattern->width ? (size_t)reader->pattern->width : strlen(words[i]);
        if (size > longest && strncasecmp(reader->at, words[i], size) == 0) {
            longest = size;
            chosen = i;
        }
    }
    if (longest == 0)
        return invalid_value(reader, reader->at, strcspn(reader->at, " \t\n\r\f"));
    reader->at += longest;
    return store(reader, field, first + chosen);
}

/* A year of fewer than four digits is the one nearest to 2020. */
static int read_year(struct reader *reader)
{
    int size = read_number(reader, YEAR);
    int64_t *year = &reader->found->numbers[YEAR];
    reader->found->year_width = reader->pattern->width;
    if (reader->pattern->width < 4 && size < 4 && *year < 1000)
        *year += *year < 70 ? 2000 : *year < 100 ? 1900 : *year < 520 ? 2000 : 1000;
    return size;
}

static int read_grouped_year(struct reader *reader)
{
    char *comma;
    int64_t thousands = strtoll(reader->at, &comma, 10), rest = 0;
    if (comma == reader->at || *comma != ',' || !ascii_is_digit(comma[1]) || thousands != (int32_t)thousands)
        return error_set(reader->call->err, "22007", NULL, "invalid input string for \"Y,YYY\"");
    for (reader->at = comma + 1; reader->at <= comma + 3 && ascii_is_digit(*reader->at); reader->at++)
        rest = rest * 10 + (*reader->at - '0');
    reader->found->year_width = 4;
    return store(reader, YEAR, thousands * 1000 + rest);
}

static int read_fraction(struct reader *reader, enum pattern_id field, int digits)
{
    int size = read_number(reader, field);
    if (size > 0 && size < digits)
        reader->found->numbers[field] *= (int64_t)powers_of_ten[digits - size];
    return size;
}

/* A minus sign may already have been passed as a separator. */
static int read_zone_hour(struct reader *reader)
{
    bool signed_here = *reader->at && strchr("+- ", *reader->at);
    bool negative = signed_here ? *reader->at++ == '-' : reader->skipped > 0 && reader->at[-1] == '-';
    reader->found->zone_sign = negative ? -1 : 1;
    return read_number(reader, ZONE_HOUR);
}

/* Negative on failure. */
static int read_field(struct reader *reader)
{
    static const char *const eras[][2] = {{"AD", "BC"}, {"A.D.", "B.C."}}, *const halves[][2] = {
                                                                               {"AM", "PM"},
                                                                               {"A.M.", "P.M."}};
    struct found_fields *found = reader->found;
    enum pattern_id id = reader->pattern->id;
    bool dotted = reader->pattern->text.size == 4;
    found->twelve_hours |= id == MERIDIEM || id == HOUR_12;
    switch (id) {
    case FIXED:
        reader->fixed = true;
        return 0;
    case ERA:
    case MERIDIEM:
        return read_word(reader, id, id == ERA ? eras[dotted] : halves[dotted], 2, 0);
    case MONTH_NAME:
    case ROMAN_MONTH:
        return read_word(reader, MONTH, id == MONTH_NAME ? month_names : roman_months, 12, 1);
    case DAY_NAME:
        if (read_word(reader, DAY_OF_WEEK, day_names, 7, 0) != 0)
            return -1;
        return (int)++found->numbers[DAY_OF_WEEK];
    case ISO_DAY_OF_WEEK:
        if (read_number(reader, DAY_OF_WEEK) < 0)
            return -1;
        found->numbers[DAY_OF_WEEK] = found->numbers[DAY_OF_WEEK] >= 7 ? 1 : found->numbers[DAY_OF_WEEK] + 1;
        return 0;
    case YEAR:
    case ISO_YEAR:
        return read_year(reader);
    case GROUPED_YEAR:
        return read_grouped_year(reader);
    case MILLISECOND:
        return read_fraction(reader, MILLISECOND, 3);
    case MICROSECOND:
    case FRACTION:
        found->precision = id == FRACTION ? reader->pattern->width : found->precision;
        return read_fraction(reader, MICROSECOND, 6);
    case ZONE_HOUR:
        return read_zone_hour(reader);
    case ZONE_NAME:
    case ZONE_OFFSET:
        return error_set(reader->call->err, "0A000", NULL,
                         "formatting field \"%.*s\" is only supported in to_char", PATTERN_NAME(reader));
    default:
        found->zone_sign += id == ZONE_MINUTE && !found->zone_sign;
        return read_number(reader, id == HOUR_12           ? HOUR_24
                                   : id == ISO_WEEK        ? WEEK_OF_YEAR
                                   : id == ISO_DAY_OF_YEAR ? DAY_OF_YEAR
                                                           : id);
    }
}

static int settle_style(struct reader *reader)
{
    enum pattern_id id = reader->pattern->id;
    bool gregorian = (id >= DAY_OF_YEAR && id <= DAY_OF_WEEK) ||
                     (id >= MONTH && id <= YEAR && id != QUARTER) || id == MONTH_NAME || id == ROMAN_MONTH;
    enum calendar_style style = gregorian                                 ? GREGORIAN
                                : id >= ISO_DAY_OF_YEAR && id <= ISO_YEAR ? ISO_WEEKS
                                                                          : reader->found->style;
    if (reader->found->style && reader->found->style != style)
        return error_set(reader->call->err, "22007",
                         "Do not mix Gregorian and ISO week date conventions in a formatting template.",
                         "invalid combination of date conventions");
    reader->found->style = style;
    return 0;
}

static void pass_literal(struct reader *reader)
{
    bool separates = !reader->pattern->quoted && is_separator(reader->pattern->text.data[0]);
    if (reader->fixed || (separates ? is_separator(*reader->at) : reader->skipped <= 0))
        skip_character(reader);
    else
        reader->skipped--;
}

int template_read_date(const struct call *call, struct found_fields *found)
{
    struct template template;
    if (template_of_dates(call, &template) != 0)
        return -1;
    *found = (struct found_fields){0};
    struct reader reader = {call, arena_string(call->arena, arg_slice(call, 0)), template.list,
                            template.list + template.count, .found = found};
    if (!reader.at)
        return error_no_memory(call->err);
    for (; reader.pattern < reader.end && *reader.at; reader.pattern++) {
        enum pattern_id id = reader.pattern->id;
        if (!reader.fixed && id != FIXED && (id != LITERAL || reader.pattern == template.list))
            reader.skipped += skip_spaces(&reader);
        if (id == LITERAL) {
            pass_literal(&reader);
            continue;
        }
        if (settle_style(&reader) != 0 || read_field(&reader) < 0)
            return -1;
        for (int i = 0; i < 2 && reader.pattern->ordinal && id < LAST_NUMERIC; i++)
            skip_character(&reader);
        if (!reader.fixed)
            reader.skipped = skip_spaces(&reader);
    }
    return 0;
}
