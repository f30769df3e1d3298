/* ingest/assembly/inbox.h: the messages of one partition that have been fetched for one reader. Those that
 * the open epoch has taken stay until it is published, so that undoing it seldom goes back to the log. */
#pragma once

#include "ingest/log/event_log.h"

struct message {
    struct message *next;
    int64_t offset;
    bool after_gap; /* the offset before it is missing, as after compaction */
    struct slice key, value;
    int64_t arrived_us;
};

struct inbox {
    struct inbox_page *first_page, *last_page; /* which hold the messages, in order */
    struct message *first, *head, *last;       /* `head` is the first that has not been taken, or NULL */
    int64_t fetch_offset;                      /* from which the log is wanted */
    int64_t published_offset;                  /* from which a restart would read */
    size_t unread_bytes, unread_events;        /* tombstones are no events */
    size_t taken_bytes;
    bool released; /* some that were taken are gone */
};

static inline struct inbox inbox_from(int64_t offset)
{
    return (struct inbox){.fetch_offset = offset, .published_offset = offset};
}

/* Frees every message. The inbox then wants the log from `offset`. */
void inbox_restart(struct inbox *inbox, int64_t offset);

/* Copies the message. False if memory is short. */
bool inbox_push(struct inbox *inbox, const struct log_item *item, int64_t now_us);
/* The log has nothing more below `offset`. */
void inbox_pass_to(struct inbox *inbox, int64_t offset);
/* Takes the head, which may be freed at once. */
void inbox_take(struct inbox *inbox);

void inbox_commit(struct inbox *inbox);
/* Gives back what was taken. If that is gone, it returns false, and the inbox has restarted. */
bool inbox_undo(struct inbox *inbox);
