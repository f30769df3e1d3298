/* What `ectype replicate` reads, by the first byte: J for a job file, which is never run; M for a manifest; T
 * for the table in one, which is given its checksum; and S for the record in a seed, likewise. */
#include "fuzzer.h"

#include "clone/replicate/filter.h"
#include "clone/replicate/job.h"
#include "ingest/seed/seed.h"

#include <inttypes.h>
#include <xxhash.h>

/* One that is read must be written so that it reads again. */
static void read_manifest(struct slice text, struct arena *arena)
{
    struct replica_manifest manifest, again;
    struct buffer written = {0};
    struct error err;
    if (replica_manifest_read(text, arena, &manifest, &err) != 0)
        return;
    replica_manifest_write(&manifest, &written);
    assert(replica_manifest_read(buffer_slice(&written), arena, &again, &err) == 0);
    assert(again.partition_count == manifest.partition_count);
    for (size_t i = 0; i < manifest.partition_count; i++)
        filter_takes("k > 1 or k is null", &manifest, &manifest.partitions[i], &err);
    buffer_free(&written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = size > 0 ? slice_of(data + 1, size - 1) : slice_of("", 0);
    struct replicate_job job = {0};
    struct buffer whole = {0};
    struct error err;
    uint8_t kind = size > 0 ? data[0] : 'J';
    uint64_t checksum = XXH3_64bits(input.data, input.size);
    if (kind == 'T') {
        buffer_printf(
            &whole,
            "{\"format\":\"ectype-table\",\"version\":1,\"xxh3\":\"%016" PRIx64 "\",\"table\":", checksum);
        buffer_append(&whole, input.data, input.size);
        buffer_append_byte(&whole, '}');
        read_manifest(buffer_slice(&whole), &job.arena);
    } else if (kind == 'S') {
        buffer_append(&whole, input.data, input.size);
        buffer_append_be64(&whole, checksum);
        seed_decode(buffer_slice(&whole), &job.arena, &err);
    } else if (kind == 'M') {
        read_manifest(input, &job.arena);
    } else {
        replicate_job_read(input, &job, &err);
    }
    replicate_job_free(&job);
    buffer_free(&whole);
    return 0;
}
