#include "sql/session/opening.h"

#include "sql/parse/lexer.h"
#include "sql/parse/syntax.h"

#include <ctype.h>
#include <strings.h>

struct scanner {
    const uint8_t *at, *end;
};

static bool looking_at(const struct scanner *scanner, const char pair[2])
{
    return scanner->end - scanner->at >= 2 && memcmp(scanner->at, pair, 2) == 0;
}

static void skip_block_comment(struct scanner *scanner)
{
    int depth = 0;
    do {
        int change = looking_at(scanner, "/*") - looking_at(scanner, "*/");
        depth += change;
        scanner->at += change ? 2 : 1;
    } while (depth > 0 && scanner->at < scanner->end);
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r' || byte == ';';
}

static void skip_blanks(struct scanner *scanner)
{
    while (scanner->at < scanner->end && is_blank(*scanner->at))
        scanner->at++;
}

static void skip_blanks_and_comments(struct scanner *scanner)
{
    for (skip_blanks(scanner); looking_at(scanner, "--") || looking_at(scanner, "/*"); skip_blanks(scanner)) {
        if (*scanner->at == '/')
            skip_block_comment(scanner);
        else
            while (scanner->at < scanner->end && *scanner->at != '\n' && *scanner->at != '\r')
                scanner->at++;
    }
}

static struct slice take_word(struct scanner *scanner)
{
    const uint8_t *start = scanner->at;
    while (scanner->at < scanner->end && isalpha(*scanner->at))
        scanner->at++;
    return slice_of(start, (size_t)(scanner->at - start));
}

static bool word_is(struct slice word, const char *keyword)
{
    return word.size == strlen(keyword) && strncasecmp((const char *)word.data, keyword, word.size) == 0;
}

const PgQuery__TransactionStmt *opening_plain_transaction(struct slice text)
{
    static const struct {
        const char *keyword;
        PgQuery__TransactionStmt tree;
    } plain[] = {
        {"BEGIN", {.kind = PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_BEGIN}},
        {"COMMIT", {.kind = PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT}},
        {"END", {.kind = PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_COMMIT}},
        {"ROLLBACK", {.kind = PG_QUERY__TRANSACTION_STMT_KIND__TRANS_STMT_ROLLBACK}},
    };
    struct scanner scanner = {text.data, text.data + text.size};
    skip_blanks(&scanner);
    struct slice word = take_word(&scanner);
    skip_blanks(&scanner);
    for (size_t i = 0; scanner.at == scanner.end && i < COUNT_OF(plain); i++)
        if (word_is(word, plain[i].keyword))
            return &plain[i].tree;
    return NULL;
}

/* Whether the word after this one still belongs to the statement's name. */
static bool name_goes_on(struct slice word)
{
    static const char *const words[] = {
        "ACCESS",    "ALTER",     "CONSTRAINT",   "CREATE",   "DATA",     "DEFAULT", "DROP",
        "EVENT",     "FOREIGN",   "GLOBAL",       "IMPORT",   "LOCAL",    "OR",      "REASSIGN",
        "REFRESH",   "RECURSIVE", "MATERIALIZED", "REPLACE",  "SECURITY", "SET",     "TEMP",
        "TEMPORARY", "TEXT",      "UNIQUE",       "UNLOGGED",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (word_is(word, words[i]))
            return true;
    return false;
}

void opening_name(struct slice text, const PgQuery__RawStmt *statement, char name[OPENING_NAME_BYTES])
{
    struct scanner scanner = {text.data + statement->stmt_location, text.data + text.size};
    size_t size = 0;
    struct slice word;
    do {
        skip_blanks_and_comments(&scanner);
        word = take_word(&scanner);
        if (word.size == 0 || size + word.size + 2 > OPENING_NAME_BYTES)
            break;
        if (size > 0)
            name[size++] = ' ';
        for (size_t i = 0; i < word.size; i++)
            name[size++] = (char)toupper(word.data[i]);
    } while (name_goes_on(word));
    name[size] = '\0';
}

static PgQuery__RawStmt statement_between(struct slice text, const uint8_t *start, const uint8_t *end,
                                          PgQuery__Node *query)
{
    return (PgQuery__RawStmt){
        .stmt = query, .stmt_location = (int32_t)(start - text.data), .stmt_len = (int32_t)(end - start)};
}

PgQuery__RawStmt opening_query_after(struct slice text, const PgQuery__RawStmt *statement,
                                     const char *keyword, PgQuery__Node *query)
{
    struct slice rest = syntax_statement_text(text, statement);
    struct token token;
    do
        token = lexer_next(&rest);
    while (token.kind != TOKEN_END && !token_is_one_of(&token, (const char *const[]){keyword, NULL}));
    return statement_between(text, rest.data, rest.data + rest.size, query);
}

PgQuery__RawStmt opening_query_in_brackets(struct slice text, const PgQuery__RawStmt *statement,
                                           PgQuery__Node *query)
{
    struct slice rest = syntax_statement_text(text, statement);
    const uint8_t *start = rest.data;
    int depth = 0;
    for (struct token token; (token = lexer_next(&rest)).kind != TOKEN_END;) {
        if (token_is_symbol(&token, '(') && depth++ == 0)
            start = rest.data;
        if (token_is_symbol(&token, ')') && --depth == 0)
            return statement_between(text, start, token.text.data, query);
    }
    return statement_between(text, start, rest.data, query);
}
