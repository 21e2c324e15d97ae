/* Input: a line with a filter, then a frame to try it on. */
#include <stdlib.h>

#include "fuzz.h"
#include "record/filter/filter.h"
#include "records.h"

static void try_filter(const struct filter *filter, const char *text, const struct record *record)
{
    static struct filter_scratch *scratch;
    if (!scratch)
        scratch = filter_scratch_new();
    enum filter_verdict verdict = filter_judge(filter, record, scratch);
    if (verdict != FILTER_UNDECIDED)
        verdict = verdict == FILTER_PASSES ? FILTER_FAILS : FILTER_PASSES;

    /* This may fail, by passing a limit of length or depth. */
    struct error error;
    char *negation = memory_printf("not (%s)", text);
    struct filter *opposite = filter_parse(negation, &error);
    fuzz_require(!opposite || filter_judge(opposite, record, scratch) == verdict,
                 "\"not\" gives the other answer", slice_from_text(negation));
    filter_free(opposite);
    free(negation);
}

void fuzz_one(struct slice input)
{
    struct record record;
    struct error error = {0};
    char *text = records_split_input(input, &record);
    struct filter *filter = filter_parse(text, &error);
    if (filter)
        try_filter(filter, text, &record);
    else
        fuzz_require(error.text[0], "a refusal has a reason", input);
    filter_free(filter);
    free(text);
}
