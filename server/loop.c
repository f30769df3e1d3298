#include "server/loop.h"

#include "base/thread.h"
#include "server/connection.h"
#include "storage/warmer.h"

enum { SWEEP_MS = 200 };

static void run_inbox(uv_async_t *wake)
{
    struct loop *loop = wake->data;
    pthread_mutex_lock(&loop->mutex);
    struct task_queue tasks = loop->inbox;
    loop->inbox = (struct task_queue){0};
    pthread_mutex_unlock(&loop->mutex);
    for (struct task *task; (task = task_pop(&tasks));)
        task->run(task->argument);
}

void loop_post(struct loop *loop, struct task *task)
{
    pthread_mutex_lock(&loop->mutex);
    task_push(&loop->inbox, task);
    uv_async_send(&loop->wake); /* Under the lock, since this task may be the one that ends the loop. */
    pthread_mutex_unlock(&loop->mutex);
}

static void *run(void *argument)
{
    struct loop *loop = argument;
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    return NULL;
}

static void sweep(uv_timer_t *timer)
{
    connection_end_old_snapshots(timer->data);
}

static void end_round(uv_check_t *polled)
{
    connection_serve_round(polled->data);
}

static void close_handles(struct loop *loop)
{
    uv_close((uv_handle_t *)&loop->polled, NULL);
    uv_close((uv_handle_t *)&loop->wake, NULL);
    uv_close((uv_handle_t *)&loop->sweep, NULL);
}

static int start_thread(struct loop *loop, struct error *err)
{
    int failure = uv_async_init(&loop->uv, &loop->wake, run_inbox);
    if (failure)
        return error_set(err, "53000", NULL, "could not start an event loop: %s", uv_strerror(failure));
    uv_timer_init(&loop->uv, &loop->sweep);
    uv_check_init(&loop->uv, &loop->polled);
    loop->wake.data = loop->sweep.data = loop->polled.data = loop;
    uv_check_start(&loop->polled, end_round);
    uv_timer_start(&loop->sweep, sweep, SWEEP_MS, SWEEP_MS);
    if (thread_start_for_sql(&loop->thread, "ectype-loop", run, loop, err) == 0)
        return 0;
    close_handles(loop);
    run(loop);
    return -1;
}

int loop_start(struct loop *loop, struct error *err)
{
    int failure = uv_loop_init(&loop->uv);
    if (failure)
        return error_set(err, "53000", NULL, "could not start an event loop: %s", uv_strerror(failure));
    loop->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    loop->host.engine = engine_create(err);
    if (loop->host.engine)
        engine_limit_plans(loop->host.engine, loop->host.plan_cache_bytes);
    loop->host.warmer = loop->host.engine ? warmer_create(loop->host.store, err) : NULL;
    if (loop->host.warmer && start_thread(loop, err) == 0)
        return 0;
    warmer_destroy(loop->host.warmer);
    engine_destroy(loop->host.engine);
    uv_loop_close(&loop->uv);
    return -1;
}

static void end_if_empty(struct loop *loop)
{
    if (loop->stopping && loop->connection_count == 0)
        close_handles(loop);
}

void loop_connection_ended(struct loop *loop)
{
    loop->connection_count--;
    end_if_empty(loop);
}

static void stop(void *argument)
{
    struct loop *loop = argument;
    connection_serve_round(loop);
    loop->stopping = true;
    connection_stop_all(loop);
    end_if_empty(loop);
}

void loop_stop(struct loop *loop)
{
    loop->stop = (struct task){.run = stop, .argument = loop};
    loop_post(loop, &loop->stop);
}

void loop_join(struct loop *loop)
{
    pthread_join(loop->thread, NULL);
}

void loop_free(struct loop *loop)
{
    uv_loop_close(&loop->uv);
    pthread_mutex_destroy(&loop->mutex);
    warmer_destroy(loop->host.warmer);
    engine_destroy(loop->host.engine);
}
