/* Keeps the memory that the sources of all intakes hold within one budget. */
#include "base/memory.h"
#include "input/intake_parts.h"

/* This covers all unfinished frames and waiting replies together, with two of the longest records
 * on top. */
#define MEMORY_BUDGET (16 * MIB)

/*
 * Frames that grow and are shed leave gaps in the heap, which could take the budget again. The gaps
 * are returned to the system each time that this much has been shed.
 */
#define SHED_BETWEEN_TRIMS (2 * MIB)

static _Atomic size_t memory_of_all;

void intake_set_memory(struct source *source, size_t memory)
{
    source->intake->memory += memory - source->memory;
    memory_of_all += memory - source->memory;
    source->memory = memory;
}

static struct source *largest_source(const struct intake *intake)
{
    struct source *largest = TAILQ_FIRST(&intake->sources);
    for (struct source *source = largest; source; source = TAILQ_NEXT(source, link)) {
        if (source->memory > largest->memory)
            largest = source;
    }
    return largest;
}

void intake_account(struct source *source, size_t memory)
{
    struct intake *intake = source->intake;
    if (memory == source->memory)
        return;
    intake_set_memory(source, memory);
    if (intake->shedding)
        return;
    if (intake->longest_record < source->input->max_record)
        intake->longest_record = source->input->max_record;
    size_t budget = MEMORY_BUDGET + 2 * intake->longest_record;
    /* Pausing would free nothing, since unfinished frames end only if they are read. */
    intake->shedding = true;
    while (memory_of_all > budget && intake->memory > budget / intake->siblings) {
        struct source *largest = largest_source(intake);
        intake->shed_since_trim += largest->memory;
        largest->ops->shed(largest);
    }
    if (intake->shed_since_trim >= SHED_BETWEEN_TRIMS) {
        intake->shed_since_trim = 0;
        memory_trim();
    }
    intake->shedding = false;
}
