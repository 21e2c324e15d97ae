#include "pipeline/stored_section.h"

#include <stdlib.h>

#include "base/memory.h"

void stored_section_put(struct buffer *out, const struct section *section,
                        bool (*wants)(const char *key))
{
    for (size_t i = 0; i < section->entry_count; i++) {
        if (!wants || wants(section->entries[i].key)) {
            wire_put_string(out, slice_from_text(section->entries[i].key));
            wire_put_string(out, slice_from_text(section->entries[i].value));
        }
    }
    wire_put_string(out, SLICE(""));
}

struct section stored_section_take(struct wire_reader *reader, char *kind, struct slice name)
{
    struct section section = {.name = slice_to_text(name), .place.file = "settings"};
    section.kind = kind;
    for (struct slice key; (key = wire_take_string(reader)).length;) {
        section.entries =
            memory_resize(section.entries, section.entry_count + 1, sizeof *section.entries);
        section.entries[section.entry_count++] = (struct ini_entry){
            slice_to_text(key), slice_to_text(wire_take_string(reader)), section.place};
    }
    return section;
}

void stored_section_free(struct section *section)
{
    for (size_t i = 0; i < section->entry_count; i++) {
        free(section->entries[i].key);
        free(section->entries[i].value);
    }
    free(section->entries);
    free(section->name);
}
