/* An [input] section: where to listen or which files to follow, and how to take what arrives there.
 */
#pragma once

#include "input/file/file_pattern.h"
#include "input/rate/rate_limiter.h"
#include "input/sender.h"
#include "input/stream/protocol.h"
#include "net/tls.h"
#include "record/origin.h"

enum { START_AT_BEGINNING, START_AT_END };

struct input {
    char *name;
    struct endpoint_list listen;
    struct file_patterns files;
    unsigned start;
    struct network_list allow; /* empty for all */
    struct network_list proxy_from;
    unsigned protocol; /* an enum protocol */
    uint64_t max_record;
    struct rate rate;
    const struct zone *zone; /* NULL for the server's */
    char *encoding;
    struct tls_files tls_files;
    uint64_t max_request;
    char *elasticsearch_version;
    char *token; /* NULL also if it is in a credential that is out of reach */
    bool needs_token;

    struct tls_context *tls;           /* if it listens on tls:// */
    const struct sender_list *senders; /* borrowed */
};

extern const struct setting input_settings[];

/* Fills in a zeroed input, which is to be released whether or not there were problems. It has
 * `tls` only if it `reads_keys`. */
void input_read(struct input *input, const struct section *section, const char *base,
                const struct sender_list *senders, bool reads_keys, struct problems *problems);
void input_release(struct input *input);

/* The input of that name, or NULL. */
const struct input *input_find(const struct input *inputs, size_t count, struct slice name);

/* Whether `allow` lets the peer send. input_admits also counts a refusal, and now and then reports
 * it. */
bool input_allows(const struct input *input, const struct address *peer);
bool input_admits(const struct input *input, const struct address *peer);

/* The origin of what `peer` sends, but for the time. It borrows from the input, and from `text`,
 * which it fills in. */
struct origin input_origin(const struct input *input, const struct address *peer,
                           char text[ADDRESS_TEXT_SIZE]);

/* Whether any of its senders can have a limit. */
static inline bool input_has_rates(const struct input *input)
{
    return input->rate.count || input->senders->has_rates;
}

/* What `peer` may send. Its rate's count is 0 if there is no limit. */
struct quota input_quota(const struct input *input, const struct address *peer);

/* Tells the operator, now and then, that a record from `peer` was cut at `limit` bytes. */
void input_report_cut(const struct input *input, struct slice peer, size_t limit);
