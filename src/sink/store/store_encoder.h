/* Turns packed records into blocks on other threads, and commits those in order. A block that is
 * being synced holds up no other's encoding. All calls are for one thread. */
#pragma once

#include "sink/store/block/block.h"

/* Called on another thread, for one block at a time. After a failure it is not called again. */
typedef bool store_committer(void *context, struct slice block, struct slice notes,
                             struct error *error);

struct store_encoder;

/* Each of the `threads` takes about two blocks' worth of memory. */
struct store_encoder *store_encoder_new(size_t threads, store_committer *commit, void *context);

/* Waits for the blocks that are under way. Accepts NULL. */
void store_encoder_free(struct store_encoder *encoder);

/* Takes the contents of `packed`, which may be empty, and leaves it empty. Copies the notes. Waits
 * while all threads are busy. Fails once any block has. */
bool store_encoder_submit(struct store_encoder *encoder, struct buffer *packed, struct slice notes,
                          struct block_options options, struct error *error);

/* The number of blocks that can be under way for each thread. */
enum { STORE_ENCODER_DEPTH = 2 };

/* How many blocks have been committed. */
uint64_t store_encoder_committed(struct store_encoder *encoder);

/* Waits until all are committed. The committer is then not called until the next submit. */
bool store_encoder_finish(struct store_encoder *encoder, struct error *error);

/* Frees the working memory. Call it only after store_encoder_finish. */
void store_encoder_rest(struct store_encoder *encoder);

/* Compresses a sample to tell whether `packed` is large and hardly compresses. Encoding such
 * records takes twice the usual memory. */
bool store_encoder_is_bulky(struct slice packed);
