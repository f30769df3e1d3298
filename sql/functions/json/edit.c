/* Functions that give a changed copy of a value. */
#include "sql/functions/json/parts.h"

static void open_container(enum json_kind kind, struct buffer *out)
{
    buffer_append_byte(out, kind == JSON_OBJECT ? '{' : '[');
}

static void close_container(enum json_kind kind, struct buffer *out)
{
    buffer_append_byte(out, kind == JSON_OBJECT ? '}' : ']');
}

/* Writes what comes before a part's value. */
static void begin_part(enum json_kind container, struct slice name, struct buffer *out)
{
    if (out->size && !strchr("[{", out->data[out->size - 1]))
        buffer_append_byte(out, ',');
    if (container == JSON_OBJECT) {
        json_append_quoted(name, out);
        buffer_append_byte(out, ':');
    }
}

static void append_part(enum json_kind container, const struct json_part *part, struct buffer *out)
{
    begin_part(container, part->name, out);
    json_append_source(&part->value, out);
}

/* Unless both are objects, whatever is not an array becomes an element. */
static int concatenate(const struct call *call, struct value *out)
{
    struct json_value sides[] = {json_argument(call, 0), json_argument(call, 1)};
    enum json_kind kind =
        sides[0].kind == JSON_OBJECT && sides[1].kind == JSON_OBJECT ? JSON_OBJECT : JSON_ARRAY;
    struct buffer text = {0};
    open_container(kind, &text);
    for (size_t i = 0; i < 2; i++) {
        struct slice source = json_value_source(&sides[i]);
        if (sides[i].kind == kind)
            source = slice_of(source.data + 1, source.size - 2);
        if (source.size && text.size > 1)
            buffer_append_byte(&text, ',');
        buffer_append(&text, source.data, source.size);
    }
    close_container(kind, &text);
    return result_json(call, 0, &text, out);
}

static int check_flat(const struct call *call, const struct elements *array)
{
    return array->shape.dimension_count > 1
               ? error_set(call->err, "2202E", NULL, "wrong number of array subscripts")
               : 0;
}

static int delete_keys(const struct call *call, struct value *out)
{
    struct json_keyed keyed;
    if (json_keyed_of(call, &keyed) != 0 || check_flat(call, &keyed.keys) != 0)
        return -1;
    if (!json_is_container(&keyed.whole))
        return error_set(call->err, "22023", NULL, "cannot delete from scalar");
    struct buffer text = {0};
    int status = 0;
    open_container(keyed.whole.kind, &text);
    for (size_t i = 0; status == 0 && i < keyed.parts.count; i++) {
        bool deleted = false;
        for (size_t key = 0; key < keyed.keys.count; key++)
            deleted |= json_has_key(&keyed.parts.list[i], &keyed.keys.list[key]);
        if (!deleted)
            append_part(keyed.whole.kind, &keyed.parts.list[i], &text);
        status = call_charge(call, keyed.keys.count / 16);
    }
    close_container(keyed.whole.kind, &text);
    return result_json(call, status, &text, out);
}

static int delete_element(const struct call *call, struct value *out)
{
    struct json_value whole = json_argument(call, 0);
    struct json_parts parts;
    if (whole.kind != JSON_ARRAY)
        return error_set(call->err, "22023", NULL, "cannot delete from %s",
                         whole.kind == JSON_OBJECT ? "object using integer index" : "scalar");
    if (json_parts_of(call, &whole, &parts) != 0)
        return -1;
    int64_t index = call->args[1].integer + (call->args[1].integer < 0 ? (int64_t)parts.count : 0);
    struct buffer text = {0};
    open_container(JSON_ARRAY, &text);
    for (size_t i = 0; i < parts.count; i++)
        if ((int64_t)i != index)
            append_part(JSON_ARRAY, &parts.list[i], &text);
    close_container(JSON_ARRAY, &text);
    return result_json(call, 0, &text, out);
}

/* Those from SET on add what is missing at the end of the path. */
enum change { DELETE, REPLACE, SET, INSERT_BEFORE, INSERT_AFTER };

struct edit {
    const struct call *call;
    enum change change;
    struct elements path;
    struct json_value given;
    struct buffer text;
};

/* The place of the part that a step names. If there is none it is -1 or the count, whichever is nearer. */
static int find_place(const struct edit *edit, size_t level, enum json_kind kind, struct json_parts parts,
                      int64_t *place)
{
    struct slice step = value_slice(&edit->path.list[level]);
    int64_t count = (int64_t)parts.count;
    if (kind == JSON_OBJECT) {
        for (*place = 0; *place < count && !slice_equal(parts.list[*place].name, step);)
            ++*place;
        return 0;
    }
    if (!json_step_index(step, place))
        return error_set(edit->call->err, "22P02", NULL,
                         "path element at position %zu is not an integer: \"%.*s\"", level + 1,
                         (int)step.size, (const char *)step.data);
    *place = *place < -count ? -1 : *place < 0 ? *place + count : *place > count ? count : *place;
    return 0;
}

/* `old` is NULL if the path's last step names no part. */
static int change_part(struct edit *edit, enum json_kind kind, const struct json_part *old)
{
    struct json_part given = {value_slice(&edit->path.list[edit->path.count - 1]), edit->given};
    if (old && kind == JSON_OBJECT && edit->change >= INSERT_BEFORE)
        return error_set(edit->call->err, "22023", "Try using the function jsonb_set to replace key value.",
                         "cannot replace existing key");
    if (old && edit->change == INSERT_AFTER)
        append_part(kind, old, &edit->text);
    if (edit->change >= (old ? REPLACE : SET))
        append_part(kind, &given, &edit->text);
    if (old && edit->change == INSERT_BEFORE)
        append_part(kind, old, &edit->text);
    return 0;
}

static int rewrite(struct edit *edit, const struct json_value *value, size_t level)
{
    if (edit->path.list[level].null)
        return error_set(edit->call->err, "22004", NULL, "path element at position %zu is null", level + 1);
    if (!json_is_container(value)) {
        json_append_source(value, &edit->text);
        return 0;
    }
    struct json_parts parts;
    int64_t place;
    if (json_parts_of(edit->call, value, &parts) != 0 ||
        find_place(edit, level, value->kind, parts, &place) != 0)
        return -1;
    open_container(value->kind, &edit->text);
    for (int64_t i = -1; i <= (int64_t)parts.count; i++) {
        const struct json_part *part = i >= 0 && i < (int64_t)parts.count ? &parts.list[i] : NULL;
        if (i == place && level + 1 == edit->path.count) {
            if (change_part(edit, value->kind, part) != 0)
                return -1;
        } else if (part && i == place) {
            begin_part(value->kind, part->name, &edit->text);
            if (rewrite(edit, &part->value, level + 1) != 0)
                return -1;
        } else if (part) {
            append_part(value->kind, part, &edit->text);
        }
    }
    close_container(value->kind, &edit->text);
    return 0;
}

static int edit_path(const struct call *call, enum change change, struct value *out)
{
    struct edit edit = {call, change, .given = {slice_of_string("null"), JSON_NULL}};
    struct json_value whole = json_argument(call, 0);
    if (change != DELETE && !call->args[2].null)
        edit.given = json_argument(call, 2);
    if (elements_of(call, &call->args[1], 0, &edit.path) != 0 || check_flat(call, &edit.path) != 0)
        return -1;
    if (!json_is_container(&whole))
        return error_set(call->err, "22023", NULL, "cannot %s path in scalar",
                         change == DELETE ? "delete" : "set");
    if (edit.path.count == 0 || (whole.text.size == 2 && change < SET))
        return first_argument(call, out);
    return result_json(call, rewrite(&edit, &whole, 0), &edit.text, out);
}

static int delete_path(const struct call *call, struct value *out)
{
    return edit_path(call, DELETE, out);
}

static int set(const struct call *call, struct value *out)
{
    return edit_path(call, call->routine->arg_count < 4 || call->args[3].integer ? SET : REPLACE, out);
}

static int insert(const struct call *call, struct value *out)
{
    return edit_path(
        call, call->routine->arg_count == 4 && call->args[3].integer ? INSERT_AFTER : INSERT_BEFORE, out);
}

static int set_lax(const struct call *call, struct value *out)
{
    const struct value *args = call->args;
    size_t count = call->routine->arg_count;
    if (args[0].null || args[1].null || (count > 3 && args[3].null))
        return result_value(out, value_null());
    struct slice treatment = count > 4 ? arg_slice(call, 4) : slice_of_string("use_json_null");
    if ((count < 5 || !args[4].null) &&
        (!args[2].null || slice_equal(treatment, slice_of_string("use_json_null"))))
        return set(call, out);
    if (slice_equal(treatment, slice_of_string("delete_key")))
        return delete_path(call, out);
    if (slice_equal(treatment, slice_of_string("return_target")))
        return first_argument(call, out);
    if (slice_equal(treatment, slice_of_string("raise_exception")))
        return error_set(call->err, "22004", NULL, "JSON value must not be null");
    return error_set(call->err, "22023", NULL,
                     "null_value_treatment must be \"delete_key\", \"return_target\", \"use_json_null\", or "
                     "\"raise_exception\"");
}

static int append_stripped(const struct call *call, const struct json_value *value, struct buffer *out)
{
    struct json_parts parts;
    struct slice text;
    if (value->kind == JSON_STRING) {
        if (json_value_text(value, call->arena, &text, call->err) != 0)
            return -1;
        json_append_quoted(text, out);
        return 0;
    }
    if (!json_is_container(value)) {
        json_append_source(value, out);
        return 0;
    }
    if (json_parts_of(call, value, &parts) != 0)
        return -1;
    open_container(value->kind, out);
    for (size_t i = 0; i < parts.count; i++) {
        if (value->kind == JSON_OBJECT && parts.list[i].value.kind == JSON_NULL)
            continue;
        begin_part(value->kind, parts.list[i].name, out);
        if (append_stripped(call, &parts.list[i].value, out) != 0)
            return -1;
    }
    close_container(value->kind, out);
    return 0;
}

static int strip_nulls(const struct call *call, struct value *out)
{
    struct json_value whole = json_argument(call, 0);
    struct buffer text = {0};
    return result_json(call, append_stripped(call, &whole, &text), &text, out);
}

static int append_indented(const struct call *call, const struct json_value *value, int indent,
                           struct buffer *out)
{
    enum { INDENT = 4 };
    struct json_parts parts;
    if (!json_is_container(value)) {
        json_append_source(value, out);
        return 0;
    }
    if (json_parts_of(call, value, &parts) != 0)
        return -1;
    open_container(value->kind, out);
    for (size_t i = 0; i < parts.count; i++) {
        buffer_printf(out, "%s\n%*s", i ? "," : "", indent + INDENT, "");
        if (value->kind == JSON_OBJECT) {
            json_append_quoted(parts.list[i].name, out);
            buffer_append_string(out, ": ");
        }
        if (!result_has_room(call, out->size))
            return error_no_memory(call->err);
        if (append_indented(call, &parts.list[i].value, indent + INDENT, out) != 0)
            return -1;
    }
    buffer_printf(out, "\n%*s", indent, "");
    close_container(value->kind, out);
    return 0;
}

static int pretty(const struct call *call, struct value *out)
{
    struct json_value whole = json_argument(call, 0);
    struct buffer text = {0};
    return result_built(call, append_indented(call, &whole, 0, &text), &text, out);
}

const struct implementation json_edit_functions[] = {
    {"||", "kk", concatenate},
    {"jsonb_concat", "kk", concatenate},
    {"-", "kt", delete_keys},
    {"-", "ka", delete_keys},
    {"-", "ki", delete_element},
    {"#-", "ka", delete_path},
    {"jsonb_delete_path", "ka", delete_path},
    {"jsonb_set", "kak*", set},
    {"jsonb_set_lax", "kak*", set_lax},
    {"jsonb_insert", "kak*", insert},
    {"json_strip_nulls", "j", strip_nulls},
    {"jsonb_strip_nulls", "k", strip_nulls},
    {"jsonb_pretty", "k", pretty},
    {0},
};
