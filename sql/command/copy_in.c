/* COPY FROM STDIN. Rows are read and checked on the session's thread as they come, and passed on one by one.
 */
#include "sql/command/copy_options.h"
#include "sql/command/log_writer.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { SHOWN_BYTES = 60 }; /* of the input, in an error's context */

struct copy_in {
    const struct log_writer *log;
    const struct format *format;
    struct load *load;
    struct arena arena, row_arena;
    struct copy_options options;
    char table_name[NAME_MAX_BYTES + 1];
    const char *unfilled_column; /* is NOT NULL, but has no field and no default */

    struct csv_reader reader;
    iconv_t converter; /* or NULL */
    struct csv_field *fields;
    struct value *row; /* The columns without a field keep their defaults. */
    uint64_t row_count;
    bool ended; /* by \. */
};

static const struct table *find_table(struct command *command, const PgQuery__CopyStmt *statement)
{
    if (statement->where_clause) {
        command_refuse(command, -1, "COPY with WHERE");
        return NULL;
    }
    if (statement->filename[0] || statement->is_program) {
        error_describe(command->err, "0A000", "Use COPY FROM STDIN, or psql's \\copy.",
                       "COPY from a file or a program on the server is not supported");
        return NULL;
    }
    const struct table *table = names_find_table(command, statement->relation);
    if (!table || !table->topic)
        return table;
    error_describe(command->err, "25006", "Write to the source, or COPY into a table without a topic.",
                   "cannot copy into table \"%s\", which topic \"%s\" fills", table->name, table->topic);
    return NULL;
}

static int fill_default(struct copy_in *copy, struct command *command, const struct column *column,
                        struct value *out)
{
    *out = value_null();
    if (column->has_default && !column->default_text)
        return error_set(command->err, "0A000", "List the column in COPY, and give its values.",
                         "column \"%s\" has a default that is not a constant", column->name);
    if (!column->has_default && (!column->not_null || copy->unfilled_column))
        return 0;
    const char *text = arena_string(
        &command->arena, slice_of_string(column->has_default ? column->default_text : column->name));
    if (!text)
        return error_no_memory(command->err);
    if (!column->has_default) {
        copy->unfilled_column = text;
        return 0;
    }
    return value_from_text(column->type, column->typmod, slice_of_string(text), &format_default,
                           &command->arena, out, command->err);
}

static int prepare_row(struct copy_in *copy, struct command *command, const struct table *table)
{
    bool *has_field = arena_array(&command->arena, table->column_count, sizeof *has_field);
    copy->row = arena_array(&command->arena, table->column_count, sizeof *copy->row);
    copy->fields = arena_array(&command->arena, copy->options.target_count, sizeof *copy->fields);
    if (!has_field || !copy->row || !copy->fields)
        return error_no_memory(command->err);
    for (size_t i = 0; i < copy->options.target_count; i++)
        has_field[copy->options.targets[i].position] = true;
    for (size_t i = 0; i < table->column_count; i++)
        if (!has_field[i] && fill_default(copy, command, &table->columns[i], &copy->row[i]) != 0)
            return -1;
    return 0;
}

static int prepare(struct copy_in *copy, struct command *command, const PgQuery__CopyStmt *statement)
{
    const struct table *table = find_table(command, statement);
    if (!table || copy_options_read(command, statement, table, &copy->options) != 0 ||
        prepare_row(copy, command, table) != 0)
        return -1;
    if (copy->options.charset) {
        iconv_t converter = iconv_open("UTF-8", copy->options.charset);
        if ((intptr_t)converter == -1)
            return command_refuse(command, -1, copy->options.charset);
        copy->converter = converter;
    }
    snprintf(copy->table_name, sizeof copy->table_name, "%s", table->name);
    copy->reader.dialect = copy->options.dialect;
    copy->load = copy->log->load_begin(copy->log->self, table, command->err);
    return copy->load ? 0 : -1;
}

struct copy_in *copy_in_begin(const struct command_context *context, const PgQuery__CopyStmt *statement,
                              struct error *err)
{
    struct copy_in *copy = malloc(sizeof *copy);
    if (!copy) {
        error_no_memory(err);
        return NULL;
    }
    *copy = (struct copy_in){context->log, &context->environment->format};
    struct command command = {snapshot_catalog(context->snapshot), context->environment, .err = err};
    int status = prepare(copy, &command, statement);
    copy->arena = command.arena;
    if (status == 0)
        return copy;
    copy_in_free(copy);
    return NULL;
}

size_t copy_in_column_count(const struct copy_in *copy)
{
    return copy->options.target_count;
}

void copy_in_free(struct copy_in *copy)
{
    if (copy->load)
        copy->log->load_free(copy->load);
    if (copy->converter)
        iconv_close(copy->converter);
    csv_reader_free(&copy->reader);
    arena_free(&copy->arena);
    arena_free(&copy->row_arena);
    free(copy);
}

static int blame_line(const struct copy_in *copy, uint64_t line, struct error *err)
{
    error_context(err, "COPY %s, line %" PRIu64, copy->table_name, line);
    return -1;
}

/* `text` is valid UTF-8; `column` may be NULL. */
static int blame_text(const struct copy_in *copy, const char *column, struct slice text, struct error *err)
{
    size_t size = text.size < SHOWN_BYTES ? text.size : SHOWN_BYTES;
    while (size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    error_context(err, "COPY %s, line %" PRIu64 "%s%s: \"%.*s%s\"", copy->table_name, copy->reader.line,
                  column ? ", column " : "", column ? column : "", (int)size, text.data,
                  size < text.size ? "..." : "");
    return -1;
}

static void set_hint(struct error *err, const char *hint)
{
    snprintf(err->hint, sizeof err->hint, "%s", hint);
}

/* Names a separator that would give the right number of fields. */
static void hint_at_separator(struct copy_in *copy, struct slice line, struct error *err)
{
    static const char *const separators[] = {",", ";", "\t", "|"};
    for (size_t i = 0; i < COUNT_OF(separators) && copy->options.target_count > 1; i++) {
        struct csv_reader trial = {.dialect = {false, (uint8_t)separators[i][0], '"', '"'}};
        struct error ignored;
        size_t count = 0;
        bool fits =
            csv_split(&trial, line, NULL, 0, &count, &ignored) == 0 && count == copy->options.target_count;
        csv_reader_free(&trial);
        if (fits)
            snprintf(err->hint, sizeof err->hint,
                     "The fields seem to be separated otherwise. Try (FORMAT csv, DELIMITER %s'%s').",
                     separators[i][0] == '\t' ? "E" : "", separators[i][0] == '\t' ? "\\t" : separators[i]);
    }
}

static int refuse_shape(struct copy_in *copy, struct slice line, size_t count, struct error *err)
{
    if (copy->options.header == HEADER_MATCH)
        error_describe(err, "22P04", NULL, "wrong number of fields in header line: got %zu, expected %zu",
                       count, copy->options.target_count);
    else if (count > copy->options.target_count)
        error_describe(err, "22P04", NULL, "extra data after last expected column");
    else
        error_describe(err, "22P04", line.size ? NULL : "The line is empty.",
                       "missing data for column \"%s\"", copy->options.targets[count].column.name);
    hint_at_separator(copy, line, err);
    return blame_text(copy, NULL, line, err);
}

static int match_header(struct copy_in *copy, struct slice line, size_t count, struct error *err)
{
    if (count != copy->options.target_count)
        return refuse_shape(copy, line, count, err);
    for (size_t i = 0; i < count; i++) {
        const char *name = copy->options.targets[i].column.name;
        if (slice_equal(copy->fields[i].text, slice_of_string(name)))
            continue;
        error_describe(err, "22P04", NULL,
                       "column name mismatch in header line field %zu: got \"%.*s\", expected \"%s\"", i + 1,
                       (int)copy->fields[i].raw.size, copy->fields[i].raw.data, name);
        return blame_text(copy, NULL, line, err);
    }
    copy->options.header = HEADER_NONE;
    return 0;
}

static int read_field(struct copy_in *copy, const struct copy_target *target, const struct csv_field *field,
                      struct error *err)
{
    const struct column *column = &target->column;
    struct value *value = &copy->row[target->position];
    struct slice null_text = copy->options.null_text;
    if (slice_equal(field->raw, null_text) ? !target->force_not_null
                                           : target->force_null && slice_equal(field->text, null_text)) {
        *value = value_null();
        return 0;
    }
    /* An escape can stand for any byte. */
    if (copy->options.dialect.backslashes && field->text.data != field->raw.data &&
        text_check(field->text, err) != 0)
        return blame_line(copy, copy->reader.line, err);
    if (value_from_text(column->type, column->typmod, field->text, copy->format, &copy->row_arena, value,
                        err) == 0)
        return 0;
    if (copy->row_count == 0 && field->text.size == strlen(column->name) &&
        strncasecmp((const char *)field->text.data, column->name, field->text.size) == 0)
        set_hint(err, "The line seems to be a header. Try the option HEADER.");
    return blame_text(copy, column->name, field->text, err);
}

static int check_not_null(const struct copy_in *copy, struct error *err)
{
    const char *column = copy->unfilled_column;
    for (size_t i = 0; i < copy->options.target_count && !column; i++)
        if (copy->options.targets[i].column.not_null && copy->row[copy->options.targets[i].position].null)
            column = copy->options.targets[i].column.name;
    if (!column)
        return 0;
    return error_set(err, "23502", NULL,
                     "null value in column \"%s\" of relation \"%s\" violates not-null constraint", column,
                     copy->table_name);
}

static int read_row(struct copy_in *copy, struct slice line, size_t count, struct error *err)
{
    size_t wanted = copy->options.target_count;
    if (count > wanted && (wanted > 0 || line.size > 0))
        return refuse_shape(copy, line, count, err);
    /* PostgreSQL reads the fields that there are before it misses the others. */
    for (size_t i = 0; i < wanted; i++) {
        if (i == count)
            return refuse_shape(copy, line, count, err);
        if (read_field(copy, &copy->options.targets[i], &copy->fields[i], err) == 0)
            continue;
        if (line.size == 0)
            set_hint(err, "The line is empty.");
        if (count < wanted)
            hint_at_separator(copy, line, err);
        return -1;
    }
    if (check_not_null(copy, err) != 0)
        return blame_text(copy, NULL, line, err);
    copy->row_count++;
    return copy->log->load_row(copy->load, copy->row, copy->reader.line, err);
}

static int convert_to_utf8(struct copy_in *copy, struct slice *line, struct error *err)
{
    size_t capacity = line->size * 3, room = capacity, left = line->size;
    char *first = arena_alloc(&copy->row_arena, capacity), *out = first, *in = (char *)line->data;
    if (!first)
        return error_no_memory(err);
    if (iconv(copy->converter, &in, &left, &out, &room) == SIZE_MAX)
        return error_set(err, "22P05", NULL, "byte 0x%02x is no character in encoding %s", (uint8_t)*in,
                         copy->options.charset);
    *line = slice_of(first, capacity - room);
    return 0;
}

static int read_line(struct copy_in *copy, struct slice line, struct error *err)
{
    arena_reset(&copy->row_arena);
    if (copy->converter && convert_to_utf8(copy, &line, err) != 0)
        return blame_line(copy, copy->reader.line, err);
    if (text_check(line, err) != 0) {
        set_hint(err, memchr(line.data, 0, line.size)
                          ? "If the file is in UTF-16, convert it to UTF-8."
                          : "Convert the file to UTF-8, or name its encoding, as in ENCODING 'WIN1252'.");
        return blame_line(copy, copy->reader.line, err);
    }
    copy->ended = slice_equal(line, slice_of_string("\\."));
    if (copy->ended || copy->options.header == HEADER_SKIP) {
        copy->options.header = HEADER_NONE;
        return 0;
    }
    size_t count;
    if (csv_split(&copy->reader, line, copy->fields, copy->options.target_count, &count, err) != 0)
        return blame_text(copy, NULL, line, err);
    return (copy->options.header == HEADER_MATCH ? match_header : read_row)(copy, line, count, err);
}

int copy_in_write(struct copy_in *copy, struct slice data, struct error *err)
{
    struct slice line;
    int status = 0;
    while (!copy->ended && (status = csv_next_record(&copy->reader, &data, &line, err)) > 0)
        if (read_line(copy, line, err) != 0)
            return -1;
    return status < 0 ? blame_line(copy, copy->reader.line, err) : 0;
}

int copy_in_finish(struct copy_in *copy, uint64_t *row_count, struct error *err)
{
    struct slice line;
    int status = copy->ended ? 0 : csv_last_record(&copy->reader, &line, err);
    if (status < 0)
        return blame_line(copy, copy->reader.line, err);
    if (status > 0 && read_line(copy, line, err) != 0)
        return -1;
    uint64_t failed_line;
    if (copy->log->load_commit(copy->load, &failed_line, err) != 0)
        return failed_line ? blame_line(copy, failed_line, err) : -1;
    *row_count = copy->row_count;
    return 0;
}
