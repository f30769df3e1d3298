/* Membership records on a real etcd. */
#include "ingest/format/encodings.h"
#include "server/etcd/keys.h"
#include "server/etcd/record.h"
#include "server/etcd_servers.h"
#include "server/support.h"

#include <signal.h>
#include <unistd.h>
#include <xxhash.h>

struct client {
    struct etcd *etcd;
    size_t readings, count;
    struct cluster_view view;
    struct member registered[4];
    bool close_on_reading;
};

static void close_client(struct client *client)
{
    etcd_close(client->etcd);
    client->etcd = NULL;
}

static void on_reading(void *context, const struct cluster_view *stored, const struct member *registered,
                       size_t count)
{
    struct client *client = context;
    CHECK(client->etcd && count <= COUNT_OF(client->registered), "only an open client is called");
    if (client->close_on_reading)
        close_client(client);
    CHECK(stored->number >= client->view.number, "views never go back");
    client->readings++;
    client->view = *stored;
    client->count = count;
    memcpy(client->registered, registered, count * sizeof *registered);
}

static void open_client(struct client *client, struct etcd_options options)
{
    struct error err;
    *client = (struct client){0};
    client->etcd = etcd_open(&test_loop, &options, on_reading, client, &err);
    CHECK(client->etcd, err.message);
}

static struct member member_of(uint64_t id, const char *name)
{
    struct member member = {.id = id, .sql_address = "127.0.0.1:5439", .http_address = "[::1]:9439"};
    snprintf(member.name, sizeof member.name, "%s", name);
    return member;
}

static void enrol(struct client *client, uint64_t id, const char *name)
{
    struct member member = member_of(id, name);
    etcd_register(client->etcd, &member);
}

static bool lists(const struct client *client, uint64_t first, uint64_t second)
{
    return client->count == (size_t)(first != 0) + (second != 0) &&
           (!first || client->registered[0].id == first) && (!second || client->registered[1].id == second);
}

/* `mark` tells proposals of one number apart. */
static void propose(struct client *client, uint64_t basis, uint32_t mark)
{
    struct cluster_view next = {
        .number = basis + 1, .retry = true, .copies = mark, .count = CLUSTER_MAX_MEMBERS};
    for (size_t i = 0; i < next.count; i++)
        next.members[i] = member_of(UINT64_MAX - i, "127.0.0.1:7439");
    next.members[1].draining = true;
    etcd_propose(client->etcd, basis, &next);
}

/* A proposal gets one attempt, so a node repeats it while it still wants it. */
static void advance_view(struct client *client, const char *claim)
{
    uint64_t basis = client->view.number;
    AWAIT(client->view.number > basis || (propose(client, basis, 0), run_for_ms(100), false), claim);
}

/* What an administrator does, behind the nodes' backs. */
static struct endpoints admin_endpoints;
static struct gateway admin;

static void admin_open(struct etcd_options options)
{
    struct error err;
    memset(&admin_endpoints, 0, sizeof admin_endpoints);
    memset(&admin, 0, sizeof admin);
    CHECK(endpoints_read(&admin_endpoints, &options, &err) == 0 &&
              gateway_open(&admin, &admin_endpoints, &err) == 0,
          err.message);
}

static void admin_close(void)
{
    gateway_close(&admin);
    arena_free(&admin_endpoints.arena);
}

static struct slice operate(const char *path, const char *request)
{
    buffer_clear(&admin.request);
    buffer_append_string(&admin.request, request);
    AWAIT(gateway_call(&admin, path, false), path);
    return buffer_slice(&admin.answer);
}

static void put(const char *key, struct slice value)
{
    struct buffer request = {0};
    buffer_append_string(&request, "{\"key\":\"");
    base64_append(slice_of_string(key), &request);
    buffer_append_string(&request, "\",\"value\":\"");
    base64_append(value, &request);
    buffer_append_string(&request, "\"}");
    operate("kv/put", buffer_string(&request));
    buffer_free(&request);
}

static int64_t revision(void)
{
    return gateway_number(json_member(operate("kv/range", "{\"key\":\"AA==\"}"), "header").text, "revision");
}

static void test_registrations(struct client *a, struct client *b, struct etcd_options options)
{
    enrol(a, 1, "a");
    AWAIT(lists(b, 1, 0), "a registration is seen");
    enrol(b, 2, "b");
    AWAIT(lists(a, 1, 2), "registrations come oldest first");
    CHECK(strcmp(a->registered[1].name, "b") == 0 && strcmp(a->registered[1].http_address, "[::1]:9439") == 0,
          "and whole");
    enrol(a, 3, "a");
    AWAIT(lists(b, 3, 2), "a registration replaces the one before");

    struct client successor;
    open_client(&successor, options);
    enrol(&successor, 4, "a");
    AWAIT(lists(b, 2, 4), "a node at the same address hides its predecessor");
    close_client(&successor);
    AWAIT(lists(b, 3, 2), "closing ends a registration");

    struct json leases = json_of(json_member(operate("lease/leases", "{}"), "leases").text);
    CHECK(json_enter(&leases, JSON_ARRAY) && json_next_element(&leases), "there are leases");
    keys_revoke_lease(&admin, gateway_number(json_read(&leases).text, "ID"));
    AWAIT(logged("registers again"), "a node notices the end of its lease");
    AWAIT(a->count == 2 && b->count == 2, "and registers again");
}

static void test_proposals(struct client *a, struct client *b)
{
    for (uint64_t basis = 0; basis < 10; basis++) {
        int64_t before = revision();
        propose(a, basis, 1);
        propose(b, basis, 2);
        AWAIT(a->view.number == basis + 1 && b->view.number == basis + 1, "one of two proposals wins");
        CHECK(a->view.copies == b->view.copies && revision() == before + 1, "and the other is not stored");
    }
    const struct cluster_view *view = &a->view;
    CHECK(view->retry && view->count == CLUSTER_MAX_MEMBERS && view->members[1].draining &&
              !view->members[2].draining && view->members[127].id == UINT64_MAX - 127,
          "the largest view comes back whole");
    int64_t before = revision();
    propose(a, 0, 3);
    propose(b, 11, 3);
    run_for_ms(200);
    CHECK(revision() == before, "a proposal on another basis changes nothing");
}

static void test_unreadable_records(struct client *a)
{
    put("/ectype/shop/nodes/x", slice_of_string("scribble"));
    AWAIT(logged("/ectype/shop/nodes/x in etcd is damaged"), "a damaged registration is reported");

    struct buffer record = {0};
    struct cluster_view read;
    record_write_view(&a->view, &record);
    for (size_t i = 0; i < record.size; i++) {
        record.data[i] ^= 4;
        CHECK(record_read_view(buffer_slice(&record), &read), "damage to any byte is found");
        record.data[i] ^= 4;
        CHECK(record_read_view(slice_of(record.data, i), &read), "a record that is cut short is refused");
    }
    record.data[0]++;
    for (int newer = 0; newer < 2; newer++) {
        if (newer)
            store_be64(record.data + record.size - 8, XXH3_64bits(record.data, record.size - 8));
        put("/ectype/shop/view", buffer_slice(&record));
        AWAIT(logged(newer ? "view in etcd was written by another version" : "view in etcd is damaged"),
              "a view that cannot be read is reported");
        int64_t before = revision();
        propose(a, 0, 4);
        run_for_ms(100);
        propose(a, a->view.number, 4);
        run_for_ms(100);
        CHECK(revision() == before, "and never overwritten");
    }
    record_write_view(&a->view, &record);
    put("/ectype/shop/view", buffer_slice(&record));
    buffer_free(&record);
    advance_view(a, "work goes on once it is mended");
}

static void test_one_server(void)
{
    struct etcd_servers servers;
    servers_prepare(&servers, 1, false);
    struct etcd_options options = {servers.urls[0], "shop"};
    struct client a, b, neighbour;
    open_client(&a, options);
    open_client(&b, options);
    open_client(&neighbour, (struct etcd_options){servers.urls[0], "sho", "nobody", "hunter2"});
    AWAIT(logged("Connection refused"), "an etcd that is not there is logged, with the cause");
    server_start(&servers, 0);
    AWAIT(a.readings && b.readings && neighbour.readings, "and tried until it answers");
    CHECK(logged("Connection refused") <= 3, "the line is not repeated");
    CHECK(a.view.number == 0 && a.count == 0, "an empty etcd is reported too");

    admin_open(options);
    test_proposals(&a, &b);
    test_registrations(&a, &b, options);
    test_unreadable_records(&a);
    admin_close();
    CHECK(neighbour.readings == 1, "another cluster hears none of it");

    neighbour.close_on_reading = true;
    enrol(&neighbour, 9, "n");
    AWAIT(!neighbour.etcd, "a callback may close");
    close_client(&b);
    AWAIT(lists(&a, 3, 0), "the others remain");
    kill(servers.pids[0], SIGSTOP);
    close_client(&a); /* It must not hang. */
    kill(servers.pids[0], SIGCONT);
    servers_remove(&servers);
}

static void test_failover(void)
{
    struct etcd_servers servers;
    servers_prepare(&servers, 3, false);
    for (size_t i = 0; i < 3; i++)
        server_start(&servers, i);
    char urls[3 * ADDRESS_TEXT_BYTES];
    snprintf(urls, sizeof urls, "%s,%s/, %s", servers.urls[0], servers.urls[1],
             servers.urls[2] + strlen("http://"));
    struct client a, witness;
    open_client(&witness, (struct etcd_options){servers.urls[2], "shop"});
    open_client(&a, (struct etcd_options){servers.urls[0], "shop"});
    AWAIT(a.readings && witness.readings, "the servers agree on a leader");
    close_client(&a);
    open_client(&a, (struct etcd_options){urls, "shop"});
    enrol(&a, 1, "a");
    AWAIT(lists(&a, 1, 0), "the first endpoint serves");

    forget_log();
    kill(servers.pids[0], SIGSTOP);
    advance_view(&witness, "two of three go on");
    AWAIT(a.view.number == 1, "a watch at a server that has stopped is replaced");
    CHECK(logged("Timeout was reached"), "the cause is logged");
    kill(servers.pids[0], SIGCONT);
    server_kill(&servers, 1);
    advance_view(&a, "proposals find a server that works");
    enrol(&a, 2, "a");
    AWAIT(lists(&witness, 2, 0), "and so do registrations");
    close_client(&a);
    close_client(&witness);
    servers_remove(&servers);
}

static void expect_refusal(struct etcd_options options, const char *cause)
{
    struct client client;
    open_client(&client, options);
    AWAIT(logged(cause), cause);
    CHECK(client.readings == 0, "a client that is refused reads nothing");
    close_client(&client);
}

static void test_tls_and_passwords(void)
{
    struct etcd_servers servers;
    servers_prepare(&servers, 1, true);
    char nowhere[ADDRESS_TEXT_BYTES];
    int proxy = bound_socket(false, nowhere);
    setenv("https_proxy", nowhere, true); /* Nothing would work if it were heeded. */
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    server_start(&servers, 0);
    struct etcd_options options = {.urls = servers.urls[0],
                                   .cluster_name = "shop",
                                   .ca_file = servers.ca_file,
                                   .cert_file = servers.cert_file,
                                   .key_file = servers.key_file};
    admin_open(options);
    operate("auth/user/add", "{\"name\":\"root\",\"password\":\"hunter2 \\\"\\\\\"}");
    operate("auth/user/grant", "{\"user\":\"root\",\"role\":\"root\"}");
    operate("auth/enable", "{}");
    admin_close();

    forget_log();
    expect_refusal((struct etcd_options){servers.urls[0], "shop"}, "SSL certificate problem");
    expect_refusal((struct etcd_options){servers.urls[0], "shop", .ca_file = servers.ca_file},
                   "bad certificate");
    expect_refusal(options, "user name is empty");
    options.user = "root";
    options.password = "hunter2";
    expect_refusal(options, "invalid user ID or password");

    options.password = "hunter2 \"\\";
    struct client a;
    open_client(&a, options);
    enrol(&a, 1, "a");
    advance_view(&a, "the right password and certificates get in");
    AWAIT(lists(&a, 1, 0), "to register too");

    /* Changing a password ends the user's tokens, even if it stays the same. */
    admin_open(options);
    operate("auth/user/changepw", "{\"name\":\"root\",\"password\":\"hunter2 \\\"\\\\\"}");
    admin_close();
    enrol(&a, 2, "a");
    advance_view(&a, "tokens are renewed");
    AWAIT(lists(&a, 2, 0), "by every thread");
    CHECK(!logged("invalid auth token"), "without a complaint");

    server_kill(&servers, 0);
    server_start(&servers, 0);
    advance_view(&a, "work goes on after a restart of etcd");
    CHECK(!logged("hunter2"), "no password is logged");
    close_client(&a);
    close(proxy);
    servers_remove(&servers);
}

int main(void)
{
    support_begin();
    signal(SIGPIPE, SIG_IGN);
    test_one_server();
    test_failover();
    test_tls_and_passwords();
    support_end();
    return 0;
}
