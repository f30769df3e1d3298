#include "server/listener.h"

#include "base/log.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

enum { PAUSE_MS = 1000 };

static void on_readable(uv_poll_t *poll, int failure, int events);

static void resume(uv_timer_t *pause)
{
    struct listener *listener = pause->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int failure, int events)
{
    (void)events;
    struct listener *listener = poll->data;
    int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0)
        listener->accept(listener->context, socket);
    else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
        failure = uv_translate_sys_error(errno);
    if (!failure)
        return;
    /* Out of descriptors, say. The client is still waiting, so trying again at once would spin. */
    log_line(LOG_WARNING, "could not accept a connection for %s: %s", listener->purpose,
             uv_strerror(failure));
    uv_poll_stop(poll);
    uv_timer_start(&listener->pause, resume, PAUSE_MS, 0);
}

static bool enable(int socket, int level, int option)
{
    int on = 1;
    return setsockopt(socket, level, option, &on, sizeof on) == 0;
}

/* Accepted sockets inherit the options. */
static bool start_listening(int socket, union address *address)
{
    socklen_t size = address_size(address);
    return enable(socket, SOL_SOCKET, SO_REUSEADDR) && enable(socket, SOL_SOCKET, SO_KEEPALIVE) &&
           enable(socket, IPPROTO_TCP, TCP_NODELAY) && bind(socket, &address->any, size) == 0 &&
           listen(socket, SOMAXCONN) == 0 && getsockname(socket, &address->any, &size) == 0;
}

int listener_open(struct listener *listener, uv_loop_t *loop, const union address *address, struct error *err)
{
    union address bound = *address;
    listener->socket = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int failure = listener->socket >= 0 && start_listening(listener->socket, &bound)
                      ? uv_poll_init_socket(loop, &listener->poll, listener->socket)
                      : uv_translate_sys_error(errno);
    char text[ADDRESS_TEXT_BYTES];
    address_print(&bound, text);
    if (failure) {
        if (listener->socket >= 0)
            close(listener->socket);
        return error_set(err, "58000", NULL, "could not listen for %s on %s: %s", listener->purpose, text,
                         uv_strerror(failure));
    }
    uv_timer_init(loop, &listener->pause);
    listener->poll.data = listener->pause.data = listener;
    listener->address = bound;
    listener->open = true;
    resume(&listener->pause);
    log_line(LOG_INFO, "listening for %s on %s", listener->purpose, text);
    return 0;
}

void listener_hold(struct listener *listener, bool held)
{
    if (held)
        uv_poll_stop(&listener->poll);
    else
        resume(&listener->pause);
}

void listener_close(struct listener *listener)
{
    if (!listener->open)
        return;
    listener->open = false;
    uv_close((uv_handle_t *)&listener->poll, NULL);
    uv_close((uv_handle_t *)&listener->pause, NULL);
    close(listener->socket);
}
