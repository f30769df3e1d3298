#include "sql/catalog/object_names.h"

#include "sql/catalog/type_facts.h"
#include "sql/functions/builtins.h"
#include "sql/functions/implementation.h"
#include "sql/functions/quote.h"
#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"
#include "storage/snapshot.h"
#include "types/ascii.h"

#include <stdio.h>

enum { NAME_MAX_PARTS = 3, TYPE_NAME_MAX_BYTES = 1024 };

/* Only those that the catalogs name. */
static const struct {
    uint32_t oid;
    const char *name;
} functions[] = {
#include "sql/catalog/tables/functions.inc"
};

struct dotted_name {
    char parts[NAME_MAX_PARTS][NAME_MAX_BYTES + 1];
    size_t count;
};

/* Takes one identifier off `rest`, folded or unquoted, and cut between characters to a name's length. */
static bool take_identifier(struct slice *rest, char *name)
{
    const uint8_t *at = rest->data, *end = at + rest->size;
    uint8_t whole[NAME_MAX_BYTES + 1];
    size_t size = 0;
    bool quoted = at < end && *at == '"', closed = false;
    for (at += quoted; at < end && !closed && (quoted || (*at != '.' && !ascii_is_space(*at))); at++) {
        if (quoted && *at == '"' && (at + 1 == end || at[1] != '"'))
            closed = true;
        else if (size < sizeof whole)
            whole[size++] = quoted ? *at : ascii_lower(*at);
        at += quoted && !closed && *at == '"';
    }
    if (size > NAME_MAX_BYTES)
        for (size--; size > 0 && (whole[size] & 0xc0) == 0x80;)
            size--;
    memcpy(name, whole, size);
    name[size] = '\0';
    *rest = ascii_trim(slice_of(at, (size_t)(end - at)));
    return quoted ? closed : size > 0;
}

static int read_dotted_name(struct slice text, struct dotted_name *name, struct error *err)
{
    struct slice rest = ascii_trim(text);
    for (name->count = 0; name->count < NAME_MAX_PARTS;) {
        if (!take_identifier(&rest, name->parts[name->count++]) || (rest.size > 0 && rest.data[0] != '.'))
            return error_set(err, "42602", NULL, "invalid name syntax");
        if (rest.size == 0)
            return 0;
        rest = ascii_trim(slice_after(rest, 1));
    }
    return error_set(err, "42601", NULL, "improper relation name (too many dotted names)");
}

static int no_such_schema(const char *schema, struct error *err)
{
    return error_set(err, "3F000", NULL, "schema \"%s\" does not exist", schema);
}

int relation_read_name(const struct environment *environment, struct slice text,
                       struct catalog_relation *found, struct error *err)
{
    const struct catalog *catalog = snapshot_catalog(environment->snapshot);
    struct dotted_name name;
    if (read_dotted_name(text, &name, err) != 0)
        return -1;
    const char *schema = name.count > 1 ? name.parts[name.count - 2] : NULL,
               *last = name.parts[name.count - 1];
    if (name.count == NAME_MAX_PARTS && strcmp(name.parts[0], environment->database) != 0)
        return error_set(err, "0A000", NULL, "cross-database references are not implemented");
    if (schema && !schema_exists(catalog, schema))
        return no_such_schema(schema, err);
    if (relation_find(catalog, environment, schema, last, found))
        return 0;
    return error_set(err, "42P01", NULL, "relation \"%s%s%s\" does not exist", schema ? schema : "",
                     schema ? "." : "", last);
}

/* Whether the text stays within a bracket that is opened before it. */
static bool is_enclosed(struct slice text)
{
    int depth = 0;
    for (struct token token; depth >= 0 && (token = lexer_next(&text)).kind != TOKEN_END;)
        depth += token_is_symbol(&token, '(') - token_is_symbol(&token, ')');
    return depth == 0;
}

static int resolve_type_name(const struct environment *environment, const PgQuery__TypeName *name,
                             uint32_t *oid, struct error *err)
{
    const struct catalog *catalog = snapshot_catalog(environment->snapshot);
    const struct type *type;
    int32_t typmod;
    if (name->n_names == 2 && !schema_exists(catalog, syntax_string(name->names[0])))
        return no_such_schema(syntax_string(name->names[0]), err);
    if (parse_type_name(name, catalog, environment, &type, &typmod, err) == 0) {
        *oid = type->oid;
        return 0;
    }
    /* A type that is not built still has its OID. */
    const char *last = syntax_builtin_name(name->names, name->n_names);
    const struct builtin_type *unbuilt = last && !type_by_name(last) ? builtin_type_named(last) : NULL;
    const struct type_facts *facts = unbuilt && !name->setof ? builtin_facts_of(unbuilt->oid) : NULL;
    *oid = !facts ? 0 : name->n_array_bounds > 0 ? facts->array : facts->oid;
    return *oid ? 0 : -1;
}

static int find_type(const struct environment *environment, struct slice text, uint32_t *oid,
                     struct error *err)
{
    char sql[TYPE_NAME_MAX_BYTES + sizeof "SELECT CAST(NULL AS \n)"];
    if (text.size > TYPE_NAME_MAX_BYTES)
        return error_set(err, "54000", NULL, "a type's name can have at most %d bytes", TYPE_NAME_MAX_BYTES);
    if (!is_enclosed(text))
        return error_set(err, "42601", NULL, "invalid type name \"%.*s\"", (int)text.size, text.data);
    snprintf(sql, sizeof sql, "SELECT CAST(NULL AS %.*s\n)", (int)text.size, text.data);
    struct arena arena = {0};
    const PgQuery__ParseResult *tree = parse_sql(slice_of_string(sql), &arena, err);
    const PgQuery__Node *cast =
        tree ? tree->stmts[0]->stmt->select_stmt->target_list[0]->res_target->val : NULL;
    int status = !cast ? -1
                 : NODE_IS(cast, TYPE_CAST)
                     ? resolve_type_name(environment, cast->type_cast->type_name, oid, err)
                     : error_set(err, "42601", NULL, "invalid type name");
    arena_free(&arena);
    err->position = 0;
    return status;
}

static const char *function_name(uint32_t oid)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (functions[i].oid == oid)
            return functions[i].name;
    return NULL;
}

static int refuse_function(struct error *err)
{
    return error_set(err, "0A000", NULL, "a regproc of a function that no catalog names is not supported");
}

static int find_function(const struct dotted_name *name, uint32_t *oid, struct error *err)
{
    const char *last = name->parts[name->count - 1];
    *oid = 0;
    if (strcmp(last, "0") == 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(functions) && !*oid; i++) {
        char digits[16];
        snprintf(digits, sizeof digits, "%u", functions[i].oid);
        *oid = strcmp(functions[i].name, last) == 0 || strcmp(digits, last) == 0 ? functions[i].oid : 0;
    }
    bool is_builtin = name->count == 1 || (name->count == 2 && strcmp(name->parts[0], "pg_catalog") == 0);
    return *oid && is_builtin ? 0 : refuse_function(err);
}

static int find_object(const struct environment *environment, const struct type *type, struct slice text,
                       uint32_t *oid, struct error *err)
{
    struct catalog_relation relation = {0};
    struct dotted_name name;
    if (type == &type_regtype)
        return find_type(environment, text, oid, err);
    if (type == &type_regclass) {
        int status = relation_read_name(environment, text, &relation, err);
        *oid = relation.oid;
        return status;
    }
    if (read_dotted_name(text, &name, err) != 0)
        return -1;
    if (type == &type_regproc)
        return find_function(&name, oid, err);
    const char *only = name.parts[0];
    if (name.count > 1)
        return error_set(err, "42602", NULL, "invalid name syntax");
    if (type == &type_regnamespace) {
        *oid = schema_oid(only);
        return schema_exists(snapshot_catalog(environment->snapshot), only) ? 0 : no_such_schema(only, err);
    }
    *oid = strcmp(only, environment->user) == 0 ? OID_USER : OID_DATABASE_OWNER;
    return strcmp(only, role_name(environment, *oid)) == 0
               ? 0
               : error_set(err, "42704", NULL, "role \"%s\" does not exist", only);
}

static const char *schema_name(const struct catalog *catalog, uint32_t oid)
{
    const char *schema;
    for (size_t i = 0; (schema = schema_at(catalog, i)) && schema_oid(schema) != oid;)
        i++;
    return schema;
}

static bool print_object(const struct environment *environment, const struct type *type, uint32_t oid,
                         struct buffer *out)
{
    const struct catalog *catalog = snapshot_catalog(environment->snapshot);
    struct catalog_relation relation;
    struct error ignored;
    if (type == &type_regtype)
        return type_append_name(catalog, environment, oid, NULL, out, &ignored) > 0;
    if (type == &type_regclass) {
        bool exists = relation_by_oid(catalog, oid, &relation) && relation_is_granted(environment, &relation);
        if (exists)
            relation_append_name(&relation, !relation_is_visible(catalog, environment, &relation), out);
        return exists;
    }
    const char *name = type == &type_regproc   ? function_name(oid)
                       : type == &type_regrole ? role_name(environment, oid)
                                               : schema_name(catalog, oid);
    if (name && type == &type_regproc)
        buffer_append_string(out, name);
    else if (name)
        append_quoted_name(slice_of_string(name), out);
    return name;
}

/* A parameter is read, and a held row is printed, while the session may have no pin. Returns whether it took
 * one. */
static bool pin_if_needed(const struct environment *environment)
{
    bool is_needed = !snapshot_catalog(environment->snapshot);
    if (is_needed)
        snapshot_pin(environment->snapshot);
    return is_needed;
}

static int find(const void *self, const struct type *type, struct slice name, uint32_t *oid,
                struct error *err)
{
    const struct environment *environment = self;
    bool pinned = pin_if_needed(environment);
    int status = find_object(environment, type, name, oid, err);
    if (pinned)
        snapshot_unpin(environment->snapshot);
    return status;
}

static bool print(const void *self, const struct type *type, uint32_t oid, struct buffer *out)
{
    const struct environment *environment = self;
    bool pinned = pin_if_needed(environment), exists = print_object(environment, type, oid, out);
    if (pinned)
        snapshot_unpin(environment->snapshot);
    return exists;
}

void object_names_attach(struct environment *environment)
{
    environment->names = (struct object_names){environment, find, print};
    environment->format.names = &environment->names;
}

static int cast_name(const struct call *call, struct value *out)
{
    uint32_t oid = 0;
    if (!call->environment->snapshot)
        return error_set(call->err, "0A000", NULL, "names cannot be looked up here");
    int status =
        find_object(call->environment, call->routine->result_type, arg_slice(call, 0), &oid, call->err);
    *out = value_integer(oid);
    return status;
}

static int cast_name_or_null(const struct call *call, struct value *out)
{
    if (cast_name(call, out) == 0)
        return 0;
    *out = value_null();
    return error_is(call->err, "42P01") || error_is(call->err, "42704") || error_is(call->err, "3F000") ? 0
                                                                                                        : -1;
}

static int cast_to_regproc(const struct call *call, struct value *out)
{
    *out = call->args[0];
    return out->integer == 0 ||
                   (out->integer == (uint32_t)out->integer && function_name((uint32_t)out->integer))
               ? 0
               : refuse_function(call->err);
}

const struct implementation object_name_functions[] = {
    {"regclass", "t", cast_name},
    {"regproc", "i", cast_to_regproc},
    {"regproc", "o", cast_to_regproc},
    {"to_regclass", "t", cast_name_or_null},
    {"to_regnamespace", "t", cast_name_or_null},
    {"to_regrole", "t", cast_name_or_null},
    {"to_regtype", "t", cast_name_or_null},
    {0},
};
