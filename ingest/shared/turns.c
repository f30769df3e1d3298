#include "ingest/shared/turns.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/members_error.h"
#include "ingest/shared/errand.h"
#include "ingest/shared/news.h"
#include "ingest/shared/take_over.h"

enum { RETRY_US = 500000, COMPLAIN_EVERY_US = 30000000, NEWS_EVERY_US = 50000 };

static int check_running(void *context, struct error *err)
{
    const struct turns *turns = context;
    return turns->stopping ? error_set(err, "57P01", NULL, "the node is shutting down") : 0;
}

static int check_term(void *context, struct error *err)
{
    const struct turns *turns = context;
    const struct epoch_sink *sink = turns->writer->sink;
    return sink->term(sink->self) != turns->term ? error_members_changed(err) : check_running(context, err);
}

static void hear(void *context, struct slice new_state, struct slice news)
{
    struct turns *turns = context;
    struct progress progress;
    if (take_over_read_progress(new_state, &progress))
        status_set_progress(turns->status, &progress);
    if (news_read(news, turns->status))
        turns->is_ready = true;
}

int turns_open(struct turns *turns, struct writer *writer, const struct ingest_options *options,
               struct error *err)
{
    turns->writer = writer;
    options->cluster->listen(options->cluster->self, hear, turns);
    if (!(turns->status = status_create(err)))
        return -1;
    writer->control.topics = control_topics_open(options, (struct interruption){check_term, turns},
                                                 (struct interruption){check_running, turns}, err);
    return writer->control.topics ? 0 : -1;
}

void turns_close(struct turns *turns)
{
    if (turns->status)
        status_destroy(turns->status);
}

static void tell_news(struct turns *turns, bool caught_up)
{
    const struct epoch_sink *sink = turns->writer->sink;
    struct buffer news = {0};
    news_write(turns->writer->status, &turns->told, &news);
    if (!turns->has_told_ready && (caught_up || turns->is_ready)) {
        news_write_ready(&news);
        turns->has_told_ready = true;
    }
    if (!news.failed)
        sink->tell(sink->self, buffer_slice(&news));
    buffer_free(&news);
    turns->news_due_us = clock_monotonic_us() + NEWS_EVERY_US;
}

/* Returns whether there was any. A session that is answered finds the views up to date. */
static bool answer_finished(struct turns *turns)
{
    bool answered = false;
    for (struct request *request; (request = writer_take_finished(turns->writer, false)); answered = true) {
        tell_news(turns, false);
        errand_finish(turns->writer->sink, request);
    }
    return answered;
}

void turns_end(struct turns *turns)
{
    struct writer *writer = turns->writer;
    turns->is_leading = false;
    for (struct request *request; (request = writer->waiting);) {
        writer->waiting = request->next;
        if (request->status == 0)
            request->status = error_members_changed(request->err);
        errand_finish(writer->sink, request);
    }
    writer_stand_down(writer);
}

/* Sessions are told why nothing can be done, rather than kept waiting. */
static void try_to_take_over(struct turns *turns)
{
    struct error err;
    turns->is_leading = take_over(turns->writer, &err) == 0;
    if (turns->is_leading || error_ends_term(&err))
        return;
    int64_t now_us = clock_monotonic_us();
    turns->retry_us = now_us + RETRY_US;
    if (now_us >= turns->quiet_until_us) {
        turns->quiet_until_us = now_us + COMPLAIN_EVERY_US;
        log_line(LOG_ERROR, "the sequencer cannot go on with the logs, and tries again: %s%s%s", err.message,
                 err.hint[0] ? ". " : "", err.hint);
    }
    for (struct request *request; (request = errand_take(turns->writer->sink));) {
        request->status = -1;
        *request->err = err;
        errand_finish(turns->writer->sink, request);
    }
}

/* Returns whether there may be more to do. */
static bool lead(struct turns *turns, bool caught_up)
{
    struct writer *writer = turns->writer;
    struct request *request = writer->half ? NULL : errand_take(writer->sink);
    if (request)
        writer_run_request(writer, request);
    bool busy = answer_finished(turns) || request;
    if (!writer->is_stale)
        busy |= writer_step(writer);
    busy |= answer_finished(turns);
    if (clock_monotonic_us() >= turns->news_due_us || (caught_up && !turns->has_told_ready))
        tell_news(turns, caught_up);
    return busy || writer->is_stale;
}

int64_t turns_take(struct turns *turns, bool caught_up)
{
    struct writer *writer = turns->writer;
    const struct epoch_sink *sink = writer->sink;
    int64_t due_us = sink->work(sink->self);
    uint64_t term = sink->term(sink->self);
    if (term != turns->term) {
        turns_end(turns);
        turns->term = term;
        turns->told.sources = turns->told.rejects = 0; /* Newcomers have heard nothing. */
        turns->has_told_ready = false;
        turns->retry_us = 0;
        return 0;
    }
    if (term && (!turns->is_leading || writer->is_stale)) {
        if (turns->is_leading)
            turns_end(turns);
        if (clock_monotonic_us() >= turns->retry_us)
            try_to_take_over(turns);
        return turns->is_leading ? 0 : due_us;
    }
    if (term && lead(turns, caught_up))
        return 0;
    return term && turns->news_due_us < due_us ? turns->news_due_us : due_us;
}
