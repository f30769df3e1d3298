/* Works out each expression's collation by the rules of "Collation Support" in PostgreSQL's manual.
 * A record has one only if all the text in it has the same. */
#include "sql/bind/binder.h"
#include "sql/functions/collated.h"
#include "types/collation.h"

static bool carries_collation(const struct type *type)
{
    return type_is_collatable(type) || type_holds_records(type);
}

struct collating collating_of_type(const struct type *type)
{
    bool is_name = type == &type_name || type->element == &type_name;
    return is_name ? (struct collating){&collation_c, DERIVED_IMPLICITLY}
                   : (struct collating){NULL, type_is_collatable(type) ? DERIVED_BY_DEFAULT : DERIVED_NOT};
}

static const char *name_of(struct collating collating)
{
    return collating.collation ? collating.collation->name : "default";
}

int merge_collations(struct binder *binder, struct expr *const *exprs, size_t count, struct collating *merged)
{
    *merged = (struct collating){0};
    for (size_t i = 0; i < count; i++) {
        struct collating next = exprs[i]->collating;
        if (next.derivation > merged->derivation)
            *merged = next;
        else if (next.derivation < merged->derivation || next.collation == merged->collation)
            continue;
        else if (next.derivation != DERIVED_EXPLICITLY)
            *merged = (struct collating){NULL, DERIVED_IN_CONFLICT};
        else
            return bind_error(binder, exprs[i]->location, "42P21",
                              "collation mismatch between explicit collations \"%s\" and \"%s\"",
                              name_of(*merged), name_of(next));
    }
    return 0;
}

struct collating collating_of_result(struct collating collating)
{
    if (collating.derivation == DERIVED_EXPLICITLY)
        collating.derivation = collating.collation ? DERIVED_IMPLICITLY : DERIVED_BY_DEFAULT;
    return collating;
}

static struct collating collating_of_fields(const struct expr *record)
{
    struct collating shared = {0};
    for (size_t i = 0; i < record->arg_count; i++) {
        struct collating next = collating_of_result(record->args[i]->collating);
        if (next.derivation && shared.derivation &&
            (next.collation != shared.collation || next.derivation != shared.derivation))
            return (struct collating){NULL, DERIVED_IN_CONFLICT};
        shared = next.derivation ? next : shared;
    }
    return shared;
}

int derive_collation(struct binder *binder, struct expr *expr)
{
    if (type_holds_records(expr->type)) {
        expr->collating = collating_of_fields(expr);
        return 0;
    }
    /* What a record is turned into does not depend on its fields' collations. */
    bool of_record = expr->arg_count > 0 && type_holds_records(expr->args[0]->type);
    size_t skipped = expr->kind == EXPR_WITH || of_record;
    if (merge_collations(binder, expr->args + skipped, expr->arg_count - skipped, &expr->collating) != 0)
        return -1;
    if (!expr->collating.derivation || !carries_collation(expr->type))
        expr->collating = collating_of_type(expr->type);
    return 0;
}

static bool holds_jsonb(const struct expr *expr)
{
    bool holds = expr->type == &type_jsonb || expr->type->element == &type_jsonb;
    for (size_t i = 0; expr->fields && i < expr->fields->count && !holds; i++)
        holds = expr->fields->list[i].type == &type_jsonb;
    return holds;
}

/* Leaves NULL if no text is involved. `sqlstate` is for a conflict. */
static int choose_collation(struct binder *binder, struct expr *const *exprs, size_t count, bool orders,
                            const char *sqlstate, const struct collation **chosen)
{
    struct collating merged;
    *chosen = NULL;
    if (orders && holds_jsonb(exprs[0]) && collation_ordering(binder->default_collation))
        return bind_error(binder, exprs[0]->location, "0A000",
                          "ordering jsonb under collation \"%s\" is not supported",
                          binder->default_collation->name);
    bool of_records = type_holds_records(exprs[0]->type);
    if (of_records && !orders)
        return 0;
    if (merge_collations(binder, exprs, count, &merged) != 0)
        return -1;
    if (merged.derivation == DERIVED_IN_CONFLICT && of_records)
        return bind_error(binder, exprs[0]->location, "0A000",
                          "ordering records of several collations is not supported");
    if (merged.derivation == DERIVED_IN_CONFLICT) {
        error_describe(binder->err, sqlstate, "Use the COLLATE clause to set the collation explicitly.",
                       "could not determine which collation to use");
        return syntax_locate(binder->err, exprs[0]->location);
    }
    if (merged.derivation)
        *chosen = merged.collation ? merged.collation : binder->default_collation;
    return 0;
}

int bind_ordering(struct binder *binder, struct expr *const *exprs, size_t count,
                  const struct collation **ordering)
{
    int status = choose_collation(binder, exprs, count, true, count == 1 ? "42P21" : "42P22", ordering);
    *ordering = collation_ordering(*ordering);
    return status;
}

const struct routine *collate_routine(struct binder *binder, const struct routine *routine,
                                      struct expr *const *args)
{
    enum collation_use use = routine->arg_count > 0 ? routine_collation_use(routine) : COLLATION_UNUSED;
    const struct collation *collation = NULL;
    if (use &&
        choose_collation(binder, args, routine->arg_count, use == COLLATION_ORDERS, "42P22", &collation) != 0)
        return NULL;
    if (!collation || collation == &collation_c_utf8 || use == COLLATION_REQUIRED)
        return routine;
    struct routine *copy = bind_alloc(binder, 1, sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *routine;
    return routine_apply_collation(copy, collation, binder->err) == 0 ? copy : NULL;
}

struct expr *bind_collate(struct binder *binder, const PgQuery__CollateClause *syntax)
{
    struct expr *expr = bind_expr(binder, syntax->arg);
    const struct collation *collation;
    if (!expr)
        return NULL;
    if (parse_collation(syntax->collname, syntax->n_collname, expr->type, &collation, binder->err) != 0)
        return bind_locate(binder, syntax->location);
    /* A literal stays one, to be given its type later. */
    struct expr *collated =
        expr->type == &type_unknown ? expr : make_expr(binder, EXPR_CAST, expr->type, -1, &expr, 1);
    if (collated) {
        collated->typmod = expr->typmod;
        collated->collating = (struct collating){collation, DERIVED_EXPLICITLY};
    }
    return collated;
}
