/* CSV files: one, or a folder with a file for each table. NULL is an empty field, and '' is a quoted one. */
#include "base/csv.h"

#include "clone/endpoint.h"
#include "ingest/log/files.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 256 << 10, MAX_FIELDS = 1600 };

static const char kind[] = "CSV";

struct csv_files {
    struct endpoint base;
    struct csv_dialect dialect; /* without a delimiter, the header shows it; without a quote, there is none */
    bool has_header, is_one_file;
    const char *suffix, *line_end;
    const struct table_load *first_load;
};

static bool has_csv_suffix(const char *name)
{
    return strlen(name) > 4 && strcasecmp(name + strlen(name) - 4, ".csv") == 0;
}

static int locate(const struct csv_files *files, const char *schema, const char *name, const char *extra,
                  struct path *path, struct error *err)
{
    bool qualified = schema && strcmp(schema, "public") != 0 && strcmp(schema, "dbo") != 0;
    if (!files->is_one_file && (strchr(name, '/') || (qualified && strchr(schema, '/'))))
        return error_set(err, "42602", NULL, "\"%s\" cannot be the name of a file", name);
    int size = files->is_one_file
                   ? snprintf(path->text, sizeof path->text, "%s%s", files->base.location.path, extra)
                   : snprintf(path->text, sizeof path->text, "%s/%s%s%s%s%s", files->base.location.path,
                              qualified ? schema : "", qualified ? "." : "", name, files->suffix, extra);
    return size < (int)sizeof path->text ? 0 : error_set(err, "42622", NULL, "the file's path is too long");
}

/* One pass over a file. */
struct scan {
    FILE *file;
    struct path path;
    struct csv_reader reader;
    struct slice input;
    bool ended;
    bool ends_with_delimiter; /* the header does, and so may every line */
    uint64_t line;            /* where the latest record begins */
    size_t field_count;
    struct csv_field fields[MAX_FIELDS];
    uint8_t chunk[CHUNK_BYTES];
};

static void close_scan(struct scan *scan)
{
    if (scan->file)
        fclose(scan->file);
    csv_reader_free(&scan->reader);
    free(scan);
}

static int blame_line(const struct scan *scan, struct error *err)
{
    const char *slash = strrchr(scan->path.text, '/');
    error_context(err, "line %" PRIu64 " of %s", scan->line, slash ? slash + 1 : scan->path.text);
    return -1;
}

/* The commonest in the first line, outside quotes. */
static uint8_t guess_delimiter(struct slice text, uint8_t quote)
{
    size_t counts[256] = {0};
    bool quoted = false;
    for (size_t i = 0; i < text.size && (quoted || (text.data[i] != '\n' && text.data[i] != '\r')); i++) {
        quoted = quoted != (text.data[i] == quote);
        counts[text.data[i]] += !quoted;
    }
    uint8_t best = ',';
    for (const uint8_t *other = (const uint8_t *)";\t|"; *other; other++)
        best = counts[*other] > counts[best] ? *other : best;
    return best;
}

static int fill(struct scan *scan, struct error *err)
{
    scan->input = slice_of(scan->chunk, fread(scan->chunk, 1, sizeof scan->chunk, scan->file));
    return ferror(scan->file) ? file_error("read", scan->path.text, err) : 0;
}

/* Excel reads, and some programs write, a first line such as "sep=;". */
static void take_separator_line(struct scan *scan)
{
    const char *text = (const char *)scan->chunk;
    size_t at = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (scan->input.size < at + strlen("sep=;\r\n") || strncmp(text + at, "sep=", 4) != 0)
        return;
    size_t end = at + 5 + (text[at + 5] == '\r');
    if (text[end] != '\n')
        return;
    scan->reader.dialect.delimiter = (uint8_t)text[at + 4];
    scan->reader.line = 1;
    scan->input = slice_of(scan->chunk + end + 1, scan->input.size - end - 1);
}

static struct scan *open_scan(const struct csv_files *files, const char *schema, const char *name,
                              struct error *err)
{
    struct scan *scan = calloc(1, sizeof *scan);
    if (!scan) {
        error_no_memory(err);
        return NULL;
    }
    int status = locate(files, schema, name, "", &scan->path, err);
    if (status == 0)
        status = (scan->file = fopen(scan->path.text, "rbe")) ? fill(scan, err)
                                                              : file_error("open", scan->path.text, err);
    if (status == 0 && memchr(scan->chunk, 0, scan->input.size < 8 ? scan->input.size : 8))
        status = error_set(err, "22021", "Save it as CSV in UTF-8.", "\"%s\" is in UTF-16, or is not text",
                           scan->path.text);
    scan->reader.dialect = files->dialect;
    if (files->has_header)
        take_separator_line(scan);
    if (!scan->reader.dialect.delimiter)
        scan->reader.dialect.delimiter = guess_delimiter(scan->input, files->dialect.quote);
    if (status == 0)
        return scan;
    close_scan(scan);
    return NULL;
}

/* A quote within a field is a plain character, unless it hides a delimiter or a line's end. */
static int mend_stray_quotes(struct scan *scan, struct error *err)
{
    const struct csv_dialect *dialect = &scan->reader.dialect;
    for (struct csv_field *field = scan->fields; field < scan->fields + scan->field_count; field++) {
        struct slice raw = field->raw;
        if (raw.size == field->text.size ||
            (raw.data[0] == dialect->quote && raw.data[raw.size - 1] == dialect->quote))
            continue;
        if (memchr(raw.data, dialect->delimiter, raw.size) || memchr(raw.data, '\n', raw.size))
            return error_set(err, "22P04", "Quote the whole field, and double the quotes within it.",
                             "a quote stands in the middle of a field");
        field->text = raw;
    }
    return 0;
}

/* Returns 1, 0 at the end, or -1. A blank line has no fields. */
static int next_record(struct scan *scan, struct error *err)
{
    struct slice record;
    int status = 0;
    scan->line = scan->reader.line + 1;
    while (!scan->ended && (status = csv_next_record(&scan->reader, &scan->input, &record, err)) == 0) {
        if (fill(scan, err) != 0)
            return -1;
        if ((scan->ended = scan->input.size == 0))
            status = csv_last_record(&scan->reader, &record, err);
    }
    if (status <= 0)
        return status < 0 ? blame_line(scan, err) : 0;
    scan->field_count = 0;
    if (record.size > 0 &&
        csv_split(&scan->reader, record, scan->fields, MAX_FIELDS, &scan->field_count, err) != 0)
        return blame_line(scan, err);
    if (scan->field_count > MAX_FIELDS)
        error_describe(err, "54011", NULL, "there are more than %d fields", MAX_FIELDS);
    return scan->field_count <= MAX_FIELDS && mend_stray_quotes(scan, err) == 0 ? 1 : blame_line(scan, err);
}

/* The names are in `arena`. */
static int read_header(struct scan *scan, struct arena *arena, struct clone_table *header, struct error *err)
{
    int status = next_record(scan, err);
    scan->ends_with_delimiter =
        status > 0 && scan->field_count > 1 && scan->fields[scan->field_count - 1].raw.size == 0;
    scan->field_count -= scan->ends_with_delimiter;
    if (status <= 0 || scan->field_count == 0)
        return status < 0 ? -1
                          : error_set(err, "22P04", NULL,
                                      "\"%s\" does not begin with the names of its columns", scan->path.text);
    if (!(header->columns = arena_array(arena, scan->field_count, sizeof *header->columns)))
        return error_no_memory(err);
    for (size_t i = 0; i < scan->field_count; i++) {
        struct slice text = scan->fields[i].text;
        while (text.size > 0 && scan->fields[i].raw.data[0] != '"' &&
               (text.data[0] == ' ' || text.data[text.size - 1] == ' '))
            text = slice_of(text.data + (text.data[0] == ' '), text.size - 1);
        const char *name = arena_string(arena, text);
        if (!name)
            return error_no_memory(err);
        if (text_check(text, err) != 0)
            return blame_line(scan, err);
        if (text.size == 0 || table_find_column(header, name) >= 0) {
            error_describe(err, "42701", NULL, "column %zu has %s", i + 1,
                           text.size ? "the name of an earlier one" : "no name");
            return blame_line(scan, err);
        }
        header->columns[header->column_count++] = (struct clone_column){name, &type_text, NO_TYPMOD};
    }
    return 0;
}

/* A name that the table has only in another case takes the table's spelling. */
static bool match_name(const struct clone_table *table, struct clone_column *named)
{
    for (size_t i = 0; i < table->column_count && table_find_column(table, named->name) < 0; i++)
        if (strcasecmp(table->columns[i].name, named->name) == 0)
            named->name = table->columns[i].name;
    return table_find_column(table, named->name) >= 0;
}

/* Gives each column its place among the fields, and says how many fields there are. */
static int match_header(struct scan *scan, const struct clone_table *table, size_t *places, size_t *count,
                        struct error *err)
{
    struct arena arena = {0};
    struct clone_table header = {0};
    int status = read_header(scan, &arena, &header, err);
    *count = header.column_count;
    for (size_t i = 0; status == 0 && i < header.column_count; i++)
        if (!match_name(table, &header.columns[i]))
            status = error_set(err, "42703", NULL, "the table has no column \"%s\"", header.columns[i].name);
    if (status == 0 && header.column_count > table->column_count)
        status = error_set(err, "42701", NULL, "two columns differ only in case");
    for (size_t i = 0; status == 0 && i < table->column_count; i++)
        if ((places[i] = (size_t)table_find_column(&header, table->columns[i].name)) == SIZE_MAX)
            status = error_set(err, "42703", NULL, "the file has no column \"%s\"", table->columns[i].name);
    arena_free(&arena);
    return status == 0 ? 0 : blame_line(scan, err);
}

static bool is_spaces(struct slice text)
{
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text.size == 0;
}

/* A blank line is a NULL in a file of one column, unless only blank lines follow it. */
static int read_records(struct scan *scan, const struct clone_table *table, const size_t *places,
                        size_t count, struct row_sink *sink, struct buffer *row, struct error *err)
{
    int status;
    for (size_t blank_count = 0; (status = next_record(scan, err)) > 0;) {
        sink->line = scan->line;
        blank_count += scan->field_count == 0 && count == 1;
        if (scan->field_count == 0 || (count > 1 && scan->field_count == 1 && is_spaces(scan->fields[0].raw)))
            continue;
        if (scan->ends_with_delimiter && scan->field_count == count + 1 && scan->fields[count].raw.size == 0)
            scan->field_count--;
        if (scan->field_count != count) {
            error_describe(err, "22P04", NULL, "there are %zu fields, and should be %zu", scan->field_count,
                           count);
            return blame_line(scan, err);
        }
        for (; blank_count > 0; blank_count--)
            if (sink->put(sink, slice_of_string("\\N\n"), err) != 0)
                return -1;
        for (size_t i = 0; i < table->column_count; i++) {
            const struct csv_field *field = &scan->fields[places[i]];
            row_append(row, field->raw.size ? field->text : (struct slice){0});
        }
        if (row_send(row, sink, err) != 0)
            return -1;
    }
    return status;
}

static int read_part(struct endpoint *endpoint, size_t worker, const struct table_part *part,
                     struct row_sink *sink, struct error *err)
{
    const struct csv_files *files = (const struct csv_files *)endpoint;
    const struct clone_table *table = part->table;
    size_t places[MAX_FIELDS], count = table->column_count;
    (void)worker;
    if (count > MAX_FIELDS)
        return error_set(err, "54011", NULL, "there are more than %d columns", MAX_FIELDS);
    struct scan *scan = open_scan(files, table->schema, table->name, err);
    if (!scan)
        return -1;
    for (size_t i = 0; i < count; i++)
        places[i] = i;
    struct buffer row = {0};
    const char *slash = strrchr(scan->path.text, '/');
    sink->file = slash ? slash + 1 : scan->path.text;
    int status = files->has_header ? match_header(scan, table, places, &count, err) : 0;
    if (status == 0)
        status = read_records(scan, table, places, count, sink, &row, err);
    sink->file = NULL;
    buffer_free(&row);
    close_scan(scan);
    return status;
}

static int describe_file(struct csv_files *files, const char *file_name, struct clone_table *table,
                         struct error *err)
{
    struct arena *arena = &files->base.arena;
    size_t size = strlen(file_name) - (has_csv_suffix(file_name) ? strlen(".csv") : 0);
    *table = (struct clone_table){NULL, arena_string(arena, slice_of(file_name, size)), kind};
    if (!table->name)
        return error_no_memory(err);
    struct scan *scan = open_scan(files, NULL, table->name, err);
    int status = scan ? read_header(scan, arena, table, err) : -1;
    if (scan)
        close_scan(scan);
    return status;
}

static int is_csv_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && has_csv_suffix(entry->d_name);
}

static int describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err)
{
    struct csv_files *files = (struct csv_files *)endpoint;
    const char *path = endpoint->location.path, *slash = strrchr(path, '/');
    struct dirent **entries = NULL;
    if (!files->has_header)
        return error_set(err, "0A000", "A job file can say what they are.",
                         "a file without a header has no columns");
    int count = files->is_one_file ? 1 : scandir(path, &entries, is_csv_file, alphasort);
    if (count < 0)
        return file_error("open", path, err);
    *tables = (struct clone_tables){arena_array(&endpoint->arena, (size_t)count, sizeof *tables->items),
                                    (size_t)count};
    int status = tables->items ? 0 : error_no_memory(err);
    for (int i = 0; i < count; i++) {
        if (status == 0)
            status = describe_file(files,
                                   entries ? entries[i]->d_name
                                   : slash ? slash + 1
                                           : path,
                                   &tables->items[i], err);
        if (entries)
            free(entries[i]);
    }
    free(entries);
    return status;
}

static int plan(struct endpoint *endpoint, struct table_load *load, struct error *err)
{
    struct csv_files *files = (struct csv_files *)endpoint;
    struct path path;
    if (files->is_one_file && files->first_load)
        return error_set(err, "22023", "Give a folder, or choose a table with --tables.",
                         "one file holds only one table");
    if (!files->first_load && files->has_header && load->table->kind != kind)
        table_note(load->table, NULL, "CSV keeps no types, keys or indexes, of this table or any other");
    files->first_load = load;
    return locate(files, load->schema, load->name, ".new", &path, err);
}

static int stage(struct endpoint *endpoint, struct table_load *load, struct error *err)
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

static struct row_writer *write_part(struct endpoint *endpoint, size_t worker, struct table_load *load,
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
    int status = locate(files, load->schema, load->name, ".new", &writer->path, err);
    if (status == 0 && !(writer->file = fopen(writer->path.text, "wbe")))
        status = file_error("create", writer->path.text, err);
    if (status == 0 && (!files->has_header || write_line(writer, NULL, err) == 0))
        return &writer->base;
    free_writer(&writer->base);
    return NULL;
}

static int commit(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err)
{
    const struct csv_files *files = (const struct csv_files *)endpoint;
    struct path staged, path;
    for (const struct table_load *load = loads; load < loads + count; load++) {
        if (locate(files, load->schema, load->name, ".new", &staged, err) != 0 ||
            locate(files, load->schema, load->name, "", &path, err) != 0)
            return -1;
        if (rename(staged.text, path.text) != 0)
            return file_error("replace", path.text, err);
    }
    return count > 0 ? folder_sync_parent(path.text, err) : 0;
}

static void abandon(struct endpoint *endpoint, struct table_load *load)
{
    struct path staged;
    struct error ignored;
    if (locate((const struct csv_files *)endpoint, load->schema, load->name, ".new", &staged, &ignored) == 0)
        unlink(staged.text);
}

static int read_character(const struct location *location, const char *name, uint8_t *character,
                          struct error *err)
{
    const char *text = location_option(location, name);
    if (text && strcmp(text, "\\t") == 0)
        text = "\t";
    if (text && (strlen(text) > 1 || (uint8_t)*text >= 0x80 || *text == '\n' || *text == '\r'))
        return error_set(err, "22023", NULL, "\"%s\" must be one ASCII character, and not a line's end",
                         name);
    *character = text ? (uint8_t)*text : *character;
    return 0;
}

static int read_options(const struct location *location, struct csv_files *files, struct error *err)
{
    static const char *const known[] = {"delimiter", "quote", "escape", "header", "newline", "suffix", NULL};
    const char *header = location_option(location, "header"), *newline = location_option(location, "newline");
    const char *suffix = location_option(location, "suffix");
    struct csv_dialect *dialect = &files->dialect;
    struct stat facts;
    if (!location->path)
        return error_set(err, "22023", NULL, "write file://FOLDER or file://FILE.csv");
    files->is_one_file =
        stat(location->path, &facts) == 0 ? !S_ISDIR(facts.st_mode) : has_csv_suffix(location->path);
    files->has_header = !header || strcmp(header, "false") != 0;
    files->suffix = suffix ? suffix : ".csv";
    files->line_end = !newline || !strcmp(newline, "lf") ? "\n"
                      : !strcmp(newline, "crlf")         ? "\r\n"
                      : !strcmp(newline, "cr")           ? "\r"
                                                         : NULL;
    dialect->quote = '"';
    if (location_check_options(location, known, err) != 0 ||
        read_character(location, "delimiter", &dialect->delimiter, err) != 0 ||
        read_character(location, "quote", &dialect->quote, err) != 0 ||
        read_character(location, "escape", &dialect->escape, err) != 0)
        return -1;
    dialect->escape = dialect->escape ? dialect->escape : dialect->quote;
    if (dialect->delimiter && (dialect->delimiter == dialect->quote || dialect->delimiter == dialect->escape))
        return error_set(err, "22023", NULL, "\"delimiter\" must differ from \"quote\" and \"escape\"");
    return files->line_end ? 0 : error_set(err, "22023", NULL, "\"newline\" must be lf, crlf or cr");
}

struct endpoint *csv_files_open(const struct location *location, struct error *err)
{
    static const struct endpoint_methods methods = {kind,
                                                    .describe = describe,
                                                    .read = read_part,
                                                    .plan = plan,
                                                    .stage = stage,
                                                    .write = write_part,
                                                    .commit = commit,
                                                    .abandon = abandon,
                                                    .takes_one_part = true,
                                                    .needs_checking = true,
                                                    .lacks_types = true};
    struct endpoint *endpoint = endpoint_create(sizeof(struct csv_files), &methods, location, err);
    if (!endpoint || read_options(location, (struct csv_files *)endpoint, err) == 0)
        return endpoint;
    endpoint_close(endpoint);
    return NULL;
}
