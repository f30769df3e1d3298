#include "server/security/users.h"

#include "storage/definition.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { READ_BYTES = 64 << 10 };

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static void skip(struct slice *text, size_t count)
{
    *text = slice_after(*text, count);
}

static bool take_byte(struct slice *text, char wanted)
{
    bool found = text->size > 0 && text->data[0] == (uint8_t)wanted;
    skip(text, found);
    return found;
}

/* Returns whether more than a comment is left. */
static bool skip_blanks(struct slice *line)
{
    while (line->size > 0 && is_blank(line->data[0]))
        skip(line, 1);
    return line->size > 0 && line->data[0] != '#';
}

static struct slice take_word(struct slice *line)
{
    skip_blanks(line);
    struct slice word = slice_of(line->data, 0);
    while (word.size < line->size && !is_blank(line->data[word.size]))
        word.size++;
    skip(line, word.size);
    return word;
}

/* With its LF, CR or CRLF. */
static struct slice take_line(struct slice *text)
{
    const uint8_t *start = text->data;
    while (text->size > 0 && text->data[0] != '\r' && text->data[0] != '\n')
        skip(text, 1);
    take_byte(text, '\r');
    take_byte(text, '\n');
    return slice_of(start, (size_t)(text->data - start));
}

static bool is_plain(uint8_t byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' || byte == '$' ||
           byte >= 0x80;
}

/* Leaves NULL for a star. */
static bool take_name(struct slice *text, struct arena *arena, const char **name)
{
    *name = NULL;
    if (take_byte(text, '*'))
        return true;
    uint8_t bytes[NAME_MAX_BYTES];
    size_t size = 0;
    bool quoted = take_byte(text, '"'), open = quoted;
    for (; text->size > 0; skip(text, 1)) {
        uint8_t byte = text->data[0];
        if (quoted && take_byte(text, '"') && (text->size == 0 || text->data[0] != '"')) {
            open = false;
            break;
        }
        if (!quoted && byte >= 'A' && byte <= 'Z')
            byte += 'a' - 'A';
        if (!quoted && !is_plain(byte))
            break;
        if (size == sizeof bytes || byte < ' ')
            return false;
        bytes[size++] = byte;
    }
    return size > 0 && !open && (*name = arena_string(arena, slice_of(bytes, size)));
}

int grant_read(struct slice *text, struct arena *arena, struct grant *grant, struct error *err)
{
    bool good = take_name(text, arena, &grant->relation);
    grant->schema = grant->relation ? "public" : NULL;
    if (good && grant->relation && take_byte(text, '.')) {
        grant->schema = grant->relation;
        good = take_name(text, arena, &grant->relation);
    }
    if (good && (text->size == 0 || is_blank(text->data[0])))
        return 0;
    return error_set(err, "22023", "Put a name in double quotes if SQL would need them.",
                     "a grant must be TABLE, SCHEMA.TABLE, SCHEMA.* or *");
}

static void write_name(const char *name, struct buffer *out)
{
    if (!name) {
        buffer_append_byte(out, '*');
        return;
    }
    bool quoted = false;
    for (const char *at = name; *at; at++)
        quoted |= !is_plain((uint8_t)*at);
    if (quoted)
        buffer_append_quoted(out, '"', '"', slice_of_string(name));
    else
        buffer_append_string(out, name);
}

void grant_write(const struct grant *grant, struct buffer *out)
{
    if (grant->schema) {
        write_name(grant->schema, out);
        buffer_append_byte(out, '.');
    }
    write_name(grant->relation, out);
}

/* HTTP's Basic scheme ends a name at a colon. */
int user_check_name(const char *name, struct error *err)
{
    bool good = *name && *name != '#' && strlen(name) <= USER_MAX_NAME_BYTES &&
                text_check(slice_of_string(name), err) == 0;
    for (const char *at = name; *at; at++)
        good &= (uint8_t)*at > ' ' && *at != ':';
    return good ? 0
                : error_set(err, "22023", NULL,
                            "a user's name must be 1 to %d bytes of UTF-8, with no blank, colon or leading #",
                            USER_MAX_NAME_BYTES);
}

int user_read_role(struct slice word, bool *is_administrator, struct error *err)
{
    *is_administrator =
        slice_equal(word, slice_of_string("administrator")) || slice_equal(word, slice_of_string("admin"));
    if (*is_administrator || slice_equal(word, slice_of_string("reader")))
        return 0;
    return error_set(err, "22023", NULL, "a role must be administrator or reader");
}

void user_write(const struct user *user, struct buffer *out)
{
    buffer_printf(out, "%s %s ", user->name, user->is_administrator ? "administrator" : "reader");
    verifier_write(&user->verifier, out);
    for (size_t i = 0; i < user->granted.grant_count; i++) {
        buffer_append_byte(out, ' ');
        grant_write(&user->granted.grants[i], out);
    }
}

static void *keep(struct buffer *items, struct arena *arena)
{
    void *kept = items->failed ? NULL : arena_copy(arena, items->data, items->size);
    buffer_free(items);
    return kept;
}

static int read_user(struct slice line, struct arena *arena, struct user *user, struct error *err)
{
    *user = (struct user){.line = line};
    if (text_check(line, err) != 0)
        return error_set(err, "22021", NULL, "the line is not UTF-8");
    if (!(user->name = arena_string(arena, take_word(&line))))
        return error_no_memory(err);
    if (user_check_name(user->name, err) != 0 ||
        user_read_role(take_word(&line), &user->is_administrator, err) != 0)
        return -1;
    if (!verifier_read(take_word(&line), &user->verifier))
        return error_set(err, "22023", "`ectype user` writes such lines.",
                         "the third word must be a SCRAM-SHA-256 verifier");
    struct buffer grants = {0};
    int status = 0;
    for (struct grant grant; skip_blanks(&line) && (status = grant_read(&line, arena, &grant, err)) == 0;)
        buffer_append(&grants, &grant, sizeof grant);
    user->granted.grant_count = grants.size / sizeof(struct grant);
    return (user->granted.grants = keep(&grants, arena)) ? status : error_no_memory(err);
}

static int compare_users(const void *a, const void *b)
{
    return strcmp(((const struct user *)a)->name, ((const struct user *)b)->name);
}

static int read_lines(struct users *users, const char *path, struct error *err)
{
    struct buffer list = {0};
    struct slice rest = slice_without_bom(users->text);
    for (size_t number = 1; rest.size > 0; number++) {
        struct slice line = take_line(&rest);
        if (!skip_blanks(&line))
            continue;
        struct user user;
        if (read_user(line, &users->arena, &user, err) != 0) {
            error_context(err, "%s, line %zu", path, number);
            buffer_free(&list);
            return -1;
        }
        buffer_append(&list, &user, sizeof user);
    }
    users->count = list.size / sizeof(struct user);
    if (!(users->list = keep(&list, &users->arena)))
        return error_no_memory(err);
    qsort(users->list, users->count, sizeof *users->list, compare_users);
    for (size_t i = 1; i < users->count; i++)
        if (compare_users(&users->list[i - 1], &users->list[i]) == 0)
            return error_set(err, "F0000", NULL, "%s lists the user \"%s\" twice", path, users->list[i].name);
    return 0;
}

struct users *users_parse(struct slice text, const char *path, struct error *err)
{
    struct users *users = calloc(1, sizeof *users);
    if (users) {
        users->references = 1;
        users->text = slice_of(arena_copy(&users->arena, text.data, text.size), text.size);
    }
    if (!users || !users->text.data)
        (void)error_no_memory(err);
    else if (read_lines(users, path, err) == 0)
        return users;
    users_release(users);
    return NULL;
}

struct users *users_load(const char *path, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    struct buffer text = {0};
    for (uint8_t *space; file && !feof(file) && !ferror(file) && text.size <= USERS_MAX_BYTES &&
                         (space = buffer_reserve(&text, READ_BYTES));)
        text.size += fread(space, 1, READ_BYTES, file);
    struct users *users = NULL;
    if (!file || ferror(file) || text.failed)
        error_describe(err, "F0000", NULL, "could not read the users file %s: %s", path, strerror(errno));
    else if (text.size > USERS_MAX_BYTES)
        error_describe(err, "54000", NULL, "the users file %s is over %d MiB", path, USERS_MAX_BYTES >> 20);
    else
        users = users_parse(buffer_slice(&text), path, err);
    if (file)
        fclose(file);
    buffer_free(&text);
    return users;
}

void users_release(struct users *users)
{
    if (users && --users->references == 0) {
        arena_free(&users->arena);
        free(users);
    }
}

const struct user *users_find(const struct users *users, const char *name)
{
    return bsearch(&(struct user){name}, users->list, users->count, sizeof *users->list, compare_users);
}
