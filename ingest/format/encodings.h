/* ingest/format/encodings.h: the ways in which events write bytes as text. Bad input fails with 22P02. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum base64_alphabet { BASE64_STANDARD, BASE64_URL_SAFE };

/* It must have its padding. */
bool is_base64(struct slice text, enum base64_alphabet alphabet);
void base64_append(struct slice bytes, struct buffer *out);

/* The bytes are in `arena`. */
int bytes_from_base64(struct slice text, enum base64_alphabet alphabet, struct arena *arena,
                      struct slice *bytes, struct error *err);
int bytes_from_hex(struct slice text, struct arena *arena, struct slice *bytes, struct error *err);
/* From UTF-8 with one character, up to U+00FF, for each byte. */
int bytes_from_latin1(struct slice text, struct arena *arena, struct slice *bytes, struct error *err);
