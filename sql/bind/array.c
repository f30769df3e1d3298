/* ARRAY[...], subscripts, and ANY and ALL of an array. */
#include "types/array.h"

#include "sql/bind/binder.h"
#include "sql/functions/constructs.h"
#include "types/system.h"

const struct type *bind_array_type(struct binder *binder, const struct type *element, int location)
{
    const struct type *type = type_array_of(element);
    return type ? type
                : bind_fail(binder, location, "42704", "could not find array type for data type %s",
                            element->sql_name);
}

struct expr *make_array(struct binder *binder, const struct type *type, struct expr **elements, size_t count,
                        int location)
{
    struct routine routine = {"ARRAY", .result_type = type, .scalar = construct_array};
    return type ? make_construct(binder, routine, elements, count, location) : NULL;
}

struct expr *bind_array(struct binder *binder, const PgQuery__AArrayExpr *syntax, const struct type *cast_to)
{
    size_t count = syntax->n_elements;
    struct expr **elements = bind_alloc(binder, count, sizeof(struct expr *));
    if (!elements)
        return NULL;
    bool of_arrays = false;
    for (size_t i = 0; i < count; i++) {
        const PgQuery__Node *node = syntax->elements[i];
        elements[i] = NODE_IS(node, A_ARRAY_EXPR) ? bind_array(binder, node->a_array_expr, cast_to)
                                                  : bind_expr(binder, node);
        if (!elements[i])
            return NULL;
        if (type_is_vector(elements[i]->type))
            return bind_fail(binder, syntax->location, "0A000", "arrays of vectors are not supported");
        of_arrays = of_arrays || elements[i]->type->element;
    }
    for (size_t i = 0; cast_to && i < count; i++)
        if (!(elements[i] =
                  coerce(binder, elements[i], of_arrays ? cast_to : cast_to->element, CAST_EXPLICIT)))
            return bind_locate(binder, syntax->location);
    if (cast_to)
        return make_array(binder, cast_to, elements, count, syntax->location);
    if (count == 0)
        return bind_fail(binder, syntax->location, "42P18", "cannot determine type of empty array");
    int32_t typmod = NO_TYPMOD;
    if (coerce_to_common(binder, elements, count, "ARRAY", &typmod) != 0)
        return NULL;
    const struct type *type =
        of_arrays ? elements[0]->type : bind_array_type(binder, elements[0]->type, syntax->location);
    struct expr *array = make_array(binder, type, elements, count, syntax->location);
    if (array)
        array->typmod = typmod;
    return array;
}

/* jsonb[a][b] is jsonb #> ARRAY[a, b]. */
static struct expr *bind_path(struct binder *binder, struct expr *document, PgQuery__Node *const *indices,
                              size_t count)
{
    struct expr **steps = bind_alloc(binder, count, sizeof(struct expr *));
    for (size_t i = 0; steps && i < count; i++) {
        if (indices[i]->a_indices->is_slice)
            return bind_fail(binder, document->location, "42804", "jsonb subscript does not support slices");
        struct expr *step = bind_expr(binder, indices[i]->a_indices->uidx);
        if (!step)
            return NULL;
        bool is_number = step->type == &type_int2 || step->type == &type_int4;
        if (!(steps[i] = coerce(binder, step, &type_text, is_number ? CAST_EXPLICIT : CAST_IMPLICIT)))
            return bind_fail(binder, step->location, "42804", "subscript type %s is not supported",
                             step->type->sql_name);
    }
    return make_operator(binder, "#>", document,
                         steps ? make_array(binder, type_array_of(&type_text), steps, count, -1) : NULL, -1);
}

static struct expr *bind_index(struct binder *binder, const PgQuery__Node *node, int32_t if_missing)
{
    if (!node)
        return make_integer(binder, if_missing);
    struct expr *index = bind_expr(binder, node), *cast = coerce(binder, index, &type_int4, CAST_ASSIGNMENT);
    if (index && !cast && error_is(binder->err, "42846"))
        return bind_fail(binder, index->location, "42804", "array subscript must have type integer");
    return cast;
}

struct expr *bind_subscripts(struct binder *binder, struct expr *container, PgQuery__Node *const *indices,
                             size_t count)
{
    if (container->type == &type_jsonb)
        return bind_path(binder, container, indices, count);
    if (container->type == &type_name)
        return bind_fail(binder, container->location, "0A000", "subscripts of a name are not supported");
    if (!container->type->element)
        return bind_fail(binder, container->location, "42804",
                         "cannot subscript type %s because it does not support subscripting",
                         container->type->sql_name);
    if (count > ARRAY_MAX_DIMENSIONS)
        return bind_fail(binder, -1, "54000",
                         "number of array dimensions (%zu) exceeds the maximum allowed (%d)", count,
                         ARRAY_MAX_DIMENSIONS);
    bool slices = false;
    for (size_t i = 0; i < count; i++)
        slices = slices || indices[i]->a_indices->is_slice;
    struct expr *args[1 + 2 * ARRAY_MAX_DIMENSIONS] = {container}, **arg = args + 1;
    for (size_t i = 0; i < count; i++) {
        const PgQuery__AIndices *index = indices[i]->a_indices;
        if ((slices && !(*arg++ = bind_index(binder, index->lidx, index->is_slice ? INT32_MIN : 1))) ||
            !(*arg++ = bind_index(binder, index->uidx, INT32_MAX)))
            return NULL;
    }
    const struct type *element = container->type->element;
    struct routine routine = {slices ? "slice" : "subscript",
                              .result_type = slices ? type_array_of(element) : element, .strict = true,
                              .scalar = slices ? array_slice : array_subscript};
    struct expr *part = make_construct(binder, routine, args, (size_t)(arg - args), -1);
    if (part)
        part->typmod = container->typmod;
    return part;
}

struct expr *make_quantified(struct binder *binder, const char *name, struct expr *left, struct expr *array,
                             bool is_any, int location)
{
    if (!left || !array)
        return NULL;
    const struct type *element = array->type == &type_unknown ? array->type : array->type->element;
    if (!element)
        return bind_fail(binder, location, "42809", "op ANY/ALL (array) requires array on right side");
    /* <> ALL is NOT = ANY, which can be hashed. */
    bool negated = !is_any && strcmp(name, "<>") == 0;
    const struct routine *routine =
        resolve_operator(negated ? "=" : name, left->type, element, binder->arena, binder->err);
    if (!routine)
        return bind_locate(binder, location);
    if (routine->result_type != &type_bool)
        return bind_fail(binder, location, "42809", "op ANY/ALL (array) requires operator to yield boolean");
    const struct type *type = bind_array_type(binder, routine->arg_types[1], location);
    if (!type || !(left = coerce(binder, left, routine->arg_types[0], CAST_IMPLICIT)))
        return NULL;
    struct expr *args[] = {left, coerce(binder, array, type, CAST_IMPLICIT)};
    struct expr *test =
        make_expr(binder, is_any || negated ? EXPR_ANY : EXPR_ALL, &type_bool, location, args, 2);
    if (!test || !(test->routine = collate_routine(binder, routine, args)))
        return NULL;
    test->traits |= routine_traits(routine);
    test->set = binder->plan->set_count++;
    return negated ? make_not(binder, test) : test;
}

struct expr *bind_quantified(struct binder *binder, const PgQuery__AExpr *syntax, const char *name)
{
    struct expr *left = bind_expr(binder, syntax->lexpr),
                *array = left ? bind_expr(binder, syntax->rexpr) : NULL;
    return make_quantified(binder, name, left, array, syntax->kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY,
                           syntax->location);
}
