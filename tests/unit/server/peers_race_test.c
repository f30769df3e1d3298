/* The peer transport over real sockets. The nodes share one loop, and a plain socket plays those that
 * misbehave. */
#include "base/buffer.h"
#include "server/peer/frame.h"
#include "server/peer/handshake.pb-c.h"
#include "server/peer/peers.h"
#include "server/support.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

enum { NODES = 4, SENDERS = 3, FRAMES_PER_SENDER = 3000, MAGIC = 0x70746365 };

static struct node {
    struct peers *peers;
    size_t frames[NODES], losses[NODES], probes;
    enum link_loss loss[NODES];
    uint32_t next[NODES][SENDERS];
    bool reached[NODES];
    bool (*take)(struct node *node, size_t member, struct slice bytes);
    void (*after_loss)(struct node *node);
    struct buffer last;
} nodes[NODES];

static struct cluster_view view;
static uint8_t large[PEER_MAX_FRAME_BYTES + 1];

static bool on_frame(void *context, size_t member, struct slice bytes)
{
    struct node *node = context;
    CHECK(node->peers && node->losses[member] == 0, "nothing is delivered after the end");
    node->frames[member]++;
    buffer_clear(&node->last);
    buffer_append(&node->last, bytes.data, bytes.size);
    return !node->take || node->take(node, member, bytes);
}

static void on_lost(void *context, size_t member, enum link_loss loss)
{
    struct node *node = context;
    CHECK(node->peers && node->losses[member]++ == 0, "a link is lost once");
    node->loss[member] = loss;
    if (node->after_loss)
        node->after_loss(node);
}

static void on_probed(void *context, uint64_t view_number, const bool *reached)
{
    struct node *node = context;
    CHECK(view_number == view.number, "the latest probe is the one reported");
    node->probes++;
    memcpy(node->reached, reached, sizeof node->reached);
}

static void open_node(size_t place, const char *cluster_name)
{
    union address any_port;
    struct error err;
    address_read("127.0.0.1:0", &any_port, &err);
    struct node *node = &nodes[place];
    node->peers = peers_open(&test_loop, &any_port, cluster_name,
                             (struct peers_callbacks){node, on_frame, on_lost, on_probed}, &err);
    CHECK(node->peers, err.message);
    view.members[place].id = 100 + place;
    peers_address(node->peers, view.members[place].name);
}

static void close_node(struct node *node)
{
    peers_close(node->peers);
    node->peers = NULL;
}

static void end_nodes(void)
{
    for (size_t i = 0; i < NODES; i++) {
        close_node(&nodes[i]);
        buffer_free(&nodes[i].last);
    }
    memset(nodes, 0, sizeof nodes);
}

/* Fresh nodes, which have yet to hear of their view. */
static void begin(size_t count)
{
    end_nodes();
    forget_log();
    view = (struct cluster_view){.number = 7, .count = count};
    for (size_t i = 0; i < count; i++)
        open_node(i, "shop");
}

static void tell(size_t place)
{
    memset(nodes[place].losses, 0, sizeof nodes[place].losses);
    peers_set_view(nodes[place].peers, &view, place);
}

static void say(size_t from, size_t to, const char *text)
{
    peers_send(nodes[from].peers, view.number, to, slice_of_string(text));
}

static bool last_heard(size_t place, const char *text)
{
    return slice_equal(buffer_slice(&nodes[place].last), slice_of_string(text));
}

static void await_loss(size_t place, size_t member, enum link_loss loss, const char *claim)
{
    AWAIT(nodes[place].losses[member], claim);
    CHECK(nodes[place].loss[member] == loss, claim);
}

static void link_two(void)
{
    begin(2);
    tell(0);
    tell(1);
    say(1, 0, "up");
    AWAIT(last_heard(0, "up"), "the link comes up");
}

/* A frame holds its sender's number and its own, and then bytes that follow from them. */
static size_t numbered_size(uint32_t number)
{
    return number % 1500 == 700 ? PEER_MAX_FRAME_BYTES : 8 + number * 7919 % (number % 50 ? 300 : 40000);
}

static bool take_numbered(struct node *node, size_t member, struct slice bytes)
{
    uint32_t sender = load_be32(bytes.data), number = load_be32(bytes.data + 4);
    CHECK(sender < SENDERS && number == node->next[member][sender]++,
          "each thread's frames keep their order");
    CHECK(slice_equal(slice_after(bytes, 8), slice_of(large + 8, numbered_size(number) - 8)),
          "frames arrive whole");
    return true;
}

static void *send_numbered(void *argument)
{
    uint8_t *bytes = malloc(sizeof large);
    memcpy(bytes, large, sizeof large);
    store_be32(bytes, *(const uint32_t *)argument);
    for (uint32_t number = 0; number < FRAMES_PER_SENDER; number++) {
        store_be32(bytes + 4, number);
        for (size_t from = 0; from < 3; from++)
            peers_send(nodes[from].peers, 7, (from + 1) % 3, slice_of(bytes, numbered_size(number)));
    }
    free(bytes);
    return NULL;
}

static void test_frames_from_many_threads(void)
{
    static uint32_t senders[SENDERS] = {0, 1, 2};
    begin(3);
    for (size_t i = 0; i < 3; i++) {
        nodes[i].take = take_numbered;
        tell(i);
    }
    pthread_t threads[SENDERS];
    for (size_t i = 1; i < SENDERS; i++)
        pthread_create(&threads[i], NULL, send_numbered, &senders[i]);
    send_numbered(&senders[0]);
    for (size_t from = 0; from < 3; from++)
        AWAIT(nodes[(from + 1) % 3].frames[from] == (size_t)SENDERS * FRAMES_PER_SENDER,
              "every frame arrives");
    for (size_t i = 1; i < SENDERS; i++)
        pthread_join(threads[i], NULL);
}

static _Atomic uint64_t racing_view;

static void *send_view_numbers(void *unused)
{
    for (uint64_t number; (number = racing_view); usleep(20))
        peers_send(nodes[1].peers, number, 0, slice_of(&number, sizeof number));
    return unused;
}

static bool take_view_number(struct node *node, size_t member, struct slice bytes)
{
    (void)node, (void)member;
    CHECK(slice_equal(bytes, slice_of(&view.number, sizeof view.number)),
          "no frame crosses into another view");
    return true;
}

static void test_views_change_under_a_sender(void)
{
    begin(2);
    nodes[0].take = take_view_number;
    racing_view = view.number;
    pthread_t thread;
    pthread_create(&thread, NULL, send_view_numbers, NULL);
    for (size_t round = 0; round < 100; round++) {
        view.number++;
        tell(round % 2);
        tell(1 - round % 2);
        if (round % 3 == 0)
            turn();
        racing_view = view.number;
        size_t before = nodes[0].frames[1];
        AWAIT(nodes[0].frames[1] > before, "each view gets its link");
    }
    racing_view = 0;
    pthread_join(thread, NULL);
}

static void test_a_caller_waits_for_the_view(void)
{
    begin(2);
    tell(1);
    say(1, 0, "early");
    peers_send(nodes[1].peers, view.number, 0, (struct slice){0});
    peers_send(nodes[1].peers, view.number - 1, 0, slice_of_string("stale"));
    say(1, 1, "to itself");
    run_for_ms(100);
    CHECK(nodes[0].frames[1] == 0, "a node hears nothing of a view that it does not have");
    tell(0);
    say(0, 1, "reply");
    say(1, 0, "late");
    AWAIT(last_heard(0, "late") && last_heard(1, "reply"), "what waited for the link arrives");
    CHECK(nodes[0].frames[1] == 3, "an empty frame counts, and one for another view is dropped");
}

static void test_silence(void)
{
    begin(4);
    close_node(&nodes[0]);
    int mute = bound_socket(true, view.members[0].name);
    tell(1);
    tell(2);
    await_loss(1, 0, LINK_SILENT, "a member that accepts and says nothing is silent");
    await_loss(1, 3, LINK_SILENT, "a member that never calls is silent");
    usleep((LINK_SILENCE_MS + 200) * 1000);
    run_for_ms(3 * LINK_PING_MS);
    CHECK(!nodes[1].losses[2] && !nodes[2].losses[1],
          "an idle link lives, even through a stop of the process");
    tell(3);
    await_loss(3, 1, LINK_RESET, "a lost link cannot be made again in its view");
    close(mute);
}

static void test_refusals(void)
{
    begin(4);
    close_node(&nodes[0]);
    int closed = bound_socket(false, view.members[0].name);
    peers_set_view(nodes[1].peers, &view, NO_MEMBER);
    close_node(&nodes[2]);
    open_node(2, "bank");
    tell(2);
    tell(3);
    await_loss(3, 0, LINK_REFUSED, "nothing listens");
    await_loss(3, 1, LINK_REFUSED, "another node listens");
    await_loss(3, 2, LINK_REFUSED, "a node of another cluster listens");
    CHECK(logged("cluster \"bank\", and this node to \"shop\"") &&
              logged("cluster \"shop\", and this node to \"bank\""),
          "both ends name both clusters");
    close(closed);
}

static bool object(struct node *node, size_t member, struct slice bytes)
{
    (void)node, (void)member, (void)bytes;
    return false;
}

static bool close_on_frame(struct node *node, size_t member, struct slice bytes)
{
    close_node(node);
    CHECK(member == 1 && slice_equal(bytes, slice_of_string("first")), "the frame outlasts its link");
    return false;
}

static void retry_in_a_new_view(struct node *node)
{
    node->after_loss = NULL;
    view.number++;
    nodes[0].take = NULL;
    tell(0);
    tell(1);
    say(1, 0, "again");
}

static void test_ends_of_links(void)
{
    link_two();
    nodes[0].take = object;
    say(1, 0, "first");
    say(1, 0, "second");
    await_loss(0, 1, LINK_RESET, "a malformed message ends the link");
    await_loss(1, 0, LINK_RESET, "the sender loses it too");
    CHECK(logged("sent a malformed message") && logged("could not read a frame from this node"),
          "both say why");

    link_two();
    nodes[0].take = object;
    nodes[0].after_loss = retry_in_a_new_view;
    say(1, 0, "first");
    AWAIT(last_heard(0, "again"), "a callback may set the view");

    link_two();
    nodes[0].take = close_on_frame;
    nodes[1].after_loss = close_node;
    say(1, 0, "first");
    say(1, 0, "second");
    await_loss(1, 0, LINK_RESET, "callbacks may close, and a closed peer is lost");

    link_two();
    peers_send(nodes[1].peers, view.number, 0, slice_of(large, sizeof large));
    await_loss(1, 0, LINK_RESET, "a frame beyond the limit ends the link");
}

static void test_the_queue_is_bounded(void)
{
#ifndef __SANITIZE_THREAD__ /* whose shadow would take several times the memory */
    link_two();
    for (size_t sent = 0; sent <= PEER_MAX_QUEUE_BYTES; sent += PEER_MAX_FRAME_BYTES)
        peers_send(nodes[1].peers, view.number, 0, slice_of(large, PEER_MAX_FRAME_BYTES));
    await_loss(1, 0, LINK_RESET, "a queue beyond the limit ends the link");
    CHECK(logged("too much is waiting"), "the log says why");
#endif
}

static int call(size_t place)
{
    union address address;
    struct error err;
    int caller = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(address_read(view.members[place].name, &address, &err) == 0 &&
              connect(caller, &address.any, address_size(&address)) == 0,
          "the node accepts");
    return caller;
}

static bool is_closed(int caller)
{
    char scrap[256];
    ssize_t size;
    while ((size = recv(caller, scrap, sizeof scrap, MSG_DONTWAIT)) > 0)
        continue;
    return size == 0 || errno != EAGAIN;
}

static void append_frame(struct buffer *out, enum frame_kind kind, size_t stated_size, struct slice body)
{
    uint32_t word = (uint32_t)kind << 24 | (uint32_t)stated_size;
    buffer_append_be32(out, word);
    buffer_append_be32(out, ~word);
    buffer_append_be32(out, frame_of(kind, body).checksum);
    buffer_append(out, body.data, body.size);
}

/* As member 1 greets member 0. */
static void append_greeting(struct buffer *out, uint32_t magic, uint32_t version)
{
    Peer__Handshake message = PEER__HANDSHAKE__INIT;
    message.magic = magic;
    message.version = version;
    message.kind = PEER__HANDSHAKE__KIND__LINK;
    message.cluster = "shop";
    message.view = view.number;
    message.from = view.members[1].id;
    message.to = view.members[0].id;
    uint8_t bytes[128];
    size_t size = peer__handshake__pack(&message, bytes);
    append_frame(out, FRAME_HANDSHAKE, size, slice_of(bytes, size));
}

/* Sends the bytes to node 0, one at a time if `slowly`, and waits to be hung up on. */
static void be_turned_away(struct buffer *bytes, bool slowly)
{
    int caller = call(0);
    for (size_t at = 0, step = slowly ? 1 : bytes->size; at < bytes->size; at += step) {
        send(caller, bytes->data + at, step, MSG_NOSIGNAL);
        uv_run(&test_loop, UV_RUN_NOWAIT);
    }
    AWAIT(is_closed(caller), "the node hangs up");
    close(caller);
    buffer_free(bytes);
}

static void test_strangers(void)
{
    begin(2);
    tell(0);
    tell(1);
    struct buffer bytes = {0};
    for (int i = 0; i < 5; i++) {
        buffer_append_string(&bytes, "GET / HTTP/1.1\r\n\r\n");
        be_turned_away(&bytes, false);
    }
    CHECK(logged("not a frame of ectype's peer protocol") == 1, "garbage is logged, and not each time");
    append_greeting(&bytes, MAGIC, 99);
    be_turned_away(&bytes, false);
    CHECK(logged("speaks version 99"), "another version is named");
    append_greeting(&bytes, MAGIC + 1, 1);
    be_turned_away(&bytes, false);
    CHECK(logged("something other than ectype's handshake"), "the magic counts");
    append_frame(&bytes, FRAME_HANDSHAKE, 100000, (struct slice){0});
    be_turned_away(&bytes, false);
    CHECK(logged("too large"), "a stranger may send little");
    for (size_t i = 0; i < 200; i++) {
        append_frame(&bytes, FRAME_HANDSHAKE, i % 40, slice_of(large + i * 40, i % 40));
        be_turned_away(&bytes, false);
    }
    append_greeting(&bytes, MAGIC, 1);
    be_turned_away(&bytes, false);

    int idle[PEER_MAX_STRANGERS + 1];
    for (size_t i = 0; i < COUNT_OF(idle); i++) {
        idle[i] = call(0);
        uv_run(&test_loop, UV_RUN_NOWAIT);
    }
    AWAIT(logged("ending the oldest") && is_closed(idle[0]), "strangers are bounded");
    say(1, 0, "unharmed");
    AWAIT(last_heard(0, "unharmed"), "the link has outlived all that, and a second greeting");
    view.number++;
    tell(0);
    tell(1);
    say(1, 0, "let in");
    AWAIT(last_heard(0, "let in"), "idle strangers keep no member out");
    AWAIT(is_closed(idle[PEER_MAX_STRANGERS]), "they are ended in time");
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        close(idle[i]);
}

static void test_damage_on_a_link(void)
{
    struct slice body = slice_of_string("body");
    for (size_t place = 0; place <= FRAME_HEADER_BYTES + body.size; place++) {
        begin(2);
        tell(0);
        struct buffer bytes = {0};
        append_greeting(&bytes, MAGIC, 1);
        append_frame(&bytes, FRAME_DATA, body.size, body);
        size_t start = bytes.size;
        bool oversized = place == FRAME_HEADER_BYTES + body.size;
        append_frame(&bytes, FRAME_DATA, oversized ? PEER_MAX_FRAME_BYTES + 1 : body.size, body);
        if (!oversized)
            bytes.data[start + place] ^= 1;
        append_frame(&bytes, FRAME_DATA, body.size, body);
        be_turned_away(&bytes, place % 2);
        await_loss(0, 1, LINK_RESET, "damage to any byte ends the link");
        CHECK(nodes[0].frames[1] == 1, "only what came before is delivered");
        CHECK(logged(oversized   ? "too large"
                     : place < 8 ? "not a frame"
                                 : "wrong checksum"),
              "the log says why");
    }
}

static void test_probes(void)
{
    begin(4);
    peers_set_view(nodes[0].peers, &view, 0);
    peers_set_view(nodes[1].peers, &view, 1);
    view.members[1].id++;
    close_node(&nodes[2]);
    int mute = bound_socket(true, view.members[2].name);
    peers_probe(nodes[3].peers, &view);
    view.number--;
    peers_probe(nodes[3].peers, &view);
    CHECK(nodes[3].probes == 0, "the report comes from the loop");
    AWAIT(nodes[3].probes == 1, "a probe ends although a member is silent");
    CHECK(memcmp(nodes[3].reached, (bool[]){true, false, false, false}, NODES) == 0,
          "only the very member counts: not its successor, a silent one, or the prober's former self");
    view.count = 0;
    peers_probe(nodes[3].peers, &view);
    AWAIT(nodes[3].probes == 2, "a view of none is reported too");
    close(mute);
}

int main(void)
{
    support_begin();
    uint64_t random = check_seed();
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (uint8_t)check_random(&random);
    test_frames_from_many_threads();
    test_views_change_under_a_sender();
    test_a_caller_waits_for_the_view();
    test_silence();
    test_refusals();
    test_ends_of_links();
    test_the_queue_is_bounded();
    test_strangers();
    test_damage_on_a_link();
    test_probes();
    end_nodes();
    support_end();
    return 0;
}
