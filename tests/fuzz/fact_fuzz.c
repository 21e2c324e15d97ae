/* Input: a list of facts from a file sink's ledger. */
#include "fuzz.h"
#include "sink/file/fact.h"

static void require_one_as_new(struct slice kept, const struct fact *fact)
{
    size_t count = 0;
    for (struct fact other; fact_next(&kept, &other);) {
        if (slice_equals(other.path, fact->path)) {
            fuzz_require(other.sequence >= fact->sequence, "the newest fact is kept", fact->path);
            count++;
        }
    }
    fuzz_require(count == 1, "each path keeps one fact", fact->path);
}

void fuzz_one(struct slice input)
{
    struct buffer kept = {0};
    struct buffer copy = {0};
    fact_keep_newest(input, &kept);
    struct fact fact;
    for (struct slice rest = input; fact_next(&rest, &fact);) {
        require_one_as_new(buffer_slice(&kept), &fact);
        fact_append(&fact, &copy);
    }
    /* The input may hold facts of the first version, so it is the copies that must agree. */
    struct buffer second = {0};
    for (struct slice rest = buffer_slice(&copy); fact_next(&rest, &fact);)
        fact_append(&fact, &second);
    fuzz_require_same(buffer_slice(&second), buffer_slice(&copy),
                      "a fact is stored as it was read");
    buffer_free(&second);
    buffer_free(&kept);
    buffer_free(&copy);
}
