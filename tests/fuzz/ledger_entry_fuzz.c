/* Input: a list of entries from a file sink's ledger. */
#include "fuzz.h"
#include "sink/file/ledger_entry.h"

static void require_one_as_new(struct slice kept, const struct ledger_entry *entry)
{
    size_t count = 0;
    for (struct ledger_entry other; ledger_entry_next(&kept, &other);) {
        if (slice_equals(other.path, entry->path)) {
            fuzz_require(other.sequence >= entry->sequence, "the newest entry is kept",
                         entry->path);
            count++;
        }
    }
    fuzz_require(count == 1, "each path keeps one entry", entry->path);
}

void fuzz_one(struct slice input)
{
    struct buffer kept = {0};
    struct buffer copy = {0};
    ledger_entry_keep_newest(input, &kept);
    struct ledger_entry entry;
    for (struct slice rest = input; ledger_entry_next(&rest, &entry);) {
        require_one_as_new(buffer_slice(&kept), &entry);
        ledger_entry_append(&entry, &copy);
    }
    /* The input may hold entries of the first version, so it is the copies that must agree. */
    struct buffer second = {0};
    for (struct slice rest = buffer_slice(&copy); ledger_entry_next(&rest, &entry);)
        ledger_entry_append(&entry, &second);
    fuzz_require_same(buffer_slice(&second), buffer_slice(&copy),
                      "an entry is stored as it was read");
    buffer_free(&second);
    buffer_free(&kept);
    buffer_free(&copy);
}
