#include "config/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/diag.h"
#include "base/escape.h"
#include "base/memory.h"

struct problem {
    char *file;
    unsigned line;
    size_t order; /* the order in which the problems were found */
    char *text;
};

void problems_add(struct problems *problems, struct ini_place place, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);

    problems->list = memory_resize(problems->list, problems->count + 1, sizeof *problems->list);
    problems->list[problems->count] = (struct problem){
        .file = memory_strdup(place.file),
        .line = place.line,
        .order = problems->count,
        .text = memory_checked(length < 0 ? NULL : text),
    };
    problems->count++;
}

void problems_move(struct problems *problems, const char *words, struct problems *into)
{
    struct problems all = *problems;
    *problems = (struct problems){0};
    for (size_t i = 0; i < all.count; i++) {
        const struct problem *problem = &all.list[i];
        problems_add(strcasestr(problem->text, words) ? into : problems,
                     (struct ini_place){problem->file, problem->line}, "%s", problem->text);
    }
    problems_free(&all);
}

void problems_warn(struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->list[i];
        diag(DIAG_WARNING, "%s%s%.0u: %s", problem->file, problem->line ? ":" : "", problem->line,
             problem->text);
    }
    problems_free(problems);
}

static int compare_places(const void *first, const void *second)
{
    const struct problem *a = first;
    const struct problem *b = second;
    int files = strcmp(a->file, b->file);
    if (files != 0)
        return files;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void problems_describe(const struct problems *problems, struct buffer *out)
{
    if (problems->count == 0)
        return;
    struct problem *sorted = memory_resize(NULL, problems->count, sizeof *sorted);
    memcpy(sorted, problems->list, problems->count * sizeof *sorted);
    qsort(sorted, problems->count, sizeof *sorted, compare_places);
    for (size_t i = 0; i < problems->count; i++) {
        escape_text(out, slice_from_text(sorted[i].file));
        if (sorted[i].line)
            buffer_printf(out, ":%u", sorted[i].line);
        buffer_append(out, SLICE(": "));
        escape_text(out, slice_from_text(sorted[i].text));
        buffer_append_byte(out, '\n');
    }
    free(sorted);
}

void problems_free(struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++) {
        free(problems->list[i].file);
        free(problems->list[i].text);
    }
    free(problems->list);
    *problems = (struct problems){0};
}

void problems_report(struct problems *problems)
{
    struct buffer text = {0};
    problems_describe(problems, &text);
    diag_lines(buffer_slice(&text));
    buffer_free(&text);
    problems_free(problems);
}
