#include "server/etcd_servers.h"

#include "base/buffer.h"
#include "check.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Frees the command. */
static pid_t spawn(struct buffer *command)
{
    const char *text = buffer_string(command);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("/bin/sh", "sh", "-ec", text, NULL);
        _exit(1);
    }
    CHECK(child > 0, text);
    buffer_free(command);
    return child;
}

static void run(struct buffer *command)
{
    int status;
    CHECK(waitpid(spawn(command), &status, 0) > 0 && status == 0, "the command succeeds");
}

/* Below the range that the kernel gives to outgoing connections, so that it stays free through a restart. */
static unsigned free_port(void)
{
    enum { FIRST = 10000, SPAN = 10000 };
    static unsigned next;
    for (next = next ? next : (unsigned)getpid() * 37;;) {
        unsigned port = FIRST + next++ % SPAN;
        union address address = {.v4 = {.sin_family = AF_INET,
                                        .sin_port = htons(port),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
        int trial = socket(AF_INET, SOCK_STREAM, 0);
        bool unused = bind(trial, &address.any, address_size(&address)) == 0;
        close(trial);
        if (unused)
            return port;
    }
}

void servers_prepare(struct etcd_servers *servers, size_t count, bool secure)
{
    *servers = (struct etcd_servers){.count = count, .secure = secure, .folder = "/tmp/ectype-etcd-XXXXXX"};
    CHECK(mkdtemp(servers->folder), "a folder is made");
    for (size_t i = 0; i < count; i++) {
        snprintf(servers->urls[i], ADDRESS_TEXT_BYTES, "http%s://127.0.0.1:%u", secure ? "s" : "",
                 free_port());
        snprintf(servers->peer_urls[i], ADDRESS_TEXT_BYTES, "http://127.0.0.1:%u", free_port());
    }
    snprintf(servers->ca_file, PATH_BYTES, "%s/ca.pem", servers->folder);
    snprintf(servers->cert_file, PATH_BYTES, "%s/node.pem", servers->folder);
    snprintf(servers->key_file, PATH_BYTES, "%s/node.key", servers->folder);
    struct buffer command = {0};
    buffer_printf(&command, "ln -s \"$(scripts/services fetch etcd)\" %s/etcd; cd %s", servers->folder,
                  servers->folder);
    if (secure)
        buffer_append_string(&command,
                             "; new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'"
                             "; $new -subj /O=authority -keyout ca.key -out ca.pem 2>log"
                             "; $new -subj /O=node -keyout node.key -out node.pem -CA ca.pem -CAkey ca.key"
                             " -addext subjectAltName=IP:127.0.0.1 2>log");
    run(&command);
}

void server_start(struct etcd_servers *servers, size_t place)
{
    const char *url = servers->urls[place], *peer_url = servers->peer_urls[place];
    struct buffer command = {0};
    buffer_printf(&command,
                  "cd %s; exec ./etcd --name %zu --listen-client-urls %s --advertise-client-urls %s "
                  "--listen-peer-urls %s --initial-advertise-peer-urls %s --initial-cluster ",
                  servers->folder, place, url, url, peer_url, peer_url);
    for (size_t i = 0; i < servers->count; i++)
        buffer_printf(&command, "%s%zu=%s", i ? "," : "", i, servers->peer_urls[i]);
    if (servers->secure)
        buffer_append_string(&command, " --cert-file node.pem --key-file node.key --client-cert-auth"
                                       " --trusted-ca-file ca.pem --bcrypt-cost 4");
    buffer_printf(&command, " >>%zu.log 2>&1", place);
    servers->pids[place] = spawn(&command);
}

void server_kill(struct etcd_servers *servers, size_t place)
{
    if (!servers->pids[place])
        return;
    kill(servers->pids[place], SIGKILL);
    waitpid(servers->pids[place], NULL, 0);
    servers->pids[place] = 0;
}

void servers_remove(struct etcd_servers *servers)
{
    for (size_t i = 0; i < servers->count; i++)
        server_kill(servers, i);
    struct buffer command = {0};
    buffer_printf(&command, "rm -r %s", servers->folder);
    run(&command);
}
