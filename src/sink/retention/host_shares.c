#include "sink/retention/host_shares.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* Each of these is a divisor: 8 stands for 1/8 of the sample. */
enum {
    ROUND_PART = 8,   /* the most that a round takes */
    FLOOD_PART = 16,  /* the least that hosts must hold together to be singled out */
    SHARE_PART = 256, /* the least share that the sample tells well enough */
    NEWCOMER_PART = 2048
};

/* Past this, a host is only added if it brings NEWCOMER_PART of the sample at once. */
#define MOST_MEMORY (2 * MIB)

struct share {
    struct name_entry entry; /* its name is the host */
    int64_t bytes;
    int64_t from;
    char name[];
};

static struct share *share_of(struct name_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct share, entry) : NULL;
}

static struct share *next_share(const struct host_shares *shares, const struct share *share)
{
    return share_of(name_table_next(&shares->hosts, share ? &share->entry : NULL));
}

void host_shares_free(struct host_shares *shares)
{
    for (struct share *share = next_share(shares, NULL), *next; share; share = next) {
        next = next_share(shares, share);
        free(share);
    }
    name_table_free(&shares->hosts);
    *shares = (struct host_shares){0};
}

void host_shares_add(struct host_shares *shares, struct slice host, int64_t bytes, int64_t from)
{
    shares->total += bytes;
    struct share *share = share_of(name_table_find(&shares->hosts, host));
    if (!share) {
        if (shares->memory > MOST_MEMORY && bytes < shares->total / NEWCOMER_PART)
            return;
        shares->memory += sizeof *share + host.length;
        share = memory_zeroed(sizeof *share + host.length);
        if (host.length)
            memcpy(share->name, host.data, host.length);
        share->entry.name = (struct slice){share->name, host.length};
        share->from = from;
        name_table_add(&shares->hosts, &share->entry);
    }
    share->bytes += bytes;
}

static int compare_shares(const void *left, const void *right)
{
    int64_t a = (*(const struct share *const *)left)->bytes;
    int64_t b = (*(const struct share *const *)right)->bytes;
    return (a < b) - (a > b);
}

static int64_t choose_hosts(struct host_shares *shares, const struct share *const *ranks)
{
    int64_t total = shares->total;
    int64_t held = 0;
    int64_t from = INT64_MAX;
    for (size_t i = 0; ranks[i] && ranks[i]->bytes > total / SHARE_PART; i++) {
        held += ranks[i]->bytes;
        from = MIN(from, ranks[i]->from);
        int64_t below = ranks[i + 1] ? ranks[i + 1]->bytes : 0;
        bool is_gap = ranks[i]->bytes >= below * 3 / 2 && held >= total / FLOOD_PART;
        bool is_nearly_all = below <= total / SHARE_PART && held >= total - total / ROUND_PART;
        if (is_gap || is_nearly_all) {
            shares->least = ranks[i]->bytes;
            shares->from = from;
            return MIN(held - below * (int64_t)(i + 1), total / ROUND_PART);
        }
    }
    return total / ROUND_PART;
}

int64_t host_shares_choose(struct host_shares *shares, bool takes_from_all)
{
    const struct share **ranks =
        (const struct share **)memory_zeroed((shares->hosts.count + 1) * sizeof(void *));
    size_t count = 0;
    for (const struct share *share = NULL; (share = next_share(shares, share));)
        ranks[count++] = share;
    qsort((void *)ranks, count, sizeof(void *), compare_shares);
    if (count) {
        shares->largest = ranks[0]->entry.name;
        shares->largest_bytes = ranks[0]->bytes;
    }
    int64_t owed = takes_from_all ? shares->total / ROUND_PART : choose_hosts(shares, ranks);
    free((void *)ranks);
    return owed;
}

bool host_shares_is_chosen(const struct host_shares *shares, struct slice host)
{
    if (shares->least == 0)
        return true;
    const struct share *share = share_of(name_table_find(&shares->hosts, host));
    return share && share->bytes >= shares->least;
}
