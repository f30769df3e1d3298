#include "ingest/assembly/inbox.h"

#include <stdlib.h>

enum { TAKEN_MAX_BYTES = 4 << 20 };

static size_t bytes_of(const struct message *message)
{
    return sizeof *message + message->key.size + message->value.size;
}

static void free_taken(struct inbox *inbox)
{
    while (inbox->first != inbox->head) {
        struct message *message = inbox->first;
        inbox->first = message->next;
        free(message);
    }
    inbox->taken_bytes = 0;
}

void inbox_restart(struct inbox *inbox, int64_t offset)
{
    inbox->head = NULL;
    free_taken(inbox);
    *inbox = inbox_from(offset);
}

static struct slice copy_to(uint8_t *to, struct slice bytes)
{
    if (bytes.size > 0)
        memcpy(to, bytes.data, bytes.size);
    return slice_of(to, bytes.size);
}

static void count_unread(struct inbox *inbox, const struct message *message)
{
    inbox->unread_bytes += bytes_of(message);
    inbox->unread_events += message->value.size > 0;
}

bool inbox_push(struct inbox *inbox, const struct log_item *item, int64_t now_us)
{
    struct message *message = malloc(sizeof *message + item->key.size + item->value.size);
    if (!message)
        return false;
    uint8_t *bytes = (uint8_t *)(message + 1);
    *message = (struct message){.offset = item->offset,
                                .after_gap = item->offset > inbox->fetch_offset && item->offset > 0,
                                .key = copy_to(bytes, item->key),
                                .value = copy_to(bytes + item->key.size, item->value),
                                .arrived_us = now_us};
    *(inbox->first ? &inbox->last->next : &inbox->first) = message;
    inbox->last = message;
    if (!inbox->head)
        inbox->head = message;
    inbox->fetch_offset = item->offset + 1;
    count_unread(inbox, message);
    return true;
}

void inbox_pass_to(struct inbox *inbox, int64_t offset)
{
    if (offset <= inbox->fetch_offset)
        return;
    inbox->fetch_offset = offset;
    if (!inbox->first && !inbox->released)
        inbox->published_offset = offset;
}

void inbox_take(struct inbox *inbox)
{
    const struct message *message = inbox->head;
    inbox->head = message->next;
    inbox->unread_bytes -= bytes_of(message);
    inbox->unread_events -= message->value.size > 0;
    inbox->taken_bytes += bytes_of(message);
    if (inbox->taken_bytes > TAKEN_MAX_BYTES)
        inbox->released = true;
    if (inbox->released)
        free_taken(inbox);
}

void inbox_commit(struct inbox *inbox)
{
    free_taken(inbox);
    inbox->released = false;
    inbox->published_offset = inbox->head ? inbox->head->offset : inbox->fetch_offset;
}

bool inbox_undo(struct inbox *inbox)
{
    if (inbox->released) {
        inbox_restart(inbox, inbox->published_offset);
        return false;
    }
    for (const struct message *message = inbox->first; message != inbox->head; message = message->next)
        count_unread(inbox, message);
    inbox->head = inbox->first;
    inbox->taken_bytes = 0;
    return true;
}
