#include "client/clone/source.h"

#include "base/files.h"
#include "base/log.h"
#include "client/clone/terminal.h"
#include "client/verb.h"
#include "clone/follow/follow.h"
#include "ingest/wake.h"
#include "types/collation.h"

#include <signal.h>
#include <unistd.h>

static const char default_prefix[] = "source";

static int configure(struct node_config *config, const struct source_flags *flags, struct arena *arena,
                     struct follow_options *options, struct error *err)
{
    struct ingest_options *ingest = &config->ingest;
    if (config->cluster.etcd.urls)
        return error_set(
            err, "0A000",
            "Run `ectype clone SOURCE kafka://BROKERS/PREFIX --follow`, and give the nodes --topic-prefix.",
            "--source is for a lone node");
    if (ingest->transaction_topic)
        return error_set(err, "22023", NULL, "--source writes its own transaction topic");
    if (terminal_read_url(flags->url, "--source", arena, &options->source, err) != 0)
        return -1;
    ingest->topic_prefix = ingest->topic_prefix ? ingest->topic_prefix : default_prefix;
    if (ingest->kafka_brokers) {
        options->target =
            (struct location){"kafka", ingest->kafka_brokers, .path = ingest->topic_prefix,
                              .options = ingest->kafka_options, .option_count = ingest->kafka_option_count};
        return 0;
    }
    struct buffer text = {0};
    const char **option = arena_alloc(arena, sizeof *option);
    if (!option)
        return error_no_memory(err);
    buffer_printf(&text, "prefix=%s", ingest->topic_prefix);
    options->target =
        (struct location){"log", .path = ingest->data_folder, .options = option, .option_count = 1};
    return (*option = buffer_keep(&text, arena, err)) ? 0 : -1;
}

/* The node starts after the first copy, so that it has every table when it says that it is ready. */
static int make_first_copy(struct node_config *config, const struct source_flags *flags,
                           struct follow_options options, struct error *err)
{
    char locale[128];
    struct progress_display display = {0};
    options.report = progress_show;
    options.context = &display;
    int lock = folder_lock(config->ingest.data_folder, err);
    if (lock < 0)
        return -1;
    int status = follow_begin(&options, locale, sizeof locale, err);
    close(lock);
    if (status != 0)
        return -1;
    if (flags->has_collation || !locale[0])
        return 0;
    const struct collation *collation = collation_find(locale, err);
    if (collation)
        config->collation = collation;
    else if (!flags->allows_loss)
        return -1;
    else
        log_line(LOG_WARNING, "text may sort otherwise than at the source: %s. %s", err->message, err->hint);
    return 0;
}

static void *follow(void *options)
{
    follow_run(options);
    return NULL;
}

int serve_source(struct node_config *config, const struct source_flags *flags, char **argv)
{
    struct arena arena = {0};
    struct error err;
    atomic_bool stopping = false;
    struct follow_options options = {.tables = flags->tables,
                                     .slot = flags->slot,
                                     .worker_count = terminal_default_workers(),
                                     .sets_identity = true,
                                     .allows_loss = flags->allows_loss,
                                     .stopping = &stopping};
    pthread_t thread;
    int status = EXIT_DONE;
    terminal_hide_passwords(argv);
    signal(SIGPIPE, SIG_IGN);
    if (configure(config, flags, &arena, &options, &err) != 0) {
        status = EXIT_USAGE;
    } else if (make_first_copy(config, flags, options, &err) != 0 ||
               wake_start_thread(&thread, "ectype-source", follow, &options, &err) != 0) {
        status = EXIT_FAILED;
    } else {
        status = node_run(config, &err) == 0 ? EXIT_DONE : EXIT_FAILED;
        stopping = true;
        pthread_join(thread, NULL);
    }
    arena_free(&arena);
    return status == EXIT_DONE ? status : verb_fail("serve", &err, (enum exit_status)status);
}
