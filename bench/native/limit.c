/* A server that speaks PostgreSQL's protocol and does no work, to show what the sockets alone cost.
 *
 * It has one thread, and spends one read and one write on whatever has come. The text of a prepared statement
 * is a number, and executing it gives that many copies of one row. It prints its loopback port. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { SOCKETS_MAX = 2048, INPUT_BYTES_MAX = 8192, OUTPUT_BYTES_MAX = 1 << 20, EVENTS_MAX = 64 };

/* As long as an account's. */
static const char ROW[] = "\0\4"
                          "\0\0\0\003500"
                          "\0\0\0\006500000"
                          "\0\0\0\01050000.00"
                          "\0\0\0\0500123456789012345678901234567890123456789";

static struct client {
    bool started;
    long rows;
    size_t held;
    char input[INPUT_BYTES_MAX];
} clients[SOCKETS_MAX];

static char output[OUTPUT_BYTES_MAX];
static size_t output_size;

static void put(char kind, const char *body, size_t size)
{
    if (output_size + 5 + size > sizeof output)
        errx(1, "the answer is too long");
    uint32_t length = htonl((uint32_t)size + 4);
    output[output_size] = kind;
    memcpy(output + output_size + 1, &length, 4);
    memcpy(output + output_size + 5, body, size);
    output_size += 5 + size;
}

static void answer(struct client *client, const char *message)
{
    if (!client->started) {
        client->started = true;
        put('R', "\0\0\0", 4);
        put('Z', "I", 1);
    } else if (message[0] == 'P') {
        client->rows = strtol(message + 5 + strlen(message + 5) + 1, NULL, 10);
        put('1', "", 0);
    } else if (message[0] == 'B') {
        put('2', "", 0);
    } else if (message[0] == 'E') {
        for (long i = 0; i < client->rows; i++)
            put('D', ROW, sizeof ROW - 1);
        put('C', "SELECT 1", sizeof "SELECT 1");
    } else if (message[0] == 'S') {
        put('Z', "I", 1);
    }
}

/* Returns false when the connection is over. */
static bool serve(int socket)
{
    struct client *client = &clients[socket];
    ssize_t count = recv(socket, client->input + client->held, INPUT_BYTES_MAX - 1 - client->held, 0);
    if (count <= 0)
        return false;
    size_t held = client->held + (size_t)count, used = 0;
    output_size = 0;
    while (held - used >= 5) {
        uint32_t length;
        memcpy(&length, client->input + used + client->started, 4); /* The first message has no kind. */
        size_t size = (size_t)ntohl(length) + client->started;
        if (size > held - used)
            break;
        answer(client, client->input + used);
        used += size;
    }
    client->held = held - used;
    memmove(client->input, client->input + used, client->held);
    return send(socket, output, output_size, MSG_NOSIGNAL) == (ssize_t)output_size;
}

static void watch(int poller, int socket)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = socket};
    if (socket < 0 || socket >= SOCKETS_MAX || epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event) != 0)
        err(1, "could not take a connection");
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    clients[socket] = (struct client){0};
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);
    if (bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        err(1, "could not listen");
    watch(poller, listener);
    printf("%d\n", ntohs(address.sin_port));
    if (fflush(stdout) != 0)
        return 1;
    for (;;) {
        struct epoll_event events[EVENTS_MAX];
        int ready = epoll_wait(poller, events, EVENTS_MAX, -1);
        for (int i = 0; i < ready; i++) {
            if (events[i].data.fd == listener)
                watch(poller, accept(listener, NULL, NULL));
            else if (!serve(events[i].data.fd))
                close(events[i].data.fd);
        }
    }
}
