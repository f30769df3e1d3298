#include "sql/functions/resolve.h"

#include "sql/functions/implementation.h"
#include "sql/functions/overload.h"
#include "types/system.h"

/* A call as it was written. */
struct request {
    const char *name;
    bool is_operator;
    struct arguments args;
    struct arena *arena;
    struct error *err;
};

static void describe_call(const struct request *request, struct buffer *out)
{
    struct arguments args = request->args;
    if (request->is_operator) {
        if (args.count == 2)
            buffer_printf(out, "%s ", args.types[0]->sql_name);
        buffer_printf(out, "%s %s", request->name, args.types[args.count - 1]->sql_name);
        return;
    }
    buffer_printf(out, "%s(", request->name);
    for (size_t i = 0; i < args.count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", args.types[i]->sql_name);
    buffer_append_byte(out, ')');
}

/* `kind` goes before the word "function" and `verdict` after the call. */
static const struct routine *refuse(const struct request *request, const char *sqlstate, const char *kind,
                                    const char *verdict, const char *hint)
{
    struct buffer call = {0};
    describe_call(request, &call);
    if (request->is_operator)
        error_describe(request->err, sqlstate, hint, "operator %s: %s", verdict, buffer_string(&call));
    else
        error_describe(request->err, sqlstate, hint, "%sfunction %s %s", kind, buffer_string(&call), verdict);
    buffer_free(&call);
    return NULL;
}

static const struct routine *refuse_unmatched(const struct request *request, bool ambiguous)
{
    const char *thing = request->is_operator ? "operator" : "function";
    bool prefix = request->is_operator && request->args.count == 1;
    uint8_t space[sizeof request->err->hint];
    struct buffer hint = buffer_over(space, sizeof space);
    if (ambiguous)
        buffer_printf(&hint, "Could not choose a best candidate %s.", thing);
    else
        buffer_printf(&hint, "No %s matches the given name and argument type%s.", thing, prefix ? "" : "s");
    buffer_printf(&hint, " You might need to add %s.",
                  prefix && !ambiguous ? "an explicit type cast" : "explicit type casts");
    refuse(request, ambiguous ? "42725" : "42883", "", ambiguous ? "is not unique" : "does not exist",
           buffer_string(&hint));
    buffer_free(&hint);
    return NULL;
}

static const struct routine *refuse_unbuilt(const struct request *request, const struct signature *signature)
{
    const char *kind = "";
    if (signature->kind == KIND_WINDOW)
        kind = "window ";
    else if (signature->kind == KIND_SET_RETURNING)
        kind = "set-returning ";
    else if (signature->kind != KIND_SCALAR)
        kind = "aggregate ";
    return refuse(request, "0A000", kind, "is not supported", NULL);
}

/* Copies the routine and its argument types into the arena. */
static const struct routine *keep_routine(struct routine routine, struct arena *arena, struct error *err)
{
    routine.arg_types = arena_copy(arena, routine.arg_types, routine.arg_count * sizeof(const struct type *));
    const struct routine *kept = routine.arg_types ? arena_copy(arena, &routine, sizeof routine) : NULL;
    if (!kept)
        error_no_memory(err);
    return kept;
}

static char kind_of(const struct implementation *found)
{
    return found->aggregate     ? KIND_AGGREGATE
           : found->generator   ? KIND_SET_RETURNING
           : found->window      ? KIND_WINDOW
           : found->ordered_set ? KIND_ORDERED_SET
                                : KIND_SCALAR;
}

static const struct routine *make_routine(const struct request *request, const struct signature *signature)
{
    size_t count = request->args.count;
    uint32_t oids[ROUTINE_MAX_ARGS + 1];
    const struct type *types[ROUTINE_MAX_ARGS + 1];
    if (overload_instantiate(signature, request->args, oids, request->err) != 0)
        return NULL;
    for (size_t i = 0; i <= count; i++) {
        types[i] = type_by_oid(oids[i]);
        if (!types[i])
            return refuse_unbuilt(request, signature);
        if (i < count && strcmp(signature->name, "pg_typeof") == 0) /* which can tell of unknown too */
            types[i] = request->args.types[i];
    }
    if (strcmp(signature->name, "array_agg") == 0 && type_is_vector(request->args.types[0]))
        return refuse_unbuilt(request, signature);
    const struct implementation *found = implementation_find(signature->name, types, count);
    if (!found || signature->kind != kind_of(found))
        return refuse_unbuilt(request, signature);
    bool one_family = count == 2 && type_shares_keys(types[0], types[1]);
    enum comparison comparison = comparison_named(signature->name);
    /* The operators, min() and max() of arrays take any array, and then need their elements' own. */
    bool compares =
        comparison != COMPARE_NONE || (found->aggregate && types[count]->element && !found->aggregates_nulls);
    if (compares && types[0]->incomparable) {
        error_describe(request->err, "42883", NULL, "could not identify %s for type %s",
                       comparison == COMPARE_EQ || comparison == COMPARE_NE ? "an equality operator"
                                                                            : "a comparison function",
                       types[0]->element->sql_name);
        return NULL;
    }
    struct routine routine = {
        .name = signature->name,
        .arg_types = types,
        .arg_count = count,
        .result_type = types[count],
        .strict = found->aggregate || found->ordered_set ? !found->aggregates_nulls : signature->strict,
        .reads_session = implementation_reads_session(found),
        .volatility = signature->volatility,
        .comparison = one_family ? comparison : COMPARE_NONE,
        .scalar = found->scalar,
        .aggregate = found->aggregate,
        .generator = found->generator,
        .window = found->window,
        .ordered_set = found->ordered_set,
    };
    return keep_routine(routine, request->arena, request->err);
}

static const struct routine *make_best(const struct request *request, struct overloads overloads)
{
    bool ambiguous;
    const struct signature *best = overload_best(overloads, request->args, &ambiguous);
    return best ? make_routine(request, best) : refuse_unmatched(request, ambiguous);
}

/* Whether a type's text depends on the session's settings. */
static bool reads_settings(const struct type *type)
{
    if (type->element)
        type = type->element;
    return type->family == KEY_FLOAT || type_names_objects(type) || builtin_type(type->oid)->category == 'D';
}

/* An int4 and an oid have the same bits in PostgreSQL, but not here. */
static bool needs_function(const struct type *from, const struct type *to, struct builtin_cast cast)
{
    return cast.method == CAST_BY_FUNCTION ||
           (cast.method == CAST_BY_RELABELLING && from != to &&
            (to == &type_regproc || (from->family == KEY_OID) != (to->family == KEY_OID)));
}

static const struct routine *make_cast(const struct type *from, const struct type *to,
                                       struct builtin_cast cast, struct arena *arena, struct error *err)
{
    struct routine routine = {
        to->name, &from, 1, to, .strict = true, .volatility = cast.volatility, .scalar = first_argument};
    if (cast.method == CAST_BY_TEXT) {
        routine.scalar = cast_through_text;
        routine.volatility = reads_settings(from) || reads_settings(to) ? STABLE : IMMUTABLE;
    } else if (cast.method == CAST_BY_ELEMENTS) {
        if (resolve_cast(from->element, to->element, CAST_EXPLICIT, arena, &routine.element_cast, err) != 0)
            return NULL;
        routine.scalar = cast_elements;
        routine.volatility = routine.element_cast ? routine.element_cast->volatility : IMMUTABLE;
    } else if (needs_function(from, to, cast)) {
        const struct implementation *found = implementation_find(to->name, &from, 1);
        if (!found) {
            error_describe(err, "0A000", NULL, "cast from %s to %s is not supported", from->sql_name,
                           to->sql_name);
            return NULL;
        }
        routine.scalar = found->scalar;
    }
    return keep_routine(routine, arena, err);
}

int resolve_cast(const struct type *from, const struct type *to, enum cast_context context,
                 struct arena *arena, const struct routine **routine, struct error *err)
{
    *routine = NULL;
    struct builtin_cast cast;
    if (!find_cast(from, to->oid, &cast) || cast.context > context)
        return error_set(err, "42846", NULL, "cannot cast type %s to %s", from->sql_name, to->sql_name);
    if (cast.method == CAST_BY_RELABELLING && !needs_function(from, to, cast))
        return 0;
    *routine = make_cast(from, to, cast, arena, err);
    return *routine ? 0 : -1;
}

/* A call such as text(1) is a cast, unless the cast is itself a function of that name. */
static bool is_cast_call(const struct request *request, struct builtin_cast *cast)
{
    const struct builtin_type *to = request->args.count == 1 ? builtin_type_named(request->name) : NULL;
    if (!to || to->category == 'C') /* a table's row type */
        return false;
    *cast = (struct builtin_cast){.method = CAST_BY_RELABELLING};
    const struct type *from = request->args.types[0];
    return from == &type_unknown || (find_cast(from, to->oid, cast) && cast->method != CAST_BY_FUNCTION &&
                                     cast->method != CAST_BY_ELEMENTS);
}

const struct routine *resolve_function(const char *name, const struct type *const *arg_types,
                                       size_t arg_count, struct arena *arena, struct error *err)
{
    if (arg_count > ROUTINE_MAX_ARGS) {
        error_describe(err, "54023", NULL, "cannot pass more than %d arguments to a function",
                       ROUTINE_MAX_ARGS);
        return NULL;
    }
    struct request request = {name, false, {arg_types, arg_count}, arena, err};
    struct overloads overloads = builtin_functions(name);
    const struct signature *exact = overload_exact(overloads, request.args);
    if (exact)
        return make_routine(&request, exact);
    struct builtin_cast cast;
    if (!is_cast_call(&request, &cast))
        return make_best(&request, overloads);
    const struct type *to = resolve_type(name, err);
    return to ? make_cast(arg_types[0] == &type_unknown ? to : arg_types[0], to, cast, arena, err) : NULL;
}

const struct routine *resolve_operator(const char *name, const struct type *left, const struct type *right,
                                       struct arena *arena, struct error *err)
{
    const struct type *given[] = {left, right};
    struct request request = {name, true, {given + !left, left ? 2 : 1}, arena, err};
    /* An unknown operand is first taken to be of the other's type. */
    const struct type *assumed[] = {left == &type_unknown ? right : left,
                                    left && right == &type_unknown ? left : right};
    struct overloads overloads = builtin_operators(name);
    const struct signature *exact =
        overload_exact(overloads, (struct arguments){assumed + !left, request.args.count});
    return exact ? make_routine(&request, exact) : make_best(&request, overloads);
}

const struct type *resolve_common_type(const struct type *const *types, size_t count, const char *construct,
                                       struct error *err)
{
    const struct type *clash, *common = common_type((struct arguments){types, count}, &clash);
    if (clash) {
        error_describe(err, "42804", NULL, "%s types %s and %s cannot be matched", construct,
                       common->sql_name, clash->sql_name);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!converts_implicitly(types[i], common->oid)) {
            error_describe(err, "42846", NULL, "%s could not convert type %s to %s", construct,
                           types[i]->sql_name, common->sql_name);
            return NULL;
        }
    }
    return common;
}

const struct type *resolve_type(const char *name, struct error *err)
{
    const struct type *type = type_by_name(name);
    if (type)
        return type;
    const struct builtin_type *unbuilt = builtin_type_named(name);
    if (unbuilt)
        error_describe(err, "0A000", NULL, "type %s is not supported", unbuilt->sql_name);
    else
        error_describe(err, "42704", NULL, "type \"%s\" does not exist", name);
    return NULL;
}
