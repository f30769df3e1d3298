#include "sql/command/copy_out.h"

#include "sql/parse/syntax.h"

enum { INLINE_VALUE_BYTES = 256 };

/* With its flags and the size of its extension, both zero. */
static const char binary_signature[19] = "PGCOPY\n\377\r\n";

static void append_quoted_name(struct buffer *out, const char *name, const char *after)
{
    buffer_append_quoted(out, '"', '"', slice_of_string(name));
    buffer_append_string(out, after);
}

struct slice copy_out_table_query(struct command *command, const PgQuery__RangeVar *table)
{
    struct relation_name name = names_of_range(table);
    struct relation relation;
    if (names_find(command, name, &relation) != 0)
        return slice_of(NULL, 0);
    if (relation.index || (relation.table && table_is_view(relation.table))) {
        error_describe(command->err, "42809", relation.index ? NULL : "Try the COPY (SELECT ...) TO variant.",
                       "cannot copy from %s \"%s\"", relation.index ? "index" : "view", name.name);
        return slice_of(NULL, 0);
    }
    struct buffer text = {0};
    buffer_append_string(&text, "TABLE ");
    if (name.schema)
        append_quoted_name(&text, name.schema, ".");
    append_quoted_name(&text, name.name, "");
    struct value kept;
    return value_from_buffer(&text, &command->arena, &kept, command->err) == 0 ? value_slice(&kept)
                                                                               : slice_of(NULL, 0);
}

static int find_column(struct command *command, const struct query_shape *shape, PgQuery__Node *const *names,
                       size_t number, size_t *place)
{
    const char *name = syntax_string(names[number]);
    for (size_t i = 0; i < number; i++)
        if (strcmp(syntax_string(names[i]), name) == 0)
            return error_set(command->err, "42701", NULL, "column \"%s\" specified more than once", name);
    for (*place = 0; *place < shape->column_count; ++*place)
        if (strcmp(shape->columns[*place].name, name) == 0)
            return 0;
    return error_set(command->err, "42703", NULL, "column \"%s\" does not exist", name);
}

static int force_quotes(struct command *command, const struct query_shape *shape, struct copy_out *copy)
{
    const PgQuery__Node *given = copy->options.force_quote->arg;
    if (!given || !(NODE_IS(given, A_STAR) || NODE_IS(given, LIST)))
        return error_set(command->err, "22023", NULL,
                         "argument to option \"force_quote\" must be a list of column names");
    for (size_t i = 0; NODE_IS(given, A_STAR) && i < copy->field_count; i++)
        copy->fields[i].force_quote = true;
    for (size_t i = 0; NODE_IS(given, LIST) && i < given->list->n_items; i++) {
        size_t place, field = 0;
        if (find_column(command, shape, given->list->items, i, &place) != 0)
            return -1;
        while (field < copy->field_count && copy->fields[field].place != place)
            field++;
        if (field == copy->field_count)
            return error_set(command->err, "42P10", NULL, "FORCE_QUOTE column \"%s\" not referenced by COPY",
                             shape->columns[place].name);
        copy->fields[field].force_quote = true;
    }
    return 0;
}

const struct copy_out *copy_out_plan(struct command *command, const PgQuery__CopyStmt *statement,
                                     const struct query_shape *shape)
{
    size_t count = statement->n_attlist ? statement->n_attlist : shape->column_count;
    struct copy_out *copy = arena_array(&command->arena, 1, sizeof *copy);
    if (!copy || !(copy->fields = arena_array(&command->arena, count, sizeof *copy->fields))) {
        (void)error_no_memory(command->err);
        return NULL;
    }
    if (copy_options_read_form(command, statement, &copy->options) != 0)
        return NULL;
    for (; copy->field_count < count; copy->field_count++) {
        size_t place = copy->field_count;
        if (statement->n_attlist && find_column(command, shape, statement->attlist, place, &place) != 0)
            return NULL;
        copy->fields[copy->field_count] = (struct copy_field){&shape->columns[place], place};
    }
    return copy->options.force_quote && force_quotes(command, shape, copy) != 0 ? NULL : copy;
}

static void append_escaped(struct buffer *out, struct slice text, uint8_t delimiter)
{
    size_t start = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        bool has_letter = byte >= '\b' && byte <= '\r';
        if (!has_letter && byte != '\\' && byte != delimiter)
            continue;
        const uint8_t escape[] = {'\\', has_letter ? (uint8_t) "btnvfr"[byte - '\b'] : byte};
        buffer_append(out, text.data + start, i - start);
        buffer_append(out, escape, sizeof escape);
        start = i + 1;
    }
    buffer_append(out, text.data + start, text.size - start);
}

static bool needs_quotes(const struct copy_out *copy, struct slice text)
{
    const struct csv_dialect *dialect = &copy->options.dialect;
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == dialect->delimiter || text.data[i] == dialect->quote || text.data[i] == '\n' ||
            text.data[i] == '\r')
            return true;
    return slice_equal(text, copy->options.null_text) ||
           (copy->field_count == 1 && slice_equal(text, slice_of_string("\\."))); /* It would end the data. */
}

static void append_text(const struct copy_out *copy, struct slice text, bool force_quote, struct buffer *out)
{
    const struct csv_dialect *dialect = &copy->options.dialect;
    if (dialect->backslashes) {
        append_escaped(out, text, dialect->delimiter);
    } else if (force_quote || needs_quotes(copy, text)) {
        buffer_append_byte(out, dialect->quote);
        for (size_t i = 0; i < text.size; i++) {
            if (text.data[i] == dialect->quote || text.data[i] == dialect->escape)
                buffer_append_byte(out, dialect->escape);
            buffer_append_byte(out, text.data[i]);
        }
        buffer_append_byte(out, dialect->quote);
    } else {
        buffer_append(out, text.data, text.size);
    }
}

void copy_out_header(const struct copy_out *copy, struct buffer *out)
{
    for (size_t i = 0; i < copy->field_count; i++) {
        buffer_append(out, &copy->options.dialect.delimiter, i > 0);
        append_text(copy, slice_of_string(copy->fields[i].column->name), false, out);
    }
    buffer_append_byte(out, '\n');
}

static void append_binary_row(const struct copy_out *copy, const struct value *row, struct buffer *out)
{
    buffer_append_be16(out, (uint16_t)copy->field_count);
    for (size_t i = 0; i < copy->field_count; i++) {
        const struct value *value = &row[copy->fields[i].place];
        buffer_append_be32(out, UINT32_MAX);
        if (value->null)
            continue;
        size_t start = out->size;
        value_to_binary(copy->fields[i].column->type, value, out);
        if (!out->failed)
            store_be32(out->data + start - sizeof(uint32_t), (uint32_t)(out->size - start));
    }
}

void copy_out_row(const struct copy_out *copy, const struct value *row, bool is_first,
                  const struct format *format, struct buffer *out)
{
    if (copy->options.binary) {
        buffer_append(out, binary_signature, is_first ? sizeof binary_signature : 0);
        append_binary_row(copy, row, out);
        return;
    }
    uint8_t space[INLINE_VALUE_BYTES];
    struct buffer text = buffer_over(space, sizeof space);
    for (size_t i = 0; i < copy->field_count && !text.failed; i++) {
        const struct copy_field *field = &copy->fields[i];
        buffer_append(out, &copy->options.dialect.delimiter, i > 0);
        if (row[field->place].null) {
            buffer_append(out, copy->options.null_text.data, copy->options.null_text.size);
            continue;
        }
        text.size = 0;
        value_to_text(field->column->type, &row[field->place], format, &text);
        append_text(copy, buffer_slice(&text), field->force_quote, out);
    }
    buffer_append_byte(out, '\n');
    out->failed = out->failed || text.failed;
    buffer_free(&text);
}

void copy_out_trailer(bool had_rows, struct buffer *out)
{
    buffer_append(out, binary_signature, had_rows ? 0 : sizeof binary_signature);
    buffer_append_be16(out, UINT16_MAX);
}
