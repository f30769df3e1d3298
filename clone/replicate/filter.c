/* A filter is worked out as it is parsed, with nothing skipped, so any one run finds all its faults. */
#include "clone/replicate/filter.h"

#include <ctype.h>
#include <strings.h>

/* AND is then the lower of two, and OR the higher. */
enum truth { NO, UNKNOWN, YES };

struct parser {
    const char *at;
    const char *const *names;
    size_t name_count;
    const struct replica_manifest *manifest; /* NULL if there is nothing to compare */
    const struct partition *partition;
    int depth;
    bool failed;
    struct arena arena;
    struct error *err;
};

static enum truth expected(struct parser *p, const char *what)
{
    if (!p->failed)
        error_describe(p->err, "42601", NULL, "partition-filter needs %s %s%.20s%s", what,
                       *p->at ? "at \"" : "at its end", p->at, *p->at ? "\"" : "");
    p->failed = true;
    return UNKNOWN;
}

static bool is_of_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool take(struct parser *p, const char *token)
{
    size_t size = strlen(token);
    p->at += strspn(p->at, " \t\r\n");
    if (p->failed || strncasecmp(p->at, token, size) != 0 || (is_of_word(*token) && is_of_word(p->at[size])))
        return false;
    p->at += size;
    return true;
}

/* What is between one of `quotes` and the next, where two stand for one; or else a run of `bare` and letters.
 */
static struct slice take_text(struct parser *p, const char *quotes, const char *bare, const char *what)
{
    p->at += strspn(p->at, " \t\r\n");
    const char *at = p->at;
    char quote = *at && strchr(quotes, *at) ? *at++ : '\0';
    char space[64];
    struct buffer text = buffer_over(space, sizeof space);
    for (; *at && (quote ? *at != quote || at[1] == quote : is_of_word(*at) || strchr(bare, *at)); at++) {
        buffer_append_byte(&text, (uint8_t)*at);
        at += *at == quote;
    }
    const char *kept = text.failed ? NULL : arena_string(&p->arena, buffer_slice(&text));
    buffer_free(&text);
    if (!kept || (quote ? *at != quote : !*kept))
        expected(p, what);
    else
        p->at = at + (quote != '\0');
    return slice_of_string(kept ? kept : "");
}

static size_t take_key(struct parser *p)
{
    const char *name = (const char *)take_text(p, "`\"", "", "a partition key").data;
    for (size_t i = 0; i < p->name_count; i++)
        if (strcmp(p->names[i], name) == 0)
            return i;
    if (!p->failed && (p->name_count > 0 || p->manifest)) {
        error_describe(p->err, "42703", NULL, "partition-filter names \"%s\", which is not a partition key",
                       name);
        p->failed = true;
    }
    return 0;
}

/* `accepted` has any of "<=>". */
static enum truth compare_to_literal(struct parser *p, size_t key, const char *accepted)
{
    p->at += strspn(p->at, " \t\r\n");
    if (strncmp(p->at + (*p->at != '\0'), "#{", 2) == 0 || strncmp(p->at, "#{", 2) == 0)
        return expected(p, "a plain value, and not an expression,");
    if (isalpha((unsigned char)*p->at) && strncasecmp(p->at, "true", 4) != 0 &&
        strncasecmp(p->at, "false", 5) != 0)
        return expected(p, "a number or a quoted value");
    struct slice literal = take_text(p, "'\"", "+-.", "a value");
    if (p->failed || !p->manifest)
        return UNKNOWN;
    const struct type *type = p->manifest->table.columns[p->manifest->keys[key]].type;
    const char *text = p->partition->values[key];
    struct value ours, theirs;
    p->failed = value_from_text(type, NO_TYPMOD, literal, &format_default, &p->arena, &theirs, p->err) != 0 ||
                (text && value_from_text(type, NO_TYPMOD, slice_of_string(text), &format_default, &p->arena,
                                         &ours, p->err) != 0);
    if (p->failed)
        error_context(p->err, "partition-filter");
    if (p->failed || !text)
        return UNKNOWN;
    int order = value_compare(type, &ours, &theirs);
    return strchr(accepted, order < 0 ? '<' : order > 0 ? '>' : '=') ? YES : NO;
}

static enum truth combine(bool is_and, enum truth a, enum truth b)
{
    return (a < b) == is_and ? a : b;
}

static enum truth negate_if(bool negates, enum truth truth)
{
    return negates ? YES - truth : truth;
}

static enum truth parse_condition(struct parser *p)
{
    static const char *const operators[][2] = {{"<=", "<="}, {">=", ">="}, {"<>", "<>"}, {"!=", "<>"},
                                               {"<", "<"},   {">", ">"},   {"=", "="}};
    size_t key = take_key(p);
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (take(p, operators[i][0]))
            return compare_to_literal(p, key, operators[i][1]);
    bool is_test = take(p, "is"), negates = take(p, "not");
    enum truth truth = NO;
    if (is_test) {
        truth = !take(p, "null") ? expected(p, "NULL") : p->partition && p->partition->values[key] ? NO : YES;
    } else if (take(p, "between")) {
        truth = compare_to_literal(p, key, ">=");
        truth = take(p, "and") ? combine(true, truth, compare_to_literal(p, key, "<=")) : expected(p, "AND");
    } else if (take(p, "in") && take(p, "(")) {
        do
            truth = combine(false, truth, compare_to_literal(p, key, "="));
        while (take(p, ","));
        truth = take(p, ")") ? truth : expected(p, "a closing bracket");
    } else {
        truth = expected(p, "a comparison, IN, BETWEEN or IS NULL");
    }
    return negate_if(negates, truth);
}

static enum truth parse_chain(struct parser *p, bool is_and);

static enum truth parse_factor(struct parser *p)
{
    bool negates = false;
    while (take(p, "not"))
        negates = !negates;
    if (!take(p, "("))
        return negate_if(negates, parse_condition(p));
    enum truth truth = ++p->depth > FILTER_MAX_DEPTH ? expected(p, "fewer brackets") : parse_chain(p, false);
    p->depth--;
    return take(p, ")") ? negate_if(negates, truth) : expected(p, "a closing bracket");
}

static enum truth parse_chain(struct parser *p, bool is_and)
{
    enum truth truth = is_and ? YES : NO;
    do
        truth = combine(is_and, truth, is_and ? parse_factor(p) : parse_chain(p, true));
    while (take(p, is_and ? "and" : "or"));
    return truth;
}

static int evaluate(struct parser *p)
{
    if (strlen(p->at) > FILTER_MAX_BYTES)
        return error_set(p->err, "54000", NULL, "partition-filter is longer than %d bytes", FILTER_MAX_BYTES);
    enum truth truth = parse_chain(p, false);
    if (*p->at)
        expected(p, "AND or OR");
    arena_free(&p->arena);
    return p->failed ? -1 : truth == YES;
}

int filter_check(const char *filter, const char *const *keys, size_t key_count, struct error *err)
{
    return evaluate(&(struct parser){filter, keys, key_count, .err = err}) < 0 ? -1 : 0;
}

int filter_takes(const char *filter, const struct replica_manifest *manifest,
                 const struct partition *partition, struct error *err)
{
    const char *names[REPLICA_MAX_KEYS];
    for (size_t i = 0; i < manifest->key_count; i++)
        names[i] = manifest->table.columns[manifest->keys[i]].name;
    return evaluate(&(struct parser){filter, names, manifest->key_count, manifest, partition, .err = err});
}
