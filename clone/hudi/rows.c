/* Stages rows for Spark, whose CSV reader cannot carry every value. Each is a line such as {"0":"7","2":""}:
 * PostgreSQL's text under the column's place, and nothing for NULL. So a column's type can still change once
 * all its values have been seen. */
#include "clone/hudi/parts.h"

#include "base/json_text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

struct line_writer {
    struct row_writer base;
    const struct table_load *load;
    const char *day;
    FILE *file;
    struct row_splitter splitter;
    struct buffer line;
};

/* Spark has no NaN among its decimals, and no infinities among its times. Its years are from 1 to 9999. */
static bool fits(const struct clone_column *column, struct slice text)
{
    enum key_family family = column->type->family;
    bool is_day = family == KEY_DATE || family == KEY_TIMESTAMP || family == KEY_TIMESTAMPTZ;
    if (!is_day && family != KEY_NUMERIC)
        return true;
    return text.size > 0 && isdigit(text.data[text.size - 1]) &&
           (!is_day || (text.size > 4 && text.data[4] == '-'));
}

static int make_string(const struct table_load *load, size_t at, struct error *err)
{
    const struct clone_column *column = &load->table->columns[at];
    struct hudi_column *mapped = &((struct hudi_table *)load->own)->columns[at];
    if (strcmp(mapped->type, "string") == 0)
        return 0;
    if (load->appends)
        return error_set(err, "22003", NULL, "column \"%s\" has a value that Hudi's %s cannot hold",
                         column->name, mapped->type);
    table_note(load->table, column->name, "%s becomes string, since it has values that Hudi cannot hold",
               column->type->sql_name);
    snprintf(mapped->type, sizeof mapped->type, "string");
    return 0;
}

static int check_row(const struct table_load *load, const struct slice *values, struct error *err)
{
    const struct column_list *key = &((struct hudi_table *)load->own)->record_key;
    for (size_t i = 0; i < key->count; i++)
        if (values[key->places[i]].size == 0)
            return error_set(err, "23502", "Choose other columns for \"primaryKey\".",
                             "Hudi takes no key that is NULL or empty, as column \"%s\" is",
                             load->table->columns[key->places[i]].name);
    for (size_t i = 0; i < load->table->column_count; i++)
        if (!value_is_absent(values[i]) && !fits(&load->table->columns[i], values[i]) &&
            make_string(load, i, err) != 0)
            return -1;
    return 0;
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct line_writer *writer = (struct line_writer *)sink;
    struct hudi_table *own = writer->load->own;
    struct buffer *line = &writer->line;
    size_t count = writer->load->table->column_count;
    const struct slice *values = row_split(&writer->splitter, row, count, err);
    own->row_count++;
    if (!values || check_row(writer->load, values, err) != 0) {
        writer->base.failed_row = own->row_count;
        return -1;
    }
    buffer_clear(line);
    buffer_append_byte(line, '{');
    for (size_t i = 0; i < own->column_count; i++) {
        struct slice value = i < count ? values[i] : slice_of_string(writer->day);
        if (value_is_absent(value))
            continue;
        json_append_number(line, line->size > 1 ? ",\"" : "\"", i);
        buffer_append_string(line, "\":");
        json_append_string(line, value);
    }
    buffer_append_string(line, "}\n");
    if (line->failed)
        return error_no_memory(err);
    return fwrite(line->data, line->size, 1, writer->file) == 1
               ? 0
               : file_error("write", own->rows_file.text, err);
}

static int end_rows(struct row_writer *base, struct error *err)
{
    struct line_writer *writer = (struct line_writer *)base;
    const struct hudi_table *own = writer->load->own;
    return fflush(writer->file) == 0 ? 0 : file_error("write", own->rows_file.text, err);
}

static void free_writer(struct row_writer *base)
{
    struct line_writer *writer = (struct line_writer *)base;
    fclose(writer->file);
    row_splitter_free(&writer->splitter);
    buffer_free(&writer->line);
    free(writer);
}

struct row_writer *hudi_write(struct endpoint *endpoint, size_t worker, struct table_load *load,
                              const struct table_part *part, struct error *err)
{
    const char *path = ((struct hudi_table *)load->own)->rows_file.text;
    struct line_writer *writer = malloc(sizeof *writer);
    (void)worker;
    (void)part;
    if (!writer) {
        error_no_memory(err);
        return NULL;
    }
    *writer = (struct line_writer){{{put_row}, .end = end_rows, .free = free_writer},
                                   load,
                                   ((struct hudi *)endpoint)->day,
                                   fopen(path, "wbe")};
    if (writer->file)
        return &writer->base;
    file_describe_error("create", path, err);
    free(writer);
    return NULL;
}
