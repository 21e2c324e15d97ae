# The unit and end-to-end tests, and their slower variants.

.PHONY: check check-unit check-e2e check-peers check-faults check-vm torture check-asan check-tsan \
	check-all need-check precompile-e2e

# Check's macros convert numbers freely.
$(BUILD)/tests/%.o $(BUILD)/lint/tests/%: private TEST_CFLAGS = -Wno-conversion
# A suite takes longer to optimise than to run.
$(UNIT_TESTS:=.o): private CODE += -O0 -U_FORTIFY_SOURCE

need-check: config.mak
	$(call need,$(PKG_CONFIG) --exists check,check)
	$(call need,$(PKG_CONFIG) --exists json-c,libjson-c-dev)

$(UNIT_SUPPORT) $(UNIT_TESTS:=.o): | need-check

# Each suite is a program of its own, so that it can put a fake in place of a module.
$(UNIT_TESTS): %: %.o $(BUILD)/libunit.a $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS) $$($(PKG_CONFIG) --libs check json-c)

FAULTS = $(BUILD)/tests/faults/faults.so

$(FAULTS): tests/faults/faults.c $(BUILD)/flags
	$(call step,CC) $(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared -o $@ $<

KAFKA_MOCK = $(patsubst %.c,$(BUILD)/%,$(filter tests/kafka/%,$(C_FILES)))

$(KAFKA_MOCK): %: %.o
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

# The tests mostly wait, so several run at once: fewer with sanitizers, peers or faults.
AT_ONCE = 4
check-e2e: AT_ONCE = $(if $(SANITIZE),4,12)
PYTEST = LOGPOND_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/e2e -n $(AT_ONCE) \
	$(PYTEST_FLAGS)

check: precompile-e2e all $(EXAMPLES) $(FAULTS) check-unit
	@$(MAKE) check-e2e

# The suites run side by side, so each one's report is shown whole when it ends.
check-unit: $(UNIT_TESTS:=.run)
$(UNIT_TESTS:=.run): %.run: % FORCE
	@$< >$<.out 2>$<.log && cat $<.out || { cat $<.out $<.log >&2; exit 1; }

# Each of pytest's workers would spend seconds rewriting the tests' assertions, unless it finds
# that done. The run itself reports a test file that cannot be loaded.
precompile-e2e:
	@env -u PYTHONDONTWRITEBYTECODE $(PYTHON) -m pytest tests/e2e --collect-only >/dev/null || true

check-e2e: all $(EXAMPLES) $(FAULTS)
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	$(PYTEST) -m 'not peers and not exhaustive'

# Taken out of its package, since installing that would start a Prometheus server.
$(BUILD)/promtool:
	-$(call step,UNPACK) cd $(@D) && apt-get -qq download prometheus && \
		dpkg --fsys-tarfile prometheus_*.deb | tar -x --strip-components 3 ./usr/bin/promtool; \
		$(RM) prometheus_*.deb

# Likewise, since nginx would start a web server, and syslog-ng would displace rsyslog.
$(BUILD)/nginx:
	$(call step,UNPACK) cd $(@D) && apt-get -qq download nginx && \
		dpkg --fsys-tarfile nginx_*.deb | tar -x --strip-components 3 ./usr/sbin/nginx && \
		$(RM) nginx_*.deb

$(BUILD)/syslog-ng/run: bench/unpack-syslog-ng.sh
	$(call step,UNPACK) bench/unpack-syslog-ng.sh $(@D)

# Its package would have the machine listen for journals.
$(BUILD)/systemd-journal-upload:
	$(call step,UNPACK) cd $(@D) && apt-get -qq download systemd-journal-remote && \
		dpkg --fsys-tarfile systemd-journal-remote_*.deb | \
		tar -x --transform 's|.*/||' --wildcards '*/systemd/$(@F)' && \
		$(RM) systemd-journal-remote_*.deb

# The clients that are written for Node.js. No package's own scripts are run.
$(BUILD)/node/installed: tests/node/package.json tests/node/package-lock.json
	$(call need,npm --version,npm)
	$(call step,NPM) cp $^ $(@D) && cd $(@D) && \
		npm ci --ignore-scripts --no-audit --no-fund --loglevel error >/dev/null && touch $(@F)

check-peers: $(BUILD)/node/installed $(BUILD)/systemd-journal-upload
$(BUILD)/clickhouse/run:
	$(call step,UNPACK) tests/unpack-clickhouse.sh $(@D)

check-peers: $(BUILD)/clickhouse/run
check-peers: all $(KAFKA_MOCK) $(BUILD)/promtool $(BUILD)/nginx $(BUILD)/syslog-ng/run
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	$(PYTEST) -m peers

check-faults: $(BUILD)/logpond $(FAULTS)
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	$(PYTEST) -m exhaustive

# Release 0.1.0, to upgrade from. A tarball has no history, so there that test is skipped.
RELEASED = 35e6ff81dc184bbed8f0ee03bba242a19fe03916
$(BUILD)/vm/released.deb:
	$(call step,RELEASED) $(RM) -r $(@D)/released && \
		git archive --prefix released/ $(RELEASED) | tar -x -C $(@D) && \
		env -u MAKEFLAGS -u MAKELEVEL make -C $(@D)/released deb CFLAGS='-O0 -fno-lto' >$@.log 2>&1
	@mv $(@D)/released/build/*.deb $@ && $(RM) -r $(@D)/released

check-vm: deb $(if $(and $(filter check-vm,$(MAKECMDGOALS)), \
	$(shell git cat-file -t $(RELEASED) 2>/dev/null)),$(BUILD)/vm/released.deb)
	tests/vm/check.sh $(BUILD)/vm $(DEB) $(PYTEST_FLAGS)

torture: $(BUILD)/logpond $(FAULTS)
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	KILLS=$(or $(KILLS),1000) CUTS=$(or $(CUTS),1000) $(PYTEST) -k 'test_kills or test_power_cuts'

check-asan:
	@tests/sanitize.sh $(BUILD)/asan $(MAKE) check BUILD=$(BUILD)/asan SANITIZE=address,undefined

check-tsan:
	@tests/sanitize.sh $(BUILD)/tsan $(MAKE) check BUILD=$(BUILD)/tsan SANITIZE=thread

check-all:
	@$(MAKE) check-asan
	@$(MAKE) check-tsan
	@$(MAKE) check-peers
	@$(MAKE) check-faults
