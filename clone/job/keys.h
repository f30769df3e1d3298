/* clone/job/keys.h: takes the keys of a job file's objects, for this folder's readers.
 * A `key` is a name, and perhaps a space and its other spelling. A null counts as absent. */
#pragma once

#include "base/json.h"
#include "clone/job/job.h"

/* The first fault stands, and reading goes on with defaults, so a caller checks once. */
struct parsing {
    struct arena *arena;
    bool failed;
    struct error *err;
};

struct member {
    struct json_value name, value;
    bool used;
};

/* The members of an object, or the items of an array, which have no names. */
struct object {
    struct parsing *parsing;
    char path[80]; /* with a dot after it, unless it is empty */
    struct member *members;
    size_t count;
    bool present;
};

struct key_name {
    char text[40];
};

void key_refuse(const struct object *object, const char *key, const char *problem);
/* Zeroed, or NULL. */
void *parsing_allocate(struct parsing *parsing, size_t count, size_t size);
/* As "[3]". */
const char *item_key(size_t at, struct key_name *room);

struct object open_container(const struct object *parent, const char *key, struct json_value value,
                             enum json_kind kind);
const char *text_from(const struct object *object, const char *key, struct json_value value);

struct json_value take_value(struct object *object, const char *keys);
struct object take_container(struct object *object, const char *key, enum json_kind kind);
const char *take_text(struct object *object, const char *key, const char *initial);
const char *need_text(struct object *object, const char *key);
int64_t take_number(struct object *object, const char *key, int64_t low, int64_t high, int64_t initial);
bool take_switch(struct object *object, const char *key, bool initial);
/* NULL if the key is absent. */
const char **take_names(struct object *object, const char *key, size_t *count);
/* Those that nothing has taken. */
void warn_of_unknown_keys(const struct object *object);

void job_read_tables(struct object *root, bool is_custom, struct job *job);
void job_read_listeners(struct object *root, struct slice file, struct job *job);
/* It comes after the tables, the files and the target. */
void job_read_hudi(struct object *root, struct job *job);
