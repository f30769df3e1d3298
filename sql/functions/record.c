/* Makes records, takes them apart and compares them. */
#include "types/record.h"

#include "sql/functions/constructs.h"
#include "sql/functions/implementation.h"

int construct_record(const struct call *call, struct value *out)
{
    return record_make(call->routine->fields, call->args, call->arena, out, call->err);
}

/* The binder goes by the first of the expressions that a record may come from. */
static int other_fields(struct error *err)
{
    return error_set(err, "42804", NULL, "record does not have the fields that the query expects");
}

int record_field(const struct call *call, struct value *out)
{
    struct record_reader reader = record_reader_of(&call->args[0]);
    struct field field = {0};
    for (int64_t place = 0; place <= call->args[1].integer; place++)
        if (!record_next(&reader, &field, out))
            return other_fields(call->err);
    return field.type == call->routine->result_type ? 0 : other_fields(call->err);
}

int record_unpack(const struct fields *fields, const struct value *record, struct value *values,
                  struct error *err)
{
    struct record_reader reader = record->null ? (struct record_reader){0} : record_reader_of(record);
    for (size_t i = 0; i < fields->count; i++) {
        struct field field;
        if (record->null)
            values[i] = value_null();
        else if (!record_next(&reader, &field, &values[i]) || field.type != fields->list[i].type)
            return other_fields(err);
    }
    return reader.left == 0 ? 0 : other_fields(err);
}

static bool has_field(const struct value *record, bool null)
{
    struct record_reader reader = record_reader_of(record);
    struct field field;
    for (struct value value; record_next(&reader, &field, &value);)
        if (value.null == null)
            return true;
    return false;
}

int record_is_null(const struct call *call, struct value *out)
{
    return result_integer(out, call->args[0].null || !has_field(&call->args[0], false));
}

int record_is_not_null(const struct call *call, struct value *out)
{
    return result_integer(out, !call->args[0].null && !has_field(&call->args[0], true));
}

/* Fields that cannot be compared are an error only if the comparison gets as far as them. */
static int find_order(const struct value *a, const struct value *b, int *order, struct error *err)
{
    struct record_reader first = record_reader_of(a), second = record_reader_of(b);
    bool same_count = first.left == second.left;
    struct field left, right;
    struct value x, y;
    *order = 0;
    for (int place = 1; !*order && record_next(&first, &left, &x) && record_next(&second, &right, &y);
         place++) {
        if (left.type != right.type)
            return error_set(err, "42804", NULL,
                             "cannot compare dissimilar column types %s and %s at record column %d",
                             left.type->sql_name, right.type->sql_name, place);
        if (left.type->incomparable || left.type == &type_unknown)
            return error_set(err, "42883", NULL, "could not identify a comparison function for type %s",
                             left.type->sql_name);
        if (x.null || y.null || left.type != &type_record)
            *order = x.null || y.null ? x.null - y.null : value_compare(left.type, &x, &y);
        else if (find_order(&x, &y, order, err) != 0)
            return -1;
    }
    if (*order || same_count)
        return 0;
    return error_set(err, "42804", NULL, "cannot compare record types with different numbers of columns");
}

static int compare(const struct call *call, struct value *out)
{
    int order;
    if (find_order(&call->args[0], &call->args[1], &order, call->err) != 0)
        return -1;
    return result_integer(out, strchr(call->routine->name, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL);
}

const struct implementation record_functions[] = {
    {"=", "rr", compare},
    {"<>", "rr", compare},
    {"<", "rr", compare},
    {"<=", "rr", compare},
    {">", "rr", compare},
    {">=", "rr", compare},
    {0},
};
