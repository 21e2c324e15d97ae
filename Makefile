# make            builds build/logpond and the manuals
# make deps       installs the Debian or Ubuntu packages that building, run and check need
# make run        serves on 127.0.0.1:10000 from conf/sample.ini, storing under run/
# make check      runs the unit and end-to-end tests (check-unit, check-e2e)
# make install    installs under $(DESTDIR)$(prefix); uninstall leaves only the configuration
# make dist       makes a source tarball in build/, which needs neither git nor autoconf
# make deb        makes a Debian package in build/ from that tarball
# make deps-all   installs what lint, check-all and fuzz need as well, which includes rsyslog
# make lint       checks layout, warnings, layering, scripts and manuals
# make check-all  runs the tests under sanitizers (check-asan, check-tsan), then check-peers
#                 and check-faults, which fails each of the server's calls to the disk in turn
# make check-vm   installs the package in a virtual machine, and tests it under a real systemd;
#                 needs Debian on amd64, root or sudo, and "make deps-vm"; MIRROR is debootstrap's
# make torture    runs check-faults, 1,000 kills and 1,000 power cuts; set SEED, KILLS or CUTS
# make fuzz       fuzzes the framers and parsers: each of FUZZ_TARGETS, for FUZZ_SECONDS
# make bench      measures logpond beside rsyslog and syslog-ng; see BENCH_FLAGS=--help
# make clean      removes what was built; distclean also forgets what configure found
#
# V=1 shows the commands. CFLAGS, CPPFLAGS and LDFLAGS follow the project's own flags, so they can
# overrule them: CFLAGS='-O0 -g -fno-lto'. Those given to ./configure are remembered.

BUILD = build
PYTHON = /usr/bin/python3

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

# These goals need no configure, and change what it would find. So in "make deps run", each goal
# gets a make of its own, in the order given.
PREPARING = deps deps-all deps-deb deps-vm clean distclean
ifneq ($(and $(filter $(PREPARING),$(MAKECMDGOALS)),$(word 2,$(MAKECMDGOALS))),)
.NOTPARALLEL:
.PHONY: $(MAKECMDGOALS)
$(sort $(MAKECMDGOALS)):
	@exec $(MAKE) $@
else

.PHONY: all run install check check-unit check-e2e check-peers check-asan check-tsan check-all \
	check-faults check-vm torture uninstall dist deb \
	fuzz lint lint-c lint-format lint-layers lint-page lint-python lint-shell lint-man \
	$(PREPARING) FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/logpond

quote = '$(subst ','\'',$1)'

# $(call step,LABEL) starts a recipe line, and shows the label in its place unless V=1.
step = $(if $(filter 1,$V),,@printf '  %-8s %s\n' $1 $@ &&) mkdir -p $(@D) &&

# $(call need,COMMAND,PACKAGE) stops with advice if the command fails.
need = @$1 >/dev/null 2>&1 || { echo '$2 is missing; install that package' >&2; exit 1; }

# $(call remember,TEXT) keeps the text in the target, which is touched only when it changes.
remember = @mkdir -p $(@D); printf '%s\n' $(call quote,$1) | cmp -s - $@ || \
	printf '%s\n' $(call quote,$1) >$@

### Packages

PACKAGES = autoconf gcc libc6-dev pkg-config $(shell grep -o 'z\?lib[a-z0-9.-]*-dev' configure.ac) \
	bsdutils check netcat-openbsd openssl python3-pytest python3-pytest-xdist sqlite3 tzdata zstd
deps-all: PACKAGES += clang-format clang-tidy flake8 mandoc mypy rsyslog rsyslog-openssl \
	rsyslog-relp shellcheck g++ libace-dev haproxy kcat logrotate postgresql
deps-all: PACKAGES += clang libclang-rt-dev
deps-all: PACKAGES += chromium-driver eslint fonts-dejavu-core node-typescript python3-selenium
deps-all: PACKAGES += git lintian man-db systemd
deps-all deps-deb deps-vm: PACKAGES += build-essential debhelper
deps-vm: PACKAGES += debootstrap e2fsprogs qemu-system-x86

# Older releases, such as Ubuntu 22.04, have clang's runtime in clang's own packages. Unlike a name,
# a pattern may match nothing.
WANTED = $(patsubst libclang-rt-dev,'?exact-name(libclang-rt-dev)',$(MISSING))

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
APT = $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -q
MISSING = $(filter-out $(shell dpkg-query -W -f '$${Status} $${Package}\n' $(PACKAGES) \
	2>/dev/null | sed -n 's/.* ok installed //p'),$(PACKAGES))

# The tests start their own PostgreSQL, so its package is kept from making and starting a cluster.
NO_CLUSTER = /etc/postgresql-common/createcluster.d/logpond-tests.conf
WITH_NO_CLUSTER = trap '$(SUDO) $(RM) $(NO_CLUSTER)' EXIT && \
	echo 'create_main_cluster = false' | $(SUDO) install -D -m 644 /dev/stdin $(NO_CLUSTER) &&

deps deps-all deps-deb deps-vm:
	@command -v apt-get >/dev/null || \
		{ echo 'apt-get is missing; install the equivalents of: $(PACKAGES)' >&2; exit 1; }
	$(if $(filter postgresql,$(MISSING)),$(WITH_NO_CLUSTER)) \
	$(if $(MISSING),$(APT) update && $(APT) install -y --no-install-recommends $(WANTED))

### Configuration

ifeq ($(filter $(PREPARING),$(MAKECMDGOALS)),)
include config.mak
endif

configure: configure.ac
	$(call need,autoconf --version,autoconf)
	$(call step,AUTOCONF) autoheader --force && autoconf --force && $(RM) -r autom4te.cache *~

config.mak: configure config.mak.in
	$(call step,CONFIG) if test -x config.status; \
		then ./config.status --quiet --recheck && ./config.status --quiet; \
		else ./configure --quiet --disable-saved-flags; fi

# Programs under /usr keep their configuration in /etc.
system_prefix = $(filter-out /usr,$(prefix:%/=%))
unitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
completiondir = $(datarootdir)/bash-completion/completions
docdir = $(datarootdir)/doc/logpond

SUBSTITUTE = sed $(foreach name,version prefix bindir docdir sysconfdir, \
	-e 's|@$(name)@|$($(name))|g')

$(BUILD)/substitutions: FORCE
	$(call remember,$(SUBSTITUTE))

$(BUILD)/build_config.h: config.mak $(BUILD)/substitutions
	$(call step,GEN) $(SUBSTITUTE) config.h >$@

$(BUILD)/%: %.in $(BUILD)/substitutions
	$(call step,GEN) $(SUBSTITUTE) $< >$@

### Building

WARNINGS = -Wall -Wextra -Wconversion -Wformat-security -Wstrict-prototypes -Wmissing-prototypes
LANGUAGE = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -Isrc -I$(BUILD) $(LIBRARY_CFLAGS)

ifdef SANITIZE
CODE = -O1 -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer \
	-U_FORTIFY_SOURCE
else
# The path of a record crosses many files, so they are optimised together.
CODE = -O2 $(LTO) $(HARDENING)
ifeq ($(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS))$(filter -O0,$(CFLAGS)),)
CODE += -U_FORTIFY_SOURCE $(FORTIFY)
endif
endif

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(TEST_CFLAGS) -fPIE $(CODE) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread -fPIE -pie $(CODE) $(CFLAGS) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
ALL_LIBS = $(LIBRARIES) -lm $(LDLIBS)

find = $(sort $(shell find $1 -type f -name '$2'))
objects = $(patsubst %.c,$(BUILD)/%.o,$1)

C_FILES := $(filter-out $(foreach part,$(LEFT_OUT),src/sink/$(part)/% src/control/$(part)/% \
	tests/$(part)/% tests/unit/$(part)_%),$(call find,src tests docs man bench,*.c))
LIBRARY_OBJECTS = $(call objects,$(filter-out src/cli/main.c,$(filter src/%,$(C_FILES))))
EXAMPLES = $(patsubst docs/%.c,$(BUILD)/%,$(wildcard docs/examples/*.c))
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%,$(filter tests/unit/%_test.c,$(C_FILES)))
UNIT_SUPPORT = $(call objects,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
MANUALS = $(BUILD)/man/logpond.8 $(BUILD)/man/logpond.ini.5
UNITS = $(BUILD)/systemd/logpond.service systemd/logpond.socket

all: $(MANUALS) $(UNITS)

$(BUILD)/flags: FORCE
	$(call remember,$(COMPILE) $(LINK) $(ALL_LIBS))

$(BUILD)/members: FORCE
	$(call remember,$(LIBRARY_OBJECTS) $(UNIT_SUPPORT))

$(BUILD)/%.o: %.c $(BUILD)/flags | $(BUILD)/build_config.h
	$(call step,CC) $(COMPILE) -MMD -MP -c -o $@ $<

PAGE_FILES = $(filter-out %~,$(wildcard src/control/web/page/*))

$(BUILD)/page_members: FORCE
	$(call remember,$(PAGE_FILES))

# The rows of a table in web_page.c: each file's path, size and bytes.
$(BUILD)/web_page_files.h: $(PAGE_FILES) $(BUILD)/page_members
	$(call step,GEN) for file in $(PAGE_FILES); do \
		echo "{\"/$${file##*/}\", $$(wc -c <$$file), (const unsigned char[]){" && \
		od -An -v -tu1 $$file | sed 's/[0-9] /&,/g; s/$$/,/' && echo '0}},' || exit; done >$@

$(BUILD)/src/control/web/web_page.o $(BUILD)/lint/src/control/web/web_page.ok: \
	$(BUILD)/web_page_files.h

$(BUILD)/liblogpond.a: $(LIBRARY_OBJECTS)
$(BUILD)/libunit.a: $(UNIT_SUPPORT)
$(BUILD)/liblogpond.a $(BUILD)/libunit.a: $(BUILD)/members
	$(call step,AR) $(RM) $@ && $(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/logpond: $(BUILD)/src/cli/main.o $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

$(EXAMPLES): $(BUILD)/%: $(BUILD)/docs/%.o $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

$(BUILD)/man/settings: $(BUILD)/man/settings.o $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

$(BUILD)/man/logpond.ini.5: man/logpond.ini.5.in $(BUILD)/man/settings $(BUILD)/substitutions
	$(call step,GEN) $(BUILD)/man/settings >$(BUILD)/man/settings.mdoc && \
		$(SUBSTITUTE) -e '/^@settings@$$/{r $(BUILD)/man/settings.mdoc' -e 'd}' $< >$@

-include $(call find,$(wildcard $(addprefix $(BUILD)/,src tests docs man bench lint)) /dev/null,*.d)

run: $(BUILD)/logpond
	@echo 'To send a first record, paste one of these lines into another terminal:'
	@echo '    $(abspath $<) send "hello"'
	@echo '    logger -T -n 127.0.0.1 -P 10000 "hello"'
	@exec $< serve --config conf/sample.ini --show-token

clean:
	$(RM) -r $(BUILD)

distclean: clean
	$(RM) -r autom4te.cache configure config.h config.h.in config.log config.mak config.status

### Installing and packaging

CONFIG_DIR = $(DESTDIR)$(sysconfdir)/logpond

install: all
	install -D -m 755 -t '$(DESTDIR)$(bindir)' $(BUILD)/logpond
	install -D -m 644 -t '$(DESTDIR)$(unitdir)' $(UNITS)
	install -D -m 644 systemd/logpond.sysusers '$(DESTDIR)$(sysusersdir)/logpond.conf'
	install -D -m 644 conf/logpond.bash '$(DESTDIR)$(completiondir)/logpond'
	install -D -m 644 -t '$(DESTDIR)$(mandir)/man5' $(filter %.5,$(MANUALS))
	install -D -m 644 -t '$(DESTDIR)$(mandir)/man8' $(filter %.8,$(MANUALS))
	install -D -m 644 -t '$(DESTDIR)$(docdir)' docs/*.md
	install -D -m 644 -t '$(DESTDIR)$(docdir)/examples' conf/recipes/*
	test -e '$(CONFIG_DIR)/conf.d' || install -d '$(CONFIG_DIR)/conf.d'
	test -e '$(CONFIG_DIR)/logpond.ini' || test -L '$(CONFIG_DIR)/logpond.ini' || \
		install -m 644 conf/logpond.ini '$(CONFIG_DIR)'

uninstall:
	$(RM) '$(DESTDIR)$(bindir)/logpond' '$(DESTDIR)$(completiondir)/logpond'
	$(RM) $(patsubst %,'$(DESTDIR)$(unitdir)/%',$(notdir $(UNITS)))
	$(RM) '$(DESTDIR)$(sysusersdir)/logpond.conf'
	$(RM) '$(DESTDIR)$(mandir)/man5/logpond.ini.5' '$(DESTDIR)$(mandir)/man8/logpond.8'
	$(RM) $(patsubst docs/%,'$(DESTDIR)$(docdir)/%',$(wildcard docs/*.md))
	$(RM) $(patsubst conf/recipes/%,'$(DESTDIR)$(docdir)/examples/%',$(wildcard conf/recipes/*))
	test ! -d '$(DESTDIR)$(docdir)' || find '$(DESTDIR)$(docdir)' -type d -empty -delete

RELEASE = logpond-$(version)
TARBALL = $(BUILD)/$(RELEASE).tar.gz
DEB = $(BUILD)/logpond_$(version)_$(shell dpkg --print-architecture).deb
SHIPPED = .ci .clang-format .clang-tidy CHANGELOG.md Makefile README.md bench conf config.h.in \
	config.mak.in configure configure.ac debian docs man src systemd tests

# Every file gets the time of the newest, so that make never finds configure out of date.
dist: configure
	@mkdir -p $(BUILD)
	tar -czf $(TARBALL) --transform 's|^|$(RELEASE)/|S' --exclude '*~' --exclude __pycache__ \
		--sort name --owner 0 --group 0 --numeric-owner --mode go=u-w \
		--mtime @$$(find $(SHIPPED) -type f -printf '%Ts\n' | sort -n | tail -n 1) $(SHIPPED)

# In a copy, and without this make's arguments, since the package is configured for /usr.
deb: dist
	@command -v dh >/dev/null || { echo 'debhelper is missing; run "make deps-deb"' >&2; exit 1; }
	$(RM) -r $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xzf $(TARBALL) -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage -b --no-sign
	cp $(BUILD)/deb/$(notdir $(DEB)) $(DEB)

### Tests

# Check's macros convert numbers freely.
$(BUILD)/tests/%.o $(BUILD)/lint/tests/%: private TEST_CFLAGS = -Wno-conversion

.PHONY: need-check
need-check: config.mak
	$(call need,$(PKG_CONFIG) --exists check,check)

$(UNIT_SUPPORT) $(UNIT_TESTS:=.o): | need-check

$(UNIT_TESTS): %: %.o $(BUILD)/libunit.a $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS) $$($(PKG_CONFIG) --libs check)

FAULTS = $(BUILD)/tests/faults/faults.so

$(FAULTS): tests/faults/faults.c $(BUILD)/flags
	$(call step,CC) $(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared -o $@ $<

KAFKA_MOCK = $(patsubst %.c,$(BUILD)/%,$(filter tests/kafka/%,$(C_FILES)))

$(KAFKA_MOCK): %: %.o
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

# The tests mostly wait, so several run at once.
PYTEST = LOGPOND_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/e2e -n 4 $(PYTEST_FLAGS)

check: $(UNIT_TESTS) all $(EXAMPLES) $(FAULTS)
	@$(MAKE) check-unit
	@$(MAKE) check-e2e

check-unit: $(UNIT_TESTS)
	@status=0; for suite in $^; do $$suite || status=1; done; exit $$status

check-e2e: all $(EXAMPLES) $(FAULTS)
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	$(PYTEST) -m 'not peers and not exhaustive'

# Taken out of its package, since installing that would start a Prometheus server.
$(BUILD)/promtool:
	-$(call step,UNPACK) cd $(@D) && apt-get -qq download prometheus && \
		dpkg --fsys-tarfile prometheus_*.deb | tar -x --strip-components 3 ./usr/bin/promtool; \
		$(RM) prometheus_*.deb

check-peers: all $(KAFKA_MOCK) $(BUILD)/promtool
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	$(PYTEST) -m peers

check-faults: $(BUILD)/logpond $(FAULTS)
	$(call need,$(PYTHON) -c 'import xdist',python3-pytest-xdist)
	$(PYTEST) -m exhaustive

check-vm: deb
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

### Benchmark

BENCH_PROGRAMS = $(patsubst %.c,$(BUILD)/%,$(wildcard bench/*.c))

$(BENCH_PROGRAMS): %: %.o $(BUILD)/liblogpond.a
	$(call step,LINK) $(LINK) -o $@ $^ $(ALL_LIBS)

$(BUILD)/bench/syslog-ng/run:
	-bench/unpack-syslog-ng.sh $(@D)

.PHONY: bench
bench: $(BUILD)/logpond $(BENCH_PROGRAMS) $(BUILD)/bench/syslog-ng/run
	LOGPOND_BUILD=$(abspath $(BUILD)) $(PYTHON) -B bench/bench.py $(BENCH_FLAGS)

### Fuzzing

FUZZ_CC = clang
FUZZ_SECONDS = 30
FUZZ_TARGETS = $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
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

### Lint

PYTHON_FILES = $(call find,$(filter-out $(BUILD)/ build/ run/,$(wildcard */)),*.py)
TYPED_PYTHON_FILES = $(filter-out tests/%,$(PYTHON_FILES))

lint: lint-format lint-layers lint-page lint-python lint-shell lint-man lint-c

lint-format:
	$(call need,clang-format --version,clang-format)
	$(call step,LINT) clang-format --dry-run --Werror $(call find,src tests docs man bench,*.[ch])

lint-layers:
	$(call step,LINT) tests/layers.sh

# Only the distribution's own Node.js looks there for the modules that its eslint needs.
lint-page: export NODE_PATH = /usr/share/nodejs
lint-page:
	$(call need,tsc --version,node-typescript)
	$(call step,LINT) tsc --project tests/page
	$(call need,eslint --version,eslint)
	$(call step,LINT) eslint --no-eslintrc --config tests/page/eslintrc.json --format unix \
		src/control/web/page

lint-python:
	$(call need,$(PYTHON) -c 'import flake8',flake8)
	$(call step,LINT) $(PYTHON) -m flake8 --max-line-length 100 $(PYTHON_FILES)
	$(if $(TYPED_PYTHON_FILES),$(call need,$(PYTHON) -c 'import mypy',mypy))
	$(if $(TYPED_PYTHON_FILES),$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy \
		$(TYPED_PYTHON_FILES))

lint-shell:
	$(call need,shellcheck --version,shellcheck)
	$(call step,LINT) shellcheck .ci/run conf/logpond.bash $(call find,tests docs bench,*.sh)

lint-man: $(MANUALS)
	$(call need,command -v mandoc,mandoc)
	$(if $^,$(call step,LINT) mandoc -T lint -W warning $^)

lint-c: $(C_FILES:%.c=$(BUILD)/lint/%.ok)

# Without LTO, which would put off the optimiser's warnings until a link.
$(BUILD)/lint/%.ok: %.c $(call find,.clang-tidy src tests,.clang-tidy) $(BUILD)/flags \
		| $(BUILD)/build_config.h
	$(call need,command -v clang-tidy,clang-tidy)
	$(call step,LINT) $(COMPILE) -Werror -fno-lto -MMD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(CPPFLAGS) -fno-caret-diagnostics
	@touch $@

endif
