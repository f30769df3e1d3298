#include "client/replay/query_file.h"

#include "base/files.h"
#include "sql/parse/lexer.h"
#include "types/type.h"

#include <iconv.h>
#include <stdio.h>

enum { READ_BYTES = 64 << 10 };

static int read_bytes(const char *path, struct buffer *bytes, struct error *err)
{
    FILE *input = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (!input)
        return file_error("open", path, err);
    for (uint8_t *space; !feof(input) && !ferror(input) && (space = buffer_reserve(bytes, READ_BYTES));)
        bytes->size += fread(space, 1, READ_BYTES, input);
    int status = ferror(input) ? file_error("read", path, err) : 0;
    if (input != stdin)
        fclose(input);
    return bytes->failed ? error_set(err, "54000", "Split it.", "\"%s\" is larger than 1 GiB", path) : status;
}

static int convert_utf16(struct buffer *text, struct error *err)
{
    struct buffer converted = {0};
    size_t left = text->size, room = text->size / 2 * 3;
    char *from = (char *)text->data, *to = (char *)buffer_reserve(&converted, room);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool done = (intptr_t)converter != -1 && to && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if ((intptr_t)converter != -1)
        iconv_close(converter);
    converted.size = done ? (size_t)(to - (char *)converted.data) : 0;
    buffer_free(text);
    *text = converted;
    return done ? 0 : error_set(err, "22021", "Save it as UTF-8.", "the file could not be read as UTF-16");
}

static void count_lines(struct query_file *file, const uint8_t *until)
{
    for (const uint8_t *at = file->counted; at < until; at++)
        file->line += *at == '\r' || (*at == '\n' && (at == file->text.data || at[-1] != '\r'));
    file->counted = until;
}

static struct slice take_line(struct slice *rest)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] != '\n' && rest->data[size] != '\r')
        size++;
    struct slice line = slice_of(rest->data, size + (size < rest->size));
    *rest = slice_after(*rest, line.size);
    return line;
}

int query_file_read(struct query_file *file, const char *path, struct error *err)
{
    *file = (struct query_file){.line = 1};
    if (read_bytes(path, &file->text, err) != 0)
        return -1;
    struct slice text = buffer_slice(&file->text);
    if ((slice_starts_with(text, slice_of_string("\xff\xfe")) ||
         slice_starts_with(text, slice_of_string("\xfe\xff"))) &&
        convert_utf16(&file->text, err) != 0)
        return -1;
    text = buffer_slice(&file->text);
    file->rest = text;
    file->counted = text.data;
    while (text.size > 0) {
        struct slice line = take_line(&text);
        if (text_check(line, err) == 0)
            continue;
        count_lines(file, line.data);
        return error_set(err, "22021", "Save it as UTF-8.", "line %zu of \"%s\" is not UTF-8 text",
                         file->line, path);
    }
    return 0;
}

void query_file_free(struct query_file *file)
{
    buffer_free(&file->text);
}

bool query_file_next(struct query_file *file, struct slice *statement)
{
    const uint8_t *start = NULL, *end = NULL;
    for (struct token token; (token = lexer_next(&file->rest)).kind != TOKEN_END;) {
        /* Files that have been joined have a byte order mark before each part. */
        const uint8_t *after = slice_without_bom(token.text).data;
        if (!start && after != token.text.data) {
            file->rest = slice_of(after, (size_t)(file->text.data + file->text.size - after));
            continue;
        }
        bool is_command = token_is_symbol(&token, '\\');
        if (is_command)
            take_line(&file->rest);
        if (!is_command && !token_is_symbol(&token, ';')) {
            start = start ? start : token.text.data;
            end = token.text.data + token.text.size;
        } else if (start) {
            break;
        }
    }
    if (!start)
        return false;
    count_lines(file, start);
    *statement = slice_of(start, (size_t)(end - start));
    return true;
}
