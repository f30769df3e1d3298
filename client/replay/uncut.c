#include "client/replay/uncut.h"

#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Takes tokens off `rest` up to the first of the words, or any comma if those are NULL, that stands outside
 * all brackets and is not a name. Returns the text before it. */
static struct slice take_until(struct slice *rest, const char *const *words)
{
    const uint8_t *start = rest->data;
    struct token before = {.kind = TOKEN_END};
    for (int depth = 0;;) {
        struct slice after = *rest;
        struct token token = lexer_next(&after);
        bool is_plain =
            token_is_symbol(&before, '.') || token_is_one_of(&before, WORDS("as", "distinct", "within"));
        bool is_wanted = words ? !is_plain && token_is_one_of(&token, words) : token_is_symbol(&token, ',');
        if (token.kind == TOKEN_END || (depth == 0 && is_wanted))
            return slice_of(start, (size_t)(rest->data - start));
        depth += token_is_symbol(&token, '(') + token_is_symbol(&token, '[') - token_is_symbol(&token, ')') -
                 token_is_symbol(&token, ']');
        before = token;
        *rest = after;
    }
}

static bool is_integer(const PgQuery__Node *node)
{
    return NODE_IS(node, A_CONST) && node->a_const->val_case == PG_QUERY__A__CONST__VAL_IVAL;
}

/* The column that a sort key names by its number or its name, or -1. */
static int column_named_by(const PgQuery__Node *key, const PGresult *heading)
{
    if (is_integer(key))
        return key->a_const->ival->ival - 1;
    bool is_name = NODE_IS(key, COLUMN_REF) && key->column_ref->n_fields == 1;
    for (int i = 0; is_name && i < PQnfields(heading); i++)
        if (strcmp(PQfname(heading, i), syntax_string(key->column_ref->fields[0])) == 0)
            return i;
    return -1;
}

/* Appends the keys that are not columns already, as the end of a select list. Returns how many. */
static size_t list_keys(struct slice text, const PgQuery__SelectStmt *query, const PGresult *heading,
                        int *columns, struct buffer *out)
{
    int column_count = PQnfields(heading);
    take_until(&text, WORDS("order"));
    lexer_next(&text);
    for (size_t i = 0; i < query->n_sort_clause; i++) {
        lexer_next(&text); /* BY, or a comma */
        struct slice item = take_until(&text, NULL),
                     key = take_until(&item, WORDS("asc", "desc", "using", "nulls"));
        if ((columns[i] = column_named_by(query->sort_clause[i]->sort_by->node, heading)) >= 0)
            continue;
        buffer_printf(out, "%s %.*s AS \"sort key\" ", column_count ? "," : "", (int)key.size, key.data);
        columns[i] = column_count++;
    }
    return (size_t)(column_count - PQnfields(heading));
}

static void write_query(struct slice text, struct slice keys, struct buffer *out)
{
    struct slice head =
        take_until(&text, WORDS("table", "from", "where", "group", "having", "window", "order"));
    struct slice after = text;
    struct token next = lexer_next(&after);
    bool is_table = token_is_one_of(&next, WORDS("table"));
    buffer_append(out, head.data, head.size);
    buffer_append_string(out, is_table ? " SELECT *" : "");
    buffer_append(out, keys.data, keys.size);
    buffer_append_string(out, is_table ? " FROM " : "");
    text = is_table ? after : text;
    buffer_append(out, text.data, text.size);
}

/* The clauses may have been out of reach, as in a query that is all in brackets. */
static bool is_as_meant(const struct uncut *uncut, size_t target_count, struct arena *arena)
{
    struct error ignored;
    const PgQuery__ParseResult *tree = parse_sql(slice_of_string(uncut->sql), arena, &ignored);
    const PgQuery__SelectStmt *query =
        tree && tree->n_stmts == 1 && NODE_IS(tree->stmts[0]->stmt, SELECT_STMT)
            ? tree->stmts[0]->stmt->select_stmt
            : NULL;
    return query && !query->limit_count && !query->limit_offset && query->n_target_list == target_count;
}

int uncut_make(struct slice text, const PgQuery__SelectStmt *query, const PGresult *heading,
               struct arena *arena, struct uncut *uncut, struct error *err)
{
    if (query->limit_offset && !is_integer(query->limit_offset))
        return error_set(err, "0A000", NULL, "its OFFSET is not a plain number");
    *uncut = (struct uncut){
        .key_columns = arena_array(arena, query->n_sort_clause, sizeof(int)),
        .key_count = query->n_sort_clause,
        .offset = query->limit_offset ? (size_t)query->limit_offset->a_const->ival->ival : 0,
    };
    if (!uncut->key_columns)
        return error_no_memory(err);
    struct slice body = take_until(&text, WORDS("limit", "offset", "fetch"));
    struct buffer keys = {0}, sql = {0};
    size_t added = list_keys(body, query, heading, uncut->key_columns, &keys);
    if (added > 0)
        write_query(body, buffer_slice(&keys), &sql);
    uncut->sql =
        keys.failed || sql.failed ? NULL : arena_string(arena, added > 0 ? buffer_slice(&sql) : body);
    buffer_free(&keys);
    buffer_free(&sql);
    if (!uncut->sql)
        return error_no_memory(err);
    return is_as_meant(uncut, query->n_target_list + added, arena)
               ? 0
               : error_set(err, "0A000", NULL, "its ORDER BY or LIMIT could not be taken apart");
}
