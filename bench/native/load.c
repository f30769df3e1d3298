/* The one client of every server: load PROTOCOL FIRST-KEY KEYS PERIOD-US SOCKET...
 *
 * Each socket, which bench/load.py has connected, repeats a cycle of steps. A step sends a request with
 * random keys in its holes, and waits for the replies. An error or a wrong number of rows ends the program.
 * With a period, cycles start that far apart, or at once when they are late. Standard input has one order a
 * line:
 *
 *   step REPLIES ROWS HEX          adds a step
 *   hole KIND OFFSET WIDTH ADDEND  adds a hole to it: d(ecimal), b(ig-endian) or l(ittle-endian). An addend
 *                                  of 0 draws a new key, and any other is added to the last key.
 *   show KEY                       does one cycle with that key, and prints the replies in hexadecimal
 *   run MILLISECONDS               prints the cycles done, the seconds taken, and the median and p99 in ms */
#include "replies.h"

#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>

enum { STEPS_MAX = 32, HOLES_MAX = 256, SOCKETS_MAX = 1024, REPLY_BYTES_MAX = 1 << 18, PATIENCE_MS = 300000 };

struct hole {
    char kind;
    long offset, width, addend;
};

struct step {
    struct tally expected;
    uint8_t *request;
    size_t size;
    struct hole holes[HOLES_MAX];
    int hole_count;
};

struct connection {
    int socket, step;
    double cycle_start;
    struct tally seen;
    long held;
    uint8_t input[REPLY_BYTES_MAX];
};

static struct step steps[STEPS_MAX];
static int step_count;
static frame_reader *read_frame;
static long first_key, key_count, period_us;
static long shown_key = -1;

static void *resized(void *memory, size_t size)
{
    memory = realloc(memory, size);
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void fill_hole(uint8_t *request, const struct hole *hole, long number)
{
    for (long i = 0; i < hole->width; i++) {
        uint8_t *place = request + hole->offset + (hole->kind == 'l' ? i : hole->width - 1 - i);
        *place = (uint8_t)(hole->kind == 'd' ? '0' + number % 10 : number);
        number = hole->kind == 'd' ? number / 10 : number >> 8;
    }
}

static void send_step(struct connection *connection)
{
    const struct step *step = &steps[connection->step];
    long key = 0;
    for (const struct hole *hole = step->holes; hole < step->holes + step->hole_count; hole++) {
        if (hole->addend == 0)
            key = shown_key >= 0 ? shown_key : first_key + random() % key_count;
        fill_hole(step->request, hole, key + hole->addend);
    }
    connection->seen = (struct tally){0};
    if (send(connection->socket, step->request, step->size, MSG_NOSIGNAL) != (ssize_t)step->size)
        err(1, "could not send");
}

static void start_cycle(struct connection *connection, double time)
{
    connection->step = 0;
    connection->cycle_start = time;
    send_step(connection);
}

static _Noreturn void fail_with_reply(const uint8_t *bytes, long size)
{
    char text[400] = "";
    for (long i = 0; i < size && i < (long)sizeof text - 1; i++)
        text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : ' ');
    errx(1, "the server answers: %s", text);
}

/* Reads what has come, and sends the next step if it is due. Returns whether the cycle is over. */
static bool advance(struct connection *connection)
{
    uint8_t *input = connection->input;
    long held = connection->held, used = 0;
    ssize_t count = recv(connection->socket, input + held, (size_t)(REPLY_BYTES_MAX - held), 0);
    if (count <= 0)
        errx(1, "the connection has ended, or a reply is too long");
    for (ssize_t i = 0; shown_key >= 0 && i < count; i++)
        printf("%02x", input[held + i]);
    held += count;
    for (long size; (size = read_frame(input + used, held - used, &connection->seen)) != FRAME_PARTIAL;) {
        if (size == FRAME_ERROR)
            fail_with_reply(input + used, held - used);
        used += size;
    }
    connection->held = held - used;
    memmove(input, input + used, (size_t)connection->held);

    struct tally expected = steps[connection->step].expected;
    if (connection->seen.replies < expected.replies)
        return false;
    if (connection->seen.rows != expected.rows)
        errx(1, "step %d gave %ld rows, not %ld", connection->step + 1, connection->seen.rows, expected.rows);
    if (++connection->step == step_count)
        return true;
    send_step(connection);
    return false;
}

static void show(struct connection *connection, long key)
{
    shown_key = key;
    start_cycle(connection, now());
    while (!advance(connection))
        continue;
    shown_key = -1;
    putchar('\n');
}

static int compare_latencies(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double sleep_until(double time)
{
    struct timespec until = {(time_t)time, (long)((time - (double)(time_t)time) * 1e9)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    return now();
}

/* Cycles that are under way when the time is up are finished and counted. */
static void run(int poller, struct connection *connections, int count, double seconds)
{
    size_t cycles = 0, room = 1 << 16;
    double start = now(), time = start, *latencies = resized(NULL, room * sizeof *latencies);
    for (int i = 0; i < count; i++)
        start_cycle(&connections[i], now());
    for (int busy = count; busy > 0;) {
        struct epoll_event events[SOCKETS_MAX];
        int ready = epoll_wait(poller, events, SOCKETS_MAX, PATIENCE_MS);
        if (ready == 0)
            errx(1, "the server does not answer");
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!advance(connection))
                continue;
            if (cycles == room)
                latencies = resized(latencies, (room *= 2) * sizeof *latencies);
            time = now();
            latencies[cycles++] = time - connection->cycle_start;
            if (period_us)
                time = sleep_until(start + (double)cycles * (double)period_us / 1e6);
            if (time < start + seconds)
                start_cycle(connection, time);
            else
                busy--;
        }
    }
    qsort(latencies, cycles, sizeof *latencies, compare_latencies);
    printf("%zu %f %f %f\n", cycles, time - start, latencies[cycles / 2] * 1e3,
           latencies[cycles * 99 / 100] * 1e3);
    free(latencies);
}

static void add_step(char *words)
{
    if (step_count == STEPS_MAX)
        errx(1, "too many steps");
    struct step *step = &steps[step_count++];
    step->expected.replies = strtol(words, &words, 10);
    step->expected.rows = strtol(words, &words, 10);
    step->size = strlen(++words) / 2;
    step->request = resized(NULL, step->size);
    for (size_t i = 0; i < step->size; i++)
        step->request[i] = (uint8_t)strtol((char[]){words[2 * i], words[2 * i + 1], 0}, NULL, 16);
}

static void add_hole(char *words)
{
    if (step_count == 0 || steps[step_count - 1].hole_count == HOLES_MAX)
        errx(1, "no room for a hole");
    struct step *step = &steps[step_count - 1];
    struct hole *hole = &step->holes[step->hole_count++];
    hole->kind = *words++;
    hole->offset = strtol(words, &words, 10);
    hole->width = strtol(words, &words, 10);
    hole->addend = strtol(words, &words, 10);
}

int main(int argc, char **argv)
{
    int count = argc - 5, poller = epoll_create1(0);
    read_frame = count > 0 && count <= SOCKETS_MAX ? frame_reader_named(argv[1]) : NULL;
    if (!read_frame)
        errx(2, "usage: load PROTOCOL FIRST-KEY KEYS PERIOD-US SOCKET... (at most %d)", SOCKETS_MAX);
    first_key = strtol(argv[2], NULL, 10);
    key_count = strtol(argv[3], NULL, 10);
    period_us = strtol(argv[4], NULL, 10);
    struct connection *connections = resized(NULL, (size_t)count * sizeof *connections);
    for (int i = 0; i < count; i++) {
        connections[i].socket = (int)strtol(argv[5 + i], NULL, 10);
        connections[i].held = 0;
        struct epoll_event event = {.events = EPOLLIN, .data.ptr = &connections[i]};
        if (epoll_ctl(poller, EPOLL_CTL_ADD, connections[i].socket, &event) != 0)
            err(1, "socket %s", argv[5 + i]);
    }
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        if (strncmp(line, "step ", 5) == 0)
            add_step(line + 5);
        else if (strncmp(line, "hole ", 5) == 0)
            add_hole(line + 5);
        else if (strncmp(line, "show ", 5) == 0)
            show(connections, strtol(line + 5, NULL, 10));
        else if (strncmp(line, "run ", 4) == 0)
            run(poller, connections, count, strtod(line + 4, NULL) / 1e3);
        else
            errx(1, "unknown order: %s", line);
        if (fflush(stdout) != 0)
            break;
    }
    free(line);
    free(connections);
    return 0;
}
