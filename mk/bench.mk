# The benchmark, and the programs that it needs.

.PHONY: bench

BENCH_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BENCH_PROGRAMS): %: %.o $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

bench: $(BUILD)/logpond $(BENCH_PROGRAMS) $(KAFKA_MOCK) $(BUILD)/syslog-ng/run
	LOGPOND_BUILD=$(abspath $(BUILD)) $(PYTHON) -B bench/bench.py $(BENCH_FLAGS)
