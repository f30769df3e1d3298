/* What peers send. The first byte chooses: F for frames, R for a control record, N for news, and otherwise a
 * conversation with a node of three, which is the sequencer if the byte is S. Each message of that comes
 * after its sender's place and its size. */
#include "fuzzer.h"

#include "base/log.h"
#include "cluster/cluster.h"
#include "ingest/control/record.h"
#include "ingest/shared/news.h"
#include "server/peer/frame.h"
#include "storage/table/posted.h"

enum { MAX_BODY_BYTES = 1000, MEMBERS = 3, FIRST_MEMBER_ID = 11, STORE_BYTES = 64 << 20, TURN_US = 1000 };

struct conversation {
    struct reader input;
    struct cluster *cluster;
    size_t place;
    int64_t now_us;
};

__typeof__(row_change_here) __wrap_row_change_here, __real_row_change_here;

/* An index makes a node decode the row, whose bytes it trusts. */
int __wrap_row_change_here(struct transaction *transaction, const struct table *table,
                           const struct shard_range *range, enum row_action action, const struct value *row)
{
    return table_all_index_count(table) > 0 ? 0
                                            : __real_row_change_here(transaction, table, range, action, row);
}

static void read_frames(struct slice bytes)
{
    struct frame frame;
    size_t taken;
    for (; !frame_read(bytes, MAX_BODY_BYTES, &frame, &taken) && taken <= bytes.size;
         bytes = slice_after(bytes, taken))
        assert(frame.body.size <= MAX_BODY_BYTES && frame.body.data + frame.body.size == bytes.data + taken);
}

static void read_record(struct slice bytes)
{
    struct arena arena = {0};
    struct buffer again = {0};
    struct control_record record;
    if (control_record_decode(bytes, &arena, &record))
        control_record_encode(&record, &again);
    buffer_free(&again);
    arena_free(&arena);
}

static void read_news(struct slice bytes)
{
    struct status *status = status_create(&(struct error){0});
    news_read(bytes, status);
    status_destroy(status);
}

static bool hear_next(struct conversation *conversation)
{
    size_t from = reader_byte(&conversation->input) % MEMBERS;
    struct slice message = reader_sized(&conversation->input);
    conversation->now_us += TURN_US;
    if (conversation->input.failed)
        cluster_interrupt(conversation->cluster);
    else if (from != conversation->place)
        cluster_receive(conversation->cluster, from, message);
    return !conversation->input.failed;
}

static void wait_as_writer(void *self, int64_t deadline_us)
{
    (void)deadline_us;
    hear_next(self);
}

static int64_t now_us(void *self)
{
    return ((struct conversation *)self)->now_us;
}

static uint64_t new_id(void *self)
{
    return FIRST_MEMBER_ID + ((struct conversation *)self)->place;
}

static void drop_frame(void *self, uint64_t view_number, size_t member, struct slice frame)
{
    (void)self, (void)view_number, (void)frame;
    assert(member < MEMBERS);
}

static void enrol(void *self, const struct member *member)
{
    (void)self, (void)member;
}

static void make_links(void *self, const struct cluster_view *view, size_t place)
{
    (void)self, (void)view, (void)place;
}

static void wake_writer(void *self)
{
    (void)self;
}

static void published(void *self, struct slice new_state, struct slice news)
{
    (void)self, (void)new_state, (void)news;
}

static int save(void *self, uint64_t epoch, struct slice state, struct error *err)
{
    (void)self, (void)epoch, (void)state;
    return error_set(err, "58030", NULL, "there is no disk");
}

static void keep(void *self, uint64_t newest, uint64_t previous)
{
    (void)self, (void)newest, (void)previous;
}

static size_t list(void *self, struct arena *arena, struct holding **holdings)
{
    (void)self, (void)arena;
    *holdings = NULL;
    return 0;
}

static int load(void *self, uint64_t epoch, struct transaction *transaction, struct error *err)
{
    (void)self, (void)epoch, (void)transaction, (void)err;
    return 0;
}

static void converse(struct reader input, size_t place)
{
    static const struct cluster_view view = {
        1,
        false,
        2,
        MEMBERS,
        {{FIRST_MEMBER_ID, "a"}, {FIRST_MEMBER_ID + 1, "b"}, {FIRST_MEMBER_ID + 2, "c"}}};
    struct conversation conversation = {input, NULL, place, TURN_US};
    struct cluster_host host = {&conversation,
                                now_us,
                                drop_frame,
                                new_id,
                                enrol,
                                .link = make_links,
                                .wake_writer = wake_writer,
                                .wait_as_writer = wait_as_writer,
                                .published = published,
                                .save = save,
                                .keep = keep,
                                .list = list,
                                .load = load};
    struct cluster_options options = {view.members[place], 2, 64 << 10, 16 << 10};
    struct error err;
    struct store *store = store_create(STORE_BYTES, &err);
    conversation.cluster = cluster_create(store, &options, &host, &err);
    cluster_hear_etcd(conversation.cluster, &view, view.members, MEMBERS);
    do
        cluster_work(conversation.cluster);
    while (hear_next(&conversation));
    cluster_destroy(conversation.cluster);
    store_destroy(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level((enum log_level)(LOG_ERROR + 1));
    struct reader input = reader_of(slice_of(data, size));
    uint8_t choice = reader_byte(&input);
    if (choice == 'F')
        read_frames(input.rest);
    else if (choice == 'R')
        read_record(input.rest);
    else if (choice == 'N')
        read_news(input.rest);
    else
        converse(input, choice != 'S');
    return 0;
}
