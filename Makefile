CFLAGS = -O2 -g
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -Isrc -pthread -Wall -Wextra -Wconversion -MMD -MP $(CFLAGS)
LIBS = -lev -linih -lpcre2-8 -lsqlite3 -lsystemd -lm
BUILD = build

OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/main.c,$(shell find src -name '*.c')))

$(BUILD)/logpond: $(BUILD)/src/cli/main.o $(BUILD)/liblogpond.a
	$(CC) $(ALL_CFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/liblogpond.a: $(OBJECTS)
	$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -c -o $@ $<

$(BUILD)/tests/unit/%: tests/unit/%.c tests/unit/unit.c $(BUILD)/liblogpond.a
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -Wno-conversion -o $@ $^ $(LIBS) $(shell pkg-config --libs check)

-include $(OBJECTS:.o=.d)
