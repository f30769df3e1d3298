/* server/security/users.h: the users file. Each line is a name, a role, a verifier and any grants, with
 * blanks between. A set of users never changes once it is read, so threads share it. No error quotes a
 * verifier. */
#pragma once

#include "base/arena.h"
#include "server/security/scram.h"
#include "sql/rights.h"

#include <stdatomic.h>

enum { USERS_MAX_BYTES = 16 << 20, USER_MAX_NAME_BYTES = 63 };

struct user {
    const char *name;
    bool is_administrator;
    struct verifier verifier;
    struct rights granted;
    struct slice line; /* within the text, with its line break */
};

struct users {
    atomic_size_t references;
    struct slice text;
    struct user *list; /* by name */
    size_t count;
    struct arena arena;
};

/* Both give one reference. `path` is for messages in the first. */
struct users *users_parse(struct slice text, const char *path, struct error *err);
struct users *users_load(const char *path, struct error *err);
/* Accepts NULL. */
void users_release(struct users *users);

/* NULL if there is none. */
const struct user *users_find(const struct users *users, const char *name);

static inline const struct rights *user_rights(const struct user *user)
{
    return user->is_administrator ? NULL : &user->granted;
}

int user_check_name(const char *name, struct error *err);
int user_read_role(struct slice word, bool *is_administrator, struct error *err);
/* Without the line break. */
void user_write(const struct user *user, struct buffer *out);

/* Takes TABLE, SCHEMA.TABLE, SCHEMA.* or * from the start of `text`. Names are written as in SQL. */
int grant_read(struct slice *text, struct arena *arena, struct grant *grant, struct error *err);
void grant_write(const struct grant *grant, struct buffer *out);
