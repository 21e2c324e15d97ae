/* Tests a record against a filter's tree. */
#include "record/filter/filter.h"

#include <stdlib.h>

#include "base/memory.h"
#include "record/filter/filter_tree.h"
#include "record/filter/words.h"

/* The parts are made when first needed, so a sink pays only for what its filters use. */
struct filter_scratch {
    struct regex_scratch *regex;
    struct words *words;
    struct slice message_words; /* of the record in hand, or empty until a test wants them */
    uint64_t abandoned;
};

struct filter_scratch *filter_scratch_new(void)
{
    return memory_zeroed(sizeof(struct filter_scratch));
}

void filter_scratch_free(struct filter_scratch *scratch)
{
    if (!scratch)
        return;
    words_free(scratch->words);
    regex_scratch_free(scratch->regex);
    free(scratch);
}

uint64_t filter_scratch_abandoned(const struct filter_scratch *scratch)
{
    return scratch->abandoned;
}

static bool has_words(struct slice message, struct slice phrase, struct filter_scratch *scratch)
{
    if (!scratch->words) {
        /* Parsing the phrase needed the same locale, so only memory can be lacking now. */
        struct error ignored;
        scratch->words = memory_checked(words_new(&ignored));
    }
    if (scratch->message_words.length == 0)
        scratch->message_words = words_fold(scratch->words, message);
    return memmem(scratch->message_words.data, scratch->message_words.length, phrase.data,
                  phrase.length) != NULL;
}

static bool has_regex(struct slice value, const struct regex *regex, struct filter_scratch *scratch)
{
    if (!scratch->regex)
        scratch->regex = regex_scratch_new();
    enum regex_result result = regex_search(regex, value, scratch->regex);
    scratch->abandoned += result == REGEX_GAVE_UP;
    return result == REGEX_FOUND;
}

static bool is_text(struct slice value, const struct filter_node *test)
{
    return test->ignores_case ? slice_is_keyword(value, test->text)
                              : slice_equals(value, filter_node_text(test));
}

static bool fits_glob(struct slice value, const struct filter_node *test)
{
    struct glob glob = {filter_node_text(test), test->ignores_case};
    return value.length && glob_matches(glob, value);
}

static bool fits_number(struct slice value, const struct filter_node *test)
{
    struct number number;
    return number_parse(value, &number) &&
           filter_relation_holds(test->relation, number_compare(&number, &test->number));
}

static bool is_in_network(struct slice value, const struct network *network)
{
    struct address address;
    return address_parse(value, &address) && network_contains(network, &address);
}

static bool fits_time(const struct record *record, const struct filter_node *test)
{
    int64_t time = test->property.kind == PROPERTY_TIME ? record->time : record->received;
    return filter_relation_holds(test->relation, time - test->time);
}

static bool has_priority(const struct record *record, const struct filter_node *test)
{
    uint8_t number = test->property.kind == PROPERTY_SEVERITY ? record->severity : record->facility;
    return test->priorities >> number & 1;
}

static bool holds(const struct filter_node *node, const struct record *record,
                  struct filter_scratch *scratch);

static bool any_operand_gives(bool outcome, const struct filter_node *node,
                              const struct record *record, struct filter_scratch *scratch)
{
    for (const struct filter_node *operand = node->operands; operand; operand = operand->next) {
        if (holds(operand, record, scratch) == outcome)
            return true;
    }
    return false;
}

static bool holds(const struct filter_node *node, const struct record *record,
                  struct filter_scratch *scratch)
{
    switch (node->kind) {
    case FILTER_AND:
        return !any_operand_gives(false, node, record, scratch);
    case FILTER_OR:
        return any_operand_gives(true, node, record, scratch);
    case FILTER_NOT:
        return !holds(node->operands, record, scratch);
    case FILTER_WORDS:
        return has_words(record->message, filter_node_text(node), scratch);
    case FILTER_TEXT:
        return is_text(property_text(&node->property, record), node);
    case FILTER_GLOB:
        return fits_glob(property_text(&node->property, record), node);
    case FILTER_REGEX:
        return has_regex(property_text(&node->property, record), node->regex, scratch);
    case FILTER_NUMBER:
        return fits_number(property_text(&node->property, record), node);
    case FILTER_TIME:
        return fits_time(record, node);
    case FILTER_NETWORK:
        return is_in_network(property_text(&node->property, record), &node->network);
    case FILTER_PRIORITY:
        return has_priority(record, node);
    }
    abort();
}

bool filter_matches(const struct filter *filter, const struct record *record,
                    struct filter_scratch *scratch)
{
    scratch->message_words = (struct slice){0};
    return holds(filter->root, record, scratch);
}

enum filter_verdict filter_judge(const struct filter *filter, const struct record *record,
                                 struct filter_scratch *scratch)
{
    uint64_t abandoned = scratch->abandoned;
    bool passes = filter_matches(filter, record, scratch);
    if (scratch->abandoned != abandoned)
        return FILTER_UNDECIDED;
    return passes ? FILTER_PASSES : FILTER_FAILS;
}
