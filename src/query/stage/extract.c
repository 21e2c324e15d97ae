/* extract: adds fields from the message. */
#include "query/stage/stage_parser.h"

struct extract {
    struct stage stage;
    struct extractor *extractor;
};

static struct extractor *extractor_of(const struct stage *stage)
{
    return ((const struct extract *)stage)->extractor;
}

static bool parse(struct stage *stage, struct stage_parser *parser)
{
    size_t offset = 0;
    ((struct extract *)stage)->extractor = extractor_parse(parser->rest, &offset, parser->error);
    parser->mistake = parser->rest + offset;
    return extractor_of(stage) != NULL;
}

static void release(struct stage *stage)
{
    if (extractor_of(stage))
        extractor_free(extractor_of(stage));
}

static void list_needs(const struct stage *stage, struct stage_needs *needs)
{
    (void)stage;
    needs->fields |= QUERY_FIELD(PROPERTY_MESSAGE);
}

static enum filter_verdict apply(const struct stage *stage, struct record *record,
                                 struct stage_scratch *scratch)
{
    if (!scratch->extractor)
        scratch->extractor = extractor_scratch_new();
    enum extractor_result result =
        extractor_apply(extractor_of(stage), record, scratch->extractor, &scratch->memory);
    return result == EXTRACTOR_GAVE_UP ? FILTER_UNDECIDED : FILTER_PASSES;
}

bool extract_gives(const struct stage *stage, struct slice key)
{
    if (stage->type != &extract_stage)
        return false;
    size_t count = 0;
    const struct slice *keys = extractor_keys(extractor_of(stage), &count);
    for (size_t i = 0; i < count; i++) {
        if (slice_equals(keys[i], key))
            return true;
    }
    return false;
}

void extract_narrow(struct stage *stage, const struct stage_needs *needs)
{
    if (stage->type == &extract_stage && !needs->has_all_keys)
        extractor_want_only(extractor_of(stage), needs->keys, needs->key_count);
}

const struct stage_type extract_stage = {
    .word = "extract",
    .size = sizeof(struct extract),
    .parse = parse,
    .release = release,
    .list_needs = list_needs,
    .apply = apply,
};
