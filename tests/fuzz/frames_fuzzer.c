/* The framing between peers. The messages inside are protobuf-c's to parse. */
#include "fuzzer.h"

#include "server/peer/frame.h"

enum { MAX_BODY_BYTES = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame frame;
    size_t taken;
    for (; !frame_read(slice_of(data, size), MAX_BODY_BYTES, &frame, &taken) && taken <= size;
         data += taken, size -= taken)
        assert(frame.body.size <= MAX_BODY_BYTES && frame.body.data + frame.body.size == data + taken);
    return 0;
}
