/* Threads for the fragments that other nodes send. */
#include "server/cluster/host.h"
#include "sql/fragment.h"
#include "storage/sharing.h"

#include <stdlib.h>

/* A fragment may wait for others that it has sent on, so none is ever queued. The asker then does it itself.
 */
enum { MAX_FRAGMENTS = 64 };

struct fragment_task {
    struct task task;
    struct member_host *host;
    struct cluster_fragment *fragment;
};

static void serve(void *argument)
{
    struct fragment_task *task = argument;
    struct member_host *host = task->host;
    struct cluster_fragment *fragment = task->fragment;
    struct buffer reply = {0};
    struct error err;
    struct snapshot *snapshot = sharing_create_snapshot(host->store, &err);
    bool failed = !snapshot || cluster_pin_fragment(host->cluster, fragment, snapshot, &err) != 0 ||
                  fragment_serve(host->engine, host->facts, snapshot, fragment->request,
                                 &fragment->is_cancelled, &reply, &err) != 0;
    snapshot_destroy(snapshot);
    cluster_finish_fragment(host->cluster, fragment, buffer_slice(&reply), failed ? &err : NULL);
    buffer_free(&reply);
    free(task);
    host->fragment_count--;
}

bool host_run_fragment(void *self, struct cluster_fragment *fragment)
{
    struct member_host *host = self;
    struct fragment_task *task = host->fragment_count < MAX_FRAGMENTS ? malloc(sizeof *task) : NULL;
    if (!task)
        return false;
    *task = (struct fragment_task){{.run = serve, .argument = task}, host, fragment};
    host->fragment_count++;
    workers_submit(host->fragment_workers, &task->task);
    return true;
}

int host_open_fragments(struct member_host *host, struct error *err)
{
    host->engine = engine_create(err);
    host->fragment_workers =
        host->engine ? workers_create("ectype-fragment", MAX_FRAGMENTS, true, err) : NULL;
    return host->fragment_workers ? 0 : -1;
}
