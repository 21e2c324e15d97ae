#include "query/search.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/summary.h"

struct search {
    const struct source_type *type;
    void *source;
    struct filter_scratch *scratch;
    int64_t deadline;
    const atomic_bool *cancelled;
    struct search_progress progress;
    uint64_t undecided;
};

struct scan {
    struct search *search;
    struct query query;
    char *host; /* the query's, with a NUL */
    search_visitor *visit;
    void *context;
};

struct search *search_open(struct source_address address, struct error *error)
{
    void *source = address.type->open(address.location, error);
    if (!source)
        return NULL;
    struct search *search = memory_zeroed(sizeof *search);
    *search = (struct search){
        .type = address.type, .source = source, .scratch = filter_scratch_new(), .deadline = NEVER};
    return search;
}

void search_close(struct search *search)
{
    if (!search)
        return;
    search->type->close(search->source);
    filter_scratch_free(search->scratch);
    free(search);
}

void search_watch_cancellation(struct search *search, const atomic_bool *cancelled)
{
    search->cancelled = cancelled;
}

void search_set_timeout(struct search *search, int64_t timeout)
{
    search->deadline = timeout == NEVER ? NEVER : clock_steady() + timeout;
}

struct search_progress search_progress(const struct search *search)
{
    return search->progress;
}

uint64_t search_undecided(const struct search *search)
{
    return search->undecided;
}

bool scan_may_continue(const struct scan *scan, struct error *error)
{
    const struct search *search = scan->search;
    if (search->cancelled && *search->cancelled) {
        error_set(error, "the search was cancelled");
        error->code = ECANCELED;
        return false;
    }
    if (clock_steady() > search->deadline) {
        error_set(error,
                  "the search took too long; narrow its time range, or add a word, a host or "
                  "an app");
        error->code = ETIMEDOUT;
        return false;
    }
    return true;
}

static bool passes_filter(const struct scan *scan, const struct record *record)
{
    enum filter_verdict verdict = filter_judge(scan->query.filter, record, scan->search->scratch);
    scan->search->undecided += verdict == FILTER_UNDECIDED;
    return verdict == FILTER_PASSES;
}

static bool matches(const struct scan *scan, const struct record *record)
{
    const struct query *query = &scan->query;
    return record->received >= query->since && record->received < query->until &&
           (!query->host.length || slice_equals(record->host, query->host) ||
            slice_is_keyword(record->host, scan->host)) &&
           (!query->filter || passes_filter(scan, record));
}

void scan_advance(struct scan *scan, int64_t token)
{
    scan->search->progress.token = (struct page_token){true, token};
}

bool scan_offer(struct scan *scan, const struct record *record, int64_t token)
{
    scan_advance(scan, token);
    scan->search->progress.received = record->received;
    return !matches(scan, record) || scan->visit(scan->context, record);
}

/* `summary` is NULL unless the caller wants only counts. */
static bool run(struct scan scan, struct summary *summary, struct error *error)
{
    struct search *search = scan.search;
    const struct query *query = &scan.query;
    query_narrow_range(&scan.query);
    scan.host = slice_to_text(query->host);
    search->progress =
        (struct search_progress){query->oldest_first ? query->after : query->before, INT64_MAX};
    bool done = summary && search->type->count
                    ? search->type->count(search->source, query, &scan, summary, error)
                    : search->type->scan(search->source, query, &scan, error);
    free(scan.host);
    return done;
}

bool search_each(struct search *search, const struct query *query, search_visitor *visit,
                 void *context, struct error *error)
{
    return run((struct scan){search, *query, .visit = visit, .context = context}, NULL, error);
}

static bool count_one(void *summary, const struct record *record)
{
    summary_add(summary, record, 1);
    return true;
}

bool search_count(struct search *search, const struct query *query, struct summary *summary,
                  struct error *error)
{
    struct scan scan = {search, *query, .visit = count_one, .context = summary};
    scan.query.fields = summary_fields(summary);
    return run(scan, summary, error);
}

struct collector {
    struct id_list *list;
    size_t room;
    bool *more; /* if NULL, the search need not look for one more match */
};

static bool collect(void *context, const struct record *record)
{
    struct collector *collector = context;
    if (collector->room == 0) {
        if (collector->more)
            *collector->more = true;
        return false;
    }
    id_list_add(collector->list, (int64_t)record->position);
    return --collector->room > 0 || collector->more;
}

bool search_collect(struct search *search, const struct query *query, size_t limit,
                    struct id_list *list, bool *more, struct error *error)
{
    if (more)
        *more = false;
    struct query ids_only = *query;
    ids_only.fields = 0;
    return search_each(search, &ids_only, collect, &(struct collector){list, limit, more}, error);
}

bool search_fetch(struct search *search, const struct id_list *list, search_visitor *visit,
                  search_flusher *flush, void *context, struct error *error)
{
    struct scan scan = {search, QUERY_ALL, .visit = visit, .context = context};
    for (size_t at = 0, done = 0; at < list->count; at += done) {
        if (!search->type->fetch(search->source, list->ids + at, list->count - at, &done, &scan,
                                 error) ||
            (flush && !flush(context, error)))
            return false;
    }
    return true;
}
