/* The type jsonpath, and its text as PostgreSQL prints it. */
#include "types/jsonpath.h"

#include "types/methods.h"

enum { BINARY_VERSION = 1 };

static const struct {
    const char *name;
    int looseness; /* of an operator: the higher, the less tightly it binds */
} kinds[PATH_RANGE + 1] = {
    [PATH_OR] = {"||", 6},
    [PATH_AND] = {"&&", 5},
    [PATH_EQ] = {"==", 4},
    [PATH_NE] = {"!=", 4},
    [PATH_LE] = {"<=", 4},
    [PATH_LT] = {"<", 4},
    [PATH_GE] = {">=", 4},
    [PATH_GT] = {">", 4},
    [PATH_STARTS_WITH] = {"starts with", 4},
    [PATH_LIKE_REGEX] = {"like_regex"},
    [PATH_ADD] = {"+", 3},
    [PATH_SUBTRACT] = {"-", 3},
    [PATH_MULTIPLY] = {"*", 2},
    [PATH_DIVIDE] = {"/", 2},
    [PATH_MODULO] = {"%", 2},
    [PATH_PLUS] = {"+", 1},
    [PATH_MINUS] = {"-", 1},
    [PATH_ROOT] = {"$"},
    [PATH_CURRENT] = {"@"},
    [PATH_LAST] = {"last"},
    [PATH_VARIABLE] = {"$"},
    [PATH_MEMBER] = {"."},
    [PATH_ALL_MEMBERS] = {".*"},
    [PATH_ALL_ELEMENTS] = {"[*]"},
    [PATH_TYPE] = {"type"},
    [PATH_SIZE] = {"size"},
    [PATH_DOUBLE] = {"double"},
    [PATH_ABS] = {"abs"},
    [PATH_FLOOR] = {"floor"},
    [PATH_CEILING] = {"ceiling"},
    [PATH_NOT] = {"!("},
    [PATH_IS_UNKNOWN] = {"("},
    [PATH_EXISTS] = {"exists ("},
    [PATH_FILTER] = {"?("},
};

const char *path_kind_name(enum path_kind kind)
{
    return kinds[kind].name;
}

static void append_steps(const struct path_step *step, bool enclosed, struct buffer *out);

static void append_operation(const struct path_step *step, bool enclosed, struct buffer *out)
{
    int looseness = kinds[step->kind].looseness;
    bool is_sign = step->kind == PATH_PLUS || step->kind == PATH_MINUS;
    buffer_printf(out, "%s%s", enclosed ? "(" : "", is_sign ? kinds[step->kind].name : "");
    append_steps(step->left, kinds[step->left->kind].looseness >= looseness, out);
    if (!is_sign)
        buffer_printf(out, " %s ", kinds[step->kind].name);
    if (step->right)
        append_steps(step->right, kinds[step->right->kind].looseness >= looseness, out);
    if (step->kind == PATH_LIKE_REGEX)
        json_append_quoted(step->text, out);
    if (step->flags[0])
        buffer_printf(out, " flag \"%s\"", step->flags);
    buffer_append_string(out, enclosed ? ")" : "");
}

static void append_level(const char *before, int32_t level, struct buffer *out)
{
    if (level == PATH_LAST_LEVEL)
        buffer_printf(out, "%slast", before);
    else
        buffer_printf(out, "%s%d", before, level);
}

static void append_levels(const struct path_step *step, struct buffer *out)
{
    buffer_append_string(out, ".**");
    if (step->first_level == 0 && step->last_level == PATH_LAST_LEVEL)
        return;
    append_level("{", step->first_level, out);
    if (step->last_level != step->first_level)
        append_level(" to ", step->last_level, out);
    buffer_append_byte(out, '}');
}

static void append_subscripts(const struct path_step *step, struct buffer *out)
{
    for (const struct path_step *range = step->left; range; range = range->next) {
        buffer_append_byte(out, range == step->left ? '[' : ',');
        append_steps(range->left, false, out);
        buffer_append_string(out, range->right ? " to " : "");
        append_steps(range->right, false, out);
    }
    buffer_append_byte(out, ']');
}

static void append_steps(const struct path_step *step, bool enclosed, struct buffer *out)
{
    for (; step; step = step->next) {
        enum path_kind kind = step->kind;
        struct slice literal = json_value_source(&step->literal);
        if (kinds[kind].looseness || kind == PATH_LIKE_REGEX) {
            append_operation(step, enclosed, out);
        } else if (kind == PATH_LITERAL) {
            buffer_printf(out, step->literal.kind == JSON_NUMBER && step->next ? "(%.*s)" : "%.*s",
                          (int)literal.size, (const char *)literal.data);
        } else if (kind == PATH_DESCENDANTS) {
            append_levels(step, out);
        } else if (kind == PATH_SUBSCRIPTS) {
            append_subscripts(step, out);
        } else {
            buffer_printf(out, kind >= PATH_TYPE ? ".%s()" : "%s", kinds[kind].name);
            if (kind == PATH_MEMBER || kind == PATH_VARIABLE)
                json_append_quoted(step->text, out);
            append_steps(step->left, false, out);
            buffer_append_string(out, kind == PATH_IS_UNKNOWN ? ") is unknown" : step->left ? ")" : "");
        }
    }
}

static int from_text(const struct input *input, struct value *out)
{
    struct path path;
    *out = value_bytes(input->bytes.data, input->bytes.size);
    return path_parse(input->bytes, input->arena, &path, input->err);
}

static void to_text(const struct value *value, const struct format *format, struct buffer *out)
{
    (void)format;
    struct arena scratch = {0};
    struct error err;
    struct path path;
    if (path_parse(value_slice(value), &scratch, &path, &err) == 0) {
        buffer_append_string(out, path.strict ? "strict " : "");
        append_steps(path.first, true, out);
    } else {
        out->failed = true;
    }
    arena_free(&scratch);
}

static int from_binary(const struct input *input, struct value *out)
{
    if (input->bytes.size == 0)
        return input_truncated(input);
    if (input->bytes.data[0] != BINARY_VERSION)
        return error_set(input->err, "XX000", NULL, "unsupported jsonpath version number: %d",
                         input->bytes.data[0]);
    struct input rest = *input;
    rest.bytes = slice_after(input->bytes, 1);
    return text_check(rest.bytes, input->err) == 0 ? from_text(&rest, out) : -1;
}

static void to_binary(const struct value *value, struct buffer *out)
{
    buffer_append_byte(out, BINARY_VERSION);
    to_text(value, &format_default, out);
}

static const struct type_methods methods = {from_text,   to_text,    from_binary, to_binary,
                                            bytes_store, bytes_load, &text_keys};

const struct type type_jsonpath = {4072,     "jsonpath", "jsonpath", -1,
                                   KEY_JSON, true,       &methods,   .incomparable = true};
