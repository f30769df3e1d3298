/* tests/unit/check.h: claims and seeded randomness for unit tests. */
#pragma once

#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* The exit status of a test that cannot run here. */
enum { CHECK_SKIPPED = 77 };

/* Ends the program at the first claim that does not hold. */
#define CHECK(condition, claim) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, #condition, claim))

_Noreturn static inline void check_fail(const char *file, int line, const char *condition, const char *claim)
{
    fprintf(stderr, "%s:%d: failed: %s\n    %s\n", file, line, claim, condition);
    abort();
}

/* ECTYPE_SEED if set, else a fixed seed. It is printed so that a failure can be repeated. */
static inline uint64_t check_seed(void)
{
    const char *text = getenv("ECTYPE_SEED");
    uint64_t seed = text ? strtoull(text, NULL, 10) : 1;
    fprintf(stderr, "ECTYPE_SEED=%" PRIu64 "\n", seed);
    return seed;
}

/* SplitMix64. */
static inline uint64_t check_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}
