/* Messages as frames and back, and the writer's inbox. */
#include "cluster/parts.h"

#include "base/log.h"

#include <stdlib.h>

enum { PIECE_BYTES = 2 << 20, SMALL_FRAME_BYTES = 2048 };

void letters_push(struct letters *letters, struct letter *letter)
{
    letter->next = NULL;
    *(letters->first ? &letters->last->next : &letters->first) = letter;
    letters->last = letter;
}

struct letter *letters_pop(struct letters *letters)
{
    struct letter *letter = letters->first;
    if (letter)
        letters->first = letter->next;
    return letter;
}

void letter_free(struct letter *letter)
{
    message_keep(&letter->message, NULL);
    free(letter);
}

void letters_free(struct letters *letters)
{
    for (struct letter *letter; (letter = letters_pop(letters));)
        letter_free(letter);
}

void message_keep(Peer__Message **slot, struct letter *letter)
{
    if (*slot)
        peer__message__free_unpacked(*slot, NULL);
    *slot = letter ? letter->message : NULL;
    free(letter);
}

Peer__Failure failure_of(const struct error *err)
{
    Peer__Failure failure = PEER__FAILURE__INIT;
    failure.sqlstate = (char *)err->sqlstate;
    failure.message = (char *)err->message;
    failure.hint = (char *)err->hint;
    return failure;
}

int failure_describe(const Peer__Failure *failure, struct error *err)
{
    const char *sqlstate = strlen(failure->sqlstate) == 5 ? failure->sqlstate : "XX000";
    return error_set(err, sqlstate, failure->hint, "%s", failure->message);
}

static void lose_message(struct cluster *cluster)
{
    log_line(LOG_ERROR, "a message between nodes was lost, for want of memory or because it was malformed");
    cluster->is_broken = true;
}

/* Takes over the message, which may be NULL. */
static void deliver(struct cluster *cluster, size_t from, Peer__Message *message)
{
    struct letter *letter = message ? malloc(sizeof *letter) : NULL;
    if (!letter) {
        message_keep(&message, NULL);
        lose_message(cluster);
        return;
    }
    *letter = (struct letter){.from = from, .message = message};
    pthread_mutex_lock(&cluster->mutex);
    bool was_empty = !cluster->inbox.first;
    letters_push(&cluster->inbox, letter);
    pthread_mutex_unlock(&cluster->mutex);
    if (was_empty)
        cluster->host.wake_writer(cluster->host.self);
}

/* Only the writer sends messages so long, so pieces of two never mix. */
static void post_pieces(struct cluster *cluster, uint64_t view_number, size_t member, struct slice frame)
{
    for (size_t done = 0; done < frame.size; done += PIECE_BYTES / 2) {
        bool last = frame.size - done <= PIECE_BYTES / 2;
        struct slice piece = slice_of(frame.data + done, last ? frame.size - done : PIECE_BYTES / 2);
        post_in_view(cluster, view_number, NO_MEMBER, member,
                     &MESSAGE(PIECE, .data = field_of(piece), .flag = last));
    }
}

void post_in_view(struct cluster *cluster, uint64_t view_number, size_t self, size_t member,
                  Peer__Message *message)
{
    uint8_t space[SMALL_FRAME_BYTES];
    struct buffer frame = buffer_over(space, sizeof space);
    message->view = view_number;
    uint8_t *bytes = buffer_reserve(&frame, peer__message__get_packed_size(message));
    frame.size = bytes ? peer__message__pack(message, bytes) : 0;
    if (!bytes)
        lose_message(cluster);
    else if (member == self)
        deliver(cluster, self, peer__message__unpack(NULL, frame.size, frame.data));
    else if (frame.size > PIECE_BYTES)
        post_pieces(cluster, view_number, member, buffer_slice(&frame));
    else
        cluster->host.send(cluster->host.self, view_number, member, buffer_slice(&frame));
    buffer_free(&frame);
}

void post(struct cluster *cluster, size_t member, Peer__Message *message)
{
    post_in_view(cluster, cluster->work_view.number, cluster->work_place, member, message);
}

void post_to_others(struct cluster *cluster, Peer__Message *message)
{
    for (size_t member = 0; member < cluster->work_view.count; member++)
        if (member != cluster->work_place)
            post(cluster, member, message);
}

/* Returns false if the message is malformed. */
static bool answer_at_once(struct cluster *cluster, size_t from, const Peer__Message *message)
{
    switch (message->kind) {
    case PEER__KIND__GET:
        return home_take_get(cluster, from, message);
    case PEER__KIND__PUT:
        return sharer_take_put(cluster, from, message);
    case PEER__KIND__INV:
        sharer_take_inv(cluster, from, message);
        return true;
    case PEER__KIND__BEAT:
    case PEER__KIND__BEAT_ACK:
        return beat_receive(cluster, from, message);
    case PEER__KIND__FRAGMENT:
        fragments_take_request(cluster, from, message);
        return true;
    case PEER__KIND__ROWS:
        fragments_take_rows(cluster, from, message);
        return true;
    case PEER__KIND__CANCEL:
        fragments_cancel(cluster, from, message->request);
        return true;
    default:
        return false;
    }
}

bool cluster_receive(struct cluster *cluster, size_t member, struct slice frame)
{
    Peer__Message *message = peer__message__unpack(NULL, frame.size, frame.data);
    if (!message)
        return false;
    bool is_sound = message->kind > PEER__KIND__UNKNOWN && message->kind <= PEER__KIND__PIECE;
    if (is_sound && message->view == cluster->view.number && member < cluster->view.count) {
        if (message->kind >= PEER__KIND__CHANGES) {
            deliver(cluster, member, message);
            return true;
        }
        is_sound = answer_at_once(cluster, member, message);
    }
    message_keep(&message, NULL);
    return is_sound;
}

/* Returns whether the letter now holds the whole message. */
static bool add_piece(struct cluster *cluster, struct letter *letter)
{
    struct buffer *pieces = &cluster->pieces[letter->from];
    buffer_append(pieces, letter->message->data.data, letter->message->data.len);
    if (!letter->message->flag)
        return false;
    message_keep(&letter->message, NULL);
    letter->message = pieces->failed ? NULL : peer__message__unpack(NULL, pieces->size, pieces->data);
    buffer_free(pieces);
    if (!letter->message)
        lose_message(cluster);
    return letter->message != NULL;
}

struct letter *post_take(struct cluster *cluster)
{
    for (;;) {
        pthread_mutex_lock(&cluster->mutex);
        bool is_current = cluster->view.number == cluster->work_view.number;
        struct letter *letter = is_current ? letters_pop(&cluster->inbox) : NULL;
        pthread_mutex_unlock(&cluster->mutex);
        if (!letter || (letter->message->view == cluster->work_view.number &&
                        (letter->message->kind != PEER__KIND__PIECE || add_piece(cluster, letter))))
            return letter;
        letter_free(letter);
    }
}
