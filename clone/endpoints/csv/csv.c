/* CSV files: one, or a folder with a file for each table. NULL is an empty field, and '' is a quoted one. */
#include "clone/endpoints/csv/parts.h"

#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>

const char csv_kind[] = "CSV";

bool csv_has_suffix(const char *name)
{
    return strlen(name) > 4 && strcasecmp(name + strlen(name) - 4, ".csv") == 0;
}

int csv_files_locate(const struct csv_files *files, const char *schema, const char *name, const char *extra,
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
        stat(location->path, &facts) == 0 ? !S_ISDIR(facts.st_mode) : csv_has_suffix(location->path);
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
    static const struct endpoint_methods methods = {csv_kind,
                                                    .describe = csv_files_describe,
                                                    .read = csv_files_read,
                                                    .plan = csv_files_plan,
                                                    .stage = csv_files_stage,
                                                    .write = csv_files_write,
                                                    .commit = csv_files_commit,
                                                    .abandon = csv_files_abandon,
                                                    .takes_one_part = true,
                                                    .needs_checking = true,
                                                    .lacks_types = true};
    struct endpoint *endpoint = endpoint_create(sizeof(struct csv_files), &methods, location, err);
    if (!endpoint || read_options(location, (struct csv_files *)endpoint, err) == 0)
        return endpoint;
    endpoint_close(endpoint);
    return NULL;
}
