#include "base/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/param.h>

enum { LONGEST_WORD = 40 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(struct slice a, struct slice b)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t replacing = cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]);
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, replacing);
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.length][b.length];
}

/* "hostname" for "host", or "sev" for "severity". */
static bool one_begins_the_other(struct slice a, struct slice b)
{
    size_t shared = MIN(a.length, b.length);
    return shared >= 3 && edit_distance(slice_head(a, shared), slice_head(b, shared)) == 0;
}

struct spelling spelling_of(struct slice word)
{
    return (struct spelling){.word = slice_head(word, LONGEST_WORD), .distance = SIZE_MAX};
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
    size_t used = strlen(spelling->choices);
    snprintf(spelling->choices + used, sizeof spelling->choices - used, "%s%s", used ? ", " : "",
             candidate);

    struct slice right = slice_head(slice_from_text(candidate), LONGEST_WORD);
    size_t distance = edit_distance(spelling->word, right);
    bool near = distance <= (right.length + 1) / 3 || one_begins_the_other(spelling->word, right);
    if (near && distance < spelling->distance) {
        spelling->nearest = candidate;
        spelling->distance = distance;
    }
}

bool spelling_advise(const struct spelling *spelling, struct error *error)
{
    if (spelling->nearest)
        return error_add_fix(error, "did you mean \"%s\"?", spelling->nearest);
    return error_add_fix(error, "use one of: %s", spelling->choices);
}
