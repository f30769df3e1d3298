/* Runs the user's command line, which starts spark-shell. It is never logged, since it may hold secrets. */
#include "clone/hudi/parts.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_MS = 50, STOP_PATIENCE_MS = 10000, SIGNAL_STATUS = 128 };

/* Standard input is a pipe from us, and when it closes, the command's process group is ended: even if we are
 * killed, no Spark goes on to swap tables. Java needs the locale for paths that are not ASCII. */
static const char before_command[] = "exec 3<&0 </dev/null\n"
                                     "({ read -r <&3; kill 0; } &)\n"
                                     "exec 3<&-\n"
                                     "export LC_ALL=${LC_ALL:-C.UTF-8}\n";
static const char after_command[] =
    " --conf spark.serializer=org.apache.spark.serializer.KryoSerializer -i \"$1\"";

static int start(char *const *arguments, int input, const char *log, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&actions);
    int code = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    code = code ? code
                : posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                                   0600);
    code = code ? code : posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    /* Other libraries' connections are not the command's to have. */
    code = code ? code : posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    code = code ? code : posix_spawnp(pid, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

static int wait_for(pid_t pid, const atomic_bool *stopping, int *status, struct error *err)
{
    int stopped_ms = 0, how = 0;
    for (; waitpid(pid, &how, WNOHANG) == 0; poll(NULL, 0, POLL_MS))
        if (stopping && *stopping) {
            if (stopped_ms == 0 || stopped_ms > STOP_PATIENCE_MS)
                kill(-pid, stopped_ms ? SIGKILL : SIGTERM);
            stopped_ms += POLL_MS;
        }
    *status = WIFSIGNALED(how) ? SIGNAL_STATUS + WTERMSIG(how) : WEXITSTATUS(how);
    return stopped_ms ? error_copy_stopped(err) : 0;
}

int spark_run(const char *command, const char *script, const char *log, const atomic_bool *stopping,
              int *status, struct error *err)
{
    size_t size = strlen(command);
    while (size > 0 && (isspace((unsigned char)command[size - 1]) || command[size - 1] == '\\'))
        size--;
    struct buffer text = {0};
    buffer_printf(&text, "%s%.*s%s", before_command, (int)size, command, after_command);
    const char *arguments[] = {"bash", "-c", buffer_string(&text), "sparkCustomCommand", script, NULL};
    int ends[2] = {-1, -1};
    pid_t pid = 0;
    int code = text.failed                   ? ENOMEM
               : pipe2(ends, O_CLOEXEC) != 0 ? errno
                                             : start((char *const *)arguments, ends[0], log, &pid);
    buffer_free(&text);
    int outcome = code ? error_set(err, "58000", NULL, "could not start bash for Spark: %s", strerror(code))
                       : wait_for(pid, stopping, status, err);
    for (size_t i = 0; i < COUNT_OF(ends) && ends[i] >= 0; i++)
        close(ends[i]);
    return outcome;
}
