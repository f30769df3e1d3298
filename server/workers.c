#include "server/workers.h"

#include "base/log.h"
#include "base/thread.h"

#include <stdlib.h>
#include <sys/resource.h>

/* Linux applies it to the thread alone, and to the threads that it starts. */
enum { NICENESS = 12 };

struct workers {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct task_queue queue;
    const char *name;
    bool give_way, stopping;
    size_t idle, count, max;
    pthread_t threads[];
};

static void *work(void *argument)
{
    struct workers *workers = argument;
    if (workers->give_way)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    pthread_mutex_lock(&workers->mutex);
    while (workers->queue.count > 0 || !workers->stopping) {
        struct task *task = task_pop(&workers->queue);
        if (!task) {
            pthread_cond_wait(&workers->changed, &workers->mutex);
            continue;
        }
        workers->idle--;
        pthread_mutex_unlock(&workers->mutex);
        task->run(task->argument);
        pthread_mutex_lock(&workers->mutex);
        workers->idle++;
    }
    pthread_mutex_unlock(&workers->mutex);
    return NULL;
}

/* With the mutex held. */
static int add_thread(struct workers *workers, struct error *err)
{
    if (thread_start_for_sql(&workers->threads[workers->count], workers->name, work, workers, err) != 0)
        return -1;
    workers->count++;
    workers->idle++;
    return 0;
}

struct workers *workers_create(const char *name, size_t max_threads, bool give_way, struct error *err)
{
    struct workers *workers = calloc(1, sizeof *workers + max_threads * sizeof *workers->threads);
    if (!workers) {
        (void)error_no_memory(err);
        return NULL;
    }
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->changed, NULL);
    workers->name = name;
    workers->give_way = give_way;
    workers->max = max_threads;

    /* With one thread from the start, every task is sure to run. */
    pthread_mutex_lock(&workers->mutex);
    int result = add_thread(workers, err);
    pthread_mutex_unlock(&workers->mutex);
    if (result == 0)
        return workers;
    workers_destroy(workers);
    return NULL;
}

void workers_destroy(struct workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->mutex);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->mutex);
    for (size_t i = 0; i < workers->count; i++)
        pthread_join(workers->threads[i], NULL);
    pthread_cond_destroy(&workers->changed);
    pthread_mutex_destroy(&workers->mutex);
    free(workers);
}

void workers_submit(struct workers *workers, struct task *task)
{
    struct error err;
    pthread_mutex_lock(&workers->mutex);
    task_push(&workers->queue, task);
    if (workers->queue.count > workers->idle && workers->count < workers->max &&
        add_thread(workers, &err) != 0)
        log_line(LOG_WARNING, "%s; the work waits for another", err.message);
    pthread_mutex_unlock(&workers->mutex);
    pthread_cond_signal(&workers->changed);
}
