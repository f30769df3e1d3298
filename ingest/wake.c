#include "ingest/wake.h"

#include <signal.h>
#include <sys/eventfd.h>

int wake_open(struct error *err)
{
    int wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    return wake_fd >= 0 ? wake_fd : error_set(err, "53000", NULL, "too many open files");
}

void wake_signal(int wake_fd)
{
    eventfd_write(wake_fd, 1);
}

void wake_clear(int wake_fd)
{
    eventfd_t count;
    eventfd_read(wake_fd, &count);
}

void wake_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool wake_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_us)
{
    struct timespec deadline = {deadline_us / 1000000, deadline_us % 1000000 * 1000};
    return pthread_cond_timedwait(condition, mutex, &deadline) == 0;
}

int wake_start_thread(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                      struct error *err)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return error_set(err, "53000", NULL, "could not start the thread %s", name);
    pthread_setname_np(*thread, name);
    return 0;
}
