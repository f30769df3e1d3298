/* Reads files as people and programs save them. */
#include "clone/endpoints/csv/parts.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { CHUNK_BYTES = 256 << 10, MAX_FIELDS = 1600 };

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
    size_t at = scan->input.size - slice_without_bom(scan->input).size;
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
    int status = csv_files_locate(files, schema, name, "", &scan->path, err);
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

int csv_files_read(struct endpoint *endpoint, size_t worker, const struct table_part *part,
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
    size_t size = strlen(file_name) - (csv_has_suffix(file_name) ? strlen(".csv") : 0);
    *table = (struct clone_table){NULL, arena_string(arena, slice_of(file_name, size)), csv_kind};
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
    return entry->d_name[0] != '.' && csv_has_suffix(entry->d_name);
}

int csv_files_describe(struct endpoint *endpoint, struct clone_tables *tables, struct error *err)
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
