#include "server/support.h"

#include "base/buffer.h"

#include <pthread.h>
#include <unistd.h>

enum { TURN_MS = 2 };

uv_loop_t test_loop;
static uv_timer_t pace;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer log_text;

static ssize_t keep_line(void *unused, const char *data, size_t size)
{
    (void)unused;
    pthread_mutex_lock(&log_lock);
    buffer_append(&log_text, data, size);
    pthread_mutex_unlock(&log_lock);
    return write(STDERR_FILENO, data, size);
}

size_t logged(const char *words)
{
    size_t count = 0;
    pthread_mutex_lock(&log_lock);
    for (const char *at = buffer_string(&log_text); (at = strstr(at, words)); at++)
        count++;
    pthread_mutex_unlock(&log_lock);
    return count;
}

void forget_log(void)
{
    pthread_mutex_lock(&log_lock);
    buffer_clear(&log_text);
    pthread_mutex_unlock(&log_lock);
}

static void end_wait(uv_timer_t *timer)
{
    (void)timer;
}

void support_begin(void)
{
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = keep_line});
    setbuf(stderr, NULL);
    CHECK(uv_loop_init(&test_loop) == 0, "the loop starts");
    uv_timer_init(&test_loop, &pace);
    uv_timer_start(&pace, end_wait, TURN_MS, TURN_MS);
}

void support_end(void)
{
    uv_close((uv_handle_t *)&pace, NULL);
    uv_run(&test_loop, UV_RUN_DEFAULT);
    CHECK(uv_loop_close(&test_loop) == 0, "every handle has been closed");
}

void turn(void)
{
    uv_run(&test_loop, UV_RUN_ONCE);
}

void run_for_ms(int duration_ms)
{
    for (int64_t end_us = clock_monotonic_us() + duration_ms * INT64_C(1000); clock_monotonic_us() < end_us;)
        turn();
}

int bound_socket(bool listening, char address[ADDRESS_TEXT_BYTES])
{
    union address bound = {.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
    socklen_t size = address_size(&bound);
    int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(bind(made, &bound.any, size) == 0 && getsockname(made, &bound.any, &size) == 0 &&
              (!listening || listen(made, SOMAXCONN) == 0),
          "a port is free");
    address_print(&bound, address);
    return made;
}
