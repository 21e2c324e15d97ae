#include "record/parse/python/pickle_machine.h"

#include <stdlib.h>

#include "base/memory.h"

struct pickle_value *pickle_machine_fail(struct pickle_machine *machine)
{
    machine->input.failed = true;
    machine->spare = (struct pickle_value){.kind = PICKLE_OBJECT};
    return &machine->spare;
}

void pickle_machine_push(struct pickle_machine *machine, struct pickle_value *value)
{
    if (machine->input.failed || machine->depth == machine->capacity)
        pickle_machine_fail(machine);
    else
        machine->stack[machine->depth++] = value;
}

struct pickle_value *pickle_machine_top(struct pickle_machine *machine)
{
    bool has_value = machine->depth && machine->stack[machine->depth - 1];
    return has_value ? machine->stack[machine->depth - 1] : pickle_machine_fail(machine);
}

struct pickle_value *pickle_machine_pop(struct pickle_machine *machine)
{
    struct pickle_value *value = pickle_machine_top(machine);
    machine->depth -= !machine->input.failed;
    return value;
}

struct pickle_value *pickle_machine_make(struct pickle_machine *machine, enum pickle_kind kind,
                                         struct slice text)
{
    if (machine->value_count == machine->capacity)
        return pickle_machine_fail(machine);
    struct pickle_value *value = &machine->values[machine->value_count++];
    *value = (struct pickle_value){.kind = kind, .text = text};
    return value;
}

static void append(struct pickle_machine *machine, struct pickle_value *container, size_t from,
                   size_t to)
{
    for (size_t i = from; i < to; i++) {
        struct pickle_item *item = &machine->items[machine->item_count++];
        *item = (struct pickle_item){.value = machine->stack[i]};
        *(container->last ? &container->last->next : &container->first) = item;
        container->last = item;
    }
}

/* How many values are above the last mark, counting no more than `most`. */
static size_t count_unmarked(const struct pickle_machine *machine, size_t most)
{
    size_t count = 0;
    while (count < most && count < machine->depth && machine->stack[machine->depth - count - 1])
        count++;
    return count;
}

struct pickle_run pickle_machine_pop_run(struct pickle_machine *machine, size_t wanted)
{
    size_t count = count_unmarked(machine, wanted);
    struct pickle_run run = {machine->depth - count, machine->depth};
    if ((wanted == PICKLE_MARKED ? run.from == 0 : count < wanted) ||
        machine->item_count + count > machine->capacity) {
        pickle_machine_fail(machine);
        return (struct pickle_run){0};
    }
    machine->depth = run.from - (wanted == PICKLE_MARKED);
    return run;
}

void pickle_machine_push_tuple(struct pickle_machine *machine, size_t count)
{
    struct pickle_run run = pickle_machine_pop_run(machine, count);
    struct pickle_value *tuple = pickle_machine_make(machine, PICKLE_LIST, (struct slice){0});
    append(machine, tuple, run.from, run.to);
    pickle_machine_push(machine, tuple);
}

void pickle_machine_extend(struct pickle_machine *machine, enum pickle_kind kind, size_t count)
{
    struct pickle_run run = pickle_machine_pop_run(machine, count);
    struct pickle_value *container = pickle_machine_top(machine);
    if (machine->input.failed)
        return;
    if (container->kind == PICKLE_OBJECT)
        *container = (struct pickle_value){.kind = kind};
    if (container->kind != kind || (kind == PICKLE_DICT && (run.to - run.from) % 2))
        pickle_machine_fail(machine);
    else
        append(machine, container, run.from, run.to);
}

void pickle_machine_remember(struct pickle_machine *machine, uint64_t index)
{
    struct pickle_value *value = pickle_machine_top(machine);
    if (index > machine->memo_count + 1 || index >= machine->capacity) {
        pickle_machine_fail(machine);
        return;
    }
    while (machine->memo_count <= index)
        machine->memo[machine->memo_count++] = value;
    machine->memo[index] = value;
}

void pickle_machine_recall(struct pickle_machine *machine, uint64_t index)
{
    pickle_machine_push(machine, index < machine->memo_count ? machine->memo[index]
                                                             : pickle_machine_fail(machine));
}

/* A dict's members wait on the stack, above a mark, until the last is there. */
static void salvage_members(struct pickle_machine *machine)
{
    if (machine->depth < 2 || machine->stack[1])
        return;
    size_t end = 2;
    while (end + 1 < machine->depth && machine->stack[end] && machine->stack[end + 1])
        end += 2;
    append(machine, machine->stack[0], 2, end);
}

struct pickle_machine pickle_machine_start(struct slice bytes, struct field_list *fields)
{
    /* An opcode adds one entry at most. */
    size_t capacity = bytes.length < PICKLE_MOST_VALUES ? bytes.length + 1 : PICKLE_MOST_VALUES;
    struct pickle_machine machine = {
        .input = {.rest = bytes},
        .scratch = fields,
        .stack = memory_resize(NULL, capacity, sizeof(struct pickle_value *)),
        .memo = memory_resize(NULL, capacity, sizeof(struct pickle_value *)),
        .values = memory_resize(NULL, capacity, sizeof *machine.values),
        .items = memory_resize(NULL, 2 * capacity, sizeof *machine.items),
        .capacity = capacity,
    };
    return machine;
}

struct pickle pickle_machine_finish(struct pickle_machine *machine, bool whole)
{
    struct pickle_value *root = machine->depth ? machine->stack[0] : NULL;
    if (!whole && root && root->kind == PICKLE_DICT)
        salvage_members(machine);
    free(machine->stack);
    free(machine->memo);
    return (struct pickle){.root = root,
                           .whole = whole,
                           .values = machine->values,
                           .value_count = machine->value_count,
                           .items = machine->items};
}
