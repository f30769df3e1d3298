/* A recursive descent. After the first fault every function gives a stand-in, so only the end checks. */
#include "types/ascii.h"
#include "types/jsonpath.h"
#include "types/methods.h"
#include "types/numeric.h"

struct parser {
    const uint8_t *at, *end;
    struct arena *arena;
    struct error *err;
    bool failed;
    int step_count, filters, subscripts;
    struct path_step stand_in;
};

static void fail(struct parser *parser, const char *sqlstate, const char *message)
{
    if (!parser->failed)
        error_describe(parser->err, sqlstate, NULL, "%s", message);
    parser->failed = true;
    parser->at = parser->end;
}

static void require(struct parser *parser, bool holds)
{
    if (!holds)
        fail(parser, "42601", "syntax error in jsonpath input");
}

/* For a call that describes its own failure. */
static bool succeeded(struct parser *parser, int status)
{
    parser->failed |= status != 0;
    parser->at = parser->failed ? parser->end : parser->at;
    return status == 0;
}

/* The limit on steps and parentheses also bounds every recursion over a path. */
static void count_step(struct parser *parser)
{
    if (++parser->step_count > PATH_MAX_STEPS && !parser->failed)
        succeeded(parser,
                  error_set(parser->err, "54001", NULL, "jsonpath has more than %d steps", PATH_MAX_STEPS));
}

static struct path_step *make(struct parser *parser, enum path_kind kind, struct path_step *left,
                              struct path_step *right)
{
    count_step(parser);
    struct path_step *step = parser->failed ? NULL : arena_array(parser->arena, 1, sizeof *step);
    if (!step) {
        fail(parser, "53200", "out of memory");
        parser->stand_in = (struct path_step){PATH_ROOT};
        return &parser->stand_in;
    }
    *step = (struct path_step){kind, left, right};
    return step;
}

static uint8_t peek(struct parser *parser)
{
    while (parser->at < parser->end && ascii_is_space(*parser->at))
        parser->at++;
    if (parser->end - parser->at >= 2 && memcmp(parser->at, "/*", 2) == 0)
        fail(parser, "0A000", "comments in a jsonpath are not supported");
    return parser->at < parser->end ? *parser->at : 0;
}

/* The word that starts just here. */
static struct slice word_at(struct parser *parser)
{
    const uint8_t *end = parser->at;
    while (end < parser->end && !ascii_is_space(*end) && !strchr("?%$.[]{}()|&!=<>@#,*:-+/\"\\", *end))
        end++;
    if (end < parser->end && *end == '\\') {
        fail(parser, "0A000", "escapes outside quotes in a jsonpath are not supported");
        return slice_of(parser->end, 0);
    }
    return slice_of(parser->at, (size_t)(end - parser->at));
}

/* A word, in any case, or a mark. */
static bool take(struct parser *parser, const char *token)
{
    size_t size = strlen(token);
    bool found = peek(parser) && (ascii_is_letter(*token) ? ascii_is_word(word_at(parser), token)
                                                          : (size_t)(parser->end - parser->at) >= size &&
                                                                memcmp(parser->at, token, size) == 0);
    parser->at += found ? size : 0;
    return found;
}

static struct slice read_string(struct parser *parser)
{
    struct slice text = slice_of("", 0);
    require(parser, peek(parser) == '"');
    struct json json = json_of(slice_of(parser->at, (size_t)(parser->end - parser->at)));
    struct json_value string = json_read(&json);
    if (string.kind != JSON_STRING)
        fail(parser, "0A000", "a string in a jsonpath is supported only as JSON would write it");
    else if (succeeded(parser, json_value_text(&string, parser->arena, &text, parser->err)))
        parser->at = json.at;
    return text;
}

static struct slice read_name(struct parser *parser)
{
    if (parser->at < parser->end && *parser->at == '"')
        return read_string(parser);
    struct slice word = word_at(parser);
    parser->at += word.size;
    return word;
}

static struct path_step *make_literal(struct parser *parser, struct buffer *source)
{
    struct path_step *step = make(parser, PATH_LITERAL, NULL, NULL);
    struct value kept;
    if (!parser->failed && succeeded(parser, value_from_buffer(source, parser->arena, &kept, parser->err))) {
        struct json json = json_of(value_slice(&kept));
        step->literal = json_read(&json);
    } else {
        buffer_free(source);
    }
    return step;
}

static struct path_step *make_number(struct parser *parser, struct slice text, bool negated)
{
    struct value number;
    struct buffer source = {0};
    if (!parser->failed &&
        succeeded(parser, value_from_text(&type_numeric, NO_TYPMOD, text, &format_default, parser->arena,
                                          &number, parser->err)) &&
        (!negated || succeeded(parser, numeric_negate(&number, parser->arena, &number, parser->err))))
        value_to_text(&type_numeric, &number, &format_default, &source);
    return make_literal(parser, &source);
}

static size_t pass_digits(struct parser *parser)
{
    const uint8_t *first = parser->at;
    while (parser->at < parser->end && ascii_is_digit(*parser->at))
        parser->at++;
    return (size_t)(parser->at - first);
}

static bool pass_one_of(struct parser *parser, const char *marks)
{
    bool found = parser->at < parser->end && strchr(marks, *parser->at);
    parser->at += found;
    return found;
}

static struct path_step *read_number(struct parser *parser)
{
    const uint8_t *first = parser->at;
    size_t digits = pass_digits(parser);
    require(parser, digits < 2 || *first != '0');
    require(parser, digits + (pass_one_of(parser, ".") ? pass_digits(parser) : 0) > 0);
    if (pass_one_of(parser, "eE")) {
        pass_one_of(parser, "+-");
        require(parser, pass_digits(parser) > 0);
    }
    require(parser, word_at(parser).size == 0);
    return make_number(parser, slice_of(first, (size_t)(parser->at - first)), false);
}

static struct path_step *read_binary(struct parser *parser, int level);

/* A predicate that an accessor follows is a value. */
static struct path_step *expect(struct parser *parser, struct path_step *step, bool predicate)
{
    require(parser, predicate == (path_is_predicate(step) && !step->next));
    return step;
}

static struct path_step *read_enclosed(struct parser *parser)
{
    require(parser, take(parser, "("));
    count_step(parser);
    struct path_step *inner = parser->failed ? make(parser, PATH_ROOT, NULL, NULL) : read_binary(parser, 0);
    require(parser, take(parser, ")"));
    return inner;
}

static int32_t read_level(struct parser *parser)
{
    if (take(parser, "last"))
        return PATH_LAST_LEVEL;
    const uint8_t *first = parser->at;
    size_t digits = pass_digits(parser);
    require(parser, digits > 0 && digits < 10 && (digits == 1 || *first != '0'));
    int32_t level = 0;
    for (size_t i = 0; !parser->failed && i < digits; i++)
        level = level * 10 + (first[i] - '0');
    return level;
}

static struct path_step *read_after_dot(struct parser *parser)
{
    struct path_step *step = make(parser, PATH_MEMBER, NULL, NULL);
    if (take(parser, "**")) {
        bool bounded = take(parser, "{");
        step->kind = PATH_DESCENDANTS;
        step->first_level = bounded ? read_level(parser) : 0;
        step->last_level = !bounded             ? PATH_LAST_LEVEL
                           : take(parser, "to") ? read_level(parser)
                                                : step->first_level;
        require(parser, !bounded || take(parser, "}"));
        return step;
    }
    if (take(parser, "*")) {
        step->kind = PATH_ALL_MEMBERS;
        return step;
    }
    uint8_t first = peek(parser);
    step->text = read_name(parser);
    require(parser, first == '"' || (step->text.size && !ascii_is_digit(first)));
    if (first == '"' || !take(parser, "("))
        return step;
    if (ascii_is_word(step->text, "datetime") || ascii_is_word(step->text, "keyvalue"))
        fail(parser, "0A000", "the jsonpath methods datetime() and keyvalue() are not supported");
    for (enum path_kind method = PATH_TYPE; method <= PATH_CEILING; method++)
        if (ascii_is_word(step->text, path_kind_name(method)))
            step->kind = method;
    require(parser, step->kind != PATH_MEMBER && take(parser, ")"));
    return step;
}

static struct path_step *read_subscripts(struct parser *parser)
{
    bool all = take(parser, "*");
    struct path_step *step = make(parser, all ? PATH_ALL_ELEMENTS : PATH_SUBSCRIPTS, NULL, NULL),
                     **last = &step->left;
    parser->subscripts++;
    for (bool more = !all; more && !parser->failed; more = take(parser, ",")) {
        struct path_step *from = expect(parser, read_binary(parser, 0), false);
        *last = make(parser, PATH_RANGE, from,
                     take(parser, "to") ? expect(parser, read_binary(parser, 0), false) : NULL);
        last = &(*last)->next;
    }
    parser->subscripts--;
    require(parser, take(parser, "]"));
    return step;
}

static struct path_step *read_accessors(struct parser *parser, struct path_step *first)
{
    for (struct path_step *last = first; !parser->failed;) {
        if (last->next) {
            last = last->next;
        } else if (take(parser, ".")) {
            last->next = read_after_dot(parser);
        } else if (take(parser, "[")) {
            last->next = read_subscripts(parser);
        } else if (take(parser, "?")) {
            parser->filters++;
            last->next = make(parser, PATH_FILTER, expect(parser, read_enclosed(parser), true), NULL);
            parser->filters--;
        } else {
            break;
        }
    }
    return first;
}

static struct path_step *read_primary(struct parser *parser)
{
    uint8_t first = peek(parser);
    struct buffer source = {0};
    if (ascii_is_digit(first) || first == '.')
        return read_number(parser);
    if (take(parser, "$")) {
        const uint8_t *start = parser->at;
        struct slice name = read_name(parser);
        struct path_step *step = make(parser, parser->at == start ? PATH_ROOT : PATH_VARIABLE, NULL, NULL);
        step->text = name;
        return step;
    }
    if (take(parser, "@") || take(parser, "last")) {
        if (!(first == '@' ? parser->filters : parser->subscripts))
            fail(parser, "42601",
                 first == '@' ? "@ is not allowed in root expressions"
                              : "LAST is allowed only in array subscripts");
        return make(parser, first == '@' ? PATH_CURRENT : PATH_LAST, NULL, NULL);
    }
    struct slice text = read_name(parser);
    if (first == '"')
        json_append_quoted(text, &source);
    else
        buffer_append(&source, text.data, text.size);
    require(parser, first == '"' || slice_equal(text, slice_of_string("null")) ||
                        slice_equal(text, slice_of_string("true")) ||
                        slice_equal(text, slice_of_string("false")));
    return make_literal(parser, &source);
}

static struct path_step *read_exists(struct parser *parser)
{
    return make(parser, PATH_EXISTS, expect(parser, read_enclosed(parser), false), NULL);
}

/* A sign is folded into a number that follows it. */
static struct path_step *read_unary(struct parser *parser)
{
    bool negative = take(parser, "-");
    if (negative || take(parser, "+")) {
        count_step(parser);
        struct path_step *operand = expect(parser, read_unary(parser), false);
        if (operand->literal.kind == JSON_NUMBER && !operand->next)
            return make_number(parser, operand->literal.text, negative);
        return make(parser, negative ? PATH_MINUS : PATH_PLUS, operand, NULL);
    }
    if (take(parser, "!"))
        return make(
            parser, PATH_NOT,
            take(parser, "exists") ? read_exists(parser) : expect(parser, read_enclosed(parser), true), NULL);
    if (take(parser, "exists"))
        return read_exists(parser);
    if (peek(parser) != '(')
        return read_accessors(parser, read_primary(parser));
    struct path_step *inner = read_enclosed(parser);
    if (!take(parser, "is"))
        return read_accessors(parser, inner);
    require(parser, take(parser, "unknown"));
    return make(parser, PATH_IS_UNKNOWN, expect(parser, inner, true), NULL);
}

static struct path_step *read_like(struct parser *parser, struct path_step *left)
{
    struct path_step *step = make(parser, PATH_LIKE_REGEX, left, NULL);
    step->text = read_string(parser);
    struct slice flags = take(parser, "flag") ? read_string(parser) : slice_of("", 0);
    for (size_t i = 0; i < flags.size; i++)
        if (!strchr("ismq", flags.data[i]))
            fail(parser, flags.data[i] == 'x' ? "0A000" : "42601",
                 "like_regex takes only the flags i, s, m and q");
    char *to = step->flags;
    for (const char *flag = "ismq"; *flag; flag++)
        if (memchr(flags.data, *flag, flags.size))
            *to++ = *flag;
    return step;
}

/* Levels count up from the loosest operators. */
static struct path_step *read_binary(struct parser *parser, int level)
{
    static const enum path_kind levels[][2] = {{PATH_OR, PATH_OR},
                                               {PATH_AND, PATH_AND},
                                               {PATH_EQ, PATH_GT},
                                               {PATH_ADD, PATH_SUBTRACT},
                                               {PATH_MULTIPLY, PATH_MODULO}};
    if (level == COUNT_OF(levels))
        return read_unary(parser);
    struct path_step *left = read_binary(parser, level + 1);
    enum path_kind first = levels[level][0];
    for (enum path_kind kind = first; kind <= levels[level][1];) {
        if (!take(parser, path_kind_name(kind)) && !(kind == PATH_NE && take(parser, "<>"))) {
            kind++;
            continue;
        }
        bool logical = kind <= PATH_AND;
        expect(parser, left, logical);
        left = make(parser, kind, left, expect(parser, read_binary(parser, level + 1), logical));
        kind = first;
    }
    if (first == PATH_EQ && take(parser, "like_regex"))
        return read_like(parser, expect(parser, left, false));
    if (first != PATH_EQ || !take(parser, "starts"))
        return left;
    require(parser, take(parser, "with"));
    struct path_step *prefix = read_primary(parser);
    require(parser, prefix->kind == PATH_VARIABLE || prefix->literal.kind == JSON_STRING);
    return make(parser, PATH_STARTS_WITH, expect(parser, left, false), prefix);
}

int path_parse(struct slice text, struct arena *arena, struct path *path, struct error *err)
{
    struct parser parser = {text.data, text.data + text.size, arena, err};
    if (!peek(&parser) && !parser.failed)
        return error_set(err, "22P02", NULL, "invalid input syntax for type jsonpath: \"%.*s\"",
                         QUOTED(text));
    path->strict = !take(&parser, "lax") && take(&parser, "strict");
    struct path_step *first = read_binary(&parser, 0);
    require(&parser, !peek(&parser));
    path->first = parser.failed ? NULL : first;
    return parser.failed ? -1 : 0;
}
