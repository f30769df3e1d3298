/* tests/unit/server/support.h: a loop to wait on, loopback sockets, and what has been logged. */
#pragma once

#include "base/clock.h"
#include "check.h"
#include "server/address.h"

#include <uv.h>

extern uv_loop_t test_loop;

void support_begin(void);
/* Fails if a handle is left. */
void support_end(void);

/* Runs the loop for a moment. */
void turn(void);
void run_for_ms(int duration_ms);

/* Runs the loop until the condition holds. The limit is only there to end a test that hangs. */
#define AWAIT(condition, claim)                                                                              \
    for (int64_t end_us_ = clock_monotonic_us() + 60000000; !(condition); turn())                            \
    CHECK(clock_monotonic_us() < end_us_, claim)

/* How many times the log has had these words since it was last forgotten. */
size_t logged(const char *words);
void forget_log(void);

/* A socket on a free loopback port. If it listens, it never answers; otherwise calls are refused. */
int bound_socket(bool listening, char address[ADDRESS_TEXT_BYTES]);
