#include "types/datetime_fields.h"

#include "types/ascii.h"

/* The unsupported words label Julian days and single fields, as in "J2451187" and "y2001m02d04". */
static const struct datetime_word words[] = {
    {"t", WORD_TIME_FOLLOWS},
    {"jan", WORD_MONTH, 1},
    {"january", WORD_MONTH, 1},
    {"feb", WORD_MONTH, 2},
    {"february", WORD_MONTH, 2},
    {"mar", WORD_MONTH, 3},
    {"march", WORD_MONTH, 3},
    {"apr", WORD_MONTH, 4},
    {"april", WORD_MONTH, 4},
    {"may", WORD_MONTH, 5},
    {"jun", WORD_MONTH, 6},
    {"june", WORD_MONTH, 6},
    {"jul", WORD_MONTH, 7},
    {"july", WORD_MONTH, 7},
    {"aug", WORD_MONTH, 8},
    {"august", WORD_MONTH, 8},
    {"sep", WORD_MONTH, 9},
    {"september", WORD_MONTH, 9},
    {"sept", WORD_MONTH, 9},
    {"oct", WORD_MONTH, 10},
    {"october", WORD_MONTH, 10},
    {"nov", WORD_MONTH, 11},
    {"november", WORD_MONTH, 11},
    {"dec", WORD_MONTH, 12},
    {"december", WORD_MONTH, 12},
    {"sun", WORD_WEEKDAY},
    {"sunday", WORD_WEEKDAY},
    {"mon", WORD_WEEKDAY},
    {"monday", WORD_WEEKDAY},
    {"tue", WORD_WEEKDAY},
    {"tues", WORD_WEEKDAY},
    {"tuesday", WORD_WEEKDAY},
    {"wed", WORD_WEEKDAY},
    {"weds", WORD_WEEKDAY},
    {"wednesday", WORD_WEEKDAY},
    {"thu", WORD_WEEKDAY},
    {"thur", WORD_WEEKDAY},
    {"thurs", WORD_WEEKDAY},
    {"thursday", WORD_WEEKDAY},
    {"fri", WORD_WEEKDAY},
    {"friday", WORD_WEEKDAY},
    {"sat", WORD_WEEKDAY},
    {"saturday", WORD_WEEKDAY},
    {"am", WORD_MERIDIEM},
    {"pm", WORD_MERIDIEM, 12},
    {"ad", WORD_ERA},
    {"bc", WORD_ERA, 1},
    {"now", WORD_NOW},
    {"yesterday", WORD_NEAR_DAY, -1},
    {"today", WORD_NEAR_DAY},
    {"tomorrow", WORD_NEAR_DAY, 1},
    {"allballs", WORD_MIDNIGHT_UTC},
    {"epoch", WORD_CONSTANT},
    {"infinity", WORD_CONSTANT, 1},
    {"-infinity", WORD_CONSTANT, -1},
    {"at", WORD_NOISE},
    {"on", WORD_NOISE},
    {"d", WORD_UNSUPPORTED},
    {"dow", WORD_UNSUPPORTED},
    {"doy", WORD_UNSUPPORTED},
    {"dst", WORD_UNSUPPORTED},
    {"h", WORD_UNSUPPORTED},
    {"isodow", WORD_UNSUPPORTED},
    {"isoyear", WORD_UNSUPPORTED},
    {"j", WORD_UNSUPPORTED},
    {"jd", WORD_UNSUPPORTED},
    {"julian", WORD_UNSUPPORTED},
    {"m", WORD_UNSUPPORTED},
    {"mm", WORD_UNSUPPORTED},
    {"s", WORD_UNSUPPORTED},
    {"y", WORD_UNSUPPORTED},
};

const struct datetime_word *datetime_word(struct slice text)
{
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (ascii_is_word(text, words[i].text))
            return &words[i];
    return NULL;
}

struct scanner {
    const uint8_t *at, *end;
    char *to, *to_end; /* it is full, and the input too long, when they meet */
};

enum { DIGITS = 1, LETTERS = 2 };

static uint8_t peek(const struct scanner *scanner)
{
    return scanner->at < scanner->end ? *scanner->at : 0;
}

static bool next_is(const struct scanner *scanner, int classes, const char *marks)
{
    uint8_t c = peek(scanner);
    if (ascii_is_digit(c))
        return classes & DIGITS;
    return ascii_is_letter(c) ? classes & LETTERS : c && strchr(marks, c);
}

static void take(struct scanner *scanner)
{
    if (scanner->to < scanner->to_end)
        *scanner->to++ = (char)ascii_lower(*scanner->at);
    scanner->at++;
}

static void take_all(struct scanner *scanner, int classes, const char *marks)
{
    while (next_is(scanner, classes, marks))
        take(scanner);
}

static enum field_kind scan_from_digit(struct scanner *scanner)
{
    take_all(scanner, DIGITS, "");
    if (peek(scanner) == ':') {
        take_all(scanner, DIGITS, ":.");
        return FIELD_TIME;
    }
    if (!next_is(scanner, 0, "-/."))
        return FIELD_NUMBER;
    char separator[] = {(char)peek(scanner), 0};
    take(scanner);
    if (!next_is(scanner, DIGITS, "")) {
        take_all(scanner, DIGITS | LETTERS, separator);
        return FIELD_JOINED;
    }
    take_all(scanner, DIGITS, "");
    if (separator[0] == '.' && peek(scanner) != '.')
        return FIELD_NUMBER;
    take_all(scanner, DIGITS, separator);
    return FIELD_JOINED;
}

static enum field_kind scan_from_letter(struct scanner *scanner)
{
    const uint8_t *start = scanner->at;
    take_all(scanner, LETTERS, "");
    /* "utc+3" is one field, but "t1230" is two. */
    if (!next_is(scanner, 0, "-/.") &&
        (!next_is(scanner, DIGITS, "+") || datetime_word(slice_of(start, (size_t)(scanner->at - start)))))
        return FIELD_WORD;
    take_all(scanner, DIGITS | LETTERS, "+-/_.:");
    return FIELD_JOINED;
}

static bool scan_field(struct scanner *scanner, enum field_kind *kind)
{
    if (next_is(scanner, DIGITS, "")) {
        *kind = scan_from_digit(scanner);
    } else if (next_is(scanner, LETTERS, "")) {
        *kind = scan_from_letter(scanner);
    } else if (peek(scanner) == '.') {
        take(scanner);
        take_all(scanner, DIGITS, "");
        *kind = FIELD_NUMBER;
    } else if (next_is(scanner, 0, "+-")) {
        take(scanner);
        while (ascii_is_space(peek(scanner)))
            scanner->at++;
        if (!next_is(scanner, DIGITS | LETTERS, ""))
            return false;
        *kind = next_is(scanner, DIGITS, "") ? FIELD_OFFSET : FIELD_WORD;
        take_all(scanner, *kind == FIELD_OFFSET ? DIGITS : LETTERS, *kind == FIELD_OFFSET ? ":.-" : "");
    } else {
        return false;
    }
    return true;
}

bool datetime_split(struct slice text, struct datetime_fields *fields)
{
    struct scanner scanner = {text.data, text.data + text.size, fields->space,
                              fields->space + sizeof fields->space};
    fields->count = 0;
    while (scanner.at < scanner.end) {
        uint8_t c = peek(&scanner);
        if ((ascii_is_space(c) || (c > ' ' && c <= '~')) && !next_is(&scanner, DIGITS | LETTERS, ".+-")) {
            scanner.at++;
            continue;
        }
        if (fields->count == DATETIME_MAX_FIELDS)
            return false;
        struct datetime_field *field = &fields->list[fields->count++];
        field->text = scanner.to;
        if (!scan_field(&scanner, &field->kind) || scanner.to == scanner.to_end)
            return false;
        *scanner.to++ = 0;
    }
    return true;
}
