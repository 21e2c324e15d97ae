/* Tests a record against a filter's tree. */
#include "record/filter/filter.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/short_slice.h"
#include "record/filter/filter_tree.h"
#include "record/filter/words_clue.h"
#include "record/parse/json/json_keys.h"
#include "record/parse/json/json_text.h"
#include "record/reading.h"

/* With fewer candidates than this, testing each one is faster than building a column of the
 * index. */
enum { FEWEST_FOR_INDEX = 12 };

/* The parts are made when first needed, so a sink pays only for what its filters use. */
struct filter_scratch {
    struct regex_scratch *regex;
    struct words *words;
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

/* `is_ruled_out` says that words_may_hold is false for the message. */
static bool has_words(const struct record *record, const struct phrase *phrase, bool is_ruled_out,
                      struct filter_scratch *scratch)
{
    struct slice message = record->message;
    if (!is_ruled_out && words_hold(words_on_first_use(&scratch->words), message, phrase))
        return true;
    /* A JSON message has the words of its members, unless they are escaped twice over. */
    size_t count = record->field_count;
    if (is_ruled_out ||
        (record->message_field_count && !memchr(message.data, '\\', message.length)))
        count = record_fields_beside_message(record);
    for (size_t i = 0; i < count; i++) {
        struct slice value = record->fields[i].value;
        if (!(is_ruled_out && slice_lies_within(value, message)) && words_may_hold(value, phrase) &&
            words_hold(words_on_first_use(&scratch->words), value, phrase))
            return true;
    }
    return false;
}

static enum filter_verdict verdict_of(bool passes)
{
    return passes ? FILTER_PASSES : FILTER_FAILS;
}

static enum filter_verdict has_regex(struct slice value, const struct regex *regex,
                                     struct filter_scratch *scratch)
{
    if (!scratch->regex)
        scratch->regex = regex_scratch_new();
    enum regex_result result = regex_search(regex, value, scratch->regex);
    return result == REGEX_GAVE_UP ? FILTER_UNDECIDED : verdict_of(result == REGEX_FOUND);
}

ALWAYS_INLINE bool is_text(struct slice value, const struct filter_node *test)
{
    if (value.length != test->text_length)
        return false;
    return short_slice_equals(value, filter_node_text(test)) ||
           (test->ignores_case && slice_is_keyword(value, test->text));
}

static bool fits_glob(struct slice value, const struct filter_node *test)
{
    struct glob glob = {filter_node_text(test), test->ignores_case};
    return value.length && glob_matches(glob, value);
}

ALWAYS_INLINE bool fits_number(struct slice value, const struct filter_node *test)
{
    struct number number;
    return value.length && number_parse(value, &number) &&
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

ALWAYS_INLINE enum filter_verdict test_value(enum filter_kind kind, const struct filter_node *test,
                                             struct slice value, struct filter_scratch *scratch)
{
    switch (kind) {
    case FILTER_TEXT:
        return verdict_of(is_text(value, test));
    case FILTER_GLOB:
        return verdict_of(fits_glob(value, test));
    case FILTER_REGEX:
        return has_regex(value, test->regex, scratch);
    case FILTER_NUMBER:
        return verdict_of(fits_number(value, test));
    case FILTER_NETWORK:
        return verdict_of(is_in_network(value, &test->network));
    default:
        abort();
    }
}

/* Whether the record has fields below `key`. A JSON object is not a field itself, but is present if
 * any of its members is. */
static bool has_members(const struct record *record, struct slice key)
{
    for (size_t i = 0; i < record->field_count; i++) {
        struct slice rest = record->fields[i].key;
        if (reading_take_text(&rest, key) && reading_take(&rest, '.'))
            return true;
    }
    return false;
}

/* A key that the sender repeated passes if any of its values does. */
ALWAYS_INLINE enum filter_verdict test_field(enum filter_kind kind, const struct filter_node *test,
                                             const struct record *record,
                                             struct filter_scratch *scratch)
{
    enum filter_verdict outcome = FILTER_FAILS;
    bool is_present = false;
    struct slice wanted = test->property.key;
    for (size_t i = 0; i < record->field_count; i++) {
        struct slice key = record->fields[i].key;
        if (key.length == 0 || key.data[0] != wanted.data[0] ||
            !(short_slice_equals(key, wanted) || field_list_is_key_or_repeat(key, wanted)))
            continue;
        is_present = true;
        enum filter_verdict verdict = test_value(kind, test, record->fields[i].value, scratch);
        if (verdict == FILTER_PASSES)
            return verdict;
        if (verdict == FILTER_UNDECIDED)
            outcome = verdict;
    }
    if (kind == FILTER_GLOB && slice_equals(filter_node_text(test), SLICE("*")) &&
        has_members(record, wanted))
        return FILTER_PASSES;
    return is_present ? outcome : test_value(kind, test, (struct slice){0}, scratch);
}

ALWAYS_INLINE enum filter_verdict run_test(enum filter_kind kind, const struct filter_node *test,
                                           const struct record *record,
                                           struct filter_scratch *scratch)
{
    switch (kind) {
    case FILTER_TIME:
        return verdict_of(fits_time(record, test));
    case FILTER_PRIORITY:
        return verdict_of(has_priority(record, test));
    default:
        return test->property.kind == PROPERTY_FIELD
                   ? test_field(kind, test, record, scratch)
                   : test_value(kind, test, property_text(&test->property, record), scratch);
    }
}

/* Whether the test would find its text anywhere, and so also in a message that JSON wraps. */
static bool is_unanchored(const struct filter_node *test)
{
    if (test->kind == FILTER_GLOB)
        return test->text[0] == '*' && test->text[test->text_length - 1] == '*';
    return test->kind == FILTER_WORDS || (test->kind == FILTER_REGEX && !strpbrk(test->text, "^$"));
}

static bool has_level_field(const struct record *record)
{
    for (size_t i = 0; i < record->field_count; i++) {
        if (json_keys_is_level(record->fields[i].key))
            return true;
    }
    return false;
}

/* A record with broken JSON that was not cut still has all of it in the message, so a key that the
 * message lacks is certainly absent. */
static bool surely_lacks(const struct record *record, const struct property *property)
{
    bool is_cut = property_text(&(struct property){PROPERTY_FIELD, FIELD_TRUNCATED}, record).length;
    return !is_cut && json_find_object(record->message).length &&
           !json_keys_may_give(record->message, property);
}

/* Whether the record may have arrived as bare JSON, with no syslog header. An app that equals no
 * field's value must have come from a header. `raw` would tell for sure, but searches lack it, and
 * a filter must mean the same in a search. */
static bool may_be_json_alone(const struct record *record)
{
    bool is_app_a_member = false;
    for (size_t i = 0; i < record->field_count; i++)
        is_app_a_member |= slice_equals(record->fields[i].value, record->app);
    return json_find_object(record->message).length && (!record->app.length || is_app_a_member);
}

/* Whether the fields that could not be read might have given the test another verdict. */
static bool may_be_unread(const struct filter_node *test, const struct record *record,
                          enum filter_verdict verdict)
{
    if (surely_lacks(record, &test->property))
        return false;
    switch (test->property.kind) {
    case PROPERTY_FIELD:
        return property_text(&test->property, record).length == 0 &&
               (verdict != FILTER_PASSES || test->kind != FILTER_GLOB);
    case PROPERTY_APP:
    case PROPERTY_PID:
    case PROPERTY_MSGID:
        return property_text(&test->property, record).length == 0;
    case PROPERTY_HOST:
        return slice_equals(record->host, record->peer);
    case PROPERTY_TIME:
        return record->time == record->received;
    case PROPERTY_SEVERITY:
        return json_find_object(record->message).length && !has_level_field(record);
    case PROPERTY_MESSAGE:
        /* A whole object with no header would have given one of its members as the message. */
        return verdict == FILTER_FAILS && !is_unanchored(test) && may_be_json_alone(record);
    default:
        return false;
    }
}

/* `kind` equals test->kind. When the caller passes a constant, the compiler specialises the loop
 * for that kind. */
ALWAYS_INLINE struct filter_verdicts test_each(enum filter_kind kind,
                                               const struct filter_node *test,
                                               const struct record *records, uint64_t candidates,
                                               struct filter_scratch *scratch)
{
    struct filter_verdicts verdicts = {0};
    struct word_prospects prospects = {0};
    if (kind == FILTER_WORDS) {
        prospects = words_find_prospects(records, candidates, &test->phrase);
        candidates = prospects.by_message | prospects.by_fields;
    }
    for (; candidates; candidates &= candidates - 1) {
        int i = __builtin_ctzll(candidates);
        bool is_ruled_out = !(prospects.by_message >> i & 1);
        enum filter_verdict verdict =
            kind == FILTER_WORDS
                ? verdict_of(has_words(&records[i], &test->phrase, is_ruled_out, scratch))
                : run_test(kind, test, &records[i], scratch);
        if (verdict == FILTER_UNDECIDED ||
            (records[i].has_unread_fields && may_be_unread(test, &records[i], verdict)))
            verdicts.undecided |= UINT64_C(1) << i;
        else
            verdicts.passing |= (uint64_t)(verdict == FILTER_PASSES) << i;
    }
    return verdicts;
}

static struct filter_verdicts test_records(const struct filter_node *test,
                                           const struct record *records, uint64_t candidates,
                                           struct filter_scratch *scratch)
{
    switch (test->kind) {
    case FILTER_WORDS:
        return test_each(FILTER_WORDS, test, records, candidates, scratch);
    case FILTER_TEXT:
        return test_each(FILTER_TEXT, test, records, candidates, scratch);
    case FILTER_NUMBER:
        return test_each(FILTER_NUMBER, test, records, candidates, scratch);
    default:
        return test_each(test->kind, test, records, candidates, scratch);
    }
}

/* Tests one record for each distinct value in the column. Records with unread fields are tested
 * singly, since their verdict depends on more than that value. */
static struct filter_verdicts test_values(const struct filter_node *test,
                                          const struct record *records, uint64_t candidates,
                                          const struct record_column *column,
                                          struct filter_scratch *scratch)
{
    struct filter_verdicts verdicts = {0};
    if (candidates & column->unread)
        verdicts = test_records(test, records, candidates & column->unread, scratch);
    uint64_t left = candidates & ~column->unread;
    if (test->kind == FILTER_PRIORITY) {
        for (uint32_t numbers = test->priorities; numbers; numbers &= numbers - 1)
            verdicts.passing |=
                left & record_index_find(column->tags, (uint8_t)__builtin_ctz(numbers));
        return verdicts;
    }
    if (test->kind == FILTER_TEXT)
        left &= record_index_find(column->tags, record_index_tag(filter_node_text(test)));
    else if (test->kind == FILTER_GLOB && words_is_alphanumeric(test->text[0]))
        left &= record_index_find(column->initials, record_index_initial(filter_node_text(test)));
    for (uint64_t alike; left; left &= ~alike) {
        int i = __builtin_ctzll(left);
        alike = left & record_index_find(column->groups, column->groups[i]);
        enum filter_verdict verdict =
            test_value(test->kind, test, property_text(&test->property, &records[i]), scratch);
        verdicts.passing |= verdict == FILTER_PASSES ? alike : 0;
        verdicts.undecided |= verdict == FILTER_UNDECIDED ? alike : 0;
    }
    return verdicts;
}

static struct filter_verdicts judge(const struct filter_node *node, const struct record_set *set,
                                    uint64_t candidates, struct filter_scratch *scratch);

/* One operand that fails settles an `and`, and one that passes an `or`, whatever the others leave
 * undecided. A `not` is an `or` of one operand, with the result inverted. */
static struct filter_verdicts judge_logic(const struct filter_node *node,
                                          const struct record_set *set, uint64_t candidates,
                                          struct filter_scratch *scratch)
{
    uint64_t unsettled = candidates;
    uint64_t undecided = 0;
    for (const struct filter_node *operand = node->operands; operand && unsettled;
         operand = operand->next) {
        struct filter_verdicts verdicts = judge(operand, set, unsettled, scratch);
        unsettled &=
            node->kind == FILTER_AND ? verdicts.passing | verdicts.undecided : ~verdicts.passing;
        undecided |= verdicts.undecided;
    }
    undecided &= unsettled;
    uint64_t passing = node->kind == FILTER_OR ? candidates & ~unsettled : unsettled & ~undecided;
    return (struct filter_verdicts){passing, undecided};
}

static struct filter_verdicts judge(const struct filter_node *node, const struct record_set *set,
                                    uint64_t candidates, struct filter_scratch *scratch)
{
    if (node->operands)
        return judge_logic(node, set, candidates, scratch);
    const struct record_column *column =
        set->index && __builtin_popcountll(candidates) >= FEWEST_FOR_INDEX
            ? record_index_column(set->index, node->property.kind)
            : NULL;
    return column ? test_values(node, set->records, candidates, column, scratch)
                  : test_records(node, set->records, candidates, scratch);
}

struct filter_verdicts filter_judge_many(const struct filter *filter, struct record_set set,
                                         struct filter_scratch *scratch)
{
    return judge(filter->root, &set, set.members, scratch);
}

enum filter_verdict filter_judge(const struct filter *filter, const struct record *record,
                                 struct filter_scratch *scratch)
{
    struct filter_verdicts verdicts = filter_judge_many(filter, record_set_of(record), scratch);
    return verdicts.undecided ? FILTER_UNDECIDED : verdict_of(verdicts.passing);
}
