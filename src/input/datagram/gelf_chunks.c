#include "input/datagram/gelf_chunks.h"

#include <stdlib.h>

#include "base/crc32c.h"
#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "base/wire.h"

/* A chunk has two magic bytes, its message's id, its place counted from 0, and how many there are.
 */
enum { ID_AT = 2, PLACE_AT = 10, TOTAL_AT = 11, HEADER_SIZE = 12, MOST_CHUNKS = 128 };

struct gelf_message {
    struct address peer;
    uint64_t id;
    uint8_t total;
    uint8_t received;
    uint8_t age;
    bool is_echo;         /* a message with its id has just ended */
    size_t size;          /* of all its pieces */
    struct slice *pieces; /* by place; `data` is NULL for one that has not come */
};

void gelf_report_drop(const struct address *peer, const char *cause)
{
    static struct diag_limit limit;
    char name[ADDRESS_TEXT_SIZE];
    address_format(peer, name);
    loss_add(LOSS_BROKEN_GELF, 1);
    diag_limited(&limit, DIAG_WARNING, "dropped a GELF message from %s, because %s", name, cause);
}

static bool is_from(const struct gelf_message *message, const struct address *peer)
{
    return memcmp(&message->peer, peer, sizeof *peer) == 0;
}

static uint32_t key_of(const struct gelf_message *message)
{
    uint32_t key = crc32c(0, (struct slice){(const char *)&message->peer, sizeof message->peer});
    return crc32c(key, (struct slice){(const char *)&message->id, sizeof message->id});
}

/* With no `checksum`, any message with that key will do. */
static bool has_ended(const struct gelf_chunks *chunks, uint32_t key, const uint32_t *checksum)
{
    for (size_t i = 0; i < GELF_REMEMBERED && i < chunks->ended_count; i++) {
        if (chunks->ended[i].key == key && (!checksum || chunks->ended[i].checksum == *checksum))
            return true;
    }
    return false;
}

static void end_message(struct gelf_chunks *chunks, struct gelf_message *message, uint32_t checksum)
{
    chunks->ended[chunks->ended_count++ % GELF_REMEMBERED] =
        (struct gelf_memory){key_of(message), checksum};
    for (size_t i = 0; i < message->total; i++)
        free((void *)message->pieces[i].data);
    free(message->pieces);
    size_t later = --chunks->count - (size_t)(message - chunks->waiting);
    memmove(message, message + 1, later * sizeof *message);
}

static void drop(struct gelf_chunks *chunks, struct gelf_message *message, const char *cause)
{
    if (!message->is_echo)
        gelf_report_drop(&message->peer, cause);
    end_message(chunks, message, 0);
}

/* Drops the oldest messages of `peer`, or of anyone if that is NULL, until the rest are within the
 * limits. One that can still be completed is usually among the newest. */
static void keep_within(struct gelf_chunks *chunks, const struct address *peer, const char *cause)
{
    size_t parts = peer ? GELF_SHARES : 1;
    size_t count = 0;
    size_t size = 0;
    for (size_t i = chunks->count; i-- > 0;) {
        struct gelf_message *message = &chunks->waiting[i];
        if (peer && !is_from(message, peer))
            continue;
        size += message->size;
        if (++count > GELF_MOST_WAITING / parts || size > GELF_MOST_MEMORY / parts)
            drop(chunks, message, cause);
    }
}

static struct gelf_message *find_or_begin(struct gelf_chunks *chunks, struct gelf_message wanted)
{
    for (size_t i = chunks->count; i-- > 0;) {
        struct gelf_message *message = &chunks->waiting[i];
        if (message->id == wanted.id && message->total == wanted.total &&
            is_from(message, &wanted.peer))
            return message;
    }
    if (!chunks->waiting)
        chunks->waiting = memory_resize(NULL, GELF_MOST_WAITING + 1, sizeof wanted);
    wanted.is_echo = has_ended(chunks, key_of(&wanted), NULL);
    wanted.pieces = memory_zeroed(wanted.total * sizeof *wanted.pieces);
    chunks->waiting[chunks->count] = wanted;
    return &chunks->waiting[chunks->count++];
}

/* Some senders use an id again, so a message is a repeat only if its bytes are the same too. */
static bool join(struct gelf_chunks *chunks, struct gelf_message *message, struct buffer *joined)
{
    for (size_t i = 0; i < message->total; i++)
        buffer_append(joined, message->pieces[i]);
    uint32_t checksum = crc32c(0, buffer_slice(joined));
    bool is_repeat = message->is_echo && has_ended(chunks, key_of(message), &checksum);
    end_message(chunks, message, checksum);
    return !is_repeat;
}

bool gelf_chunks_add(struct gelf_chunks *chunks, const struct address *peer, struct slice datagram,
                     struct buffer *joined)
{
    const uint8_t *header = (const uint8_t *)datagram.data;
    if (datagram.length < HEADER_SIZE || header[PLACE_AT] >= header[TOTAL_AT] ||
        header[TOTAL_AT] > MOST_CHUNKS) {
        gelf_report_drop(peer, "its chunk has a wrong header, or is one of more than 128");
        return false;
    }
    struct gelf_message *message =
        find_or_begin(chunks, (struct gelf_message){.peer = *peer,
                                                    .id = wire_load_u64(datagram.data + ID_AT),
                                                    .total = header[TOTAL_AT]});
    struct slice *piece = &message->pieces[header[PLACE_AT]];
    if (piece->data)
        return false;
    struct slice data = slice_after(datagram, HEADER_SIZE);
    char *copy = memory_resize(NULL, data.length + 1, 1);
    *piece = (struct slice){memcpy(copy, data.data, data.length), data.length};
    message->size += data.length;
    if (++message->received == message->total)
        return join(chunks, message, joined);
    keep_within(chunks, peer, "too many of that sender's messages were waiting for chunks");
    keep_within(chunks, NULL, "too many messages were waiting for chunks");
    return false;
}

void gelf_chunks_age(struct gelf_chunks *chunks)
{
    for (size_t i = chunks->count; i-- > 0;) {
        if (chunks->waiting[i].age++ == GELF_PATIENCE)
            drop(chunks, &chunks->waiting[i],
                 "some of its chunks did not come within 5 seconds; send over TCP to lose none");
    }
}

void gelf_chunks_free(struct gelf_chunks *chunks)
{
    while (chunks->count)
        drop(chunks, &chunks->waiting[chunks->count - 1],
             "its input was closed before all its chunks had come");
    free(chunks->waiting);
    *chunks = (struct gelf_chunks){0};
}
