/* The grammar of "advanced regular expressions" in PostgreSQL's manual, and its rules of preference. */
#include <stdio.h>

#include "sql/functions/regex/syntax.h"
#include "types/ascii.h"

enum { PREFERENCE = PREFERS_LONG | PREFERS_SHORT, MAX_COUNT = 255 };

static const char BAD_COUNT[] = "invalid repetition count(s)", OPEN_GROUP[] = "parentheses () not balanced",
                  BAD_OPERAND[] = "quantifier operand invalid";

bool regex_apply_flag(int32_t letter, unsigned *flags)
{
    enum { NEWLINE = REGEX_NEWLINE_STOPS | REGEX_NEWLINE_ANCHORS };
    static const struct {
        char letter;
        unsigned cleared, set;
    } letters[] = {
        {'b', REGEX_LITERAL, REGEX_OLD_SYNTAX},
        {'c', REGEX_ANY_CASE, 0},
        {'e', REGEX_LITERAL, REGEX_OLD_SYNTAX},
        {'i', 0, REGEX_ANY_CASE},
        {'m', 0, NEWLINE},
        {'n', 0, NEWLINE},
        {'p', NEWLINE, REGEX_NEWLINE_STOPS},
        {'q', REGEX_OLD_SYNTAX, REGEX_LITERAL},
        {'s', NEWLINE, 0},
        {'t', REGEX_EXPANDED, 0},
        {'w', NEWLINE, REGEX_NEWLINE_ANCHORS},
        {'x', 0, REGEX_EXPANDED},
    };
    for (size_t i = 0; i < COUNT_OF(letters); i++) {
        if (letters[i].letter == letter) {
            *flags = (*flags & ~letters[i].cleared) | letters[i].set;
            return true;
        }
    }
    return false;
}

/* The traits of one thing followed by another. The first preference is the whole's. */
static unsigned combine(unsigned first, unsigned second)
{
    unsigned both = first | second;
    return (both & ~PREFERENCE) | ((both & PREFERENCE) == PREFERENCE ? MIXED : 0) |
           (first & PREFERENCE ? first & PREFERENCE : second & PREFERENCE);
}

static bool is_plain(unsigned traits)
{
    return !(traits & ~PREFERENCE);
}

/* Takes the buffer for the part's source, and frees it. */
static struct part *make_part(struct parser *parser, struct part part, struct buffer *source)
{
    part.source = source->failed ? NULL : arena_string(parser->arena, buffer_slice(source));
    buffer_free(source);
    struct part *made = part.source ? arena_copy(parser->arena, &part, sizeof part) : NULL;
    if (!made)
        (void)regex_too_complex(parser->err);
    return made;
}

static struct part *wrap(struct parser *parser, struct part part, const char *before, const char *inside,
                         const char *after)
{
    struct buffer source = {0};
    buffer_printf(&source, "%s%s%s", before, inside, after);
    return make_part(parser, part, &source);
}

static struct part *sequence(struct parser *parser, struct part *first, struct part *second)
{
    if (!first || !second)
        return NULL;
    if (!*first->source || !*second->source)
        return *first->source ? first : second;
    struct part both = {PART_SEQUENCE, combine(first->traits, second->traits), NULL, first, second};
    return wrap(parser, both, "", first->source, second->source);
}

/* The next byte that is not a comment or, in the expanded syntax, space. 0 at the end. */
static uint8_t peek(struct parser *parser)
{
    bool expanded = parser->flags & REGEX_EXPANDED;
    while (parser->at < parser->end) {
        uint8_t closer = expanded && *parser->at == '#' ? '\n' : regex_take(parser, "(?#") ? ')' : 0;
        const uint8_t *close =
            closer ? memchr(parser->at, closer, (size_t)(parser->end - parser->at)) : parser->at;
        if (!closer && !(expanded && ascii_is_space(*parser->at)))
            return *parser->at;
        parser->at = close ? close + 1 : parser->end;
    }
    return 0;
}

struct quantifier {
    int least, most;
    unsigned preference; /* {2} has none of its own */
};

/* A brace that no digit follows is an ordinary character. */
static bool at_quantifier(struct parser *parser)
{
    uint8_t next = peek(parser);
    if (next != '{')
        return next && strchr("*+?", next);
    const uint8_t *brace = parser->at++;
    bool counted = (parser->flags & REGEX_EXPANDED || parser->at == parser->end || *parser->at != '(') &&
                   ascii_is_digit(peek(parser));
    parser->at = brace;
    return counted;
}

static int read_count(struct parser *parser)
{
    int count = 0;
    while (ascii_is_digit(peek(parser)) && count <= MAX_COUNT)
        count = count * 10 + (*parser->at++ - '0');
    return count > MAX_COUNT ? -1 : count;
}

static int read_quantifier(struct parser *parser, struct quantifier *quantifier)
{
    *quantifier = (struct quantifier){1, 1, 0};
    if (!at_quantifier(parser))
        return 0;
    uint8_t mark = *parser->at++;
    bool ranged = true;
    *quantifier = (struct quantifier){mark == '+', mark == '?' ? 1 : REGEX_UNBOUNDED};
    if (mark == '{') {
        quantifier->least = quantifier->most = read_count(parser);
        ranged = regex_take(parser, ",");
        if (ranged)
            quantifier->most = ascii_is_digit(peek(parser)) ? read_count(parser) : REGEX_UNBOUNDED;
        if (!peek(parser))
            return regex_invalid(parser, "braces {} not balanced");
        if (quantifier->least < 0 || quantifier->least > quantifier->most || !regex_take(parser, "}"))
            return regex_invalid(parser, BAD_COUNT);
    }
    bool lazy = regex_take(parser, "?");
    quantifier->preference = !ranged ? 0 : lazy ? PREFERS_SHORT : PREFERS_LONG;
    return 0;
}

static struct part *repeat(struct parser *parser, struct part part, const struct part *atom, int least,
                           int most)
{
    char after[32];
    if (most == REGEX_UNBOUNDED)
        snprintf(after, sizeof after, LOOP_CLOSE "{%d,}", least);
    else
        snprintf(after, sizeof after, "{%d,%d}", least, most);
    part.least = least;
    part.most = most;
    return wrap(parser, part, most == REGEX_UNBOUNDED ? LOOP_OPEN : "", atom->source, after);
}

/* Only the last round of a loop sets its groups, so a loop that must run is its last round and the rest. */
static struct part *quantify(struct parser *parser, struct part *atom, struct quantifier quantifier,
                             bool is_reference)
{
    int least = quantifier.least, most = quantifier.most;
    unsigned traits = combine(quantifier.preference, atom->traits);
    if (most == 0)
        return wrap(parser, (struct part){PART_PLAIN}, "", "", "");
    if (least == 1 && most == 1 && traits == atom->traits)
        return atom;
    if (is_reference) {
        atom->traits = traits;
        atom->least = least;
        atom->most = most;
        return atom;
    }
    if (!(traits & (HAS_GROUP | HAS_REFERENCE)))
        return repeat(parser, (struct part){PART_PLAIN, traits}, atom, least, most);
    if (least == 0 || traits & HAS_REFERENCE)
        return repeat(parser, (struct part){PART_LOOP, traits, NULL, atom}, atom, least, most);
    return sequence(parser,
                    repeat(parser, (struct part){PART_PLAIN, traits & PREFERENCE}, atom, least - 1,
                           most - (most != REGEX_UNBOUNDED)),
                    atom);
}

static struct part *read_choice(struct parser *parser);

static struct part *read_enclosed(struct parser *parser)
{
    struct part *inner = read_choice(parser);
    if (inner && !regex_take(parser, ")")) {
        (void)regex_invalid(parser, OPEN_GROUP);
        return NULL;
    }
    return inner;
}

static struct part *read_group(struct parser *parser)
{
    bool marked = regex_take(parser, "?");
    if (marked && !regex_take(parser, ":")) {
        (void)regex_invalid(parser, BAD_OPERAND);
        return NULL;
    }
    size_t group = marked || parser->in_lookaround ? 0 : ++parser->group_count;
    if (group > REGEX_MAX_GROUPS) {
        (void)regex_too_complex(parser->err);
        return NULL;
    }
    struct part *inner = read_enclosed(parser);
    if (!inner)
        return NULL;
    parser->closed[group] = true;
    struct part outer =
        group ? (struct part){PART_GROUP, inner->traits | HAS_GROUP, NULL, inner, .group = group} : *inner;
    return wrap(parser, outer, "(?:", inner->source, ")");
}

static void append_constraint(const struct parser *parser, int32_t letter, struct buffer *source)
{
    static const char letters[] = "AZmMyY", *const forms[] = {"\\A",
                                                              "\\z",
                                                              "(?<!w)(?=w)",
                                                              "(?<=w)(?!w)",
                                                              "(?:(?<!w)(?=w)|(?<=w)(?!w))",
                                                              "(?:(?<=w)(?=w)|(?<!w)(?!w))"};
    for (const char *at = forms[strchr(letters, letter) - letters]; *at; at++) {
        if (*at == 'w')
            regex_append_shorthand(parser, 'w', source);
        else
            buffer_append_byte(source, (uint8_t)*at);
    }
}

/* Anything but a group or a look-around. Returns 1 for a constraint, which takes no quantifier. */
static int read_simple(struct parser *parser, struct part *part, struct buffer *source)
{
    bool lines = parser->flags & REGEX_NEWLINE_ANCHORS;
    struct escape escape = {ESCAPE_CONSTRAINT, regex_take(parser, "[[:<:]]")   ? 'm'
                                               : regex_take(parser, "[[:>:]]") ? 'M'
                                                                               : 0};
    int32_t code = escape.code ? 0 : regex_read_character(parser);
    if (code == '[')
        return regex_read_bracket(parser, source);
    if (code == '.')
        buffer_append_string(source, parser->flags & REGEX_NEWLINE_STOPS ? "[^\\n]" : ".");
    else if (code == '^' || code == '$')
        buffer_append_string(source,
                             code == '^' ? (lines ? "(?<![^\\n])" : "\\A") : (lines ? "(?![^\\n])" : "\\z"));
    if (source->size)
        return code != '.';
    if (code)
        escape = (struct escape){ESCAPE_CHARACTER, code};
    if (code == '\\' && regex_read_escape(parser, &escape) != 0)
        return -1;
    if (escape.kind == ESCAPE_REFERENCE) {
        if (parser->in_lookaround || !parser->closed[escape.code])
            return regex_invalid(parser, "invalid backreference number");
        *part =
            (struct part){PART_REFERENCE, HAS_REFERENCE, .least = 1, .most = 1, .group = (size_t)escape.code};
        buffer_append_string(source, LOOP_OPEN "." LOOP_CLOSE "*");
    } else if (escape.kind == ESCAPE_CONSTRAINT) {
        append_constraint(parser, escape.code, source);
    } else if (escape.kind == ESCAPE_CLASS) {
        regex_append_shorthand(parser, escape.code, source);
    } else {
        regex_append_character(parser, escape.code, source);
    }
    return escape.kind == ESCAPE_CONSTRAINT;
}

/* An atom with its quantifier, or a constraint. */
static struct part *read_piece(struct parser *parser)
{
    static const char *const lookarounds[] = {"(?=", "(?!", "(?<=", "(?<!"};
    if (at_quantifier(parser)) {
        (void)regex_invalid(parser, BAD_OPERAND);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(lookarounds); i++) {
        if (!regex_take(parser, lookarounds[i]))
            continue;
        bool outer = parser->in_lookaround;
        parser->in_lookaround = true;
        struct part *inner = read_enclosed(parser);
        parser->in_lookaround = outer;
        return inner ? wrap(parser, (struct part){PART_PLAIN}, lookarounds[i], inner->source, ")") : NULL;
    }
    struct part simple = {PART_PLAIN}, *atom;
    if (regex_take(parser, "(")) {
        atom = read_group(parser);
    } else {
        struct buffer source = {0};
        int status = read_simple(parser, &simple, &source);
        atom = status < 0 ? NULL : make_part(parser, simple, &source);
        buffer_free(&source);
        if (status != 0)
            return atom;
    }
    struct quantifier quantifier;
    if (!atom || read_quantifier(parser, &quantifier) != 0)
        return NULL;
    /* At the end of a branch, PostgreSQL forgets {1,1} after a group that has no preference of its own. */
    if (quantifier.least == 1 && quantifier.most == 1 && atom->traits &&
        !(atom->traits & (PREFERENCE | MIXED)) && strchr("|)", peek(parser)))
        return atom;
    return quantify(parser, atom, quantifier, simple.kind == PART_REFERENCE);
}

static bool enter(struct parser *parser)
{
    if (++parser->depth > REGEX_MAX_DEPTH)
        (void)regex_too_complex(parser->err);
    return parser->depth <= REGEX_MAX_DEPTH;
}

/* A run of pieces is one part for as long as it is plain. The piece that ends the run is a part of its own,
 * and the rest is read in the same way. */
static struct part *read_branch(struct parser *parser)
{
    struct part run = {PART_PLAIN}, *piece = NULL;
    struct buffer source = {0};
    while (!piece && peek(parser) && !strchr("|)", *parser->at)) {
        if (!(piece = read_piece(parser))) {
            buffer_free(&source);
            return NULL;
        }
        if (is_plain(combine(run.traits, piece->traits))) {
            run.traits |= piece->traits;
            buffer_append_string(&source, piece->source);
            piece = NULL;
        }
    }
    struct part *first = make_part(parser, run, &source);
    if (!piece || !first)
        return first;
    struct part *rest = enter(parser) ? read_branch(parser) : NULL;
    parser->depth--;
    return sequence(parser, first, sequence(parser, piece, rest));
}

/* A choice prefers the longest. Its branches are a list through `second`, unless all are plain. */
static struct part *read_choice(struct parser *parser)
{
    struct part *branch = enter(parser) ? read_branch(parser) : NULL;
    struct part choice = {PART_CHOICE, PREFERS_LONG}, *last = &choice;
    if (!branch || !regex_take(parser, "|")) {
        parser->depth--;
        return branch;
    }
    struct buffer source = {0};
    for (bool more = true; branch; more = regex_take(parser, "|")) {
        choice.traits = combine(choice.traits, branch->traits);
        buffer_printf(&source, "%s%s", branch->source, more ? "|" : "");
        last->first = branch;
        if (!more)
            break;
        last = last->second = wrap(parser, (struct part){PART_CHOICE}, "", "", "");
        branch = last ? read_branch(parser) : NULL;
    }
    parser->depth--;
    if (branch)
        return make_part(parser, choice, &source);
    buffer_free(&source);
    return NULL;
}

/* ***: and ***= and (?flags) can start a pattern. */
static int read_prefixes(struct parser *parser)
{
    if (parser->flags & REGEX_LITERAL)
        return parser->flags & (REGEX_EXPANDED | REGEX_NEWLINE_STOPS | REGEX_NEWLINE_ANCHORS)
                   ? regex_invalid(parser, "invalid argument to regex function")
                   : 0;
    if (regex_take(parser, "***=")) {
        parser->flags = (parser->flags & ~(unsigned)REGEX_OLD_SYNTAX) | REGEX_LITERAL;
        return 0;
    }
    regex_take(parser, "***:");
    if (parser->flags & REGEX_OLD_SYNTAX || parser->end - parser->at < 3 || !ascii_is_letter(parser->at[2]) ||
        !regex_take(parser, "(?"))
        return 0;
    while (parser->at < parser->end && regex_apply_flag(*parser->at, &parser->flags))
        parser->at++;
    return regex_take(parser, ")") ? 0 : regex_invalid(parser, "invalid embedded option");
}

struct part *regex_parse(struct parser *parser)
{
    if (read_prefixes(parser) != 0)
        return NULL;
    if (parser->flags & REGEX_OLD_SYNTAX) {
        (void)regex_unsupported(parser->err, "the flag b or e");
        return NULL;
    }
    if (parser->flags & REGEX_LITERAL) {
        struct buffer source = {0};
        while (parser->at < parser->end)
            regex_append_character(parser, regex_read_character(parser), &source);
        return make_part(parser, (struct part){PART_PLAIN}, &source);
    }
    struct part *whole = read_choice(parser);
    if (whole && peek(parser)) {
        (void)regex_invalid(parser, OPEN_GROUP);
        return NULL;
    }
    return whole;
}
