/* sql/bind/binder.h: what the parts of the binder share.
 * A function that returns a pointer returns NULL on failure, and passes on a NULL expression that it is
 * given. */
#pragma once

#include "sql/bind/bind.h"
#include "sql/functions/resolve.h"
#include "sql/parse/syntax.h"
#include "sql/plan/match.h"

enum { MAX_TARGETS = 1664 };

/* What a table, subquery or join in FROM lets a query name. */
struct relation {
    const char *name;            /* NULL for a join without an alias */
    const char *schema;          /* set if it is a table without an alias */
    struct list columns;         /* struct target */
    struct list present_columns; /* for its whole row, if a stored statement knew other ones */
    struct range *range;         /* NULL for a join */
    bool is_scalar;              /* it is one function of one column, and its name stands for that */
    bool columns_hidden;         /* a join has taken over its unqualified names */
    bool lateral_refused; /* it is the left side of a RIGHT or FULL join whose right side is being bound */
};

struct common_table {
    const PgQuery__CommonTableExpr *syntax;
    struct scope *scope;  /* what its text can see */
    struct select *owner; /* the query whose WITH it is in */
    bool may_recurse;
    enum { COMMON_UNBOUND, COMMON_BINDING, COMMON_BOUND } progress;
    struct common_query query;
    size_t depth; /* how deep binding it went */

    /* While a recursive one is bound. */
    struct select *recursive_union;
    const struct list
        *first_columns;   /* struct target: of the term that does not recurse, once that is bound */
    size_t written_count; /* of those, before what SEARCH and CYCLE add */
    struct from *working_table;
    struct expr *round; /* a column that stands for all that changes from round to round */
};

struct scope {
    struct scope *outer;
    struct list relations;     /* struct relation */
    struct list common_tables; /* struct common_table */
    struct list windows;       /* struct window_definition: those of the WINDOW clause */
};

struct binder {
    const struct bind_input *input;
    struct arena *arena;
    struct error *err;
    struct plan *plan;
    struct fingerprint *fingerprint; /* NULL if the plan is not for the cache */
    struct list param_types;         /* struct type */
    struct list param_uses;          /* struct expr */
    size_t depth, deepest;
    const struct collation *default_collation;

    /* Where the binder is. */
    struct select *select;
    struct scope *scope;
    const char *clause;                /* its name, if it allows no aggregates, windows or sets */
    struct common_table *common_table; /* the innermost that is being bound */
    struct stored_statement *stored;   /* if the text is a view's or an index's */
    const struct table *indexed_table; /* if it is an index's, which can name nothing else */
    struct list open_views;            /* struct table */
    const struct named_relation *named;
};

/* Describes an error at a place in the text, and is worth NULL. */
#define bind_fail(binder, location, sqlstate, ...)                                                           \
    (error_describe((binder)->err, sqlstate, NULL, __VA_ARGS__), bind_locate(binder, location))
/* The same, worth -1. */
#define bind_error(...) ((void)bind_fail(__VA_ARGS__), -1)

static inline void *bind_locate(struct binder *binder, int location)
{
    syntax_locate(binder->err, location);
    return NULL;
}

static inline void *bind_alloc(struct binder *binder, size_t count, size_t item_size)
{
    return plan_alloc(binder->arena, count, item_size, binder->err);
}

static inline int bind_push(struct binder *binder, struct list *list, void *item)
{
    return list_push(list, item, binder->arena, binder->err);
}

/* For lists that are searched for each item that is added. */
static inline int bind_push_bounded(struct binder *binder, struct list *list, void *item, size_t most,
                                    const char *things)
{
    if (item && list->count >= most)
        return bind_error(binder, -1, "54011", "a query can have at most %zu %s", most, things);
    return bind_push(binder, list, item);
}

/* build.c: makes expressions. */
const char *bind_copy_string(struct binder *binder, const char *text);
struct range *make_range(struct binder *binder, const char *name, size_t count);
struct expr *make_expr(struct binder *binder, enum expr_kind kind, const struct type *type, int location,
                       struct expr *const *args, size_t arg_count);
struct expr *make_null(struct binder *binder, const struct type *type, int location);
struct expr *make_column(struct binder *binder, struct range *range, size_t place, const char *name,
                         const struct type *type, int32_t typmod);
/* Of a table or a record. */
void set_collation(struct expr *expr, const struct collation *collation);
/* A column for values of `model`. */
struct expr *make_column_like(struct binder *binder, struct range *range, size_t place, const char *name,
                              const struct expr *model);
/* A column in a range of its own, which the current query computes from `source` once for a row. */
struct expr *make_computed_column(struct binder *binder, struct expr *source, bool after_grouping);
struct expr *make_integer(struct binder *binder, int32_t number);
/* A call of one of sql/functions/constructs.h. `model` has its name, result type and code. */
struct expr *make_construct(struct binder *binder, struct routine model, struct expr *const *args,
                            size_t arg_count, int location);
/* AND, OR, NOT or IS: a boolean of other booleans. A lone argument of AND or OR is returned as it is. */
struct expr *make_logic(struct binder *binder, enum expr_kind kind, struct expr *const *args,
                        size_t arg_count);
struct expr *make_not(struct binder *binder, struct expr *arg);
/* Casts the arguments to the routine's types. */
struct expr *make_call(struct binder *binder, const struct routine *routine, struct expr **args,
                       int location);
struct expr *make_operator(struct binder *binder, const char *name, struct expr *left, struct expr *right,
                           int location);
unsigned routine_traits(const struct routine *routine);

/* literal.c */
struct expr *bind_constant(struct binder *binder, const PgQuery__AConst *constant);
/* A literal without a type that is not in the statement's text. */
struct expr *make_text_literal(struct binder *binder, const char *text);
struct expr *bind_param(struct binder *binder, const PgQuery__ParamRef *param);
/* Gives a literal, NULL or parameter of unknown type a type, in place. */
struct expr *settle_unknown(struct binder *binder, struct expr *expr, const struct type *type);

/* coerce.c */
struct expr *coerce(struct binder *binder, struct expr *expr, const struct type *type,
                    enum cast_context context);
/* For the argument of a clause or construct, which the error names. */
struct expr *coerce_argument(struct binder *binder, struct expr *expr, const struct type *type,
                             const char *construct);
/* Fails unless values of the expression can be sorted, or only matched if `ordered` is false. */
int check_comparable(struct binder *binder, const struct expr *expr, bool ordered);
struct expr *coerce_unknown_to_text(struct binder *binder, struct expr *expr);
/* Casts all to their common type, in place, and tells the typmod that they share. */
int coerce_to_common(struct binder *binder, struct expr **exprs, size_t count, const char *construct,
                     int32_t *typmod);
struct expr *coerce_typmod(struct binder *binder, struct expr *expr, int32_t typmod);
struct expr *bind_cast(struct binder *binder, const PgQuery__TypeCast *cast);

/* collate.c */
struct collating collating_of_type(const struct type *type);
/* As a query's result has it, where COLLATE counts no more than a column's own. */
struct collating collating_of_result(struct collating collating);
int merge_collations(struct binder *binder, struct expr *const *exprs, size_t count,
                     struct collating *merged);
/* From its type and its arguments. */
int derive_collation(struct binder *binder, struct expr *expr);
/* The locale that values of the expressions are ordered by, as in struct key_order. */
int bind_ordering(struct binder *binder, struct expr *const *exprs, size_t count,
                  const struct collation **ordering);
/* The routine, or a copy that goes by its arguments' collation. */
const struct routine *collate_routine(struct binder *binder, const struct routine *routine,
                                      struct expr *const *args);
struct expr *bind_collate(struct binder *binder, const PgQuery__CollateClause *syntax);

/* expression.c */
struct expr *bind_expr(struct binder *binder, const PgQuery__Node *node);
struct expr **bind_exprs(struct binder *binder, PgQuery__Node *const *nodes, size_t count);
/* An expression in a clause that allows no aggregates. */
struct expr *bind_in_clause(struct binder *binder, const PgQuery__Node *node, const char *clause);
/* Returns what stands for `subject` in an expression that reads it several times; with_subject() completes
 * it. */
struct expr *share_subject(struct binder *binder, struct expr *subject);
struct expr *with_subject(struct binder *binder, struct expr *subject, const struct expr *shared,
                          struct expr *body);
int bind_enter(struct binder *binder);

/* operator.c */
struct expr *bind_operator(struct binder *binder, const PgQuery__AExpr *syntax);
const char *bind_operator_name(struct binder *binder, PgQuery__Node *const *parts, size_t count,
                               int location);
/* Compares two rows of `count` fields, or two plain values. */
struct expr *compare_rows(struct binder *binder, const char *name, struct expr **left, struct expr **right,
                          size_t count, int location);
static inline bool is_row_constructor(const PgQuery__Node *node)
{
    return NODE_IS(node, ROW_EXPR) && node->row_expr->n_args > 0;
}

/* The fields of a row constructor, or a plain value as a row of one. */
struct expr **bind_fields(struct binder *binder, const PgQuery__Node *node, size_t *count);

/* function.c */
struct expr *bind_function(struct binder *binder, const PgQuery__FuncCall *call);
/* The same, but a set-returning function is left as a call. */
struct expr *bind_call(struct binder *binder, const PgQuery__FuncCall *call);
struct expr *bind_value_function(struct binder *binder, const PgQuery__SQLValueFunction *function);

/* arguments.c: puts named arguments in their places, and spreads a VARIADIC one. `args` gets struct expr. */
int bind_arguments(struct binder *binder, const PgQuery__FuncCall *call, const char *name, struct list *args);

/* aggregate.c. `uses_before` is how many outer columns the query had before the arguments were bound. */
struct expr *bind_aggregate(struct binder *binder, const PgQuery__FuncCall *call, struct expr *as_call,
                            size_t uses_before);
/* All but where it belongs. */
int fill_aggregate(struct binder *binder, const PgQuery__FuncCall *call, struct expr *as_call,
                   struct aggregate *aggregate);
/* Appends the sorted expressions of WITHIN GROUP to the direct arguments. */
int add_ordered_arguments(struct binder *binder, const PgQuery__FuncCall *call, const char *name,
                          struct list *args);
struct expr *bind_grouping(struct binder *binder, const PgQuery__GroupingFunc *syntax);

/* window.c */
int bind_window_clause(struct binder *binder, const PgQuery__SelectStmt *syntax);
struct expr *bind_window_call(struct binder *binder, const PgQuery__FuncCall *syntax, struct expr *as_call);
/* Fails if the expression has a window function or a set-returning one. */
int check_row_by_row(struct binder *binder, const struct expr *expr, const char *clause);

/* generator.c */
/* The column that a set-returning function of the select list gives its rows in. */
struct expr *add_generator(struct binder *binder, struct expr *call);
/* The set-returning functions in a key of GROUP BY run before grouping. */
void generate_before_grouping(struct binder *binder, const struct expr *key);
struct from *bind_from_functions(struct binder *binder, const PgQuery__RangeFunction *syntax,
                                 struct relation *relation);

/* array.c. `cast_to` is the array type that ARRAY[...] is being cast to, or NULL. */
struct expr *bind_array(struct binder *binder, const PgQuery__AArrayExpr *syntax, const struct type *cast_to);
const struct type *bind_array_type(struct binder *binder, const struct type *element, int location);
struct expr *bind_subscripts(struct binder *binder, struct expr *container, PgQuery__Node *const *indices,
                             size_t count);
struct expr *make_array(struct binder *binder, const struct type *type, struct expr **elements, size_t count,
                        int location);
/* `left name ANY (array)`, or ALL. */
struct expr *make_quantified(struct binder *binder, const char *name, struct expr *left, struct expr *array,
                             bool is_any, int location);
struct expr *bind_quantified(struct binder *binder, const PgQuery__AExpr *syntax, const char *name);

/* record.c. `columns` lists struct target. */
struct expr *make_record(struct binder *binder, const struct list *columns, int location);
struct expr *make_field(struct binder *binder, struct expr *record, size_t place);
struct expr *bind_row(struct binder *binder, const PgQuery__RowExpr *syntax);
struct expr *bind_whole_row(struct binder *binder, const struct relation *relation, int location);
struct expr *bind_indirection(struct binder *binder, const PgQuery__AIndirection *syntax);
/* Appends the targets of `*`, `name.*` or `(record).*` and returns 1; or returns 0 for any other node, or -1.
 */
int expand_stars(struct binder *binder, const PgQuery__Node *node, struct list *targets);

/* with.c */
/* Returns the scope that the rest of the query starts from. */
struct scope *bind_with(struct binder *binder, const PgQuery__WithClause *with, struct scope *scope);
struct common_table *find_common_table(const struct scope *scope, const char *name);
struct from *bind_common_table(struct binder *binder, struct common_table *table, struct list *columns,
                               int location);
/* The WITH query that may recurse through this set operation, or NULL. */
struct common_table *recursing_table(const struct binder *binder, const PgQuery__SelectStmt *syntax);
/* Once its left side, which has those columns, is bound. */
int begin_recursion(struct binder *binder, struct common_table *table, struct from *operation,
                    struct list *columns);
/* Makes the UNION a recursion, if its right side has named the table. */
int finish_recursion(struct binder *binder, struct common_table *table, struct from *operation);

/* search_cycle.c: adds their columns to the side of the UNION that was bound last. */
int add_search_and_cycle(struct binder *binder, const struct common_table *table, struct from *operation,
                         struct list *columns);

/* sublink.c */
/* A subquery's only row, as a record. */
struct expr *bind_row_subquery(struct binder *binder, const PgQuery__SubLink *sublink);
struct expr *bind_sublink(struct binder *binder, const PgQuery__SubLink *sublink);

/* scope.c */
struct scope *make_scope(struct binder *binder, struct scope *outer);
struct expr *bind_column(struct binder *binder, const PgQuery__ColumnRef *reference);
/* NULL if it is no column, as a whole row is not. */
const struct target *find_column(struct binder *binder, const PgQuery__ColumnRef *reference);
/* Whether FROM of the current query has a column of that name. */
bool scope_has_column(const struct scope *scope, const char *name);
/* Whether the expression reads FROM of the current query, not only of those around it. */
bool reads_own_columns(struct binder *binder, const struct expr *expr);
/* Appends the targets that `*` or `name.*` stands for. */
int expand_star(struct binder *binder, const PgQuery__ColumnRef *star, struct list *targets);
/* Notes that the current query reads the expression's columns. */
int note_uses(struct binder *binder, const struct expr *expr);
/* Notes that the current query reads the column, and returns it with its place in the text. */
struct expr *use_column(struct binder *binder, const struct target *column, int location);

/* from.c: fills the current query's FROM and scope. */
int bind_from(struct binder *binder, PgQuery__Node *const *items, size_t count);
/* Binds a subquery as an item of the current query's FROM, and appends its columns. */
struct from *bind_from_subquery(struct binder *binder, const PgQuery__SelectStmt *syntax, struct scope *scope,
                                bool keep_unknown, struct list *columns);
int rename_columns(struct binder *binder, struct list *columns, PgQuery__Node *const *names, size_t count,
                   const char *relation_name);
/* Appends a column of the range for each of the first `count` targets. */
int list_columns_like(struct binder *binder, struct range *range, const struct list *targets, size_t count,
                      struct list *columns);

/* `table_id` is 0 unless they are a table's. */
int list_table_columns(struct binder *binder, struct range *range, const struct column *columns,
                       uint32_t table_id, struct list *targets);

/* rebind.c */
/* What a stored statement meant by the name at that place in its text, or NULL. */
const struct stored_source *find_stored_source(const struct binder *binder, int location);
/* In a stored statement, gives the relation the columns that the table had when the statement was new. */
int keep_stored_columns(struct binder *binder, const struct table *table, const struct range *range,
                        struct relation *relation, int location);
/* The text is a CREATE VIEW or a query. */
struct from *bind_stored_query(struct binder *binder, struct stored_statement *stored, struct list *columns);
struct from *bind_view(struct binder *binder, const struct table *view, struct list *columns);
/* Sets range->indexes. */
int bind_table_indexes(struct binder *binder, struct range *range);
/* Calls `visitor` with the index's statement, and a binder in whose scope its expressions can be bound. */
typedef int index_visitor(struct binder *binder, const PgQuery__IndexStmt *syntax, void *context);
int visit_stored_index(const struct table *table, const struct index *index, struct arena *arena,
                       index_visitor *visitor, void *context, struct error *err);

/* system.c */
struct from *bind_system_relation(struct binder *binder, const struct system_relation *system,
                                  struct relation *relation, int location);
/* A call of a function that is not in pg_catalog. */
struct expr *bind_outside_call(struct binder *binder, const PgQuery__FuncCall *call);

/* join.c */
struct from *make_join(struct binder *binder, enum from_kind kind, struct from *left, struct from *right);
/* Gives the join its condition and `joined` its columns, from those of its sides. */
int bind_join_columns(struct binder *binder, const PgQuery__JoinExpr *syntax, const struct relation *left,
                      const struct relation *right, struct from *join, struct relation *joined);

/* select.c. With `keep_unknown`, a set operation has yet to give literals among the targets their type. */
struct select *bind_select(struct binder *binder, const PgQuery__SelectStmt *syntax, struct scope *outer,
                           bool keep_unknown);
/* One row of the arguments, each cast to the type of its parameter. There are as many as of those. */
struct select *bind_execute_arguments(struct binder *binder, const PgQuery__ExecuteStmt *syntax);
struct target *make_target(struct binder *binder, struct expr *expr, const char *name);

/* set_operation.c: each fills the current query's FROM, scope and targets. */
int bind_set_operation(struct binder *binder, const PgQuery__SelectStmt *syntax);
int bind_values(struct binder *binder, const PgQuery__SelectStmt *syntax);

/* clauses.c */
int bind_order_by(struct binder *binder, const PgQuery__SelectStmt *syntax);
int bind_distinct(struct binder *binder, const PgQuery__SelectStmt *syntax);
int bind_limit(struct binder *binder, const PgQuery__SelectStmt *syntax);
int bind_sort_order(struct binder *binder, const PgQuery__SortBy *syntax, struct expr *sorted,
                    struct key_order *order);
/* Finds the target that ORDER BY or the like names, or adds a hidden one. */
int find_target(struct binder *binder, const PgQuery__Node *node, const char *clause, size_t *place);

/* group_by.c */
int bind_group_by(struct binder *binder, const PgQuery__SelectStmt *syntax);

/* grouping.c */
/* Checks that a grouped query reads only what its groups determine, makes it read the keys from their
 * columns, and lists the columns to carry. */
int check_grouping(struct binder *binder);

/* column_name.c: the name that PostgreSQL gives a target without an alias. */
const char *default_column_name(const PgQuery__Node *node, const struct expr *bound);
