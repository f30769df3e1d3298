/* Connections move between two loops while their clients talk. */
#include "server/balancer.h"
#include "server/pgwire/reply.h"
#include "sql/node_facts.h"
#include "support.h"
#include "types/collation.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CLIENTS = 6, FETCHES = 300, IDLE_LIMIT_US = 300000 };

static struct loop loops[2];
static atomic_int finished_count;

static void test_policy(void)
{
    static const struct {
        const char *claim;
        size_t others;
        struct core_use use;
        bool is_in_use, expected;
    } cases[] = {
        {"a busy loop gets help if a core is idle", 1, {0.95, 0.8}, false, true},
        {"but not if the clients have that core", 1, {0.95, 0.1}, false, false},
        {"loops that keep up get none", 3, {2, 2}, false, false},
        {"help stays under a load that would not have called it", 1, {0.8, 0}, true, true},
        {"it goes once the work is easy", 3, {1.5, 2}, true, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(balancer_wants_reserve(cases[i].is_in_use, cases[i].others, cases[i].use) == cases[i].expected,
              cases[i].claim);
}

/* Up to ReadyForQuery, or the end. Returns the number in the last row, or -1 after an error. */
static long await_answer(int socket)
{
    long number = 0;
    uint8_t header[5], body[1024];
    while (recv(socket, header, sizeof header, MSG_WAITALL) == sizeof header) {
        size_t size = load_be32(header + 1) - sizeof(uint32_t);
        CHECK(size < sizeof body && recv(socket, body, size, MSG_WAITALL) == (ssize_t)size,
              "a message is whole");
        body[size] = '\0';
        if (header[0] == 'Z')
            break;
        number = header[0] == 'E' ? -1 : header[0] == 'D' ? strtol((char *)body + 6, NULL, 10) : number;
    }
    return number;
}

static long ask(int socket, const char *sql)
{
    struct buffer request = {0};
    size_t start = reply_begin(&request, 'Q');
    reply_string(&request, sql);
    reply_end(&request, start);
    CHECK(send(socket, request.data, request.size, 0) == (ssize_t)request.size, "a query is sent");
    buffer_free(&request);
    return await_answer(socket);
}

static int log_in(void)
{
    static const char start_up[] = "\0\0\0\x10\0\3\0\0user\0u\0";
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0,
          "there are sockets");
    connection_open(&loops[0], ends[1]);
    CHECK(send(ends[0], start_up, sizeof start_up, 0) == sizeof start_up && await_answer(ends[0]) == 0,
          "a client is let in");
    return ends[0];
}

/* Its cursor holds a SQLite handle of the first loop's engine, and is left open. */
static void *talk(void *argument)
{
    int socket = *(int *)argument;
    CHECK(ask(socket, "BEGIN; DECLARE c CURSOR FOR SELECT a * b FROM generate_series(1, 1000) a, (VALUES "
                      "(1)) v (b) ORDER BY 1") == 0,
          "a cursor is declared");
    for (long i = 1; i <= FETCHES; i++) {
        CHECK(ask(socket, "FETCH c") == i, "the cursor goes on where it was");
        CHECK(ask(socket, "SELECT 6 * 7") == 42, "a short query is answered");
    }
    finished_count++;
    return NULL;
}

static void move_all(size_t from)
{
    struct handover handover = {0};
    connection_hand_over(&handover, &loops[from], &loops[!from], CLIENTS + 1);
    while (handover.pending > 0)
        uv_sleep(1);
}

static void test_moves(void)
{
    static int sockets[CLIENTS];
    pthread_t threads[CLIENTS];
    for (int i = 0; i < CLIENTS; i++) {
        sockets[i] = log_in();
        pthread_create(&threads[i], NULL, talk, &sockets[i]);
    }
    for (size_t moves = 0; finished_count < CLIENTS; moves++)
        move_all(moves % 2);
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(threads[i], NULL);
    AWAIT((move_all(0), loops[1].connection_count == CLIENTS), "idle connections all move");
    for (int i = 0; i < CLIENTS; i++)
        CHECK(ask(sockets[i], "FETCH c") == FETCHES + 1, "and are served there");
}

static void test_a_timeout_moves_too(void)
{
    int socket = log_in();
    char sql[80], byte;
    snprintf(sql, sizeof sql, "SET idle_in_transaction_session_timeout = %d; BEGIN", IDLE_LIMIT_US / 1000);
    CHECK(ask(socket, sql) == 0, "a block begins");
    AWAIT((move_all(0), move_all(1), recv(socket, &byte, 1, MSG_DONTWAIT | MSG_PEEK) > 0),
          "moving does not put the timeout off");
    CHECK(await_answer(socket) == -1, "the session is ended");
    close(socket);
}

int main(void)
{
    static const struct node_facts facts = {.collation = &collation_c_utf8};
    static const atomic_bool ready = true;
    static struct security security;
    struct registry registry;
    struct error err;
    support_begin();
    registry_init(&registry, CLIENTS + 1);
    struct wire_host host = {store_create(1 << 20, &err), .facts = &facts, .registry = &registry,
                             .ready = &ready, .security = &security};
    struct workers *workers = workers_create("test", CLIENTS, false, &err);
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        loops[i] = (struct loop){host, workers, workers};
        CHECK(loop_start(&loops[i], &err) == 0, err.message);
    }
    test_policy();
    test_a_timeout_moves_too();
    test_moves();
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        loop_stop(&loops[i]);
        loop_join(&loops[i]);
    }
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        loop_free(&loops[i]);
    workers_destroy(workers);
    store_destroy(host.store);
    registry_free(&registry);
    support_end();
    return 0;
}
