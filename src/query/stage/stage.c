#include "query/stage/stage.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/spelling.h"

void stage_needs_add(struct stage_needs *needs, const struct property *property)
{
    needs->fields |= QUERY_FIELD(property->kind);
    if (property->kind != PROPERTY_FIELD)
        return;
    for (size_t i = 0; i < needs->key_count; i++) {
        if (slice_equals(needs->keys[i], property->key))
            return;
    }
    needs->keys = memory_resize(needs->keys, needs->key_count + 1, sizeof *needs->keys);
    needs->keys[needs->key_count++] = property->key;
}

void stage_scratch_free(struct stage_scratch *scratch)
{
    filter_scratch_free(scratch->filter);
    extractor_scratch_free(scratch->extractor);
    arena_free(&scratch->memory);
}

void stage_note_cut(const struct grouping *grouping, const char *noun, struct table *table)
{
    if (grouping->is_cut)
        table_add_note(
            table, NOTE_CUT,
            "the answer is cut: there are too many %s to hold, so some with up to %" PRIu64
            " record%s each are left out; narrow the search",
            noun, grouping->cut_records, spelling_plural(grouping->cut_records));
}

void stage_narrow_to(struct statement *statement, const struct stage *last)
{
    for (const struct stage *stage = statement->first; stage; stage = stage->next)
        stage->type->list_needs(stage, &statement->needs);
    last->type->list_needs(last, &statement->needs);
    for (struct stage *stage = statement->first; stage; stage = stage->next)
        extract_narrow(stage, &statement->needs);
}
