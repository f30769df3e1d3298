#include "ingest/log/frames.h"
#include "support.h"

#include <signal.h>
#include <sys/resource.h>

static const char *const payloads[] = {"first", "", "a third and longer record", "last"};

static struct path path;
static struct buffer whole;
static uint64_t ends[COUNT_OF(payloads)];

static void write_sample(void)
{
    struct frame_file file;
    struct error err;
    CHECK_OK(frames_open(&file, path.text, FRAMES_CONTROL, FRAMES_APPEND, &err), err);
    for (size_t i = 0; i < COUNT_OF(payloads); i++) {
        CHECK_OK(frames_append(&file, slice_of_string(payloads[i]), &err), err);
        ends[i] = file.position;
    }
    frames_close(&file);
    whole = file_read(path.text);
}

/* Opens the file and reads as far as it can. Returns how many of the payloads were there. */
static size_t read_sample(struct frame_file *file, int *status, struct error *err)
{
    size_t count = 0;
    CHECK_OK(frames_open(file, path.text, FRAMES_CONTROL, FRAMES_APPEND, err), *err);
    for (struct slice payload; (*status = frames_next(file, &payload, err)) > 0; count++)
        CHECK(count < COUNT_OF(payloads) && slice_equal(payload, slice_of_string(payloads[count])),
              "only what was written is read, in order");
    return count;
}

static void check_recovers(size_t expected_count)
{
    struct frame_file file;
    struct error err;
    int status;
    CHECK(read_sample(&file, &status, &err) == expected_count && status == 0, "the whole frames are read");
    CHECK_OK(frames_cut_tail(&file, &err), err);
    for (size_t i = expected_count; i < COUNT_OF(payloads); i++)
        CHECK_OK(frames_append(&file, slice_of_string(payloads[i]), &err), err);
    frames_close(&file);
    struct buffer mended = file_read(path.text);
    CHECK(slice_equal(buffer_slice(&mended), buffer_slice(&whole)), "writing on gives the same file");
    buffer_free(&mended);
}

static void test_cut_at_every_byte(void)
{
    for (size_t size = 0, count = 0; size <= whole.size; size++) {
        count += size == ends[count];
        file_write(path.text, slice_of(whole.data, size));
        check_recovers(count);
    }
}

static void test_zeros_after_a_power_failure(void)
{
    static uint8_t contents[10000];
    file_write(path.text, slice_of(contents, sizeof contents));
    check_recovers(0);
    memcpy(contents, whole.data, ends[1]);
    file_write(path.text, slice_of(contents, sizeof contents));
    check_recovers(2);
}

static void test_every_flipped_bit_is_reported(void)
{
    for (size_t bit = 0; bit < whole.size * 8; bit++) {
        struct frame_file file;
        struct error err;
        int status;
        whole.data[bit / 8] ^= 1U << bit % 8;
        file_write(path.text, buffer_slice(&whole));
        whole.data[bit / 8] ^= 1U << bit % 8;
        read_sample(&file, &status, &err);
        CHECK(status == -1 && error_is(&err, bit / 8 == 7 ? "0A000" : "XX001"),
              "damage never passes for the end");
        CHECK(strstr(err.message, path.text), "the file is named");
        frames_close(&file);
    }
}

static void test_reader_sees_a_torn_tail_replaced(void)
{
    struct frame_file file;
    struct error err;
    struct slice payload;
    int status;
    struct buffer torn = {0};
    buffer_append(&torn, whole.data, ends[0]);
    buffer_append(&torn, whole.data + ends[1], 20);
    file_write(path.text, buffer_slice(&torn));
    CHECK(read_sample(&file, &status, &err) == 1 && status == 0, "the reader waits before the tail");
    check_recovers(1);
    CHECK(frames_next(&file, &payload, &err) == 1 && payload.size == 0, "it goes on with the new frame");
    frames_close(&file);
    buffer_free(&torn);
}

static void test_failed_write_leaves_nothing(void)
{
    struct frame_file file;
    struct error err;
    struct rlimit before;
    int status;
    file_write(path.text, slice_of(whole.data, ends[1]));
    read_sample(&file, &status, &err);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ends[1] + 20, before.rlim_max});
    status = frames_append_durably(&file, slice_of_string(payloads[2]), &err);
    setrlimit(RLIMIT_FSIZE, &before);
    CHECK(status == -1 && error_is(&err, "53100"), "a write with no room fails as a full disk");
    struct buffer left = file_read(path.text);
    CHECK(left.size == ends[1], "the part that was written is taken back");
    CHECK_OK(frames_append_durably(&file, slice_of_string(payloads[2]), &err), err);
    frames_close(&file);
    check_recovers(3);
    buffer_free(&left);
}

int main(void)
{
    struct path folder = scratch_create();
    path = path_in(&folder, "sample.log");
    write_sample();
    test_cut_at_every_byte();
    test_zeros_after_a_power_failure();
    test_every_flipped_bit_is_reported();
    test_reader_sees_a_torn_tail_replaced();
    test_failed_write_leaves_nothing();
    buffer_free(&whole);
    scratch_remove(&folder);
    return 0;
}
