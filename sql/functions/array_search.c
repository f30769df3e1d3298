/* Functions that compare the elements of arrays. */
#include "sql/functions/elements.h"

enum { COMPARISONS_PER_STEP = 16 };

static const struct type *element_type(const struct call *call)
{
    const struct type *first = call->routine->arg_types[0];
    return first->element ? first->element : first;
}

/* As in PostgreSQL, a type with no equality is refused only once it has to be compared. */
static int check_comparable(const struct call *call, const char *missing)
{
    if (element_type(call) == &type_record) /* Whether two can be compared depends on their fields. */
        return error_set(call->err, "0A000", NULL, "%s of an array of records is not supported",
                         call->routine->name);
    if (element_type(call)->incomparable)
        return error_set(call->err, "42883", NULL, "could not identify %s for type %s", missing,
                         element_type(call)->sql_name);
    return 0;
}

static int check_equality(const struct call *call)
{
    return check_comparable(call, "an equality operator");
}

static bool not_distinct(const struct call *call, const struct value *a, const struct value *b)
{
    return a->null || b->null ? a->null == b->null : value_compare(element_type(call), a, b) == 0;
}

/* Whether `within` has all, or else any, of the elements of `sought`. NULL is in no array. */
static int has_elements(const struct call *call, size_t within, size_t sought, bool all, struct value *out)
{
    struct elements held;
    if (check_equality(call) != 0 || elements_of(call, &call->args[within], 0, &held) != 0)
        return -1;
    struct array_reader reader = array_read(&call->args[sought]);
    for (struct value element; array_next(&reader, &element);) {
        size_t at = 0;
        while (at < held.count && (element.null || !not_distinct(call, &element, &held.list[at])))
            at++;
        if ((at < held.count) != all)
            return result_integer(out, !all);
        if (call_charge(call, at / COMPARISONS_PER_STEP) != 0)
            return -1;
    }
    return result_integer(out, all);
}

static int contains(const struct call *call, struct value *out)
{
    return has_elements(call, 0, 1, true, out);
}

static int is_contained(const struct call *call, struct value *out)
{
    return has_elements(call, 1, 0, true, out);
}

static int overlaps(const struct call *call, struct value *out)
{
    return has_elements(call, 0, 1, false, out);
}

/* Leaves the subscripts of the matches in place of the elements. */
static int find_all(const struct call *call, struct elements *array)
{
    if (elements_of(call, &call->args[0], 0, array) != 0)
        return -1;
    if (array->shape.dimension_count > 1)
        return error_set(call->err, "0A000", NULL,
                         "searching for elements in multidimensional arrays is not supported");
    if (array->count && !call->args[1].null && check_equality(call) != 0)
        return -1;
    size_t found = 0;
    for (size_t i = 0; i < array->count; i++)
        if (not_distinct(call, &array->list[i], &call->args[1]))
            array->list[found++] = value_integer(array->shape.lower_bounds[0] + (int64_t)i);
    array->count = found;
    return found ? check_equality(call) : 0;
}

static int position(const struct call *call, struct value *out)
{
    struct elements found;
    if (find_all(call, &found) != 0)
        return -1;
    struct value first = call->routine->arg_count == 3 ? call->args[2] : value_integer(INT64_MIN);
    if (first.null && found.shape.dimension_count && (found.count || !call->args[1].null))
        return error_set(call->err, "22004", NULL, "initial position must not be null");
    for (size_t i = 0; i < found.count; i++)
        if (found.list[i].integer >= first.integer)
            return result_value(out, found.list[i]);
    return result_value(out, value_null());
}

static int positions(const struct call *call, struct value *out)
{
    struct elements found;
    if (call->args[0].null)
        return first_argument(call, out);
    return find_all(call, &found) != 0 ? -1 : result_array(call, found.list, found.count, out);
}

/* With no third argument, the matches are removed. */
static int replace(const struct call *call, struct value *out)
{
    bool removes = call->routine->arg_count == 2;
    struct elements array;
    if (elements_of(call, &call->args[0], 0, &array) != 0)
        return -1;
    if (array.count == 0)
        return first_argument(call, out);
    if (removes && array.shape.dimension_count > 1)
        return error_set(call->err, "0A000", NULL,
                         "removing elements from multidimensional arrays is not supported");
    if (check_equality(call) != 0)
        return -1;
    size_t kept = 0, added_bytes = 0;
    for (size_t i = 0; i < array.count; i++) {
        if (!not_distinct(call, &array.list[i], &call->args[1])) {
            array.list[kept++] = array.list[i];
        } else if (!removes) {
            array.list[kept++] = call->args[2];
            added_bytes += call->args[2].size;
        }
    }
    if (!result_has_room(call, added_bytes))
        return error_no_memory(call->err);
    if (removes)
        array.shape.lengths[0] = (int32_t)kept;
    return array_make_shaped(call->routine->result_type, &array.shape, array.list, call->arena, out,
                             call->err);
}

/* A binary search, whose path decides the answer if the thresholds are not sorted. */
static int bucket(const struct call *call, struct value *out)
{
    struct elements thresholds;
    if (elements_of(call, &call->args[1], 0, &thresholds) != 0)
        return -1;
    if (thresholds.shape.dimension_count > 1)
        return error_set(call->err, "2202E", NULL, "thresholds must be one-dimensional array");
    for (size_t i = 0; i < thresholds.count; i++)
        if (thresholds.list[i].null)
            return error_set(call->err, "22004", NULL, "thresholds array must not contain NULLs");
    if (check_comparable(call, "a comparison function") != 0)
        return -1;
    if (element_type(call) == &type_float8 && call->args[0].real != call->args[0].real) /* NaN */
        return result_integer(out, (int64_t)thresholds.count);
    size_t low = 0;
    for (size_t high = thresholds.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (value_compare(element_type(call), &call->args[0], &thresholds.list[middle]) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return result_integer(out, (int64_t)low);
}

const struct implementation array_search_functions[] = {
    {"@>", "aa", contains},
    {"<@", "aa", is_contained},
    {"&&", "aa", overlaps},
    {"array_position", "ax*", position},
    {"array_positions", "ax", positions},
    {"array_remove", "ax", replace},
    {"array_replace", "axx", replace},
    {"width_bucket", "xa", bucket},
    {0},
};
