/* ROW(...), whole rows, and what follows an expression in brackets: fields, stars and subscripts. */
#include "sql/bind/binder.h"
#include "sql/functions/constructs.h"

#include <stdio.h>

struct expr *make_record(struct binder *binder, const struct list *columns, int location)
{
    if (columns->count > MAX_TARGETS)
        return bind_fail(binder, location, "54011", "ROW expressions can have at most %d entries",
                         MAX_TARGETS);
    struct fields *fields = bind_alloc(binder, 1, sizeof *fields);
    struct field *list = bind_alloc(binder, columns->count, sizeof *list);
    struct expr **args = bind_alloc(binder, columns->count, sizeof(struct expr *));
    if (!fields || !list || !args)
        return NULL;
    for (size_t i = 0; i < columns->count; i++) {
        const struct target *column = columns->items[i];
        args[i] = column->expr;
        list[i] = (struct field){column->name, args[i]->type, args[i]->typmod, args[i]->fields,
                                 args[i]->collating.collation};
    }
    *fields = (struct fields){list, columns->count};
    struct routine routine = {"ROW", .result_type = &type_record, .scalar = construct_record,
                              .fields = fields};
    struct expr *record = make_construct(binder, routine, args, columns->count, location);
    if (record)
        record->fields = fields;
    return record;
}

struct expr *make_field(struct binder *binder, struct expr *record, size_t place)
{
    const struct field *field = &record->fields->list[place];
    if (record->kind == EXPR_CALL && record->routine->scalar == construct_record)
        return record->args[place];
    struct routine routine = {"field", .result_type = field->type, .strict = true, .scalar = record_field};
    struct expr *expr = make_construct(
        binder, routine, (struct expr *[]){record, make_integer(binder, (int32_t)place)}, 2, -1);
    if (expr) {
        expr->typmod = field->typmod;
        expr->fields = field->inner;
        set_collation(expr, field->collation);
    }
    return expr;
}

struct expr *bind_row(struct binder *binder, const PgQuery__RowExpr *syntax)
{
    struct list columns = {0};
    for (size_t i = 0; i < syntax->n_args; i++) {
        int expanded = expand_stars(binder, syntax->args[i], &columns);
        if (expanded < 0 ||
            (!expanded &&
             bind_push(binder, &columns, make_target(binder, bind_expr(binder, syntax->args[i]), "")) != 0))
            return NULL;
    }
    for (size_t i = 0; i < columns.count; i++) {
        char name[32];
        snprintf(name, sizeof name, "f%zu", i + 1);
        if (!(((struct target *)columns.items[i])->name = bind_copy_string(binder, name)))
            return NULL;
    }
    return make_record(binder, &columns, syntax->location);
}

struct expr *bind_whole_row(struct binder *binder, const struct relation *relation, int location)
{
    if (relation->is_scalar)
        return use_column(binder, relation->columns.items[0], location);
    struct expr *record = make_record(
        binder, relation->present_columns.count ? &relation->present_columns : &relation->columns, location);
    if (!record || note_uses(binder, record) != 0)
        return NULL;
    /* As in PostgreSQL, a join's row is never NULL as a whole. */
    struct range *range = relation->range;
    if (!range)
        return record;
    struct expr *mark = make_column(binder, range, range->count, "*", &type_bool, NO_TYPMOD);
    struct expr *args[] = {mark ? use_column(binder, &(struct target){mark}, location) : NULL, record,
                           make_null(binder, &type_record, -1)};
    return make_expr(binder, EXPR_CASE, &type_record, location, args, COUNT_OF(args));
}

static int check_has_fields(struct binder *binder, const struct expr *expr)
{
    if (expr->type != &type_record)
        return bind_error(binder, expr->location, "42809", "type %s is not composite", expr->type->sql_name);
    return expr->fields
               ? 0
               : bind_error(binder, expr->location, "0A000", "the fields of this record are not known");
}

static struct expr *select_field(struct binder *binder, struct expr *record, const char *name)
{
    if (check_has_fields(binder, record) != 0)
        return NULL;
    size_t matches = 0, place = 0;
    for (size_t i = 0; i < record->fields->count; i++) {
        if (strcmp(record->fields->list[i].name, name) == 0) {
            matches++;
            place = i;
        }
    }
    if (matches > 1)
        return bind_fail(binder, record->location, "42702", "column reference \"%s\" is ambiguous", name);
    return matches ? make_field(binder, record, place)
                   : bind_fail(binder, record->location, "42703",
                               "could not identify column \"%s\" in record data type", name);
}

/* Takes only the first `count` steps. */
static struct expr *follow(struct binder *binder, const PgQuery__AIndirection *syntax, size_t count)
{
    PgQuery__Node *const *steps = syntax->indirection;
    struct expr *expr = bind_expr(binder, syntax->arg);
    for (size_t i = 0, end; expr && i < count; i = end) {
        if (NODE_IS(steps[i], A_STAR))
            return bind_fail(binder, expr->location, "0A000",
                             "row expansion via \"*\" is not supported here");
        end = i + 1;
        while (NODE_IS(steps[i], A_INDICES) && end < count && NODE_IS(steps[end], A_INDICES))
            end++;
        expr = NODE_IS(steps[i], A_INDICES) ? bind_subscripts(binder, expr, steps + i, end - i)
                                            : select_field(binder, expr, syntax_string(steps[i]));
    }
    return expr;
}

struct expr *bind_indirection(struct binder *binder, const PgQuery__AIndirection *syntax)
{
    if (syntax->n_indirection > SQL_MAX_DEPTH)
        return bind_fail(binder, -1, "54001", "statement is nested too deeply");
    return follow(binder, syntax, syntax->n_indirection);
}

int expand_stars(struct binder *binder, const PgQuery__Node *node, struct list *targets)
{
    if (NODE_IS(node, COLUMN_REF) &&
        NODE_IS(node->column_ref->fields[node->column_ref->n_fields - 1], A_STAR))
        return expand_star(binder, node->column_ref, targets) == 0 ? 1 : -1;
    const PgQuery__AIndirection *syntax = NODE_IS(node, A_INDIRECTION) ? node->a_indirection : NULL;
    if (!syntax || !NODE_IS(syntax->indirection[syntax->n_indirection - 1], A_STAR))
        return 0;
    struct expr *record = follow(binder, syntax, syntax->n_indirection - 1);
    if (!record || check_has_fields(binder, record) != 0)
        return -1;
    for (size_t i = 0; i < record->fields->count; i++)
        if (bind_push(binder, targets,
                      make_target(binder, make_field(binder, record, i), record->fields->list[i].name)) != 0)
            return -1;
    return 1;
}
