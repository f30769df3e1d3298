/* tests/fuzz/fuzzer.h: what libFuzzer calls. Where a fuzzer has choices, the input's first bytes make them.
 */
#pragma once

#include "base/reader.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
