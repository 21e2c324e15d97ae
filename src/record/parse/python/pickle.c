#include "record/parse/python/pickle.h"

#include <byteswap.h>
#include <stdio.h>
#include <stdlib.h>

#include "record/number.h"
#include "record/parse/python/pickle_machine.h"
#include "record/parse/python/pickle_opcode.h"

enum { LONGEST_NAME = 64 };

static void push_new(struct pickle_machine *machine, enum pickle_kind kind, struct slice text)
{
    pickle_machine_push(machine, pickle_machine_make(machine, kind, text));
}

/* Little-endian, of up to eight bytes. */
static uint64_t take_unsigned(struct pickle_machine *machine, size_t size)
{
    struct slice bytes = wire_take(&machine->input, size);
    uint64_t number = 0;
    while (bytes.length)
        number = number << 8 | (uint8_t)bytes.data[--bytes.length];
    return number;
}

static struct slice take_line(struct pickle_machine *machine)
{
    struct slice rest = machine->input.rest;
    const char *end = rest.length ? memchr(rest.data, '\n', rest.length) : NULL;
    struct slice line = wire_take(&machine->input, end ? (size_t)(end - rest.data) : rest.length);
    wire_take(&machine->input, 1);
    return line;
}

static void push_integer(struct pickle_machine *machine, size_t size, bool is_signed)
{
    if (size > sizeof(uint64_t)) {
        wire_take(&machine->input, size);
        push_new(machine, PICKLE_OBJECT, SLICE("int"));
        return;
    }
    uint64_t sign_bit = is_signed && size ? UINT64_C(1) << (8 * size - 1) : 0;
    uint64_t value = (take_unsigned(machine, size) ^ sign_bit) - sign_bit;
    bool is_negative = (int64_t)value < 0;
    struct buffer *text = &machine->scratch->draft;
    text->length = 0;
    if (is_negative)
        buffer_append_byte(text, '-');
    buffer_append_decimal(text, is_negative ? -value : value);
    push_new(machine, PICKLE_LITERAL, field_list_copy(machine->scratch, buffer_slice(text)));
}

/* An integer, in which 00 and 01 are False and True. */
static void push_decimal(struct pickle_machine *machine)
{
    struct slice text = take_line(machine);
    if (text.length && text.data[text.length - 1] == 'L')
        text.length--;
    if (slice_equals(text, SLICE("00")))
        text = SLICE("false");
    else if (slice_equals(text, SLICE("01")))
        text = SLICE("true");
    else if (!number_is_json(text))
        pickle_machine_fail(machine);
    push_new(machine, PICKLE_LITERAL, text);
}

static void push_float(struct pickle_machine *machine)
{
    struct pickle_value *value = pickle_machine_make(machine, PICKLE_FLOAT, (struct slice){0});
    uint64_t bits = bswap_64(wire_take_u64(&machine->input));
    memcpy(&value->real, &bits, sizeof bits);
    pickle_machine_push(machine, value);
}

/* What there is of a cut string is kept. */
static void push_string(struct pickle_machine *machine, enum pickle_kind kind, size_t length_size)
{
    uint64_t length = take_unsigned(machine, length_size);
    size_t left = machine->input.rest.length;
    push_new(machine, kind, wire_take(&machine->input, length < left ? (size_t)length : left));
}

static void push_class(struct pickle_machine *machine, struct slice module, struct slice name)
{
    char text[2 * LONGEST_NAME + 2];
    snprintf(text, sizeof text, "%.*s.%.*s", SLICE_PRINTF(slice_head(module, LONGEST_NAME)),
             SLICE_PRINTF(slice_head(name, LONGEST_NAME)));
    push_new(machine, PICKLE_OBJECT, field_list_copy(machine->scratch, slice_from_text(text)));
}

/* Takes the class and its arguments from the stack. */
static void push_call(struct pickle_machine *machine)
{
    const struct pickle_value *arguments = pickle_machine_pop(machine);
    struct pickle_value *object =
        pickle_machine_make(machine, PICKLE_OBJECT, pickle_machine_pop(machine)->text);
    object->first = arguments->first;
    pickle_machine_push(machine, object);
}

static bool step_scalar(struct pickle_machine *machine, enum pickle_opcode opcode)
{
    switch (opcode) {
    case NONE:
        push_new(machine, PICKLE_LITERAL, SLICE("null"));
        break;
    case NEWTRUE:
        push_new(machine, PICKLE_LITERAL, SLICE("true"));
        break;
    case NEWFALSE:
        push_new(machine, PICKLE_LITERAL, SLICE("false"));
        break;
    case INT:
    case LONG:
        push_decimal(machine);
        break;
    case BININT:
        push_integer(machine, 4, true);
        break;
    case BININT1:
        push_integer(machine, 1, false);
        break;
    case BININT2:
        push_integer(machine, 2, false);
        break;
    case LONG1:
        push_integer(machine, wire_take_u8(&machine->input), true);
        break;
    case LONG4:
        push_integer(machine, wire_take_u32(&machine->input), true);
        break;
    case BINFLOAT:
        push_float(machine);
        break;
    case SHORT_BINUNICODE:
    case SHORT_BINSTRING:
        push_string(machine, PICKLE_TEXT, 1);
        break;
    case BINUNICODE:
    case BINSTRING:
        push_string(machine, PICKLE_TEXT, 4);
        break;
    case SHORT_BINBYTES:
        push_string(machine, PICKLE_BYTES, 1);
        break;
    case BINBYTES:
        push_string(machine, PICKLE_BYTES, 4);
        break;
    case BYTEARRAY8:
        push_string(machine, PICKLE_BYTES, 8);
        break;
    default:
        return false;
    }
    return true;
}

static bool step_container(struct pickle_machine *machine, enum pickle_opcode opcode)
{
    switch (opcode) {
    case EMPTY_LIST:
    case EMPTY_SET:
    case EMPTY_TUPLE:
        pickle_machine_push_tuple(machine, 0);
        break;
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        pickle_machine_push_tuple(machine, (size_t)(opcode - TUPLE1) + 1);
        break;
    case TUPLE:
    case FROZENSET:
        pickle_machine_push_tuple(machine, PICKLE_MARKED);
        break;
    case APPEND:
        pickle_machine_extend(machine, PICKLE_LIST, 1);
        break;
    case APPENDS:
    case ADDITEMS:
        pickle_machine_extend(machine, PICKLE_LIST, PICKLE_MARKED);
        break;
    case EMPTY_DICT:
        push_new(machine, PICKLE_DICT, (struct slice){0});
        break;
    case SETITEM:
        pickle_machine_extend(machine, PICKLE_DICT, 2);
        break;
    case SETITEMS:
        pickle_machine_extend(machine, PICKLE_DICT, PICKLE_MARKED);
        break;
    default:
        return false;
    }
    return true;
}

static bool step_object(struct pickle_machine *machine, enum pickle_opcode opcode)
{
    switch (opcode) {
    case GLOBAL: {
        struct slice module = take_line(machine);
        push_class(machine, module, take_line(machine));
        break;
    }
    case STACK_GLOBAL: {
        struct slice name = pickle_machine_pop(machine)->text;
        push_class(machine, pickle_machine_pop(machine)->text, name);
        break;
    }
    case NEWOBJ_EX:
        pickle_machine_pop(machine);
        push_call(machine);
        break;
    case REDUCE:
    case NEWOBJ:
        push_call(machine);
        break;
    case OBJ: {
        struct pickle_run run = pickle_machine_pop_run(machine, PICKLE_MARKED);
        push_new(machine, PICKLE_OBJECT,
                 run.from < run.to ? machine->stack[run.from]->text : SLICE(""));
        break;
    }
    case BUILD: {
        struct pickle_value *state = pickle_machine_pop(machine);
        pickle_machine_top(machine)->state = state;
        break;
    }
    default:
        return false;
    }
    return true;
}

static bool step_control(struct pickle_machine *machine, enum pickle_opcode opcode)
{
    switch (opcode) {
    case MARK:
        pickle_machine_push(machine, NULL);
        break;
    case POP:
        pickle_machine_pop(machine);
        break;
    case POP_MARK:
        pickle_machine_pop_run(machine, PICKLE_MARKED);
        break;
    case BINPUT:
        pickle_machine_remember(machine, wire_take_u8(&machine->input));
        break;
    case LONG_BINPUT:
        pickle_machine_remember(machine, wire_take_u32(&machine->input));
        break;
    case MEMOIZE:
        pickle_machine_remember(machine, machine->memo_count);
        break;
    case BINGET:
        pickle_machine_recall(machine, wire_take_u8(&machine->input));
        break;
    case LONG_BINGET:
        pickle_machine_recall(machine, wire_take_u32(&machine->input));
        break;
    case PROTO:
        wire_take(&machine->input, 1);
        break;
    case FRAME:
        wire_take(&machine->input, 8);
        break;
    default:
        return false;
    }
    return true;
}

static bool run_to_stop(struct pickle_machine *machine, size_t *used)
{
    while (!machine->input.failed) {
        struct slice source = machine->input.rest;
        size_t made = machine->value_count;
        enum pickle_opcode opcode = wire_take_u8(&machine->input);
        if (opcode == STOP) {
            ++*used;
            return machine->depth == 1;
        }
        if (!step_control(machine, opcode) && !step_scalar(machine, opcode) &&
            !step_container(machine, opcode) && !step_object(machine, opcode))
            break;
        source.length -= machine->input.rest.length;
        *used += machine->input.failed ? 0 : source.length;
        if (machine->value_count > made)
            machine->values[made].source = source;
    }
    return false;
}

struct pickle pickle_parse(struct slice bytes, struct field_list *fields)
{
    struct pickle_machine machine = pickle_machine_start(bytes, fields);
    size_t used = 0;
    struct pickle pickle = pickle_machine_finish(&machine, run_to_stop(&machine, &used));
    pickle.used = used;
    return pickle;
}

void pickle_free(struct pickle *pickle)
{
    free(pickle->values);
    free(pickle->items);
}

const struct pickle_value *pickle_item_at(const struct pickle_value *value, size_t index)
{
    const struct pickle_item *item = value ? value->first : NULL;
    for (; item && index; index--)
        item = item->next;
    return item ? item->value : NULL;
}
