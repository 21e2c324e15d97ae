/* Input: the payload, the encoding and whether it is cut, then a frame. */
#include <stdlib.h>

#include "fuzz.h"
#include "record/entry.h"
#include "record/mask/mask.h"
#include "record/parse/python/pickle.h"
#include "strict_json.h"

static struct masker *the_masker(void)
{
    static struct regex *regex;
    static struct mask mask = {.kinds = MASK_CARD | MASK_PASSWORD | MASK_TOKEN,
                               .patterns = {&regex, 1}};
    static struct masker *masker;
    if (!masker) {
        regex =
            regex_compile_with_groups(SLICE("ssn=(\\S+)|z.*z"), &(size_t){0}, &(struct error){0});
        masker = masker_new((struct mask_list){&mask, 1});
    }
    return masker;
}

static bool is_whole_dict(struct slice bytes)
{
    struct field_list fields = {0};
    struct pickle pickle = pickle_parse(bytes, &fields);
    bool is_whole = pickle.whole && pickle.root && pickle.root->kind == PICKLE_DICT;
    pickle_free(&pickle);
    field_list_free(&fields);
    return is_whole;
}

void fuzz_one(struct slice input)
{
    static const char *const encodings[] = {"", "CP932", "ISO-2022-JP"};
    struct origin origin = {.payload = (enum payload)fuzz_choose(&input, PAYLOAD_ENTRY + 1)};
    origin.encoding = slice_from_text(FUZZ_PICK(&input, encodings));
    bool is_cut = fuzz_choose(&input, 2);
    if (input.length == 0)
        return;
    char *copy = memcpy(memory_zeroed(input.length), input.data, input.length);
    struct slice masked = {copy, input.length};
    masker_hide_frame(the_masker(), &origin, (struct frame){masked, is_cut});
    if (origin.payload == PAYLOAD_PICKLE) {
        fuzz_require(!is_whole_dict(input) || is_whole_dict(masked), "a pickle stays whole",
                     masked);
    } else if (origin.payload == PAYLOAD_ENTRY && entry_load(input).line.data != input.data) {
        fuzz_require_same(slice_head(input, ENTRY_HEADER_SIZE),
                          slice_head(masked, ENTRY_HEADER_SIZE), "an entry's header stays");
    } else if (origin.payload == PAYLOAD_TEXT && !origin.encoding.length &&
               slice_starts_with(input, SLICE("{\"")) && strict_json_is_compact(input)) {
        fuzz_require(strict_json_is_compact(masked), "JSON stays valid", masked);
    }
    free(copy);
}
