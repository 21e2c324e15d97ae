# Installing, the source tarball and the Debian package.

.PHONY: install install-docs uninstall dist deb

CONFIG_DIR = $(DESTDIR)$(sysconfdir)/logpond

PAGES = CHANGELOG.md $(wildcard docs/*.md docs/guide/*.md)
SAMPLES = $(wildcard conf/recipes/* docs/examples/*)
installed_docs = $(foreach path,$(1:docs/%=%),'$(DESTDIR)$(docdir)/$(path)')

install: all install-docs
	install -D -m 755 -t '$(DESTDIR)$(bindir)' $(BUILD)/logpond
	install -D -m 644 -t '$(DESTDIR)$(unitdir)' $(UNITS)
	install -D -m 644 systemd/logpond.sysusers '$(DESTDIR)$(sysusersdir)/logpond.conf'
	install -D -m 644 conf/logpond.bash '$(DESTDIR)$(completiondir)/logpond'
	install -D -m 644 -t '$(DESTDIR)$(mandir)/man5' $(filter %.5,$(MANUALS))
	install -D -m 644 -t '$(DESTDIR)$(mandir)/man8' $(filter %.8,$(MANUALS))
	test -e '$(CONFIG_DIR)/conf.d' || install -d '$(CONFIG_DIR)/conf.d'
	test -e '$(CONFIG_DIR)/logpond.ini' || test -L '$(CONFIG_DIR)/logpond.ini' || \
		install -m 644 conf/logpond.ini '$(CONFIG_DIR)'

# Links are pointed at the installed files. One to a file that is not installed becomes its path.
install-docs:
	install -D -m 644 -t '$(DESTDIR)$(docdir)' CHANGELOG.md docs/*.md docs/*.png
	install -D -m 644 -t '$(DESTDIR)$(docdir)/guide' docs/guide/*.md
	install -D -m 644 -t '$(DESTDIR)$(docdir)/examples' $(SAMPLES)
	sed -E -i -e 's,\.\./conf/recipes,examples,g' -e 's,\]\((docs/|\.\./(CHANGELOG)),](\2,g' \
		-e 's,\[([^][]*)\]\((\.\./)*((src|bench|tests|Makefile|README)[^#)]*)[^)]*\),\1 (`\3` in the source),g' \
		$(call installed_docs,$(PAGES))

uninstall:
	$(RM) '$(DESTDIR)$(bindir)/logpond' '$(DESTDIR)$(completiondir)/logpond'
	$(RM) $(patsubst %,'$(DESTDIR)$(unitdir)/%',$(notdir $(UNITS)))
	$(RM) '$(DESTDIR)$(sysusersdir)/logpond.conf'
	$(RM) '$(DESTDIR)$(mandir)/man5/logpond.ini.5' '$(DESTDIR)$(mandir)/man8/logpond.8'
	$(RM) $(call installed_docs,$(PAGES) $(wildcard docs/*.png) $(addprefix examples/,$(notdir $(SAMPLES))))
	test ! -d '$(DESTDIR)$(docdir)' || find '$(DESTDIR)$(docdir)' -type d -empty -delete

RELEASE = logpond-$(version)
TARBALL = $(BUILD)/$(RELEASE).tar.gz
DEB = $(BUILD)/logpond_$(version)_$(shell dpkg --print-architecture).deb
SHIPPED = .ci .clang-format .clang-tidy CHANGELOG.md Makefile README.md bench conf config.h.in \
	config.mak.in configure configure.ac debian docs man mk src systemd tests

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
