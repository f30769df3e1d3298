/* Writes each file beside the old one, and renames it at the commit. */
#include "clone/endpoints/csv/parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int csv_files_plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct csv_files *files = (struct csv_files *)endpoint;
    struct path path;
    if (files->is_one_file && files->first_load)
        return error_set(err, "22023", "Give a folder, or choose a table with --tables.",
                         "one file holds only one table");
    if (!files->first_load && files->has_header && load->table->kind != csv_kind)
        table_note(load->table, NULL, "CSV keeps no types, keys or indexes, of this table or any other");
    files->first_load = load;
    return csv_files_locate(files, load->schema, load->name, ".new", &path, err);
}

int csv_files_stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    (void)load;
    return ((struct csv_files *)endpoint)->is_one_file ? 0 : folder_make(endpoint->location.path, err);
}

struct file_writer {
    struct row_writer base;
    const struct csv_files *files;
    const struct clone_table *table;
    struct path path;
    FILE *file;
    uint64_t row_count;
    bool ends_blank;
    struct row_splitter splitter;
    struct buffer line;
};

static int append_field(struct file_writer *writer, struct slice value, uint8_t delimiter, struct error *err)
{
    const struct csv_dialect *dialect = &writer->files->dialect;
    /* A reader would take the first two for a byte order mark, or trim them from a name. */
    bool needs_quotes =
        value.size == 0 || (dialect->quote && (value.data[0] == 0xef || value.data[0] == ' '));
    for (size_t i = 0; i < value.size && !needs_quotes; i++)
        needs_quotes = value.data[i] == delimiter || value.data[i] == dialect->quote ||
                       value.data[i] == '\n' || value.data[i] == '\r';
    if (!needs_quotes) {
        buffer_append(&writer->line, value.data, value.size);
        return 0;
    }
    if (!dialect->quote)
        return error_set(err, "22P04", "Give the file a quote.",
                         "without quotes, a value cannot be empty or hold a delimiter or a line's end");
    buffer_append_byte(&writer->line, dialect->quote);
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] == dialect->quote || value.data[i] == dialect->escape)
            buffer_append_byte(&writer->line, dialect->escape);
        buffer_append_byte(&writer->line, value.data[i]);
    }
    buffer_append_byte(&writer->line, dialect->quote);
    return 0;
}

/* The header if `values` is NULL. */
static int write_line(struct file_writer *writer, const struct slice *values, struct error *err)
{
    uint8_t delimiter = writer->files->dialect.delimiter ? writer->files->dialect.delimiter : ',';
    buffer_clear(&writer->line);
    for (size_t i = 0; i < writer->table->column_count; i++) {
        struct slice value = values ? values[i] : slice_of_string(writer->table->columns[i].name);
        buffer_append(&writer->line, &delimiter, i > 0);
        if (!value_is_absent(value) && append_field(writer, value, delimiter, err) != 0) {
            writer->base.failed_row = writer->row_count;
            return -1;
        }
    }
    writer->ends_blank = writer->line.size == 0;
    buffer_append_string(&writer->line, writer->files->line_end);
    if (writer->line.failed)
        return error_no_memory(err);
    return fwrite(writer->line.data, writer->line.size, 1, writer->file) == 1
               ? 0
               : file_error("write", writer->path.text, err);
}

static int put_row(struct row_sink *sink, struct slice row, struct error *err)
{
    struct file_writer *writer = (struct file_writer *)sink;
    const struct slice *values = row_split(&writer->splitter, row, writer->table->column_count, err);
    writer->row_count++;
    return values ? write_line(writer, values, err) : -1;
}

static int end_file(struct row_writer *base, struct error *err)
{
    struct file_writer *writer = (struct file_writer *)base;
    if (writer->ends_blank) {
        base->failed_row = writer->row_count;
        return error_set(err, "22P04", NULL,
                         "a last row of one NULL would be a blank line, which is not read back");
    }
    return fflush(writer->file) == 0 && fsync(fileno(writer->file)) == 0
               ? 0
               : file_error("write", writer->path.text, err);
}

static void free_writer(struct row_writer *base)
{
    struct file_writer *writer = (struct file_writer *)base;
    if (writer->file)
        fclose(writer->file);
    row_splitter_free(&writer->splitter);
    buffer_free(&writer->line);
    free(writer);
}

struct row_writer *csv_files_write(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                   const struct table_part *part, struct error *err)
{
    const struct csv_files *files = (const struct csv_files *)endpoint;
    struct file_writer *writer = malloc(sizeof *writer);
    (void)worker;
    if (!writer) {
        error_no_memory(err);
        return NULL;
    }
    *writer = (struct file_writer){{{put_row}, .end = end_file, .free = free_writer}, files, part->table};
    int status = csv_files_locate(files, load->schema, load->name, ".new", &writer->path, err);
    if (status == 0 && !(writer->file = fopen(writer->path.text, "wbe")))
        status = file_error("create", writer->path.text, err);
    if (status == 0 && (!files->has_header || write_line(writer, NULL, err) == 0))
        return &writer->base;
    free_writer(&writer->base);
    return NULL;
}

int csv_files_commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    const struct csv_files *files = (const struct csv_files *)endpoint;
    struct path staged, path;
    for (const struct table_load *load = loads; load < loads + count; load++) {
        if (csv_files_locate(files, load->schema, load->name, ".new", &staged, err) != 0 ||
            csv_files_locate(files, load->schema, load->name, "", &path, err) != 0)
            return -1;
        if (rename(staged.text, path.text) != 0)
            return file_error("replace", path.text, err);
    }
    return count > 0 ? folder_sync_parent(path.text, err) : 0;
}

void csv_files_abandon(struct endpoint *endpoint, struct table_load *load)
{
    struct path staged;
    struct error ignored;
    if (csv_files_locate((const struct csv_files *)endpoint, load->schema, load->name, ".new", &staged,
                         &ignored) == 0)
        unlink(staged.text);
}
