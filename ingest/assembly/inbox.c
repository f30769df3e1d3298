#include "ingest/assembly/inbox.h"

#include <stdalign.h>
#include <stdlib.h>

enum { TAKEN_MAX_BYTES = 4 << 20, PAGE_BYTES = 32 << 10, PREFETCH_STEP = 64, PREFETCH_MAX_BYTES = 4096 };

/* Messages lie one after another, so that the CPU reads ahead and few blocks are allocated. */
struct inbox_page {
    struct inbox_page *next;
    size_t used, capacity;
    alignas(struct message) uint8_t bytes[];
};

static size_t bytes_of(const struct message *message)
{
    return sizeof *message + message->key.size + message->value.size;
}

static struct message *allocate_message(struct inbox *inbox, size_t size)
{
    struct inbox_page *page = inbox->last_page;
    size += -size % alignof(struct message);
    if (!page || page->capacity - page->used < size) {
        size_t capacity = size > PAGE_BYTES - sizeof *page ? size : PAGE_BYTES - sizeof *page;
        if (!(page = malloc(sizeof *page + capacity)))
            return NULL;
        *page = (struct inbox_page){.capacity = capacity};
        *(inbox->last_page ? &inbox->last_page->next : &inbox->first_page) = page;
        inbox->last_page = page;
    }
    page->used += size;
    return (void *)(page->bytes + page->used - size);
}

static bool page_holds(const struct inbox_page *page, const struct message *message)
{
    return (uintptr_t)message - (uintptr_t)page->bytes < page->used;
}

static void free_taken(struct inbox *inbox)
{
    for (struct inbox_page *page; (page = inbox->first_page) && !page_holds(page, inbox->head);) {
        inbox->first_page = page->next;
        free(page);
    }
    if (!inbox->first_page)
        inbox->last_page = NULL;
    inbox->first = inbox->head;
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
    struct message *message = allocate_message(inbox, sizeof *message + item->key.size + item->value.size);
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

/* A message has mostly left the CPU's cache by its turn. The one after this is likely to be as long. */
static void prefetch_successor(const struct message *message)
{
    size_t size = bytes_of(message) < PREFETCH_MAX_BYTES ? bytes_of(message) : PREFETCH_MAX_BYTES;
    for (size_t offset = 0; message->next && offset < size + PREFETCH_STEP; offset += PREFETCH_STEP)
        __builtin_prefetch((const char *)message->next + offset);
}

void inbox_take(struct inbox *inbox)
{
    const struct message *message = inbox->head;
    inbox->head = message->next;
    if (inbox->head)
        prefetch_successor(inbox->head);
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
