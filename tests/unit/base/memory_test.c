#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"
#include "check.h"

static void test_arena_budget(void)
{
    struct budget budget = {.limit_bytes = 100000};
    struct arena arena = {.budget = &budget};
    CHECK(arena_alloc(&arena, 0), "an empty allocation succeeds");
    size_t taken = 0;
    for (uint8_t *memory; (memory = arena_alloc(&arena, 99)); taken += 99) {
        CHECK((uintptr_t)memory % ARENA_ALIGN == 0, "allocations are aligned");
        memset(memory, 1, 99);
    }
    CHECK(taken > 40000 && taken <= budget.limit_bytes, "the budget bounds an arena");
    CHECK(!arena_array(&arena, SIZE_MAX, 2), "an overflowing size is refused");
    arena_reset(&arena);
    CHECK(arena_alloc(&arena, 50000), "a reset gives the budget back");
    arena_free(&arena);
    CHECK(budget.used_bytes == 0, "freeing gives all of it back");
}

static void test_pool(void)
{
    enum { POOL_BYTES = 16 << 20 };
    struct budget one = {.limit_bytes = SIZE_MAX, .is_pooled = true}, other = one,
                  apart = {.limit_bytes = SIZE_MAX};
    budget_pool_set_limit(POOL_BYTES);
    CHECK(budget_charge(&one, BUDGET_ALLOWANCE_BYTES) && budget_pool_used_bytes() == 0,
          "the allowance is outside the pool");
    CHECK(budget_charge(&one, POOL_BYTES) && !budget_charge(&one, 1), "one budget may take the pool");
    CHECK(!budget_charge(&other, BUDGET_SMALL_BYTES + 1) && other.was_crowded_out, "another is then refused");
    CHECK(budget_charge(&other, BUDGET_SMALL_BYTES), "unless it is small");
    CHECK(budget_charge(&apart, POOL_BYTES), "or is not pooled");
    budget_leave_pool(&other);
    budget_release(&other, BUDGET_SMALL_BYTES);
    budget_release(&one, 1);
    budget_release(&one, one.used_bytes);
    CHECK(budget_pool_used_bytes() == 0, "the pool gets back what it gave");
}

static void test_buffer_and_reader(void)
{
    uint8_t space[4];
    struct buffer buffer = buffer_over(space, sizeof space);
    buffer_append_be32(&buffer, 7);
    buffer_append_varint(&buffer, UINT64_MAX);
    buffer_printf(&buffer, "%s%c", "text", 0);
    struct reader reader = reader_of(buffer_slice(&buffer));
    CHECK(reader_be32(&reader) == 7, "contents survive the move to the heap");
    CHECK(reader_varint(&reader) == UINT64_MAX, "the longest varint reads back");
    CHECK(strcmp(reader_string(&reader), "text") == 0 && reader_finished(&reader), "a string reads back");
    CHECK(reader_be64(&reader) == 0 && reader.failed, "reading past the end fails");
    CHECK(!buffer_reserve(&buffer, BUFFER_MAX_BYTES) && buffer.failed, "a buffer has a limit");
    buffer_free(&buffer);
}

static void test_long_message(void)
{
    struct buffer text = {0};
    for (int i = 0; i < 200; i++)
        buffer_append_string(&text, "é");
    struct error err;
    error_describe(&err, "22000", NULL, "%s", buffer_string(&text));
    CHECK(strlen(err.message) == 254, "a message is cut between characters");
    buffer_free(&text);
}

static void test_prefixes_and_quotes(void)
{
    struct slice text = slice_without_bom(slice_of_string("\xef\xbb\xbfk=]v]"));
    CHECK(slice_without_bom(slice_of_string("\xef\xbb")).size == 2, "part of a byte order mark stays");
    CHECK(!slice_take_prefix(&text, slice_of_string("k=]v]!")) && text.size == 5,
          "a longer text is no prefix");
    CHECK(slice_take_prefix(&text, slice_of_string("k=")), "the prefix follows the mark");
    struct buffer quoted = {0};
    buffer_append_quoted(&quoted, '[', ']', text);
    CHECK(strcmp(buffer_string(&quoted), "[]]v]]]") == 0, "closing quotes are doubled");
    buffer_free(&quoted);
}

int main(void)
{
    test_arena_budget();
    test_pool();
    test_buffer_and_reader();
    test_long_message();
    test_prefixes_and_quotes();
    return 0;
}
