/* Chooses a match, and shares it out among the groups. Without back-references every part that PCRE2 accepts
 * can be shared out, so the first choice always stands. With them, the others are tried in turn. */
#include <sys/param.h>

#include "sql/functions/implementation.h"
#include "sql/functions/regex/program.h"
#include "types/text.h"

static const struct regex_span NO_SPAN = {REGEX_NOWHERE, REGEX_NOWHERE};

static bool assign(struct search *search, struct part *part, struct regex_span span);

static bool covers(struct search *search, struct part *part, struct regex_span span)
{
    return regex_part_end(search, part, span.start, (struct regex_span){span.end, span.end}, true) ==
           span.end;
}

/* Gives the part's most preferred end among `ends`, and takes it and those before it out of them. */
static size_t next_end(struct search *search, struct part *part, size_t from, struct regex_span *ends)
{
    bool shortest = part->traits & PREFERS_SHORT;
    size_t end =
        ends->start > ends->end ? REGEX_NOWHERE : regex_part_end(search, part, from, *ends, shortest);
    if (end == REGEX_NOWHERE || end == (shortest ? ends->end : ends->start))
        *ends = (struct regex_span){1, 0};
    else if (shortest)
        ends->start = end + 1;
    else
        ends->end = end - 1;
    return end;
}

static void clear_groups(struct search *search, const struct part *part)
{
    for (; part; part = part->second) {
        if (part->kind == PART_GROUP)
            search->spans[part->group] = NO_SPAN;
        clear_groups(search, part->first);
    }
}

static bool assign_sequence(struct search *search, struct part *part, struct regex_span span)
{
    struct regex_span ends = span;
    for (size_t middle; (middle = next_end(search, part->first, span.start, &ends)) != REGEX_NOWHERE;) {
        struct regex_span front = {span.start, middle}, back = {middle, span.end};
        if (covers(search, part->second, back) && assign(search, part->first, front) &&
            assign(search, part->second, back))
            return true;
        clear_groups(search, part);
    }
    return false;
}

struct round {
    size_t start;
    struct regex_span ends; /* not yet tried */
};

/* A round may be empty only at the end of the text, or where the loop could not otherwise run often enough.
 */
static struct round begin_round(const struct part *loop, size_t done, size_t start, size_t end)
{
    size_t least = (size_t)MAX(loop->least, 1), number = done + 1;
    bool may_be_empty = start == end || (number < least && least - number >= end - start);
    bool is_last = loop->most != REGEX_UNBOUNDED && number == (size_t)loop->most;
    return (struct round){start, {is_last ? end : start + !may_be_empty, end}};
}

/* Searches depth first for a run of rounds that covers the span. The last round's groups stay. */
static bool assign_rounds(struct search *search, struct part *loop, struct regex_span span,
                          struct buffer *stack)
{
    struct round round = begin_round(loop, 0, span.start, span.end);
    for (;;) {
        size_t end = next_end(search, loop->first, round.start, &round.ends),
               done = stack->size / sizeof round;
        if (end == REGEX_NOWHERE && (done == 0 || search->failed))
            return false;
        if (end == REGEX_NOWHERE) {
            stack->size -= sizeof round;
            memcpy(&round, stack->data + stack->size, sizeof round);
            continue;
        }
        bool finishes = end == span.end && done + 1 >= (size_t)loop->least;
        clear_groups(search, loop);
        if ((finishes || loop->traits & HAS_REFERENCE) &&
            !assign(search, loop->first, (struct regex_span){round.start, end}))
            continue;
        if (finishes)
            return true;
        result_append(search->call, stack, slice_of(&round, sizeof round));
        if (stack->failed)
            search->failed = error_no_memory(search->call->err) != 0;
        round = begin_round(loop, done + 1, end, span.end);
    }
}

/* Over no text, a greedy loop runs once if it can, and a lazy one does not. */
static bool assign_loop(struct search *search, struct part *loop, struct regex_span span)
{
    bool may_skip = loop->least == 0 && span.start == span.end;
    if (may_skip && loop->first->traits & PREFERS_SHORT)
        return true;
    struct buffer stack = {0};
    bool assigned = assign_rounds(search, loop, span, &stack);
    buffer_free(&stack);
    if (!assigned)
        clear_groups(search, loop);
    return assigned || may_skip;
}

static int32_t take_folded(const struct search *search, struct parser *text)
{
    int32_t code = regex_read_character(text);
    return search->regex->flags & REGEX_ANY_CASE ? regex_lower(search->regex->flags, code) : code;
}

static bool repeats_group(struct search *search, const struct part *reference, struct regex_span span)
{
    struct regex_span group = search->spans[reference->group];
    if (group.start == REGEX_NOWHERE || group.start == group.end)
        return group.start != REGEX_NOWHERE && span.start == span.end;
    const uint8_t *text = search->text.data;
    struct parser copy = {text + span.start, text + span.end};
    int64_t count = 0;
    for (; copy.at < copy.end; count++)
        for (struct parser original = {text + group.start, text + group.end}; original.at < original.end;)
            if (copy.at == copy.end || take_folded(search, &original) != take_folded(search, &copy))
                return false;
    return count >= reference->least && (count <= reference->most || reference->most == REGEX_UNBOUNDED);
}

/* PCRE2 has found that the part covers the span. */
static bool assign(struct search *search, struct part *part, struct regex_span span)
{
    if (!(part->traits & (HAS_GROUP | HAS_REFERENCE)))
        return true;
    switch (part->kind) {
    case PART_SEQUENCE:
        return assign_sequence(search, part, span);
    case PART_CHOICE:
        for (; part; part = part->second)
            if (covers(search, part->first, span) && assign(search, part->first, span))
                return true;
        return false;
    case PART_GROUP:
        if (!assign(search, part->first, span))
            return false;
        search->spans[part->group] = span;
        return true;
    case PART_LOOP:
        return assign_loop(search, part, span);
    case PART_REFERENCE:
        return repeats_group(search, part, span);
    default:
        return true;
    }
}

static bool match_at(struct search *search, size_t start, bool needs_groups)
{
    struct part *whole = search->regex->whole;
    struct regex_span ends = {start, search->text.size};
    for (size_t end; (end = next_end(search, whole, start, &ends)) != REGEX_NOWHERE;) {
        search->spans[0] = (struct regex_span){start, end};
        for (size_t group = 1; group <= search->regex->group_count; group++)
            search->spans[group] = NO_SPAN;
        if (!needs_groups || assign(search, whole, search->spans[0]))
            return true;
    }
    return false;
}

int regex_find(const struct call *call, struct regex *regex, struct slice text, size_t from,
               enum regex_detail detail, struct regex_span *spans)
{
    struct search search = {call, regex, text, spans, .exact_start = true};
    size_t first = from;
    bool has_reference = regex->whole->traits & HAS_REFERENCE, found = false;
    while (!found && !search.failed && from <= text.size &&
           (from = regex_first_start(&search, from)) != REGEX_NOWHERE) {
        found = (detail == REGEX_WHETHER && !has_reference) ||
                match_at(&search, from, detail == REGEX_GROUPS || has_reference);
        from += from < text.size ? utf8_size(text.data[from]) : 1;
    }
    /* Whether PostgreSQL looks that far depends on how its search has gone. */
    if (found && has_reference && spans[0].start == text.size && spans[0].start > first)
        return regex_unsupported(call->err, "a back-reference that matches nothing at the end of the text");
    return search.failed ? -1 : found;
}
