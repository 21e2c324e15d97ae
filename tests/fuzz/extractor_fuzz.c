/* Input: a line with an extractor, then a frame to try it on. */
#include <stdlib.h>

#include "fuzz.h"
#include "record/extract/extractor.h"
#include "record/property.h"
#include "record/rule/field_edit.h"
#include "records.h"

static void try_removal(struct record record, struct slice key, struct arena *memory)
{
    size_t size = record.field_count * sizeof *record.fields;
    record.fields = memcpy(arena_take(memory, size), record.fields, size);
    struct field_editor editor = {.list.lasting = memory};
    field_edit_remove(&editor, &record, key);
    fuzz_require(record.extracted_field_count + record.message_field_count <= record.field_count,
                 "the counts of fields still fit", record.raw);
    fuzz_require(!property_text(&(struct property){PROPERTY_FIELD, key}, &record).length,
                 "a removed field is gone", record.raw);
    field_editor_free(&editor);
}

static void try_extractor(struct extractor *extractor, const struct record *before)
{
    static struct extractor_scratch *scratch;
    if (!scratch)
        scratch = extractor_scratch_new();
    struct arena memory = {0};
    struct record all = *before;
    enum extractor_result result = extractor_apply(extractor, &all, scratch, &memory);
    fuzz_require(result == EXTRACTOR_FOUND || all.fields == before->fields,
                 "a failure changes nothing", before->raw);
    for (size_t i = 0; i < all.field_count; i++) {
        for (size_t j = 0; j < i; j++)
            fuzz_require(!slice_equals(all.fields[i].key, all.fields[j].key), "keys are unique",
                         all.fields[i].key);
    }
    for (size_t i = 1; i <= all.message_field_count; i++)
        fuzz_require_same(all.fields[all.field_count - i].value,
                          before->fields[before->field_count - i].value,
                          "the last fields are still the message's");
    if (all.field_count) {
        struct field field = all.fields[all.field_count / 2];
        if (field.key.length)
            try_removal(all, field.key, &memory);
        struct record one = *before;
        extractor_want_only(extractor, &field.key, 1);
        extractor_apply(extractor, &one, scratch, &memory);
        fuzz_require_same(property_text(&(struct property){PROPERTY_FIELD, field.key}, &one),
                          field.value, "a key has the same value when it alone is wanted");
    }
    arena_free(&memory);
}

void fuzz_one(struct slice input)
{
    struct record record;
    struct error error = {0};
    size_t offset = 0;
    char *text = records_split_input(input, &record);
    struct extractor *extractor = extractor_parse(text, &offset, &error);
    if (extractor)
        try_extractor(extractor, &record);
    else
        fuzz_require(error.text[0] && offset <= strlen(text), "a refusal has a reason and a place",
                     input);
    extractor_free(extractor);
    free(text);
}
