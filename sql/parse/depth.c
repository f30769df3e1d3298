/* A tree grows deeper by brackets, by CASE, and by chains: `1+1+1`, `a JOIN b JOIN c`. Within one pair of
 * brackets, commas and a few words part the text into runs that become siblings. A run is as deep as its
 * operators and its deepest bracket together, and joins and set operations stand above all the runs. */
#include "sql/parse/depth.h"

#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"

static const char *const operator_words[] = {"not",      "is",       "isnull",  "notnull", "in",
                                             "like",     "ilike",    "similar", "collate", "at",
                                             "operator", "overlaps", NULL};
static const char *const chain_words[] = {"union", "intersect", "except", "join", NULL};
static const char *const parting_words[] = {"and", "or", "when", "then", "else", NULL};

struct level {
    uint32_t chained, deepest_run;
    uint32_t run_operators, run_brackets;
    uint32_t open_betweens; /* their AND parts nothing */
    bool is_case;
};

struct gauge {
    struct level levels[SQL_MAX_DEPTH + 1];
    size_t top;
};

static bool is_word(const struct token *token, const char *word)
{
    return token_is_one_of(token, (const char *const[]){word, NULL});
}

static uint32_t deepest_run(const struct level *level)
{
    uint32_t run = level->run_operators + level->run_brackets;
    return run > level->deepest_run ? run : level->deepest_run;
}

static void end_run(struct level *level)
{
    level->deepest_run = deepest_run(level);
    level->run_operators = level->run_brackets = 0;
}

static void open_level(struct gauge *gauge, bool is_case)
{
    gauge->levels[++gauge->top] = (struct level){.is_case = is_case};
}

static void close_level(struct gauge *gauge)
{
    if (gauge->top == 0)
        return;
    const struct level *inner = &gauge->levels[gauge->top--];
    struct level *outer = &gauge->levels[gauge->top];
    uint32_t depth = inner->chained + deepest_run(inner) + 1;
    if (depth > outer->run_brackets)
        outer->run_brackets = depth;
}

static void count_symbol(struct gauge *gauge, uint8_t symbol)
{
    struct level *level = &gauge->levels[gauge->top];
    if (symbol == '(' || symbol == '[') {
        open_level(gauge, false);
    } else if (symbol == ')' || symbol == ']') {
        while (gauge->levels[gauge->top].is_case) /* it was only a column's label */
            close_level(gauge);
        close_level(gauge);
    } else if (symbol == ',') {
        end_run(level);
    } else if (symbol == ';' && gauge->top == 0) {
        *level = (struct level){0};
    } else if (symbol != '.') {
        level->run_operators++;
    }
}

static void count_word(struct gauge *gauge, const struct token *word)
{
    struct level *level = &gauge->levels[gauge->top];
    if (is_word(word, "case")) {
        open_level(gauge, true);
    } else if (level->is_case && is_word(word, "end")) {
        close_level(gauge);
    } else if (is_word(word, "between")) {
        level->open_betweens++;
        level->run_operators++;
    } else if (level->open_betweens > 0 && is_word(word, "and")) {
        level->open_betweens--;
    } else if (token_is_one_of(word, parting_words)) {
        end_run(level);
    } else if (token_is_one_of(word, chain_words)) {
        level->chained++;
        end_run(level);
    } else if (token_is_one_of(word, operator_words)) {
        level->run_operators++;
    }
}

bool depth_is_safe(struct slice text)
{
    if (text.size < SQL_MAX_DEPTH)
        return true;
    struct gauge gauge = {0};
    bool after_dot = false; /* where any word is a name */
    for (struct token token; (token = lexer_next(&text)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_SYMBOL)
            count_symbol(&gauge, token.text.data[0]);
        else if (token.kind == TOKEN_WORD && !after_dot)
            count_word(&gauge, &token);
        after_dot = token_is_symbol(&token, '.');

        const struct level *level = &gauge.levels[gauge.top];
        if (gauge.top + level->chained + deepest_run(level) >= SQL_MAX_DEPTH)
            return false;
    }
    return true;
}
