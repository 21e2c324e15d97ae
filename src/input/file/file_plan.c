#include "input/file/file_plan.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

struct file_plan *file_plan_new(const struct input *inputs, size_t count, struct own_output own)
{
    struct file_plan *plan = memory_zeroed(sizeof *plan);
    plan->inputs = memory_resize(NULL, count, sizeof *plan->inputs);
    plan->own = own;
    for (const struct input *input = inputs; input < inputs + count; input++) {
        if (input->files.texts.length == 0)
            continue;
        struct file_input *copy = &plan->inputs[plan->count++];
        *copy = (struct file_input){
            .name = memory_strdup(input->name),
            .zone = memory_strdup(zone_name(input->zone ? input->zone : zone_local())),
            .encoding = memory_strdup(input->encoding ? input->encoding : ""),
            .max_record = input->max_record,
            .quota = {{.scope = hash_slice(0, slice_from_text(input->name))}, input->rate},
            .starts_at_end = input->start == START_AT_END};
        buffer_append(&copy->patterns, buffer_slice(&input->files.texts));
    }
    return plan;
}

void file_plan_free(struct file_plan *plan)
{
    if (!plan)
        return;
    for (struct file_input *input = plan->inputs; input < plan->inputs + plan->count; input++) {
        free(input->name);
        free(input->zone);
        free(input->encoding);
        buffer_free(&input->patterns);
    }
    buffer_free(&plan->own.patterns);
    free(plan->inputs);
    free(plan);
}

const struct file_input *file_plan_find(const struct file_plan *plan, const char *path)
{
    for (size_t i = 0; i < plan->count; i++) {
        FOR_EACH_TEXT (pattern, &plan->inputs[i].patterns) {
            if (file_pattern_matches(pattern, path))
                return &plan->inputs[i];
        }
    }
    return NULL;
}
