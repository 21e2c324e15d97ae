/* In a pickle a key and its value lie apart, either may be shared, and a number is binary. So the
 * pickle is read, and each value is overwritten at the opcode that defines it. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/wire.h"
#include "record/mask/masker.h"
#include "record/parse/python/pickle.h"
#include "record/parse/python/pickle_opcode.h"

struct verdict {
    struct slice key;  /* the last key under which the value appears */
    struct mask *mask; /* if it lies under a secret key */
};

struct walk {
    struct pickle pickle;
    struct verdict *verdicts; /* for each value */
    size_t *pending;          /* secret values whose contents are not yet marked as secret */
    size_t pending_count;
};

/* Returns NULL for the parser's stand-in for an unreadable value, which is not in `values`. */
static struct verdict *verdict_of(const struct walk *walk, const struct pickle_value *value)
{
    size_t index = ((uintptr_t)value - (uintptr_t)walk->pickle.values) / sizeof *value;
    return value && index < walk->pickle.value_count ? &walk->verdicts[index] : NULL;
}

static void condemn(struct walk *walk, const struct pickle_value *value, struct mask *mask)
{
    struct verdict *verdict = verdict_of(walk, value);
    if (!mask || !verdict || verdict->mask)
        return;
    verdict->mask = mask;
    walk->pending[walk->pending_count++] = (size_t)(verdict - walk->verdicts);
}

static void judge_members(const struct masker *masker, struct walk *walk,
                          const struct pickle_value *container)
{
    /* A list of two is how a header or an item of a dict is often written. */
    bool has_pairs = container->kind == PICKLE_DICT ||
                     (container->kind == PICKLE_LIST && !pickle_item_at(container, 2));
    for (const struct pickle_item *key = has_pairs ? container->first : NULL; key && key->next;
         key = key->next->next) {
        struct verdict *verdict = verdict_of(walk, key->next->value);
        if (!verdict || !verdict_of(walk, key->value))
            continue;
        verdict->key = key->value->text;
        condemn(walk, key->next->value, masker_mask_of_key(masker, verdict->key));
    }
}

static void judge(const struct masker *masker, struct walk *walk)
{
    const struct pickle *pickle = &walk->pickle;
    struct mask *open = NULL;
    for (size_t i = 0; i < pickle->value_count; i++) {
        const struct pickle_value *value = &pickle->values[i];
        judge_members(masker, walk, value);
        /* In a cut pickle, members are not in their dicts yet, so the value before each one is
         * taken as its key. */
        if (pickle->whole || i == 0)
            continue;
        if (!walk->verdicts[i].key.length)
            walk->verdicts[i].key = value[-1].text;
        struct mask *mask = open ? open : masker_mask_of_key(masker, value[-1].text);
        condemn(walk, value, mask);
        if (value->kind >= PICKLE_LIST && !value->first)
            open = mask;
    }
    while (walk->pending_count) {
        size_t index = walk->pending[--walk->pending_count];
        const struct pickle_value *value = &pickle->values[index];
        struct mask *mask = walk->verdicts[index].mask;
        condemn(walk, value->state, mask);
        /* Keys stay, since other dicts share them. */
        bool is_key = value->kind == PICKLE_DICT;
        for (const struct pickle_item *item = value->first; item; item = item->next) {
            if (!is_key)
                condemn(walk, item->value, mask);
            is_key = !is_key && value->kind == PICKLE_DICT;
        }
    }
}

/* Puts a string of the same size in place of a number's opcode. */
static void replace_number(struct slice source)
{
    char *bytes = (char *)source.data;
    memset(bytes, '*', source.length);
    if (source.length - 2 <= UINT8_MAX) {
        bytes[0] = SHORT_BINSTRING;
        bytes[1] = (char)(source.length - 2);
    } else {
        bytes[0] = BINSTRING;
        wire_store_u32(bytes + 1, (uint32_t)(source.length - 1 - sizeof(uint32_t)));
    }
}

static void hide_value(struct masker *masker, const struct pickle_value *value,
                       struct verdict verdict, struct frame frame)
{
    bool is_string = value->kind == PICKLE_TEXT || value->kind == PICKLE_BYTES;
    bool is_number = value->kind == PICKLE_LITERAL || value->kind == PICKLE_FLOAT ||
                     (value->source.length && ((uint8_t)value->source.data[0] == LONG1 ||
                                               (uint8_t)value->source.data[0] == LONG4));
    if (is_string ? !value->text.data || value->text.length == 0
                  : !is_number || value->source.length < 2)
        return;
    bool is_cut = frame.cut && value->text.data && is_string &&
                  value->text.data + value->text.length == frame.bytes.data + frame.bytes.length;
    if (verdict.mask)
        verdict.mask->hidden++;
    else if (!masker_find_in_value(masker, verdict.key, (struct frame){value->text, is_cut}))
        return;
    if (!is_string)
        replace_number(value->source);
    else if (verdict.mask)
        memset((char *)value->text.data, '*', value->text.length);
    else
        secrets_paint(&masker->secrets, false);
}

void masker_hide_pickle(struct masker *masker, struct frame frame)
{
    field_list_clear(&masker->fields);
    struct walk walk = {.pickle = pickle_parse(frame.bytes, &masker->fields)};
    const struct pickle *pickle = &walk.pickle;
    walk.verdicts = memory_zeroed((pickle->value_count + 1) * sizeof *walk.verdicts);
    walk.pending = memory_resize(NULL, pickle->value_count + 1, sizeof *walk.pending);
    judge(masker, &walk);
    /* Go backwards, so that each value is masked before its key can be overwritten. */
    for (size_t i = pickle->value_count; i-- > 0;)
        hide_value(masker, &pickle->values[i], walk.verdicts[i], frame);
    /* What follows the part that can be read is in no record, and cannot be searched. Anything but
     * a dict is shown as the text that it is. */
    if (pickle->root && pickle->root->kind == PICKLE_DICT)
        memset((char *)frame.bytes.data + pickle->used, '*', frame.bytes.length - pickle->used);
    else
        masker_hide_frame(masker, &(struct origin){0}, frame);
    free(walk.pending);
    free(walk.verdicts);
    pickle_free(&walk.pickle);
}
