/* A simulated process, and its threads. */
#include "check.h"
#include "world.h"

enum { WRITER, SHARD_BYTES = 3000 };

bool node_is_responsive(const struct node *node)
{
    return node->cluster && !node->is_dying && world->now_us >= node->frozen_until_us;
}

static void set_due(struct thread *thread, int64_t due_us)
{
    thread->due_us = due_us;
    step_at(thread->node, due_us);
}

void thread_sleep(int64_t duration_us)
{
    if (world->running->node->is_dying)
        return;
    set_due(world->running, world->now_us + duration_us);
    fiber_yield();
}

/* A woken thread takes a while to run, and now and then a long one. */
static void wake(struct thread *thread)
{
    thread->is_wakeable = false;
    thread->bell = NULL;
    bool is_late = !world->scenario.is_calm && pick(50) == 0;
    set_due(thread, world->now_us + pick_between(1, is_late ? MS(20) : 100));
}

void node_wake_writer(void *self)
{
    struct thread *writer = &((struct node *)self)->threads[WRITER];
    writer->is_woken = true;
    if (writer->is_wakeable)
        wake(writer);
}

void node_await_work(void *self, int64_t deadline_us)
{
    struct thread *writer = &((struct node *)self)->threads[WRITER];
    writer->is_wakeable = !writer->is_woken;
    thread_sleep(writer->is_woken || deadline_us <= world->now_us ? 1 : deadline_us - world->now_us);
    writer->is_wakeable = writer->is_woken = false;
}

static void wait_as_caller(void *self, sem_t *bell, int64_t deadline_us)
{
    (void)self;
    struct thread *thread = world->running;
    CHECK(thread, "a reader that must not wait does not");
    if (sem_trywait(bell) == 0)
        return;
    thread->bell = bell;
    thread_sleep(deadline_us - world->now_us);
    thread->bell = NULL;
}

static int64_t now_us(void *self)
{
    (void)self;
    return world->now_us;
}

static uint64_t new_id(void *self)
{
    return ++world->last_member_id * MAX_NODES + ((struct node *)self)->number;
}

static void note_drained(void *self)
{
    ((struct node *)self)->is_drained = true;
}

void node_start(struct node *node)
{
    struct cluster_host host = {.self = node,
                                .now_us = now_us,
                                .send = wire_send,
                                .new_id = new_id,
                                .enrol = etcd_enrol,
                                .propose = etcd_propose,
                                .link = wire_link,
                                .probe = wire_probe,
                                .drained = note_drained,
                                .wake_writer = node_wake_writer,
                                .wait_as_writer = node_await_work,
                                .wait_as_caller = wait_as_caller,
                                .published = source_hear_published,
                                .save = disk_save,
                                .keep = disk_keep,
                                .list = disk_list,
                                .load = disk_load};
    bool is_calm = world->scenario.is_calm;
    struct cluster_options options = {.copies = world->scenario.copies,
                                      .cache_bytes = (size_t)(pick(3) ? 128 : 16) << 10,
                                      .shard_bytes = is_calm ? SHARD_BYTES / 10 : SHARD_BYTES,
                                      .restart_wait_us = MS(1000),
                                      .checkpoint_interval_us = is_calm ? 0 : MS(1500),
                                      .broken_rules = world->scenario.broken_rules};
    snprintf(options.self.name, sizeof options.self.name, "node %zu", node->number);
    memset(&node->store, 0, sizeof *node - offsetof(struct node, store));
    struct error err;
    CHECK((node->store = store_create(SIZE_MAX / 2, &err)) &&
              (node->cluster = cluster_create(node->store, &options, &host, &err)) &&
              (node->inspection = snapshot_create(node->store, &err)),
          err.message);
    for (size_t i = 0; i < (is_calm ? 1 : COUNT_OF(node->threads)); i++) {
        struct thread *thread = &node->threads[i];
        *thread = (struct thread){node, fiber_create(i == WRITER ? source_feed : readers_run, thread)};
    }
}

static bool resume(struct thread *thread)
{
    world->running = thread;
    thread->due_us = INT64_MAX;
    bool goes_on = fiber_resume(thread->fiber);
    world->running = NULL;
    return goes_on;
}

/* The threads run to their ends, to free what they hold, but nothing that they do leaves the process. */
void node_kill(struct node *node)
{
    if (!node->cluster)
        return;
    node->is_dying = true;
    cluster_interrupt(node->cluster);
    for (struct thread *thread = node->threads; thread < node->threads + COUNT_OF(node->threads); thread++) {
        if (!thread->fiber)
            continue;
        CHECK(!resume(thread), "an interrupted thread ends");
        fiber_destroy(thread->fiber);
    }
    snapshot_destroy(node->inspection);
    cluster_destroy(node->cluster);
    store_destroy(node->store);
    node->cluster = NULL;
    wire_close(node);
    disk_lose_unsaved(node);
}

static void tick(struct node *node)
{
    node->tick_us = world->now_us + MS(CLUSTER_TICK_MS);
    step_at(node, node->tick_us);
    wire_tick(node);
    etcd_tick(node);
    disk_tick(node);
    if (!node->is_drained)
        cluster_tick(node->cluster);
}

void node_step(struct node *node)
{
    if (!node->cluster && world->now_us >= node->down_until_us)
        node_start(node);
    if (!node_is_responsive(node))
        return;
    if (world->now_us >= node->tick_us)
        tick(node);
    if (node->is_drained) {
        node_kill(node);
        step_at(node, node->down_until_us = world->now_us + MS(pick(2000)));
        return;
    }
    wire_deliver(node);
    for (struct thread *thread = node->threads; thread < node->threads + COUNT_OF(node->threads); thread++) {
        if (thread->bell && sem_trywait(thread->bell) == 0)
            wake(thread);
        if (thread->fiber && world->now_us >= thread->due_us)
            resume(thread);
    }
    if (!world->scenario.is_calm)
        readers_inspect(node);
}
