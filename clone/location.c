#include "clone/location.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_OPTIONS = 100, MAX_PORT = 65535 };

static int refuse(const char *problem, struct error *err)
{
    return error_set(
        err, "22023",
        "Write SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, with %XX for any of / ? # % in a part.",
        "invalid URL: %s", problem);
}

/* In place. `text` may be NULL, and so is the result if it is empty. */
static int decode(char *text, const char **decoded, struct error *err)
{
    char *to = text;
    for (const char *at = text; at && *at; at++) {
        if (*at != '%') {
            *to++ = *at;
            continue;
        }
        if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]) || !strncmp(at, "%00", 3))
            return refuse("a % is not followed by two hexadecimal digits", err);
        *to++ = (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
        at += 2;
    }
    if (to)
        *to = '\0';
    *decoded = to != text ? text : NULL;
    return 0;
}

/* Ends `text` at the first `separator`, and gives what follows, or NULL. */
static char *cut(char *text, char separator)
{
    char *at = text ? strchr(text, separator) : NULL;
    if (at)
        *at++ = '\0';
    return at;
}

static int parse_options(char *query, struct arena *arena, struct location *location, struct error *err)
{
    const char **options = arena_array(arena, MAX_OPTIONS, sizeof *options);
    if (!options)
        return error_no_memory(err);
    location->options = options;
    for (char *option; (option = strsep(&query, "&"));) {
        if (!strchr(option, '=') || location->option_count == MAX_OPTIONS)
            return refuse("what follows ? is not up to 100 of KEY=VALUE, with & between them", err);
        if (strncmp(option, "schema=", 7) == 0 ? decode(option + 7, &location->schema, err)
                                               : decode(option, &options[location->option_count++], err))
            return -1;
    }
    return 0;
}

static int parse_host(char *host, struct location *location, struct error *err)
{
    char *port = NULL;
    if (*host == '[')
        port = cut(cut(++host, ']'), ':');
    else if (strcmp(location->scheme, "kafka") != 0)
        port = cut(host, ':');
    if (port) {
        char *end;
        unsigned long number = strtoul(port, &end, 10);
        if (!isdigit((unsigned char)*port) || *end || number == 0 || number > MAX_PORT)
            return refuse("its port is not a number from 1 to 65535", err);
        location->port = (unsigned)number;
    }
    return decode(host, &location->host, err);
}

int location_parse(const char *url, struct arena *arena, struct location *location, struct error *err)
{
    char *text = arena_string(arena, slice_of_string(url));
    if (!text)
        return error_no_memory(err);
    size_t scheme_size = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (strncmp(text + scheme_size, "://", 3) != 0)
        return refuse("it does not begin with a scheme such as postgres://", err);
    text[scheme_size] = '\0';
    *location = (struct location){.scheme = text};
    char *rest = text + scheme_size + 3, *query = cut(rest, '?');
    if (strcmp(text, "file") == 0 || strcmp(text, "log") == 0)
        return parse_options(query, arena, location, err) == 0 ? decode(rest, &location->path, err) : -1;

    char *path = cut(rest, '/'), *host = strrchr(rest, '@');
    if ((path && strchr(path, '@')) || (query && !path && !host && strchr(query, '@')))
        return refuse("it has an @ after its host", err);
    if (host) {
        *host++ = '\0';
        if (decode(cut(rest, ':'), &location->password, err) != 0 || decode(rest, &location->user, err) != 0)
            return -1;
    }
    if (parse_host(host ? host : rest, location, err) != 0 || parse_options(query, arena, location, err) != 0)
        return -1;
    return decode(path, &location->path, err);
}

static bool option_is(const char *option, const char *name)
{
    size_t size = strlen(name);
    return strncmp(option, name, size) == 0 && option[size] == '=';
}

const char *location_option(const struct location *location, const char *name)
{
    for (size_t i = location->option_count; i-- > 0;)
        if (option_is(location->options[i], name))
            return location->options[i] + strlen(name) + 1;
    return NULL;
}

int location_check_options(const struct location *location, const char *const *known, struct error *err)
{
    for (size_t i = 0; i < location->option_count; i++) {
        const char *option = location->options[i], *const *name = known;
        while (*name && !option_is(option, *name))
            name++;
        if (!*name)
            return error_set(err, "22023", NULL, "%s:// has no option \"%.*s\"", location->scheme,
                             (int)strcspn(option, "="), option);
    }
    return 0;
}

void location_hide_password(char *url)
{
    char *start = strstr(url, "://");
    if (!start)
        return;
    char *end = memrchr(start, '@', strcspn(start, "?")), *colon = strchr(start + 3, ':');
    if (end && colon && colon < end)
        memset(colon + 1, 'x', (size_t)(end - colon - 1));
    for (char *at = start; (at = strstr(at, "password="));) {
        at += strlen("password=");
        memset(at, 'x', strcspn(at, "&"));
    }
}

int location_add_defaults(struct location *location, const char *const *defaults, size_t count,
                          struct arena *arena, struct error *err)
{
    const char **options = arena_array(arena, count + location->option_count, sizeof *options);
    if (!options)
        return error_no_memory(err);
    for (size_t i = 0; i < count + location->option_count; i++)
        options[i] = i < count ? defaults[i] : location->options[i - count];
    location->options = options;
    location->option_count += count;
    return 0;
}

void location_append_public(const struct location *location, struct buffer *out)
{
    const char *host = location->host ? location->host : "";
    bool is_ipv6 = strchr(host, ':') && strcmp(location->scheme, "kafka") != 0;
    buffer_printf(out, is_ipv6 ? "%s://[%s]" : "%s://%s", location->scheme, host);
    if (location->port)
        buffer_printf(out, ":%u", location->port);
    buffer_append(out, "/", *host && location->path && *location->path != '/');
    for (const char *at = location->path; at && *at; at++)
        buffer_printf(out, strchr("%?# ", *at) || iscntrl((unsigned char)*at) ? "%%%02X" : "%c", *at);
}
