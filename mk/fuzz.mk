# The libFuzzer targets in tests/fuzz.

.PHONY: fuzz

FUZZ_CC = clang
FUZZ_SECONDS = 30
FUZZ_TARGETS = $(filter-out $(FUZZ_LEFT_OUT), \
	$(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c)))
FUZZ_LEFT_OUT = $(if $(filter input/http,$(LEFT_OUT)),push)
FUZZ_SUPPORT = $(call objects,$(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)))
fuzzers = $(FUZZ_TARGETS:%=$1/tests/fuzz/%_fuzz)

# Coverage of the checks would only slow and mislead the search.
$(BUILD)/tests/fuzz/%.o: private CODE += -fno-sanitize=fuzzer-no-link

$(call fuzzers,$(BUILD)): %: %.o $(FUZZ_SUPPORT) $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -fsanitize=fuzzer -o $@ $^ $(ALL_LIBS)

fuzz:
	$(call need,$(FUZZ_CC) --version,clang)
	@$(MAKE) $(call fuzzers,$(BUILD)/fuzz) BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) \
		SANITIZE=address,undefined,fuzzer-no-link
	@tests/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)
