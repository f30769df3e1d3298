#include "fiber.h"

#include "check.h"

#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#else
#define __sanitizer_start_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#define __sanitizer_finish_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#endif

enum { STACK_BYTES = 512 << 10 };

struct fiber {
    struct fiber *next_spare;
    ucontext_t context;
    void (*run)(void *argument);
    void *argument;
    char stack[STACK_BYTES];
};

static struct fiber *current, *spare;
static ucontext_t outside;
static const void *outside_bottom;
static size_t outside_size;

void fiber_yield(void)
{
    void *saved = NULL;
    __sanitizer_start_switch_fiber(&saved, outside_bottom, outside_size);
    swapcontext(&current->context, &outside);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

/* A stack serves one function after another. */
static void serve(void)
{
    __sanitizer_finish_switch_fiber(NULL, &outside_bottom, &outside_size);
    for (;; fiber_yield()) {
        current->run(current->argument);
        current->run = NULL;
    }
}

static struct fiber *allocate(void)
{
    struct fiber *volatile fiber = malloc(sizeof *fiber);
    CHECK(fiber && getcontext(&fiber->context) == 0, "there is memory for a fiber");
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    makecontext(&fiber->context, serve, 0);
    fiber->context.uc_stack = (stack_t){0}; /* Or ASan would forget the stack's guards at every switch. */
    fiber->next_spare = NULL;
    return fiber;
}

struct fiber *fiber_create(void (*run)(void *argument), void *argument)
{
    struct fiber *fiber = spare ? spare : allocate();
    spare = fiber->next_spare;
    fiber->run = run;
    fiber->argument = argument;
    return fiber;
}

void fiber_destroy(struct fiber *fiber)
{
    fiber->next_spare = spare;
    spare = fiber;
}

bool fiber_resume(struct fiber *fiber)
{
    if (!fiber->run)
        return false;
    void *saved = NULL;
    current = fiber;
    __sanitizer_start_switch_fiber(&saved, fiber->stack, STACK_BYTES);
    swapcontext(&outside, &fiber->context);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
    return fiber->run != NULL;
}
