/* sql/plan/expr.h: typed scalar expressions.
 *
 * Every column that a statement handles, at any depth, has a slot of its own in one array. Whatever produces
 * a row writes its slots, and expressions read them. So a correlated subquery needs no parameters passed. */
#pragma once

#include "sql/functions/routine.h"
#include "sql/plan/list.h"
#include "storage/definition.h"
#include "types/record.h"

/* The expressions of an index, over the slots of its table. */
struct bound_index {
    struct range *range;
    struct expr *keys[KEY_MAX_COLUMNS]; /* NULL for a plain column */
    const char *names[KEY_MAX_COLUMNS]; /* as the keys would have in a select list */
    struct expr *predicate;
    struct fingerprint *fingerprint; /* of the statement, while it is being planned */
};

/* Neighbouring slots that are written together: a table's columns, or a subquery's result.
 * One more slot follows them, the mark, which is NULL only in the row that an outer join makes up. */
struct range {
    const char *name; /* for messages and EXPLAIN */
    size_t first_slot, count;
    bool *used;                           /* for each slot and the mark, whether anything reads it */
    const struct table *table;            /* if the slots are its columns */
    struct bound_index *indexes;          /* for each of the table's, if any has expressions */
    const struct system_relation *system; /* if they are a catalog's */
    const struct select *result_of;       /* if the slots are its targets */
    struct select *owner;                 /* the query that has it in FROM */
    bool after_grouping; /* the owner computes it from its groups, not from the rows of FROM */
};

/* A number or string from the statement's text. Its value is not in the plan, so that statements which
 * differ only in their literals can share one. */
struct literal {
    size_t number; /* its place among a run's literal values */
    const struct type *type;
    int32_t typmod;   /* to read the text with; only an interval's has one */
    const char *text; /* in the statement that was bound */
    int location;
    int token; /* which of the statement's liftable tokens gives its text, or -1 if it is always `text` */
    bool negated;
    bool is_of_index; /* whether another is equal to it decides what the index can serve */
};

enum expr_kind {
    EXPR_CONSTANT,  /* value: NULL, a boolean or an integer */
    EXPR_LITERAL,   /* literal */
    EXPR_PARAM,     /* param, from 0 */
    EXPR_COLUMN,    /* column */
    EXPR_AGGREGATE, /* aggregate */
    EXPR_SUBQUERY,  /* subquery */
    EXPR_CALL,      /* routine(args) */
    EXPR_CAST,      /* routine(args[0]); with no routine only the type changes */
    EXPR_FIT,       /* args[0], fitted to the typmod */
    EXPR_AND,
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_IS_TRUE,
    EXPR_DISTINCT, /* IS DISTINCT FROM, by the equality `routine` */
    EXPR_IN,  /* whether args[0] equals one of the other args, which are constant and of its key family */
    EXPR_ANY, /* whether routine(args[0], element) holds for an element of args[1] */
    EXPR_ALL,
    EXPR_CASE, /* args: a condition and its result, and so on, and then the ELSE result */
    EXPR_COALESCE,
    EXPR_GREATEST,
    EXPR_LEAST,
    EXPR_WITH, /* args[1], in which EXPR_SUBJECT stands for the value of args[0] */
    EXPR_SUBJECT,
};

/* What an expression or any part of it has. */
enum {
    HAS_ROW_INPUT = 1 << 0,
    HAS_STABLE_CALL = 1 << 1,
    HAS_VOLATILE_CALL = 1 << 2,
    HAS_AGGREGATE = 1 << 3,
    HAS_SUBQUERY = 1 << 4,
    HAS_WINDOW_CALL = 1 << 5, /* these two are read as columns */
    HAS_GENERATOR = 1 << 6,
};

/* Where an expression's collation comes from. A later one prevails over an earlier. */
enum derivation {
    DERIVED_NOT,
    DERIVED_BY_DEFAULT,
    DERIVED_IMPLICITLY,
    DERIVED_IN_CONFLICT,
    DERIVED_EXPLICITLY
};

struct collating {
    const struct collation *collation; /* NULL for the default */
    enum derivation derivation;
};

struct expr {
    enum expr_kind kind;
    const struct type *type;
    int32_t typmod;
    struct collating collating;
    const struct fields *fields; /* of a record or an array of them, if they are known */
    int location;                /* in the statement's text, or -1 */
    unsigned traits;
    size_t weight; /* its nodes, counting a shared one each time */
    size_t memo;   /* if not 0, it is constant within a run, which keeps its value under this number */
    struct expr **args;
    size_t arg_count;
    union {
        struct value value;
        struct literal *literal;
        size_t param;
        struct {
            struct range *range;
            size_t slot;
            const char *name;
            struct expr *source; /* in place of a name: what the slot was computed from */
        } column;
        const struct collation *ordering; /* GREATEST and LEAST: as in struct key_order */
        struct aggregate *aggregate;
        struct subquery *subquery;
        struct {
            const struct routine *routine;
            size_t set; /* IN and ANY: the number under which a run keeps the values hashed */
        };
    };
};

struct sort_key {
    struct expr *expr;
    struct key_order order;
};

/* GROUPING(...) is one too, whose routine has no methods. */
struct aggregate {
    const struct routine *routine;
    struct expr **args;  /* as many as the routine has */
    size_t direct_count; /* the first ones, which are read once for the group; `order` then lists the rest */
    struct expr *filter;
    bool distinct;
    struct list order; /* struct sort_key */
    size_t slot;
};

enum subquery_kind { SUBQUERY_EXISTS, SUBQUERY_SCALAR, SUBQUERY_ARRAY, SUBQUERY_ANY, SUBQUERY_ALL };

struct subquery {
    enum subquery_kind kind;
    struct select *select;
    struct expr *test; /* SCALAR, ARRAY: the value of one of its rows. ANY, ALL: the condition on one */

    /* Set by the planner. */
    size_t number;
    struct node *node;
    struct list probe_keys, build_keys; /* struct expr: if not empty, `test` is that they are all equal */
};

static inline bool expr_is_constant(const struct expr *expr)
{
    return !(expr->traits & (HAS_ROW_INPUT | HAS_VOLATILE_CALL));
}

/* Without the casts that leave its key as it is. */
const struct expr *expr_key_source(const struct expr *expr);

/* Calls `visit` with each EXPR_COLUMN that the expression reads from the current rows, also from within its
 * subqueries, but not within aggregates. Stops at the first call that returns other than 0, and returns that.
 */
typedef int column_visitor(const struct expr *column, void *context);
int expr_visit_columns(const struct expr *expr, column_visitor *visit, void *context);

bool expr_reads_range(const struct expr *expr, const struct range *range);

/* What a column of a subquery, or a computed one, was computed from; or NULL. */
const struct expr *expr_source(const struct expr *column);

/* What it compares with a list, if it is IN, `= ANY` of an array, or IN of a subquery that runs once; or
 * NULL.
 */
const struct expr *list_test_subject(const struct expr *test);

/* Appends the conditions whose AND is `expr`, which may be NULL. */
int expr_split_and(struct expr *expr, struct list *conditions, struct arena *arena, struct error *err);

/* Whether it is a comparison of that kind which the keys of its two arguments can decide. */
static inline bool expr_is_comparison(const struct expr *expr, enum comparison comparison)
{
    return expr->kind == EXPR_CALL && expr->routine->comparison == comparison;
}

/* Whether it is a comparison that value_compare() decides, and which therefore cannot fail. */
static inline bool expr_is_plain_comparison(const struct expr *expr)
{
    return expr->kind == EXPR_CALL && expr->routine->comparison && !expr->routine->collation;
}

/* The mark is no column. */
static inline bool expr_is_column_of(const struct expr *expr, const struct range *range)
{
    return expr->kind == EXPR_COLUMN && expr->column.range == range &&
           expr->column.slot < range->first_slot + range->count;
}

/* Looks through a cast between integer types, which leaves a value as it is, or fails. */
static inline const struct expr *expr_without_widening(const struct expr *expr)
{
    bool widens = expr->kind == EXPR_CAST && expr->type->family == KEY_INTEGER &&
                  expr->args[0]->type->family == KEY_INTEGER;
    return widens ? expr->args[0] : expr;
}

/* A column's place among those of its range. */
static inline size_t expr_column_place(const struct expr *column)
{
    return column->column.slot - column->column.range->first_slot;
}
