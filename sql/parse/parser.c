#include "sql/parse/parser.h"

#include "sql/parse/depth.h"
#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"

#include <pg_query.h>

enum {
    UNCOUNTED_TEXT_BYTES = 1000,
    PARSING_BYTES_PER_TOKEN = 400,
    PARSING_BYTES_PER_QUERY = 1600,
    PARSING_COPIES_OF_TEXT = 4
};

static void *unpack_alloc(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void unpack_free(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

/* libpg_query drops the SQLSTATE. These are the grammar's errors that are not syntax errors. */
static const char *sqlstate_of(const char *message)
{
    static const struct {
        const char *part, *sqlstate;
    } kinds[] = {
        {" at or near ", "42601"},
        {"not implemented", "0A000"},
        {"not yet implemented", "0A000"},
        {"no longer supported", "0A000"},
        {"precision for type float", "22023"},
        {"invalid byte sequence", "22021"},
        {"frame start", "42P20"},
        {"frame end", "42P20"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(message, kinds[i].part))
            return kinds[i].sqlstate;
    return strcmp(message, "invalid Unicode escape") == 0 ? "22025" : "42601";
}

static void describe_failure(const PgQueryError *failure, struct slice text, struct error *err)
{
    error_describe(err, sqlstate_of(failure->message), NULL, "%s", failure->message);
    if (failure->cursorpos <= 0)
        return;
    size_t offset = 0;
    for (int character = 1; character < failure->cursorpos && offset < text.size; character++)
        do
            offset++;
        while (offset < text.size && (text.data[offset] & 0xc0) == 0x80);
    syntax_locate(err, (int)offset);
}

static int check_limits(struct slice text, struct error *err)
{
    if (text.size > SQL_MAX_BYTES)
        return error_set(err, "54000", NULL, "statement is longer than %d bytes", SQL_MAX_BYTES);
    if (!depth_is_safe(text))
        return error_set(err, "54001", "Use fewer nested brackets or chained operators.",
                         "statement is nested more than %d levels deep", SQL_MAX_DEPTH);
    return 0;
}

/* libpg_query has no limit on its memory, so about as much as it will take is charged beforehand. */
static size_t parsing_bytes(struct slice text)
{
    if (text.size <= UNCOUNTED_TEXT_BYTES)
        return 0;
    size_t bytes = text.size * PARSING_COPIES_OF_TEXT;
    static const char *const query_words[] = {"select", "table", "values", NULL};
    for (struct token token; (token = lexer_next(&text)).kind != TOKEN_END;)
        bytes += token_is_one_of(&token, query_words) ? PARSING_BYTES_PER_QUERY : PARSING_BYTES_PER_TOKEN;
    return bytes;
}

static const PgQuery__ParseResult *refuse_for_memory(const struct arena *arena, struct error *err)
{
    if (arena->budget && arena->budget->was_crowded_out)
        budget_pool_error(err);
    else
        error_describe(err, "53200", "Pass long lists as arrays, in parameters.",
                       "out of memory for parsing the statement");
    return NULL;
}

const PgQuery__ParseResult *parse_sql(struct slice text, struct arena *arena, struct error *err)
{
    if (check_limits(text, err) != 0)
        return NULL;
    size_t charge = arena->budget ? parsing_bytes(text) : 0;
    const char *terminated = arena_string(arena, text);
    if (!terminated || (charge && !budget_charge(arena->budget, charge)))
        return refuse_for_memory(arena, err);
    PgQueryProtobufParseResult parsed = pg_query_parse_protobuf(terminated);
    if (charge)
        budget_release(arena->budget, charge);
    const PgQuery__ParseResult *tree = NULL;
    if (parsed.error) {
        describe_failure(parsed.error, text, err);
    } else {
        ProtobufCAllocator allocator = {.alloc = unpack_alloc, .free = unpack_free, .allocator_data = arena};
        tree = pg_query__parse_result__unpack(&allocator, parsed.parse_tree.len,
                                              (const uint8_t *)parsed.parse_tree.data);
        if (!tree)
            refuse_for_memory(arena, err);
    }
    pg_query_free_protobuf_parse_result(parsed);
    return tree;
}
