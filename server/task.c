#include "server/task.h"

#include "sql/parse/parser.h"

void task_push(struct task_queue *queue, struct task *task)
{
    task->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    queue->count++;
}

struct task *task_pop(struct task_queue *queue)
{
    struct task *task = queue->first;
    if (task) {
        queue->first = task->next;
        queue->count--;
    }
    return task;
}

int task_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                      struct error *err)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SQL_STACK_BYTES);
    int failure = pthread_create(thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    if (failure)
        return error_set(err, "53000", NULL, "could not start a thread: %s", strerror(failure));
    pthread_setname_np(*thread, name);
    return 0;
}
