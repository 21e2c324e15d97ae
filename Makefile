# make            builds build/logpond and the manuals
# make deps       installs the Debian or Ubuntu packages that building, run and check need
# make run        serves on 127.0.0.1:10000 from conf/sample.ini, storing under run/
# make check      runs the unit and end-to-end tests (check-unit, check-e2e)
# make install    installs under $(DESTDIR)$(prefix); uninstall leaves only the configuration
# make pgo        builds a faster build/pgo/logpond, guided by the profile of a short run;
#                 install-pgo installs that one
# make dist       makes a source tarball in build/, which needs neither git nor autoconf
# make deb        makes a Debian package in build/ from that tarball, with that faster program
# make deps-all   installs what lint, check-all and fuzz need as well, which includes rsyslog
# make lint       checks layout, warnings, layering, scripts and manuals
# make check-all  runs the tests under sanitizers (check-asan, check-tsan), then check-peers
#                 and check-faults, which fails each of the server's calls to the disk in turn
# make check-vm   tests the package, and the upgrade to it, in a virtual machine with systemd;
#                 needs Debian on amd64, root or sudo, and "make deps-vm"; MIRROR is debootstrap's
# make torture    runs check-faults, 1,000 kills and 1,000 power cuts; set SEED, KILLS or CUTS
# make fuzz       fuzzes the framers and parsers: each of FUZZ_TARGETS, for FUZZ_SECONDS
# make bench      measures logpond beside rsyslog, syslog-ng and ClickHouse; see BENCH_FLAGS=--help
# make clean      removes what was built; distclean also forgets what configure found
#
# V=1 shows the commands. CFLAGS, CPPFLAGS and LDFLAGS follow the project's own flags, so they can
# overrule them: CFLAGS='-O0 -g'. Those given to ./configure are remembered.
#
# This file configures and builds. Each other topic has a file in mk/.

BUILD = build
PYTHON = /usr/bin/python3
READELF = readelf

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

.PHONY: all run $(PREPARING) FORCE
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

include mk/packages.mk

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
CODE = -O2 $(PROFILE_FLAGS) $(HARDENING)
ifeq ($(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS))$(filter -O0,$(CFLAGS)),)
CODE += -U_FORTIFY_SOURCE $(FORTIFY)
endif
endif

COMPILE = $(CC) -pipe $(LANGUAGE) $(WARNINGS) -fPIE $(CODE) $(TEST_CFLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread -fPIE -pie $(CODE) $(CFLAGS) -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
ALL_LIBS = $(LIBRARIES) -lm $(LDLIBS)

find = $(sort $(shell find $1 -type f -name '$2'))
objects = $(patsubst %.c,$(BUILD)/%.o,$1)

C_FILES := $(filter-out $(foreach part,$(LEFT_OUT),src/sink/$(part)/% src/$(part)/% \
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

GENERATED_HEADERS = $(BUILD)/build_config.h $(BUILD)/lazy_functions.h

$(BUILD)/%.o: %.c $(BUILD)/flags | $(GENERATED_HEADERS)
	$(call step,CC) $(COMPILE) -MMD -MP -c -o $@ $<

PAGE_FILES = $(filter-out %~,$(wildcard src/web/page/*))

$(BUILD)/page_members: FORCE
	$(call remember,$(PAGE_FILES))

# The rows of a table in web_page.c: each file's path, size and bytes.
$(BUILD)/web_page_files.h: $(PAGE_FILES) $(BUILD)/page_members
	$(call step,GEN) for file in $(PAGE_FILES); do \
		echo "{\"/$${file##*/}\", $$(wc -c <$$file), (const unsigned char[]){" && \
		od -An -v -tu1 $$file | sed 's/[0-9] /&,/g; s/$$/,/' && echo '0}},' || exit; done >$@

$(BUILD)/src/web/web_page.o $(BUILD)/lint/src/web/web_page.ok: \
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
	$(RM) -r $(BUILD) tests/e2e/__pycache__

distclean: clean
	$(RM) -r autom4te.cache configure config.h config.h.in config.log config.mak config.status

include mk/lazy.mk
include mk/protobuf.mk
include mk/install.mk
include mk/pgo.mk
include mk/tests.mk
include mk/bench.mk
include mk/fuzz.mk
include mk/lint.mk

endif
