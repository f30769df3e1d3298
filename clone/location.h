/* clone/location.h: where an endpoint is. No error from here repeats any part of a URL but its scheme. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* What is not given is NULL or 0. */
struct location {
    const char *scheme;
    const char *host; /* of kafka://, all the brokers with their ports */
    unsigned port;
    const char *user, *password;
    const char *path;           /* the database, the prefix of topics, or the file */
    const char *schema;         /* the only one that is read, and the one that is written */
    const char *const *options; /* the query's, each as KEY=VALUE */
    size_t option_count;
};

int location_parse(const char *url, struct arena *arena, struct location *location, struct error *err);

/* The value of the last option of that name, or NULL. */
const char *location_option(const struct location *location, const char *name);
/* Adds options, each as KEY=VALUE, that hold unless the location has its own of that name. */
int location_add_defaults(struct location *location, const char *const *defaults, size_t count,
                          struct arena *arena, struct error *err);
/* Fails for an option that is not among `known`, which ends with NULL. */
int location_check_options(const struct location *location, const char *const *known, struct error *err);

/* Overwrites the password of a URL among the program's arguments, so that `ps` does not show it. */
void location_hide_password(char *url);
/* Appends the URL without its user, password and options. */
void location_append_public(const struct location *location, struct buffer *out);
