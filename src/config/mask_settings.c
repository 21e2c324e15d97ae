#include "config/mask_settings.h"

#include <stdlib.h>
#include <strings.h>

#include "base/memory.h"
#include "base/spelling.h"

/* In the order of the bits of mask_kind. */
static const char *const kind_names[] = {"card", "password", "token"};

static bool parse_kinds(const struct setting_value *value, void *field, struct error *error)
{
    struct slice list = slice_from_text(value->text);
    for (struct slice word; (word = slice_next_item(&list)).length;) {
        struct spelling spelling = spelling_of(word);
        size_t i = 0;
        for (; i < COUNT_OF(kind_names) && !slice_is_keyword(word, kind_names[i]); i++)
            spelling_offer(&spelling, kind_names[i]);
        if (i == COUNT_OF(kind_names)) {
            error_set(error, "no built-in mask is named \"%.*s\"", SLICE_PRINTF(word));
            return spelling_advise(&spelling, error);
        }
        *(unsigned *)field |= 1U << i;
    }
    return true;
}

static bool parse_pattern(const struct setting_value *value, void *field, struct error *error)
{
    size_t offset = 0;
    struct regex *regex = regex_compile_with_groups(slice_from_text(value->text), &offset, error);
    if (!regex)
        return false;
    struct mask_patterns *patterns = field;
    patterns->items = memory_resize(patterns->items, patterns->count + 1, sizeof(struct regex *));
    patterns->items[patterns->count++] = regex;
    return true;
}

static void release_patterns(void *field)
{
    struct mask_patterns *patterns = field;
    for (size_t i = 0; i < patterns->count; i++)
        regex_free(patterns->items[i]);
    free(patterns->items);
}

static const struct setting_type setting_kinds = {.parse = parse_kinds};
static const struct setting_type setting_patterns = {.parse = parse_pattern,
                                                     .release = release_patterns};

const struct setting mask_settings[] = {
    {.key = "find",
     .type = &setting_kinds,
     .offset = offsetof(struct mask, kinds),
     .repeats = true,
     .doc = "Secrets to overwrite with asterisks before a record reaches any disk: any of card, "
            "password and token, parted by spaces."},
    {.key = "pattern",
     .type = &setting_patterns,
     .offset = offsetof(struct mask, patterns),
     .repeats = true,
     .doc = "A PCRE2 pattern whose groups are overwritten, or with no group its whole match."},
    {0},
};

void mask_settings_read(struct mask_list *list, const struct section *section, const char *base,
                        struct problems *problems)
{
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    struct mask *mask = &list->items[list->count++];
    *mask = (struct mask){.name = memory_strdup(section->name)};
    if (settings_read(section, base, &(struct setting_group){mask_settings, mask}, 1, problems) &&
        !mask->kinds && !mask->patterns.count)
        problems_add(problems, section->place,
                     "this mask hides nothing; add a line like \"find = card password token\", or "
                     "a pattern");
}

void mask_settings_release(struct mask_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        settings_release(mask_settings, &list->items[i]);
        free(list->items[i].name);
    }
    free(list->items);
}

void mask_settings_carry_counts(struct mask_list list, struct mask_list earlier)
{
    for (size_t i = 0; i < list.count; i++) {
        for (size_t j = 0; j < earlier.count; j++) {
            if (strcasecmp(list.items[i].name, earlier.items[j].name) != 0)
                continue;
            list.items[i].hidden = earlier.items[j].hidden;
            list.items[i].undecided = earlier.items[j].undecided;
        }
    }
}
