/* The operators and functions that take a regular expression. */
#include <inttypes.h>

#include "sql/functions/elements.h"
#include "sql/functions/letter_case.h"
#include "sql/functions/regex/regex.h"
#include "sql/functions/regex/similar.h"
#include "types/text.h"

/* The matches of the second argument in the first. */
struct matches {
    const struct call *call;
    struct slice text;
    unsigned flags;
    bool global;
    struct regex *regex;
    size_t from;
    struct regex_span spans[1 + REGEX_MAX_GROUPS];
};

static void begin(struct matches *matches, const struct call *call)
{
    matches->call = call;
    matches->text = arg_slice(call, 0);
    matches->flags = letter_case_is_ascii(call) ? REGEX_ASCII : 0;
    matches->global = false;
    matches->from = 0;
}

static int compile(struct matches *matches, struct slice pattern)
{
    return (matches->regex = regex_compile(matches->call, pattern, matches->flags)) ? 0 : -1;
}

/* Reads the flags, if the call has an argument at `index`, and compiles. */
static int compile_with_flags(struct matches *matches, size_t index, bool allows_global)
{
    const struct call *call = matches->call;
    struct slice flags = index < call->routine->arg_count ? arg_slice(call, index) : slice_of("", 0);
    for (const uint8_t *at = flags.data; at < flags.data + flags.size; at++) {
        matches->global |= *at == 'g';
        if (*at != 'g' && !regex_apply_flag(*at, &matches->flags))
            return error_set(call->err, "22023", NULL, "invalid regular expression option: \"%.*s\"",
                             (int)utf8_size(*at), (const char *)at);
    }
    if (matches->global && !allows_global)
        return error_set(call->err, "22023", NULL, "%s() does not support the \"global\" option",
                         call->routine->name);
    return compile(matches, arg_slice(call, 1));
}

/* After an empty match, the search goes on one character later. */
static int next_match(struct matches *matches, enum regex_detail detail)
{
    struct slice text = matches->text;
    int found = regex_find(matches->call, matches->regex, text, matches->from, detail, matches->spans);
    if (found == 1 && detail != REGEX_WHETHER) {
        size_t end = matches->spans[0].end;
        matches->from = end + (end > matches->spans[0].start ? 0
                               : end < text.size             ? utf8_size(text.data[end])
                                                             : 1);
    }
    return found;
}

static struct value span_value(const struct matches *matches, struct regex_span span)
{
    return span.start == REGEX_NOWHERE ? value_null()
                                       : value_bytes(matches->text.data + span.start, span.end - span.start);
}

/* `*number` stays as it is if the call has no argument at `index`. */
static int read_number(const struct call *call, size_t index, const char *name, int64_t least, int64_t most,
                       int64_t *number)
{
    if (index >= call->routine->arg_count)
        return 0;
    *number = call->args[index].integer;
    if (*number < least || *number > most)
        return error_set(call->err, "22023", NULL, "invalid value for parameter \"%s\": %" PRId64, name,
                         *number);
    return 0;
}

static int read_start(struct matches *matches, size_t index)
{
    int64_t start = 1;
    if (read_number(matches->call, index, "start", 1, INT32_MAX, &start) != 0)
        return -1;
    bool beyond = start > 1 && (size_t)start - 1 > text_length(matches->text);
    matches->from = text_prefix_size(matches->text, (size_t)start - 1) + beyond;
    return 0;
}

/* The operators' names tell what they do: !~* is the negation that ignores case. */
static int test(const struct call *call, struct value *out)
{
    struct matches matches;
    begin(&matches, call);
    matches.flags |= strchr(call->routine->name, '*') ? REGEX_ANY_CASE : 0;
    int found = compile_with_flags(&matches, 2, false) != 0 ? -1 : next_match(&matches, REGEX_WHETHER);
    return found < 0 ? -1 : result_integer(out, found != (call->routine->name[0] == '!'));
}

/* With a third argument, the pattern is that of SIMILAR TO. */
static int substring(const struct call *call, struct value *out)
{
    struct matches matches;
    struct value pattern = call->args[1];
    begin(&matches, call);
    if ((call->routine->arg_count == 3 &&
         similar_translate(call, arg_slice(call, 1), arg_slice(call, 2), &pattern) != 0) ||
        compile(&matches, value_slice(&pattern)) != 0)
        return -1;
    int found = next_match(&matches, REGEX_GROUPS);
    *out =
        found == 1 ? span_value(&matches, matches.spans[regex_group_count(matches.regex) > 0]) : value_null();
    return found < 0 ? -1 : 0;
}

static int count(const struct call *call, struct value *out)
{
    struct matches matches;
    begin(&matches, call);
    if (read_start(&matches, 2) != 0 || compile_with_flags(&matches, 3, false) != 0)
        return -1;
    int found;
    for (*out = value_integer(0); (found = next_match(&matches, REGEX_WHERE)) == 1;)
        out->integer++;
    return found;
}

/* regexp_instr() and regexp_substr(). The first has one more argument, before the flags. */
static int locate(const struct call *call, struct value *out)
{
    bool gives_place = call->routine->result_type == &type_int4;
    int64_t wanted = 1, at_end = 0, group = 0;
    struct matches matches;
    begin(&matches, call);
    if (read_start(&matches, 2) != 0 || read_number(call, 3, "n", 1, INT32_MAX, &wanted) != 0 ||
        (gives_place && read_number(call, 4, "endoption", 0, 1, &at_end) != 0) ||
        read_number(call, 5 + gives_place, "subexpr", 0, INT32_MAX, &group) != 0 ||
        compile_with_flags(&matches, 4 + gives_place, false) != 0)
        return -1;
    size_t groups = regex_group_count(matches.regex);
    if (groups == 0 && group == 1)
        group = 0;
    int found = (size_t)group <= groups;
    while (found == 1 && wanted-- > 0)
        found = next_match(&matches, group ? REGEX_GROUPS : REGEX_WHERE);
    struct regex_span span = found == 1 ? matches.spans[group] : (struct regex_span){REGEX_NOWHERE};
    *out = span_value(&matches, span);
    if (gives_place)
        *out = value_integer(out->null ? 0
                                       : 1 + (int64_t)text_length(slice_of(matches.text.data,
                                                                           at_end ? span.end : span.start)));
    return found < 0 ? -1 : 0;
}

static void append_replacement(const struct matches *matches, struct slice replacement, struct buffer *out)
{
    for (size_t at = 0; at < replacement.size; at++) {
        uint8_t next =
            replacement.data[at] == '\\' && at + 1 < replacement.size ? replacement.data[at + 1] : 0;
        bool names_group = next == '&' || (next >= '1' && next <= '9');
        size_t group = next == '&' ? 0 : (size_t)next - '0';
        struct value text = value_bytes(replacement.data + at, 1);
        if (names_group)
            text = group <= regex_group_count(matches->regex) ? span_value(matches, matches->spans[group])
                                                              : value_null();
        result_append(matches->call, out, value_slice(&text));
        at += names_group || next == '\\';
    }
}

static int replace(const struct call *call, struct value *out)
{
    bool has_start = call->routine->arg_count > 3 && call->routine->arg_types[3] == &type_int4;
    struct slice replacement = arg_slice(call, 2);
    int64_t wanted = -1; /* 0 for all */
    struct matches matches;
    begin(&matches, call);
    if ((has_start &&
         (read_start(&matches, 3) != 0 || read_number(call, 4, "n", 0, INT32_MAX, &wanted) != 0)) ||
        compile_with_flags(&matches, has_start ? 5 : 3, true) != 0)
        return -1;
    if (wanted < 0)
        wanted = !matches.global;
    enum regex_detail detail = memchr(replacement.data, '\\', replacement.size) ? REGEX_GROUPS : REGEX_WHERE;
    uint8_t space[256];
    struct buffer text = buffer_over(space, sizeof space);
    size_t copied = 0;
    int found = 0;
    for (int64_t number = 1;
         (!wanted || number <= wanted) && !text.failed && (found = next_match(&matches, detail)) == 1;
         number++) {
        if (number < wanted)
            continue;
        buffer_append(&text, matches.text.data + copied, matches.spans[0].start - copied);
        append_replacement(&matches, replacement, &text);
        copied = matches.spans[0].end;
    }
    buffer_append(&text, matches.text.data + copied, matches.text.size - copied);
    return result_built(call, found < 0 ? -1 : 0, &text, out);
}

/* An array of the groups, or of the whole match if there are none. NULL after the last match. */
static int next_groups(struct matches *matches, struct value *out)
{
    struct value groups[REGEX_MAX_GROUPS];
    size_t group_count = regex_group_count(matches->regex), length = group_count ? group_count : 1;
    int found = next_match(matches, REGEX_GROUPS);
    *out = value_null();
    for (size_t i = 0; found == 1 && i < length; i++)
        groups[i] = span_value(matches, matches->spans[group_count ? i + 1 : 0]);
    return found == 1 ? result_array(matches->call, groups, length, out) : found;
}

static int first_groups(const struct call *call, struct value *out)
{
    struct matches matches;
    begin(&matches, call);
    return compile_with_flags(&matches, 2, false) != 0 ? -1 : next_groups(&matches, out);
}

static int start_groups(const struct call *call, void *state)
{
    struct matches matches;
    begin(&matches, call);
    if (compile_with_flags(&matches, 2, true) != 0)
        return -1;
    do {
        struct value groups;
        if (next_groups(&matches, &groups) != 0)
            return -1;
        if (groups.null)
            break;
        if (listed_add(call, state, groups) != 0)
            return -1;
    } while (matches.global);
    return 0;
}

/* An empty match at either end, or just after another match, splits nothing. */
static int start_fields(const struct call *call, void *state)
{
    struct matches matches;
    begin(&matches, call);
    if (compile_with_flags(&matches, 2, false) != 0)
        return -1;
    size_t start = 0;
    int found;
    while ((found = next_match(&matches, REGEX_WHERE)) == 1) {
        struct regex_span match = matches.spans[0];
        if (match.start == matches.text.size || match.end == start)
            continue;
        if (listed_add(call, state, span_value(&matches, (struct regex_span){start, match.start})) != 0)
            return -1;
        start = match.end;
    }
    return found < 0
               ? -1
               : listed_add(call, state, span_value(&matches, (struct regex_span){start, matches.text.size}));
}

static int split(const struct call *call, struct value *out)
{
    struct listed fields = {0};
    return start_fields(call, &fields) != 0 ? -1 : result_listed(call, &fields, out);
}

static const struct generator_methods all_groups = {sizeof(struct listed), start_groups, listed_next};
static const struct generator_methods all_fields = {sizeof(struct listed), start_fields, listed_next};

const struct implementation regex_functions[] = {
    {"~", "st", test},
    {"!~", "st", test},
    {"~*", "st", test},
    {"!~*", "st", test},
    {"regexp_like", "tt*", test},
    {"substring", "tt*", substring},
    {"regexp_count", "tt*", count},
    {"regexp_instr", "tt*", locate},
    {"regexp_substr", "tt*", locate},
    {"regexp_replace", "ttt*", replace},
    {"regexp_match", "tt*", first_groups},
    {"regexp_split_to_array", "tt*", split},
    {"regexp_matches", "tt*", .generator = &all_groups},
    {"regexp_split_to_table", "tt*", .generator = &all_fields},
    {"similar_to_escape", "t*", similar_to_escape},
    {"similar_escape", "tt", similar_to_escape},
    {0},
};
