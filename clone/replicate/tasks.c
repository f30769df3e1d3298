#include "clone/replicate/tasks.h"

#include "clone/endpoint.h"
#include "clone/stores/store.h"

#include <pthread.h>

struct crew {
    const struct tasks *tasks;
    atomic_size_t next;
    atomic_bool failed;
    struct error *cause;
};

static void *work(void *argument)
{
    struct crew *crew = argument;
    const struct tasks *tasks = crew->tasks;
    for (size_t number; !crew->failed && (number = crew->next++) < tasks->count;) {
        struct error err;
        int status = tasks->stopping && *tasks->stopping ? error_copy_stopped(&err)
                                                         : tasks->run(tasks->context, number, &err);
        if (status != 0 && !atomic_exchange(&crew->failed, true))
            *crew->cause = err;
    }
    return NULL;
}

int tasks_run(const struct tasks *tasks, struct error *err)
{
    struct crew crew = {tasks, .cause = err};
    pthread_t threads[STORE_MAX_PARALLEL];
    size_t started = 0;
    while (started + 1 < tasks->thread_count && started + 1 < tasks->count && started < COUNT_OF(threads) &&
           pthread_create(&threads[started], NULL, work, &crew) == 0)
        started++;
    work(&crew);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return crew.failed ? -1 : 0;
}
