#include "server/task.h"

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
