/* types/jsonpath.h: SQL/JSON paths. A value holds its text as it was given, and is parsed for each use. */
#pragma once

#include "types/json.h"

enum { PATH_MAX_STEPS = 200, PATH_LAST_LEVEL = INT32_MAX };

extern const struct type type_jsonpath;

enum path_kind {
    /* Predicates. */
    PATH_OR,
    PATH_AND,
    PATH_EQ,
    PATH_NE,
    PATH_LE,
    PATH_LT,
    PATH_GE,
    PATH_GT,
    PATH_STARTS_WITH,
    PATH_LIKE_REGEX,
    PATH_NOT,
    PATH_IS_UNKNOWN,
    PATH_EXISTS,
    /* Arithmetic. */
    PATH_ADD,
    PATH_SUBTRACT,
    PATH_MULTIPLY,
    PATH_DIVIDE,
    PATH_MODULO,
    PATH_PLUS,
    PATH_MINUS,
    /* Other starting points. */
    PATH_ROOT,
    PATH_CURRENT,
    PATH_LAST,
    PATH_LITERAL,
    PATH_VARIABLE,
    /* Accessors. */
    PATH_MEMBER,
    PATH_ALL_MEMBERS,
    PATH_ALL_ELEMENTS,
    PATH_DESCENDANTS,
    PATH_SUBSCRIPTS,
    PATH_FILTER,
    PATH_TYPE,
    PATH_SIZE,
    PATH_DOUBLE,
    PATH_ABS,
    PATH_FLOOR,
    PATH_CEILING,
    PATH_RANGE, /* one of the subscripts, from `left` to `right` if there is one */
};

struct path_step {
    enum path_kind kind;
    struct path_step *left, *right; /* operands. PATH_SUBSCRIPTS has its ranges in `left`. */
    struct path_step *next;         /* what takes its results; of a range, the next range */
    struct json_value literal;      /* as in a jsonb */
    struct slice text;              /* a member's or a variable's name, or a pattern */
    char flags[sizeof "ismq"];      /* of a pattern */
    int32_t first_level, last_level;
};

struct path {
    bool strict;
    struct path_step *first;
};

static inline bool path_is_predicate(const struct path_step *step)
{
    return step->kind <= PATH_EXISTS;
}

/* Of an operator or a method. */
const char *path_kind_name(enum path_kind kind);
int path_parse(struct slice text, struct arena *arena, struct path *path, struct error *err);
