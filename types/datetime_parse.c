/* Follows "Date/Time Input Interpretation" in PostgreSQL's manual, with DateStyle MDY. Fields are read from
 * left to right, and what a bare number means depends on the parts claimed before it. */
#include "types/datetime_parser.h"

#include "types/ascii.h"
#include "types/zone.h"

static enum outcome read_zone_name(struct parser *parser, const char *text, enum field_kind kind)
{
    if (zone_by_name(slice_of_string(text), &parser->out->zone, parser->input->err) != 0)
        return DESCRIBED;
    if (parser->out->zone)
        return claim(parser, ZONE);
    if (kind == FIELD_WORD)
        return MALFORMED;
    error_describe(parser->input->err, "22023", NULL, "time zone \"%s\" not recognized", text);
    return DESCRIBED;
}

static enum outcome read_after_date(struct parser *parser, char *text, bool may_be_date)
{
    if (!ascii_is_digit(*text) && !parser->time_follows)
        return read_zone_name(parser, text, FIELD_JOINED);
    char *offset = strchr(text, '-'); /* as in 123059-08 */
    if (!offset || has(parser, TIME))
        return MALFORMED;
    enum outcome outcome = datetime_read_offset(parser, offset);
    *offset = '\0';
    return outcome == FINE ? datetime_read_packed(parser, text, may_be_date) : outcome;
}

static enum outcome read_month(struct parser *parser, int month)
{
    /* In "8 january" the number was first taken for the month. */
    bool was_day = (parser->claimed & (MONTH | DAY)) == MONTH && !parser->month_is_word &&
                   parser->month >= 1 && parser->month <= 31;
    if (was_day)
        parser->day = parser->month;
    parser->month = month;
    parser->month_is_word = true;
    return claim(parser, was_day ? DAY : MONTH);
}

static enum outcome read_present(struct parser *parser, const struct datetime_word *word)
{
    const struct format *format = parser->input->format;
    int64_t local = timestamp_to_local(format->now, format->zone);
    struct civil_date date = calendar_date(floor_divide(local, US_PER_DAY) + word->value);
    parser->year = date.year;
    parser->month = date.month;
    parser->day = date.day;
    if (word->kind == WORD_NEAR_DAY)
        return claim(parser, DATE);
    parser->hour = floor_modulo(local, US_PER_DAY) / US_PER_HOUR;
    parser->microsecond = floor_modulo(local, US_PER_HOUR);
    if (claim(parser, DATE | TIME) != FINE)
        return MALFORMED;
    return claim_offset(parser, (int32_t)((local - format->now) / US_PER_SECOND));
}

/* `next` is the field after the word, or NULL. */
static enum outcome read_word(struct parser *parser, const char *text, const struct datetime_field *next)
{
    int32_t offset;
    int found = zone_abbreviation(slice_of_string(text), &offset, parser->input->err);
    parser->zone_is_abbreviated |= found;
    if (found)
        return found < 0 ? DESCRIBED : claim_offset(parser, offset);
    const struct datetime_word *word = datetime_word(slice_of_string(text));
    if (!word)
        return read_zone_name(parser, text, FIELD_WORD);
    switch (word->kind) {
    case WORD_MONTH:
        return read_month(parser, word->value);
    case WORD_WEEKDAY:
        return claim(parser, WEEKDAY);
    case WORD_MERIDIEM:
        parser->meridiem_hours = word->value;
        return claim(parser, MERIDIEM);
    case WORD_ERA:
        parser->before_christ = word->value;
        return claim(parser, ERA);
    case WORD_NOW:
    case WORD_NEAR_DAY:
        return read_present(parser, word);
    case WORD_MIDNIGHT_UTC:
        return claim(parser, TIME) == FINE ? claim_offset(parser, 0) : MALFORMED;
    case WORD_CONSTANT:
        parser->out->infinity = word->value;
        return claim(parser, CONSTANT);
    case WORD_TIME_FOLLOWS:
        parser->time_follows = true;
        return has(parser, DATE) && next && next->kind != FIELD_WORD && next->kind != FIELD_OFFSET
                   ? FINE
                   : MALFORMED;
    case WORD_NOISE:
        return FINE;
    case WORD_UNSUPPORTED:
        break;
    }
    return UNSUPPORTED;
}

static enum outcome read_field(struct parser *parser, const struct datetime_fields *fields, size_t index)
{
    const struct datetime_field *field = &fields->list[index];
    enum outcome outcome = MALFORMED;
    switch (field->kind) {
    case FIELD_WORD:
        return read_word(parser, field->text, index + 1 < fields->count ? field + 1 : NULL);
    case FIELD_NUMBER:
        outcome = datetime_read_lone_number(parser, field->text);
        break;
    case FIELD_TIME:
        outcome = datetime_read_time(parser, field->text);
        break;
    case FIELD_JOINED:
        outcome = has(parser, MONTH | DAY) ? read_after_date(parser, field->text, true)
                                           : datetime_read_date(parser, field->text);
        break;
    case FIELD_OFFSET:
        outcome = datetime_read_offset(parser, field->text);
        break;
    }
    parser->time_follows = false;
    return outcome;
}

static enum outcome settle_date(struct parser *parser)
{
    if (has(parser, YEAR)) {
        if (parser->short_year && !parser->before_christ)
            parser->year += parser->year < 70 ? 2000 : 1900;
        if (parser->year <= 0)
            return FIELD_OVERFLOW;
        if (parser->before_christ)
            parser->year = 1 - parser->year;
    }
    if (has(parser, DAY_OF_YEAR)) {
        parser->out->day = calendar_day(parser->year, 1, (int)parser->day_of_year);
        return FINE;
    }
    if ((has(parser, MONTH) && (parser->month < 1 || parser->month > 12)) ||
        (has(parser, DAY) && (parser->day < 1 || parser->day > 31)))
        return MONTH_OR_DAY_OVERFLOW;
    if (!has(parser, DATE))
        return MALFORMED;
    if (parser->day > calendar_month_length(parser->year, (int)parser->month))
        return FIELD_OVERFLOW;
    parser->out->day = calendar_day(parser->year, (int)parser->month, (int)parser->day);
    return FINE;
}

static enum outcome settle_time(struct parser *parser, enum outcome date_outcome)
{
    if (has(parser, MERIDIEM)) {
        if (parser->hour > 12 && (date_outcome == FINE || date_outcome == MALFORMED))
            return FIELD_OVERFLOW;
        parser->hour = parser->hour % 12 + parser->meridiem_hours;
    }
    parser->out->time_us = time_us(parser) - parser->microsecond;
    parser->out->fraction_us = parser->microsecond;
    return date_outcome;
}

/* In a time, a date can only come first, and a bare number is never part of one. */
static enum outcome read_time_field(struct parser *parser, const struct datetime_fields *fields, size_t index)
{
    const struct datetime_field *field = &fields->list[index];
    bool ends_joined = fields->list[fields->count - 1].kind == FIELD_JOINED;
    bool may_be_date = index == 0 && fields->count > 1;
    if (field->kind == FIELD_JOINED)
        return may_be_date && (ends_joined || field[1].kind == FIELD_TIME)
                   ? datetime_read_date(parser, field->text)
                   : read_after_date(parser, field->text, false);
    if (field->kind == FIELD_NUMBER)
        return may_be_date && ends_joined && strchr(field->text, '.')
                   ? datetime_read_date(parser, field->text)
                   : datetime_read_packed(parser, field->text, false);
    const struct datetime_word *word =
        field->kind == FIELD_WORD ? datetime_word(slice_of_string(field->text)) : NULL;
    if (!word)
        return read_field(parser, fields, index);
    switch (word->kind) {
    case WORD_MONTH:
    case WORD_WEEKDAY:
    case WORD_NEAR_DAY:
    case WORD_CONSTANT:
        return MALFORMED;
    case WORD_TIME_FOLLOWS:
        return index + 1 < fields->count && field[1].kind != FIELD_WORD && field[1].kind != FIELD_OFFSET
                   ? FINE
                   : MALFORMED;
    default:
        return word->kind == WORD_NOW && fields->count > 1 ? UNSUPPORTED : read_field(parser, fields, index);
    }
}

static enum outcome settle_time_of_day(struct parser *parser)
{
    const struct format *format = parser->input->format;
    parser->out->day = floor_divide(timestamp_to_local(format->now, format->zone), US_PER_DAY);
    enum outcome outcome = settle_time(parser, has(parser, DATE) ? settle_date(parser) : FINE);
    if (outcome != FINE)
        return outcome;
    if (parser->minute > 59 || parser->second > 60 || time_us(parser) > US_PER_DAY)
        return FIELD_OVERFLOW;
    if (!has(parser, TIME))
        return MALFORMED;
    /* PostgreSQL takes a zone's name with no date only if its offset has never changed. */
    return has(parser, ZONE) && parser->out->zone && !has(parser, DATE) ? UNSUPPORTED : FINE;
}

static enum outcome parse(struct parser *parser)
{
    struct datetime_fields fields;
    if (!datetime_split(parser->input->bytes, &fields))
        return MALFORMED;
    for (size_t i = 0; i < fields.count; i++) {
        enum outcome outcome = (parser->time_only ? read_time_field : read_field)(parser, &fields, i);
        if (outcome != FINE)
            return outcome;
    }
    if (parser->time_only)
        return settle_time_of_day(parser);
    if (has(parser, CONSTANT)) {
        *parser->out = (struct parsed_datetime){.infinity = parser->out->infinity, .day = UNIX_EPOCH_DAY};
        return fields.count == 1 ? FINE : UNSUPPORTED;
    }
    return settle_time(parser, settle_date(parser));
}

int datetime_parse(const struct input *input, struct parsed_datetime *out)
{
    *out = (struct parsed_datetime){.zone = input->format->zone};
    struct parser parser = {
        .input = input, .out = out, .time_only = input->type == &type_time || input->type == &type_timetz};
    enum outcome outcome = parse(&parser);
    const char *type = input->type == &type_timestamp || input->type == &type_time ? input->type->name
                                                                                   : input->type->sql_name;
    switch (outcome) {
    case FINE:
        return 0;
    case MALFORMED:
        return error_set(input->err, "22007", NULL, "invalid input syntax for type %s: \"%.*s\"", type,
                         QUOTED(input->bytes));
    case FIELD_OVERFLOW:
    case MONTH_OR_DAY_OVERFLOW:
        return error_set(input->err, "22008",
                         outcome == FIELD_OVERFLOW ? NULL
                                                   : "Perhaps you need a different \"datestyle\" setting.",
                         "date/time field value out of range: \"%.*s\"", QUOTED(input->bytes));
    case OFFSET_OVERFLOW:
        return error_set(input->err, "22009", NULL, "time zone displacement out of range: \"%.*s\"",
                         QUOTED(input->bytes));
    case UNSUPPORTED:
        return error_set(input->err, "0A000", "Write it as in 2024-01-31 12:30:00+01.",
                         "this form of %s input is not supported: \"%.*s\"", type, QUOTED(input->bytes));
    case DESCRIBED:
        break;
    }
    return -1;
}
