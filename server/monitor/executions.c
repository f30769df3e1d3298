#include "server/monitor/executions.h"

#include "base/clock.h"
#include "base/json_text.h"
#include "base/log.h"
#include "sql/parse/lexer.h"

#include <stdio.h>

static size_t own_lane(void)
{
    static atomic_size_t thread_count;
    static _Thread_local size_t number;
    if (number == 0)
        number = ++thread_count;
    return number % EXECUTION_LANES;
}

static bool is_literal(const struct token *token)
{
    if (token->kind != TOKEN_OTHER)
        return token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL;
    const uint8_t *text = token->text.data;
    bool is_parameter = text[0] == '$' && token->text.size > 1 && text[1] >= '0' && text[1] <= '9';
    return text[0] != '"' && !is_parameter;
}

/* Literals and comments may hold secrets. */
static void mask(struct slice statement, char text[SLOW_QUERY_BYTES])
{
    static const char cut[] = " ...";
    size_t size = 0;
    for (struct token token; (token = lexer_next(&statement)).kind != TOKEN_END;) {
        struct slice shown = is_literal(&token) ? slice_of_string("?") : token.text;
        if (size + 1 + shown.size + sizeof cut > SLOW_QUERY_BYTES) {
            memcpy(text + size, cut, sizeof cut);
            return;
        }
        if (token.spaced && size > 0)
            text[size++] = ' ';
        memcpy(text + size, shown.data, shown.size);
        size += shown.size;
    }
    text[size] = '\0';
}

static void note_slow(struct executions *executions, const struct execution_report *report)
{
    struct slow_query slow = {clock_wall_us(), report->duration_us};
    snprintf(slow.user, sizeof slow.user, "%s", report->user);
    memcpy(slow.sqlstate, report->failure ? report->failure->sqlstate : "00000", sizeof slow.sqlstate);
    mask(report->text, slow.text);
    const struct log_field fields[] = {{"duration_ms", NULL, (double)slow.duration_us / 1000},
                                       {"user", slow.user},
                                       {"sqlstate", slow.sqlstate},
                                       {"query", slow.text}};
    log_fields(LOG_WARNING, "slow query", fields, COUNT_OF(fields));
    pthread_mutex_lock(&executions->mutex);
    executions->slow[executions->slow_count++ % SLOW_QUERIES_KEPT] = slow;
    pthread_mutex_unlock(&executions->mutex);
}

static void note(void *self, const struct execution_report *report)
{
    struct executions *executions = self;
    size_t lane = own_lane();
    histogram_add(&executions->lanes[lane].durations, report->duration_us);
    if (report->failure)
        executions->lanes[lane].failures++;
    if (executions->slow_us && report->duration_us >= executions->slow_us)
        note_slow(executions, report);
}

void executions_init(struct executions *executions, int64_t slow_us)
{
    *executions = (struct executions){
        .observer = {note, executions}, .slow_us = slow_us, .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void executions_total(struct executions *executions, struct execution_totals *totals)
{
    *totals = (struct execution_totals){0};
    for (size_t lane = 0; lane < EXECUTION_LANES; lane++) {
        histogram_merge(&totals->durations, &executions->lanes[lane].durations);
        totals->failures += executions->lanes[lane].failures;
    }
    pthread_mutex_lock(&executions->mutex);
    totals->slow = executions->slow_count;
    pthread_mutex_unlock(&executions->mutex);
}

void executions_list_slow(struct executions *executions, struct buffer *out)
{
    buffer_append_byte(out, '[');
    pthread_mutex_lock(&executions->mutex);
    for (size_t age = 0; age < executions->slow_count && age < SLOW_QUERIES_KEPT; age++) {
        const struct slow_query *slow =
            &executions->slow[(executions->slow_count - 1 - age) % SLOW_QUERIES_KEPT];
        time_t seconds = slow->ended_us / 1000000;
        struct tm utc;
        char time[32];
        strftime(time, sizeof time, "%Y-%m-%d %H:%M:%S+00", gmtime_r(&seconds, &utc));
        buffer_printf(out, "%s{\"ended_at\":\"%s\",\"duration_ms\":%.3f,\"sqlstate\":\"%s\",\"user\":",
                      age > 0 ? ",\n" : "", time, (double)slow->duration_us / 1000, slow->sqlstate);
        json_append_string(out, slice_of_string(slow->user));
        buffer_append_string(out, ",\"query\":");
        json_append_string(out, slice_of_string(slow->text));
        buffer_append_byte(out, '}');
    }
    pthread_mutex_unlock(&executions->mutex);
    buffer_append_byte(out, ']');
}
