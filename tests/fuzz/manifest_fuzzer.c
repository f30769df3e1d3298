/* A checkpoint's manifest, as it is once its checksum has passed. */
#include "fuzzer.h"

#include "ingest/checkpoint/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct manifest manifest = {0}, again = {0};
    struct buffer bytes = {0};
    struct error err;
    if (manifest_decode(slice_of(data, size), &manifest, &err) == 0) {
        manifest_encode(&manifest, &bytes);
        assert(manifest_decode(buffer_slice(&bytes), &again, &err) == 0 && again.epoch == manifest.epoch);
    }
    buffer_free(&bytes);
    manifest_free(&manifest);
    manifest_free(&again);
    return 0;
}
