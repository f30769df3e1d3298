#include "client/clone/terminal.h"

#include "base/clock.h"
#include "base/log.h"
#include "client/machine.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { MIN_WORKERS = 2, MAX_WORKERS = 8, BAR_WIDTH = 24, MAX_BARS = 12, LOG_EVERY_US = 10000000 };

static atomic_bool stopping;

int terminal_read_url(const char *url, const char *role, struct arena *arena, struct location *location,
                      struct error *err)
{
    if (location_parse(url, arena, location, err) == 0)
        return 0;
    error_context(err, "%s", role);
    return -1;
}

void terminal_hide_passwords(char **argv)
{
    for (; *argv; argv++)
        location_hide_password(*argv);
}

static void on_signal(int number)
{
    (void)number;
    stopping = true;
}

const atomic_bool *terminal_catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    return &stopping;
}

size_t terminal_default_workers(void)
{
    size_t cores = machine_core_count();
    return cores < MIN_WORKERS ? MIN_WORKERS : cores > MAX_WORKERS ? MAX_WORKERS : cores;
}

static void draw_bar(const struct table_load *load, const struct copy_progress *progress)
{
    uint64_t rows = progress->rows, estimate = load->table->row_estimate;
    uint64_t filled = progress->written ? BAR_WIDTH
                      : rows < estimate ? rows * BAR_WIDTH / estimate
                                        : BAR_WIDTH - 1;
    char bar[BAR_WIDTH + 1] = "";
    struct label name = table_label(load->schema, load->name);
    for (char *at = name.text; *at; at++)
        *at = (char)((uint8_t)*at < ' ' ? '?' : *at);
    memset(bar, '#', estimate || progress->written ? filled : 0);
    fprintf(stderr, "%-28.28s [%-*s] %11" PRIu64 " %s\033[K\n", name.text, BAR_WIDTH, bar, rows,
            progress->written ? "indexing" : "rows");
}

void progress_show(const struct copy *copy, void *context)
{
    struct progress_display *display = context;
    bool draws = isatty(STDERR_FILENO);
    size_t done = 0;
    uint64_t rows = 0;
    if (draws && display->line_count > 0)
        fprintf(stderr, "\033[%zuA", display->line_count);
    display->line_count = 0;
    for (size_t i = 0; i < copy->load_count; i++) {
        const struct copy_progress *progress = &copy->progress[i];
        done += progress->done || copy->loads[i].is_kept;
        rows += progress->rows;
        if (draws && progress->started && !progress->done && display->line_count < MAX_BARS) {
            draw_bar(&copy->loads[i], progress);
            display->line_count++;
        }
    }
    int64_t now_us = clock_monotonic_us();
    if (draws)
        fputs("\033[J", stderr);
    else if (display->due_us && now_us >= display->due_us)
        log_line(LOG_INFO, "copied %" PRIu64 " rows; %zu of %zu tables are done", rows, done,
                 copy->load_count);
    if (done == copy->load_count)
        display->due_us = 0;
    else if (now_us >= display->due_us)
        display->due_us = now_us + LOG_EVERY_US;
}
