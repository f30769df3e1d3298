/* Compiling, the threads' caches, and every call of PCRE2. */
#include "sql/functions/regex/program.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>
#include <stdlib.h>

#include "sql/functions/implementation.h"
#include "sql/functions/letter_case.h"

enum {
    CACHE_SIZE = 32,
    MAX_PROGRAM_BYTES = 8 << 20,
    WORKSPACE_SIZE = 12000, /* room for 2,000 states */
    /* Beyond these, backtracking gives way to the breadth-first matcher. */
    BACKTRACK_LIMIT = 20000,
    BACKTRACK_HEAP_KIB = 1024,
    COMPILE_STEPS = 200,
    CALLOUTS_PER_STEP = 8,
};

enum callout { CALLOUT_LOOP = 1, CALLOUT_END, CALLOUT_START };

struct cache {
    struct regex *recent[CACHE_SIZE]; /* the latest first */
    pcre2_match_data *match;
    pcre2_match_context *context;
    int workspace[WORKSPACE_SIZE];
};

static _Thread_local struct cache *cache;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key; /* only for its destructor */

static void free_regex(struct regex *regex)
{
    if (!regex)
        return;
    pcre2_code **codes = (void *)regex->codes.data;
    for (size_t i = 0; i < regex->codes.size / sizeof(pcre2_code *); i++)
        pcre2_code_free(codes[i]);
    buffer_free(&regex->codes);
    arena_free(&regex->arena);
    free(regex);
}

static void free_cache(void *own)
{
    struct cache *freed = own;
    for (size_t i = 0; i < CACHE_SIZE; i++)
        free_regex(freed->recent[i]);
    pcre2_match_data_free(freed->match);
    pcre2_match_context_free(freed->context);
    free(freed);
}

static void make_key(void)
{
    if (pthread_key_create(&key, free_cache) != 0)
        abort();
}

static int open_cache(struct error *err)
{
    pthread_once(&key_once, make_key);
    struct cache *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    made->match = pcre2_match_data_create(1, NULL);
    made->context = pcre2_match_context_create(NULL);
    if (!made->match || !made->context || pthread_setspecific(key, made) != 0) {
        free_cache(made);
        return error_no_memory(err);
    }
    pcre2_set_heap_limit(made->context, BACKTRACK_HEAP_KIB);
    cache = made;
    return 0;
}

/* For the breadth-first matcher a pattern reports each place where it could end, and then goes on. */
static void *compile(struct regex *regex, const char *source, bool breadth_first, struct error *err)
{
    struct buffer text = {0};
    buffer_append_string(&text, breadth_first ? "(?:" : "(?C3)(?:");
    for (const char *at = source; *at; at++) {
        if (*at != *LOOP_OPEN && *at != *LOOP_CLOSE)
            buffer_append_byte(&text, (uint8_t)*at);
        else if (breadth_first)
            buffer_append_string(&text, *at == *LOOP_OPEN ? "(?:" : "(?C1))");
    }
    buffer_append_string(&text, breadth_first ? ")(?C2)(*FAIL)" : ")");
    uint32_t options = PCRE2_UTF | PCRE2_DOTALL | PCRE2_NO_AUTO_POSSESS |
                       (breadth_first ? PCRE2_ANCHORED | PCRE2_NO_START_OPTIMIZE : 0);
    /* PCRE2 10.42 can take a look-ahead in one branch for the first character of every match. */
    options |= strstr(source, "(?=") ? PCRE2_NO_START_OPTIMIZE : 0;
    int problem = 0;
    size_t offset, size = 0;
    pcre2_code *code =
        text.failed ? NULL : pcre2_compile(text.data, text.size, options, &problem, &offset, NULL);
    buffer_free(&text);
    if (code && pcre2_pattern_info(code, PCRE2_INFO_SIZE, &size) == 0 &&
        buffer_reserve(&regex->codes, sizeof(pcre2_code *)) && budget_charge(&regex->budget, size)) {
        buffer_append(&regex->codes, &code, sizeof(pcre2_code *));
        return code;
    }
    pcre2_code_free(code);
    if (problem == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH)
        (void)regex_unsupported(err, "a look-behind of varying length");
    else
        (void)regex_too_complex(err);
    return NULL;
}

static int build(const struct call *call, struct regex *regex, struct slice pattern)
{
    if (!unicode_locale())
        return error_set(call->err, "58P01", NULL, "could not load the C.UTF-8 locale");
    if (pattern.size > REGEX_MAX_BYTES)
        return error_set(call->err, "54000", NULL, "regular expression is longer than %d bytes",
                         REGEX_MAX_BYTES);
    regex->budget.limit_bytes = MAX_PROGRAM_BYTES;
    regex->arena.budget = &regex->budget;
    struct parser parser = {pattern.data, pattern.data + pattern.size, regex->given_flags, &regex->arena,
                            call->err};
    if (call_charge(call, COMPILE_STEPS + pattern.size) != 0 || !(regex->whole = regex_parse(&parser)) ||
        !(regex->quick_code = compile(regex, regex->whole->source, false, call->err)))
        return -1;
    regex->flags = parser.flags;
    regex->group_count = parser.group_count;
    struct buffer source = {0};
    buffer_printf(&source, LOOP_OPEN "." LOOP_CLOSE "*(?:%s)", regex->whole->source);
    regex->anywhere.source = source.failed ? NULL : arena_string(&regex->arena, buffer_slice(&source));
    regex->pattern = slice_of(arena_string(&regex->arena, pattern), pattern.size);
    buffer_free(&source);
    return regex->anywhere.source && regex->pattern.data ? 0 : regex_too_complex(call->err);
}

struct regex *regex_compile(const struct call *call, struct slice pattern, unsigned flags)
{
    if (!cache && open_cache(call->err) != 0)
        return NULL;
    struct regex **recent = cache->recent;
    size_t place = 0;
    bool found = false;
    while (recent[place] &&
           !(found = recent[place]->given_flags == flags && slice_equal(recent[place]->pattern, pattern)) &&
           place + 1 < CACHE_SIZE)
        place++;
    struct regex *regex = found ? recent[place] : calloc(1, sizeof *regex);
    if (!regex) {
        error_no_memory(call->err);
        return NULL;
    }
    regex->given_flags = flags;
    if (!found && build(call, regex, pattern) != 0) {
        free_regex(regex);
        return NULL;
    }
    if (!found)
        free_regex(recent[place]);
    memmove(recent + 1, recent, place * sizeof(struct regex *));
    return recent[0] = regex;
}

size_t regex_group_count(const struct regex *regex)
{
    return regex->group_count;
}

struct question {
    struct search *search;
    struct regex_span ends;
    bool first;
    size_t answer, callouts;
};

/* Returns 0 to go on, and PCRE2_ERROR_CALLOUT to stop. */
static int on_callout(pcre2_callout_block *block, void *context)
{
    struct question *question = context;
    size_t at = block->current_position, steps = ++question->callouts % CALLOUTS_PER_STEP == 0;
    if (block->callout_number == CALLOUT_START) { /* An attempt can read all the rest with no callout. */
        question->answer = at;
        steps += (block->subject_length - at) >> 12;
    }
    question->search->failed = call_charge(question->search->call, steps) != 0;
    if (question->search->failed)
        return PCRE2_ERROR_CALLOUT;
    if (block->callout_number != CALLOUT_END || at < question->ends.start)
        return 0;
    if (at <= question->ends.end)
        question->answer = at;
    return question->first || at >= question->ends.end ? PCRE2_ERROR_CALLOUT : 0;
}

size_t regex_part_end(struct search *search, struct part *part, size_t from, struct regex_span ends,
                      bool first)
{
    struct error *err = search->call->err;
    search->failed = search->failed || call_charge(search->call, 1) != 0 ||
                     (!part->code && !(part->code = compile(search->regex, part->source, true, err)));
    if (search->failed)
        return REGEX_NOWHERE;
    struct question question = {search, ends, first, REGEX_NOWHERE};
    pcre2_set_callout(cache->context, on_callout, &question);
    pcre2_set_match_limit(cache->context, UINT32_MAX);
    int status = pcre2_dfa_match(part->code, search->text.data, search->text.size, from, PCRE2_NO_UTF_CHECK,
                                 cache->match, cache->context, cache->workspace, WORKSPACE_SIZE);
    if (status != PCRE2_ERROR_NOMATCH && status != PCRE2_ERROR_CALLOUT)
        search->failed = regex_too_complex(err) != 0;
    return search->failed ? REGEX_NOWHERE : question.answer;
}

/* The two kinds of matching agree on where the first match starts, and backtracking is the quicker. */
size_t regex_first_start(struct search *search, size_t from)
{
    if (!search->exact_start)
        return from;
    struct question question = {search, .answer = from};
    pcre2_set_callout(cache->context, on_callout, &question);
    pcre2_set_match_limit(cache->context, BACKTRACK_LIMIT);
    int status = pcre2_match(search->regex->quick_code, search->text.data, search->text.size, from,
                             PCRE2_NO_UTF_CHECK, cache->match, cache->context);
    if (status >= 0)
        return pcre2_get_ovector_pointer(cache->match)[0];
    if (status == PCRE2_ERROR_NOMATCH || search->failed)
        return REGEX_NOWHERE;
    search->exact_start = false;
    from = question.answer;
    size_t end = regex_part_end(search, &search->regex->anywhere, from,
                                (struct regex_span){from, search->text.size}, true);
    return end == REGEX_NOWHERE ? end : from;
}
