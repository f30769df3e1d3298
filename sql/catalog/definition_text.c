#include "sql/catalog/definition_text.h"

#include "sql/bind/binder.h"
#include "sql/catalog/expression_text.h"
#include "sql/functions/implementation.h"
#include "sql/functions/quote.h"
#include "types/collation.h"

#include <stdio.h>
#include <stdlib.h>

struct describing {
    struct arena *arena;
    struct index_columns *out;
};

static int describe_expressions(struct binder *binder, const PgQuery__IndexStmt *syntax, void *context)
{
    struct describing *describing = context;
    describing->out->is_partial = syntax->where_clause;
    for (size_t i = 0; i < syntax->n_index_params; i++) {
        const PgQuery__Node *node = syntax->index_params[i]->index_elem->expr;
        if (!node)
            continue;
        const struct expr *expr = coerce_unknown_to_text(binder, bind_expr(binder, node));
        if (!expr)
            return -1;
        const char *name = default_column_name(node, expr);
        name =
            strcmp(name, "?column?") == 0 ? "expr" : arena_string(describing->arena, slice_of_string(name));
        if (!name)
            return error_no_memory(binder->err);
        describing->out->columns[i] =
            (struct column){name, expr->type, expr->typmod, .collation = expr->collating.collation};
    }
    return 0;
}

static int visit(const struct call *call, const struct catalog_relation *relation, index_visitor *visitor,
                 void *context)
{
    enum { STEPS_TO_BIND = 200 };
    struct arena scratch = {.budget = call->arena->budget};
    bool failed =
        call_charge(call, STEPS_TO_BIND) != 0 ||
        visit_stored_index(relation->table, relation->index, &scratch, visitor, context, call->err) != 0;
    arena_free(&scratch);
    return failed ? -1 : 0;
}

/* A name that comes again is numbered. */
static int make_name_unique(const struct call *call, struct column *columns, size_t place)
{
    char name[NAME_MAX_BYTES + 1];
    unsigned number = 0;
    snprintf(name, sizeof name, "%s", columns[place].name);
    for (size_t earlier = 0; earlier < place; earlier++)
        if (strcmp(columns[earlier].name, name) == 0)
            snprintf(name, sizeof name, "%.*s%u", NAME_MAX_BYTES - 2, columns[place].name, ++number);
    if (number > 0 && !(columns[place].name = arena_string(call->arena, slice_of_string(name))))
        return error_no_memory(call->err);
    return 0;
}

int index_describe(const struct call *call, const struct catalog_relation *relation,
                   struct index_columns *out)
{
    const struct index *index = relation->index;
    out->is_partial = false;
    for (size_t i = 0; i < index->column_count; i++) {
        const struct column *own = &relation->table->columns[index->columns[i].column];
        out->columns[i] = (struct column){own->name, own->type, own->typmod, .collation = own->collation};
    }
    if (index->sql.bytes.size > 0 &&
        visit(call, relation, describe_expressions, &(struct describing){call->arena, out}) != 0)
        return -1;
    for (size_t i = 0; i < index->column_count; i++) {
        struct column *column = &out->columns[i];
        const struct collation *kept = index->columns[i].order.collation;
        out->is_recollated[i] =
            !relation_is_key(relation) && index->layout == LAYOUT_SORTED &&
            type_is_collatable(column->type) &&
            kept != collation_ordering(column->collation ? column->collation
                                                         : call->environment->node->collation);
        if (out->is_recollated[i])
            column->collation = kept ? kept : &collation_c;
        if (make_name_unique(call, out->columns, i) != 0)
            return -1;
    }
    return 0;
}

struct printing {
    struct expression_printer printer;
    size_t place; /* of a key; past the last it is the predicate */
    bool as_key;
};

static int print_part(struct binder *binder, const PgQuery__IndexStmt *syntax, void *context)
{
    struct printing *printing = context;
    printing->printer.binder = binder;
    if (printing->place >= syntax->n_index_params)
        return expression_print(&printing->printer, syntax->where_clause, &type_bool, false);
    return expression_print(&printing->printer, syntax->index_params[printing->place]->index_elem->expr, NULL,
                            printing->as_key);
}

static int append_part(const struct call *call, const struct catalog_relation *relation, size_t place,
                       bool as_key, bool pretty, struct buffer *out)
{
    return visit(call, relation, print_part, &(struct printing){{call, pretty, out}, place, as_key});
}

static void append_column_name(const struct catalog_relation *relation, size_t place, struct buffer *out)
{
    append_quoted_name(slice_of_string(relation->table->columns[relation->index->columns[place].column].name),
                       out);
}

int index_append_column(const struct call *call, const struct catalog_relation *relation, size_t place,
                        bool pretty, struct buffer *out)
{
    if (relation->index->columns[place].computed)
        return append_part(call, relation, place, true, pretty, out);
    append_column_name(relation, place, out);
    return 0;
}

static void append_order(struct key_order order, const struct collation *collation, struct buffer *out)
{
    if (collation) {
        struct buffer name = {0};
        collation_append_name(collation, &name);
        buffer_append_string(out, " COLLATE ");
        append_quoted_name(buffer_slice(&name), out);
        out->failed |= name.failed;
        buffer_free(&name);
    }
    buffer_append_string(out, order.descending ? " DESC" : "");
    if (order.nulls_first != order.descending)
        buffer_append_string(out, order.nulls_first ? " NULLS FIRST" : " NULLS LAST");
}

int index_append_definition(const struct call *call, const struct catalog_relation *relation, bool pretty,
                            struct buffer *out)
{
    const struct catalog *catalog = snapshot_catalog(call->environment->snapshot);
    const struct index *index = relation->index;
    struct index_columns described;
    struct catalog_relation table;
    if (index_describe(call, relation, &described) != 0)
        return -1;
    relation_by_oid(catalog, relation->table->id, &table);
    buffer_printf(out, "CREATE %sINDEX ", index->unique || relation_is_key(relation) ? "UNIQUE " : "");
    relation_append_name(relation, false, out);
    buffer_append_string(out, " ON ");
    relation_append_name(&table, !pretty || !relation_is_visible(catalog, call->environment, &table), out);
    buffer_printf(out, " USING %s (", relation_is_hash_index(relation) ? "hash" : "btree");
    for (size_t i = 0; i < index->column_count; i++) {
        buffer_append_string(out, i ? ", " : "");
        if (index_append_column(call, relation, i, pretty, out) != 0)
            return -1;
        append_order(index->columns[i].order,
                     described.is_recollated[i] ? described.columns[i].collation : NULL, out);
    }
    buffer_append_string(out, described.is_partial ? ") WHERE " : ")");
    return described.is_partial ? append_part(call, relation, index->column_count, false, pretty, out) : 0;
}

void constraint_append_definition(const struct catalog_relation *relation, struct buffer *out)
{
    buffer_append_string(out, relation_is_key(relation) ? "PRIMARY KEY (" : "UNIQUE (");
    for (size_t i = 0; i < relation->index->column_count; i++) {
        buffer_append_string(out, i ? ", " : "");
        append_column_name(relation, i, out);
    }
    buffer_append_byte(out, ')');
}

/* Only its value is kept, so it is shown as the plainest literal that has that value. */
static int append_default(const struct call *call, const struct column *column, struct buffer *out)
{
    struct slice text = slice_of_string(column->default_text);
    const struct type *type = column->type;
    enum key_family family = type->family;
    bool is_number = family == KEY_INTEGER || family == KEY_NUMERIC || family == KEY_FLOAT;
    if (is_number && strspn(column->default_text, "-.0123456789") == text.size) {
        bool negative = text.data[0] == '-';
        long long whole = text.size < 19 && !strchr(column->default_text, '.')
                              ? strtoll(column->default_text, NULL, 10)
                              : INT64_MAX;
        type = whole == (int32_t)whole ? &type_int4 : number_type(slice_after(text, negative));
    }
    struct value value;
    if (value_from_text(type, NO_TYPMOD, text, &format_default, call->arena, &value, call->err) != 0)
        return -1;
    return constant_print(&(struct expression_printer){call, .out = out}, type,
                          type == &type_interval ? column->typmod : NO_TYPMOD, &value);
}

static int append_expressions(const struct call *call, const struct catalog_relation *relation, bool pretty,
                              struct buffer *out)
{
    const char *separator = "";
    for (size_t i = 0; i < relation->index->column_count; i++) {
        if (!relation->index->columns[i].computed)
            continue;
        buffer_append_string(out, separator);
        separator = ", ";
        if (append_part(call, relation, i, false, pretty, out) != 0)
            return -1;
    }
    return 0;
}

int node_tree_append(const struct call *call, struct slice tree, bool pretty, struct buffer *out)
{
    char *text = arena_string(call->arena, tree), *rest;
    if (!text)
        return error_no_memory(call->err);
    if (tree.size < 3)
        return 0;
    uint32_t oid = (uint32_t)strtoul(text + 2, &rest, 10);
    size_t place = strtoul(rest, NULL, 10);
    struct catalog_relation relation;
    if (!relation_by_oid(snapshot_catalog(call->environment->snapshot), oid, &relation) || !relation.table)
        return 0;
    const struct table *table = relation.table;
    if (text[1] == TREE_DEFAULT && place < table->column_count && table->columns[place].default_text)
        return append_default(call, &table->columns[place], out) == 0 ? 1 : -1;
    if (text[1] == TREE_DEFAULT || !relation.index)
        return 0;
    int status = text[1] == TREE_EXPRESSIONS
                     ? append_expressions(call, &relation, pretty, out)
                     : append_part(call, &relation, KEY_MAX_COLUMNS, false, pretty, out);
    return status == 0 ? 1 : -1;
}
