#include "client/table_print.h"

#include "base/buffer.h"
#include "base/strings.h"
#include "server/json_member.h"

#include <stdio.h>
#include <unistd.h>
#include <utf8proc.h>

enum { MAX_COLUMNS = 64 };

struct table_column {
    const char *name;
    size_t width;
    bool numbers;
};

struct printer {
    bool aligned, measuring;
    struct table_column columns[MAX_COLUMNS];
    size_t count;
    struct arena arena;
    struct buffer line, cell;
};

/* Control characters are escaped, since names come from a source's users. Returns the width on a terminal. */
static size_t render(struct slice text, struct buffer *cell)
{
    size_t width = 0;
    buffer_clear(cell);
    for (size_t at = 0, size; at < text.size; at += size) {
        utf8proc_int32_t point;
        utf8proc_ssize_t found = utf8proc_iterate(text.data + at, (utf8proc_ssize_t)(text.size - at), &point);
        bool plain = found > 0 && utf8proc_category(point) != UTF8PROC_CATEGORY_CC;
        size = plain ? (size_t)found : 1;
        if (plain)
            buffer_append(cell, text.data + at, size);
        else
            buffer_printf(cell, "\\x%02x", text.data[at]);
        width += plain ? (size_t)utf8proc_charwidth(point) : strlen("\\x00");
    }
    return width;
}

static void put_cell(struct printer *printer, size_t place, struct slice text)
{
    struct table_column *column = &printer->columns[place];
    size_t width = render(text, &printer->cell);
    if (width > column->width)
        column->width = width;
    int padding = printer->aligned ? (int)(column->width - width) : 0;
    const char *gap = place == 0 ? "" : printer->aligned ? "  " : "\t";
    buffer_printf(&printer->line, "%s%*s%s%*s", gap, column->numbers ? padding : 0, "",
                  buffer_string(&printer->cell), column->numbers ? 0 : padding, "");
}

static void end_line(struct printer *printer)
{
    struct buffer *line = &printer->line;
    while (printer->aligned && line->size > 0 && line->data[line->size - 1] == ' ')
        line->size--;
    if (!printer->measuring)
        puts(buffer_string(line));
    line->size = 0;
}

static int put_table(struct printer *printer, struct slice json, struct error *err)
{
    for (size_t i = 0; i < printer->count; i++)
        put_cell(printer, i, slice_of_string(printer->columns[i].name));
    end_line(printer);
    struct json rows = json_of(json);
    for (json_enter(&rows, JSON_ARRAY); json_next_element(&rows); end_line(printer)) {
        struct slice row = json_read(&rows).text;
        for (size_t i = 0; i < printer->count; i++) {
            struct json_value value = json_member(row, printer->columns[i].name);
            struct slice text = value.kind == JSON_NULL ? slice_of("", 0) : value.text;
            if (value.kind == JSON_STRING && json_string(&value, &printer->arena, &text, err) != 0)
                return -1;
            printer->columns[i].numbers |= value.kind == JSON_NUMBER;
            put_cell(printer, i, text);
        }
    }
    return printer->line.failed ? error_no_memory(err) : 0;
}

static int choose_columns(struct printer *printer, struct slice json, const char *const *wanted,
                          struct error *err)
{
    struct json rows = json_of(json);
    if (!json_enter(&rows, JSON_ARRAY))
        return error_set(err, "08P01", NULL, "the answer is not a list");
    if (!json_next_element(&rows) || !json_enter(&rows, JSON_OBJECT))
        return 0;
    for (struct json_value key; printer->count < MAX_COLUMNS && json_next_member(&rows, &key);
         json_read(&rows)) {
        const char *name = arena_string(&printer->arena, key.text);
        if (!name)
            return error_no_memory(err);
        if (!wanted || string_is_among(name, wanted))
            printer->columns[printer->count++].name = name;
    }
    return 0;
}

int table_print(struct slice json, const char *const *main_columns, struct error *err)
{
    struct printer printer = {.aligned = isatty(STDOUT_FILENO), .measuring = true};
    int result = choose_columns(&printer, json, printer.aligned ? main_columns : NULL, err);
    if (result == 0 && printer.count == 0 && printer.aligned)
        puts("(none)");
    if (result == 0 && printer.count > 0 && (result = put_table(&printer, json, err)) == 0) {
        printer.measuring = false;
        result = put_table(&printer, json, err);
    }
    arena_free(&printer.arena);
    buffer_free(&printer.line);
    buffer_free(&printer.cell);
    return result;
}
