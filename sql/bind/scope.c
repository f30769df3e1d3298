#include "sql/bind/binder.h"

struct scope *make_scope(struct binder *binder, struct scope *outer)
{
    struct scope *scope = bind_alloc(binder, 1, sizeof *scope);
    if (scope)
        scope->outer = outer;
    return scope;
}

static int note_use(const struct expr *column, void *context)
{
    struct binder *binder = context;
    const struct range *range = column->column.range;
    range->used[column->column.slot - range->first_slot] = true;
    for (struct select *select = binder->select; select && select != range->owner; select = select->parent)
        if (bind_push(binder, &select->outer_columns, (void *)column) != 0)
            return -1;
    return 0;
}

int note_uses(struct binder *binder, const struct expr *expr)
{
    return expr_visit_columns(expr, note_use, binder);
}

struct expr *use_column(struct binder *binder, const struct target *column, int location)
{
    struct expr *expr = bind_alloc(binder, 1, sizeof *expr);
    if (!column || !expr)
        return NULL;
    *expr = *column->expr;
    expr->location = location;
    return note_uses(binder, expr) == 0 ? expr : NULL;
}

static int stop_at_own_column(const struct expr *column, void *select)
{
    return column->column.range->owner == select;
}

bool reads_own_columns(struct binder *binder, const struct expr *expr)
{
    return expr_visit_columns(expr, stop_at_own_column, binder->select) != 0;
}

/* Counts the relation's columns of that name, and points `found` at one. */
static size_t match_columns(const struct relation *relation, const char *name, const struct target **found)
{
    size_t count = 0;
    for (size_t i = 0; i < relation->columns.count; i++) {
        const struct target *column = relation->columns.items[i];
        if (strcmp(column->name, name) == 0) {
            *found = column;
            count++;
        }
    }
    return count;
}

bool scope_has_column(const struct scope *scope, const char *name)
{
    const struct target *found;
    for (size_t i = 0; i < scope->relations.count; i++) {
        const struct relation *relation = scope->relations.items[i];
        if (!relation->columns_hidden && match_columns(relation, name, &found) > 0)
            return true;
    }
    return false;
}

static const struct relation *check_reachable(struct binder *binder, const struct relation *relation,
                                              int location)
{
    if (!relation->lateral_refused)
        return relation;
    return bind_fail(binder, location, "42P10", "invalid reference to FROM-clause entry for table \"%s\"",
                     relation->name ? relation->name : "unnamed_join");
}

static const struct relation *search_relation(const struct scope *scope, const char *schema, const char *name,
                                              size_t *count)
{
    const struct relation *found = NULL;
    for (*count = 0; scope && !found; scope = scope->outer) {
        for (size_t i = 0; i < scope->relations.count; i++) {
            const struct relation *relation = scope->relations.items[i];
            if (relation->name && strcmp(relation->name, name) == 0 &&
                (!schema || (relation->schema && strcmp(relation->schema, schema) == 0))) {
                found = relation;
                ++*count;
            }
        }
    }
    return found;
}

/* The relation that all but the last field of a reference name, or that its only field does. */
static const struct relation *find_relation(struct binder *binder, const PgQuery__ColumnRef *reference)
{
    size_t fields = reference->n_fields == 1 ? 2 : reference->n_fields, count;
    if (fields > 3)
        return bind_fail(binder, reference->location, "0A000",
                         "cross-database references are not implemented");
    const char *name = syntax_string(reference->fields[fields - 2]);
    const struct relation *relation = search_relation(
        binder->scope, fields == 3 ? syntax_string(reference->fields[0]) : NULL, name, &count);
    if (!relation)
        return bind_fail(binder, reference->location, "42P01", "missing FROM-clause entry for table \"%s\"",
                         name);
    if (count > 1)
        return bind_fail(binder, reference->location, "42P09", "table reference \"%s\" is ambiguous", name);
    return check_reachable(binder, relation, reference->location);
}

static const struct target *refuse_ambiguous(struct binder *binder, const char *name, int location)
{
    return bind_fail(binder, location, "42702", "column reference \"%s\" is ambiguous", name);
}

static bool is_system_column(const char *name)
{
    static const char *const names[] = {"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static const struct target *find_unqualified(struct binder *binder, const char *name, int location)
{
    for (const struct scope *scope = binder->scope; scope; scope = scope->outer) {
        const struct target *found = NULL;
        size_t count = 0;
        for (size_t i = 0; i < scope->relations.count; i++) {
            const struct relation *relation = scope->relations.items[i];
            size_t matches = relation->columns_hidden ? 0 : match_columns(relation, name, &found);
            if (matches > 0 && !check_reachable(binder, relation, location))
                return NULL;
            count += matches;
        }
        if (count > 0)
            return count == 1 ? found : refuse_ambiguous(binder, name, location);
    }
    return bind_fail(binder, location, "42703", "column \"%s\" does not exist", name);
}

static const struct target *find_qualified(struct binder *binder, const PgQuery__ColumnRef *reference,
                                           const char *name)
{
    const struct relation *relation = find_relation(binder, reference);
    if (!relation)
        return NULL;
    const struct target *found = NULL;
    if (match_columns(relation, name, &found) > 1)
        return refuse_ambiguous(binder, name, reference->location);
    return found ? found
                 : bind_fail(binder, reference->location, "42703", "column %s.%s does not exist",
                             relation->name, name);
}

const struct target *find_column(struct binder *binder, const PgQuery__ColumnRef *reference)
{
    const PgQuery__Node *last = reference->fields[reference->n_fields - 1];
    const char *name = syntax_string(last);
    const struct target *found = reference->n_fields == 1
                                     ? find_unqualified(binder, name, reference->location)
                                     : find_qualified(binder, reference, name);
    if (!found && error_is(binder->err, "42703") && is_system_column(name))
        return bind_fail(binder, reference->location, "0A000", "system column \"%s\" is not supported", name);
    return found;
}

struct expr *bind_column(struct binder *binder, const PgQuery__ColumnRef *reference)
{
    const struct target *column = find_column(binder, reference);
    if (column)
        return use_column(binder, column, reference->location);
    size_t count;
    bool names_row =
        reference->n_fields == 1
            ? error_is(binder->err, "42703") &&
                  search_relation(binder->scope, NULL, syntax_string(reference->fields[0]), &count)
            : NODE_IS(reference->fields[reference->n_fields - 1], A_STAR);
    const struct relation *relation = names_row ? find_relation(binder, reference) : NULL;
    return relation ? bind_whole_row(binder, relation, reference->location) : NULL;
}

static int append_columns(struct binder *binder, const struct relation *relation, int location,
                          struct list *targets)
{
    for (size_t i = 0; i < relation->columns.count; i++) {
        if (((const struct target *)relation->columns.items[i])->not_in_star)
            continue;
        struct target *target = bind_alloc(binder, 1, sizeof *target);
        if (!target)
            return -1;
        *target = *(const struct target *)relation->columns.items[i];
        if (!(target->expr = use_column(binder, target, location)) || bind_push(binder, targets, target) != 0)
            return -1;
    }
    return 0;
}

int expand_star(struct binder *binder, const PgQuery__ColumnRef *star, struct list *targets)
{
    if (star->n_fields > 1) {
        const struct relation *relation = find_relation(binder, star);
        return relation ? append_columns(binder, relation, star->location, targets) : -1;
    }
    const struct list *relations = &binder->scope->relations;
    if (relations->count == 0)
        return bind_error(binder, star->location, "42601", "SELECT * with no tables specified is not valid");
    for (size_t i = 0; i < relations->count; i++) {
        const struct relation *relation = relations->items[i];
        if (!relation->columns_hidden && append_columns(binder, relation, star->location, targets) != 0)
            return -1;
    }
    return 0;
}
