/* Links, as server/peer/ makes them: one for each pair and view, which is lost for good if it is closed or
 * falls silent. Each thread's frames stay in order, and those of different threads may overtake each other.
 */
#include "check.h"
#include "world.h"

struct frame {
    struct frame *next;
    int64_t due_us;
    uint64_t view_number;
    size_t size;
    uint8_t bytes[];
};

static struct node *node_of(const struct member *member)
{
    return &world->nodes[member->id % MAX_NODES];
}

static bool is_running(const struct member *member)
{
    const struct node *node = node_of(member);
    return node->cluster && node->member.id == member->id;
}

static bool are_connected(const struct node *one, const struct node *other)
{
    return world->now_us >= one->cut_until_us[other->number] &&
           world->now_us >= other->cut_until_us[one->number];
}

static void count_frame(const struct node *from, size_t member, struct slice frame)
{
    size_t kind = frame.data[1]; /* the first field */
    world->tally.messages[kind]++;
    world->tally.sequencer_messages += member == 0 || from->view.members[0].id == from->member.id;
}

static int64_t pick_delay_us(const struct node *from, const struct node *to)
{
    if (world->scenario.is_calm)
        return 100;
    if (world->now_us < from->slow_until_us || world->now_us < to->slow_until_us)
        return pick_between(100, MS(80));
    return pick_between(50, pick(20) ? 500 : MS(15));
}

void wire_send(void *self, uint64_t view_number, size_t member, struct slice bytes)
{
    struct node *from = self;
    if (world->running && !world->scenario.is_calm && pick(10) == 0)
        thread_sleep(pick_between(1, 2000)); /* It is preempted. */
    if (from->is_dying || view_number != from->view.number)
        return;
    struct node *to = node_of(&from->view.members[member]);
    if (!is_running(&from->view.members[member]) || from->links[to->number].is_lost)
        return;
    count_frame(from, member, bytes);
    struct frame *frame = malloc(sizeof *frame + bytes.size);
    CHECK(frame, "there is memory for a frame");
    *frame = (struct frame){NULL, world->now_us + pick_delay_us(from, to), view_number, bytes.size};
    memcpy(frame->bytes, bytes.data, bytes.size);
    struct link *link = &to->links[from->number];
    struct lane *lane = &link->incoming[world->running ? world->running - from->threads : NETWORK_LANE];
    if (lane->first && lane->last->due_us > frame->due_us)
        frame->due_us = lane->last->due_us;
    *(lane->first ? &lane->last->next : &lane->first) = frame;
    lane->last = frame;
    link->queued++;
    step_at(to, frame->due_us);
}

static struct frame *pop(struct link *link, struct lane *lane)
{
    struct frame *frame = lane->first;
    lane->first = frame->next;
    link->queued--;
    return frame;
}

static void drop_frames(struct link *link, uint64_t before_view)
{
    for (struct lane *lane = link->incoming; lane < link->incoming + LANES; lane++)
        while (lane->first && lane->first->view_number < before_view)
            free(pop(link, lane));
}

void wire_deliver(struct node *node)
{
    for (size_t place = 0; place < node->view.count; place++) {
        const struct node *peer = node_of(&node->view.members[place]);
        struct link *link = &node->links[peer->number];
        if (link->queued == 0 || link->is_lost || !are_connected(node, peer))
            continue;
        drop_frames(link, node->view.number);
        for (struct lane *lane = link->incoming; lane < link->incoming + LANES; lane++)
            while (lane->first && lane->first->due_us <= world->now_us &&
                   lane->first->view_number == node->view.number) {
                struct frame *frame = pop(link, lane);
                require(cluster_receive(node->cluster, place, slice_of(frame->bytes, frame->size)), node,
                        "a peer's frames are sound");
                free(frame);
            }
    }
}

void wire_link(void *self, const struct cluster_view *view, size_t place)
{
    struct node *node = self;
    view_copy(&node->view, view);
    node->view.count = place == NO_MEMBER ? 0 : view->count;
    for (struct link *link = node->links; link < node->links + world->scenario.node_count; link++) {
        link->was_up = link->is_lost = false;
        link->heard_us = world->now_us;
    }
}

void wire_close(struct node *node)
{
    for (size_t i = 0; i < world->scenario.node_count; i++)
        drop_frames(&node->links[i], UINT64_MAX);
}

static void lose(struct node *node, size_t place, enum link_loss loss)
{
    node->links[node_of(&node->view.members[place])->number].is_lost = true;
    cluster_lose_link(node->cluster, place, loss);
}

void wire_reset(struct node *node, size_t peer)
{
    for (size_t place = 0; place < node->view.count; place++)
        if (node_of(&node->view.members[place])->number == peer && node->links[peer].was_up &&
            !node->links[peer].is_lost)
            lose(node, place, LINK_RESET);
}

static void watch_link(struct node *node, size_t place)
{
    const struct member *member = &node->view.members[place];
    const struct node *peer = node_of(member);
    struct link *link = &node->links[peer->number];
    if (member->id == node->member.id || link->is_lost)
        return;
    bool is_level = peer->view.number == node->view.number, is_connected = are_connected(node, peer);
    bool has_closed =
        peer->view.number > node->view.number || (is_level && peer->links[node->number].is_lost);
    if (is_connected && !is_running(member)) {
        lose(node, place, link->was_up ? LINK_RESET : LINK_REFUSED);
    } else if (is_connected && has_closed && link->was_up) {
        lose(node, place, LINK_RESET);
    } else if (is_connected && is_level && !has_closed && node_is_responsive(peer)) {
        link->was_up = true;
        link->heard_us = world->now_us;
    } else if (world->now_us - link->heard_us >= MS(LINK_SILENCE_MS)) {
        lose(node, place, LINK_SILENT);
    }
}

static bool can_reach(const struct node *node, const struct member *member)
{
    return is_running(member) && are_connected(node, node_of(member)) && node_is_responsive(node_of(member));
}

void wire_probe(void *self, const struct cluster_view *view)
{
    struct node *node = self;
    view_copy(&node->probed, view);
    node->probe_due_us = world->now_us + 1;
    for (const struct member *member = view->members; member < view->members + view->count; member++)
        if (!can_reach(node, member) && (is_running(member) || !are_connected(node, node_of(member))))
            node->probe_due_us = world->now_us + MS(LINK_SILENCE_MS);
}

void wire_tick(struct node *node)
{
    for (size_t place = 0; place < node->view.count; place++)
        watch_link(node, place);
    if (!node->probe_due_us || world->now_us < node->probe_due_us)
        return;
    bool reached[CLUSTER_MAX_MEMBERS];
    for (size_t i = 0; i < node->probed.count; i++)
        reached[i] = can_reach(node, &node->probed.members[i]);
    node->probe_due_us = 0;
    cluster_hear_probe(node->cluster, node->probed.number, reached);
}
