/* ectype user: edits a users file. Only the user's own line changes, so comments stay. */
#include "client/options.h"
#include "client/verb.h"
#include "server/security/users.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum { USERS, ROLE, GRANT, OPTION_COUNT };

static const struct option_spec specs[OPTION_COUNT] = {
    [USERS] = {"users", "FILE", "the users file; `add` makes it if need be"},
    [ROLE] = {"role", "ROLE", "for `add`: administrator or reader", "reader"},
    [GRANT] = {"grant", "GRANT", "for `add`: what the reader may read; may be repeated", .repeatable = true},
};

static const char usage[] =
    "usage: ectype user add NAME [--role ROLE] [--grant GRANT]...\n"
    "       ectype user password NAME\n"
    "       ectype user role NAME ROLE\n"
    "       ectype user grant NAME GRANT\n"
    "       ectype user revoke NAME GRANT\n"
    "       ectype user remove NAME\n"
    "       ectype user list\n\n"
    "Edits the users file, which running nodes read again within a second. A GRANT is TABLE,\n"
    "SCHEMA.TABLE, SCHEMA.* or *. A password is asked for on a terminal, and otherwise is the\n"
    "first line of standard input.\n";

struct edit {
    struct options *options;
    const char *argument;
    struct verifier verifier; /* of the password, if the action takes one */
    struct user user;         /* with no name, it is removed */
};

static int read_password(const char *prompt, char password[SCRAM_MAX_PASSWORD_BYTES + 3], struct error *err)
{
    struct termios normal;
    bool terminal = tcgetattr(STDIN_FILENO, &normal) == 0;
    if (terminal) {
        struct termios quiet = normal;
        quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
        fputs(prompt, stderr);
    }
    if (!fgets(password, SCRAM_MAX_PASSWORD_BYTES + 3, stdin))
        password[0] = '\0';
    if (terminal)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &normal);
    password[strcspn(password, "\r\n")] = '\0';
    struct slice bare = slice_without_bom(slice_of_string(password));
    memmove(password, bare.data, bare.size + 1);
    if (!*password || strlen(password) > SCRAM_MAX_PASSWORD_BYTES)
        return error_set(err, "22023", NULL, "a password must be 1 to %d bytes, on standard input",
                         SCRAM_MAX_PASSWORD_BYTES);
    return 0;
}

static int ask_for_password(struct verifier *verifier, struct error *err)
{
    char password[SCRAM_MAX_PASSWORD_BYTES + 3], again[sizeof password];
    bool twice = isatty(STDIN_FILENO);
    if (read_password("Password: ", password, err) != 0 ||
        (twice && read_password("Again: ", again, err) != 0))
        return -1;
    if (twice && strcmp(password, again) != 0)
        return error_set(err, "22023", NULL, "the passwords differ");
    return verifier_make(password, verifier, err);
}

static bool same_name(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static int change_grants(struct edit *edit, const char *text, bool adds, struct error *err)
{
    struct rights *rights = &edit->user.granted;
    struct arena *arena = &edit->options->arena;
    struct grant changed, *grants = arena_array(arena, rights->grant_count + 1, sizeof *grants);
    struct slice rest = slice_of_string(text);
    if (!grants)
        return error_no_memory(err);
    if (grant_read(&rest, arena, &changed, err) != 0)
        return -1;
    if (rest.size > 0)
        return error_set(err, "22023", NULL, "give one grant at a time");
    size_t count = 0;
    for (const struct grant *old = rights->grants; old != rights->grants + rights->grant_count; old++)
        if (!same_name(old->schema, changed.schema) || !same_name(old->relation, changed.relation))
            grants[count++] = *old;
    if (adds)
        grants[count++] = changed;
    else if (count == rights->grant_count)
        return error_set(err, "42704",
                         "`ectype user list` shows the grants. A wider one is revoked as a whole.",
                         "the user has no grant %s", text);
    *rights = (struct rights){grants, count};
    return 0;
}

static int set_password(struct edit *edit, struct error *err)
{
    (void)err;
    edit->user.verifier = edit->verifier;
    return 0;
}

static int set_role(struct edit *edit, struct error *err)
{
    return user_read_role(slice_of_string(edit->argument), &edit->user.is_administrator, err);
}

static int add(struct edit *edit, struct error *err)
{
    const struct option_value *values = edit->options->values;
    edit->user.granted.grants = &(struct grant){0};
    for (size_t i = 0; i < values[GRANT].count; i++)
        if (change_grants(edit, values[GRANT].all[i], true, err) != 0)
            return -1;
    edit->argument = values[ROLE].text;
    return set_password(edit, err) != 0 ? -1 : set_role(edit, err);
}

static int grant(struct edit *edit, struct error *err)
{
    return change_grants(edit, edit->argument, true, err);
}

static int revoke_grant(struct edit *edit, struct error *err)
{
    return change_grants(edit, edit->argument, false, err);
}

static int remove_user(struct edit *edit, struct error *err)
{
    (void)err;
    edit->user.name = NULL;
    return 0;
}

static const struct action {
    const char *name;
    size_t operand_count; /* with its own name */
    int (*apply)(struct edit *edit, struct error *err);
    bool takes_password;
} actions[] = {
    {"add", 2, add, true}, {"password", 2, set_password, true}, {"role", 3, set_role},
    {"grant", 3, grant},   {"revoke", 3, revoke_grant},         {"remove", 2, remove_user},
    {"list", 1},
};

/* A node never reads half a file. The new one keeps the owner and mode of the old. */
static int replace_file(const char *path, int folder, struct slice text, struct error *err)
{
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    struct stat old;
    int file = mkostemp(temporary, O_CLOEXEC);
    errno = file >= 0 ? ENOSPC : errno; /* for a short write */
    bool done = file >= 0 && write(file, text.data, text.size) == (ssize_t)text.size &&
                (stat(path, &old) != 0 ||
                 (fchown(file, old.st_uid, old.st_gid) == 0 && fchmod(file, old.st_mode) == 0)) &&
                fsync(file) == 0 && rename(temporary, path) == 0 && fsync(folder) == 0;
    if (!done)
        error_describe(err, "58030", NULL, "could not write %s: %s", path, strerror(errno));
    if (file >= 0) {
        close(file);
        if (!done)
            unlink(temporary);
    }
    return done ? 0 : -1;
}

static int rewrite(const struct action *action, struct edit *edit, const struct users *users,
                   struct buffer *text, struct error *err)
{
    const char *name = edit->options->operands[1];
    const struct user *old = users_find(users, name);
    if (old ? action->apply == add : action->apply != add)
        return error_set(err, "42704", NULL,
                         old ? "the user \"%s\" already exists" : "there is no user \"%s\"", name);
    const uint8_t *start = users->text.data, *end = start + users->text.size;
    edit->user = old ? *old : (struct user){name, .line = slice_of(end, 0)};
    if (action->apply(edit, err) != 0)
        return -1;
    struct slice line = edit->user.line;
    buffer_append(text, start, (size_t)(line.data - start));
    buffer_append(text, "\n", !old && end > start && end[-1] != '\n');
    if (edit->user.name) {
        user_write(&edit->user, text);
        buffer_append_byte(text, '\n');
    }
    buffer_append(text, line.data + line.size, (size_t)(end - line.data) - line.size);
    if (text->failed)
        return error_no_memory(err);
    struct users *check = users_parse(buffer_slice(text), "the edited file", err);
    users_release(check);
    return check ? 0 : -1;
}

/* The folder is locked, and not the file, since that is replaced. */
static int edit_file(const struct action *action, struct edit *edit, const char *given, struct error *err)
{
    char path[PATH_MAX], folder_name[PATH_MAX];
    if (!realpath(given, path))
        snprintf(path, sizeof path, "%s", given);
    snprintf(folder_name, sizeof folder_name, "%s", path);
    int folder = open(dirname(folder_name), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(err, "58030", NULL, "could not open the folder of %s: %s", given, strerror(errno));
    flock(folder, LOCK_EX);
    bool is_new = action->apply == add && access(path, F_OK) != 0;
    struct users *users = is_new ? users_parse(slice_of_string(""), path, err) : users_load(path, err);
    struct buffer text = {0};
    int status = users && rewrite(action, edit, users, &text, err) == 0
                     ? replace_file(path, folder, buffer_slice(&text), err)
                     : -1;
    buffer_free(&text);
    users_release(users);
    close(folder);
    return status;
}

static int list(const char *path, struct error *err)
{
    struct users *users = users_load(path, err);
    if (!users)
        return -1;
    struct buffer out = {0};
    for (const struct user *user = users->list; user < users->list + users->count; user++) {
        buffer_printf(&out, "%s\t%s\t", user->name, user->is_administrator ? "administrator" : "reader");
        for (size_t i = 0; i < user->granted.grant_count; i++) {
            buffer_append(&out, " ", i > 0);
            grant_write(&user->granted.grants[i], &out);
        }
        buffer_append_byte(&out, '\n');
    }
    bool written = fputs(buffer_string(&out), stdout) >= 0 && fflush(stdout) == 0 && !out.failed;
    buffer_free(&out);
    users_release(users);
    return written ? 0 : error_set(err, "58030", NULL, "could not write the output");
}

static int choose_action(const struct options *options, const struct action **chosen, struct error *err)
{
    const struct action *action = actions;
    while (action < actions + COUNT_OF(actions) && (options->operand_count != action->operand_count ||
                                                    strcmp(options->operands[0], action->name) != 0))
        action++;
    if (action == actions + COUNT_OF(actions))
        return error_set(err, "22023", NULL, "expected an action and its arguments");
    *chosen = action;
    if (!options->values[USERS].text)
        return error_set(err, "22023", NULL, "give the file with --users");
    if (action->apply != add && (options->values[ROLE].given || options->values[GRANT].given))
        return error_set(err, "22023", NULL, "--role and --grant are for `add`");
    return action->apply ? user_check_name(options->operands[1], err) : 0;
}

int user_main(int argc, char **argv)
{
    struct option_value values[OPTION_COUNT];
    struct options options = {specs, values, OPTION_COUNT, .max_operands = 3};
    if (options_want_help(argc, argv)) {
        puts(usage);
        options_print_help(&options, stdout);
        return EXIT_DONE;
    }
    const struct action *action = NULL;
    struct error err;
    int status = EXIT_DONE;
    if (options_read(&options, argc, argv, &err) != 0 || choose_action(&options, &action, &err) != 0) {
        status = verb_fail("user", &err, EXIT_USAGE);
    } else {
        struct edit edit = {&options, options.operands[2]};
        if ((action->takes_password && ask_for_password(&edit.verifier, &err) != 0) ||
            (action->apply ? edit_file(action, &edit, values[USERS].text, &err)
                           : list(values[USERS].text, &err)) != 0)
            status = verb_fail("user", &err, EXIT_FAILED);
    }
    arena_free(&options.arena);
    return status;
}
