#include "sql/functions/regex/similar.h"

#include "sql/functions/implementation.h"
#include "types/text.h"

struct translation {
    struct buffer text;
    int bracket_depth;
    int opening; /* how many more characters a ] could follow and still be an ordinary one */
    int separators;
};

static void append_bracketed(struct translation *translation, uint8_t c)
{
    if (c == '\\')
        buffer_append_byte(&translation->text, '\\');
    buffer_append_byte(&translation->text, c);
    translation->bracket_depth += (c == '[') - (c == ']' && translation->opening <= 0);
    translation->opening = c == '^' && translation->opening ? translation->opening - 1 : 0;
}

static void append_plain(struct translation *translation, uint8_t c)
{
    buffer_append_string(&translation->text, c == '%' ? "." : strchr("\\.^$", c) ? "\\" : "");
    buffer_append_byte(&translation->text, c == '%' ? '*' : c == '_' ? '.' : c);
    buffer_append_string(&translation->text, c == '(' ? "?:" : "");
    translation->bracket_depth = c == '[';
    translation->opening = 2;
}

/* The two escaped quotes enclose what substring() gives. The part before it is as short as it can be. */
static int append_escaped(const struct call *call, struct translation *translation, struct slice character)
{
    if (character.data[0] != '"' || translation->bracket_depth) {
        buffer_append_byte(&translation->text, '\\');
        buffer_append(&translation->text, character.data, character.size);
        translation->opening = 0;
        return 0;
    }
    if (translation->separators == 2)
        return error_set(
            call->err, "2200C", NULL,
            "SQL regular expression may not contain more than two escape-double-quote separators");
    buffer_append_string(&translation->text, translation->separators++ ? "){1,1}(?:" : "){1,1}?(");
    return 0;
}

int similar_translate(const struct call *call, struct slice pattern, struct slice escape, struct value *out)
{
    if (text_length(escape) > 1)
        return error_set(call->err, "22025", "Escape string must be empty or one character.",
                         "invalid escape string");
    struct translation translation = {0};
    int status = 0;
    bool escaped = false;
    buffer_append_string(&translation.text, "^(?:");
    for (size_t at = 0; status == 0 && at < pattern.size; at += utf8_size(pattern.data[at])) {
        struct slice character = slice_of(pattern.data + at, utf8_size(pattern.data[at]));
        bool escapes = !escaped && slice_equal(character, escape);
        if (escaped)
            status = append_escaped(call, &translation, character);
        for (size_t i = 0; !escaped && !escapes && i < character.size; i++)
            (translation.bracket_depth ? append_bracketed : append_plain)(&translation, character.data[i]);
        escaped = escapes;
    }
    buffer_append_string(&translation.text, ")$");
    return result_built(call, status, &translation.text, out);
}

int similar_to_escape(const struct call *call, struct value *out)
{
    bool has_escape = call->routine->arg_count == 2 && !call->args[1].null;
    if (call->args[0].null)
        return first_argument(call, out);
    return similar_translate(call, arg_slice(call, 0),
                             has_escape ? arg_slice(call, 1) : slice_of_string("\\"), out);
}
