# The Debian and Ubuntu packages that the other targets need.

PACKAGES = autoconf gcc libc6-dev pkg-config $(shell grep -o 'z\?lib[a-z0-9.-]*-dev' configure.ac) \
	bsdutils check curl libfaketime libjson-c-dev netcat-openbsd openssl protobuf-c-compiler \
	python3-pytest python3-pytest-xdist sqlite3 tzdata zstd
deps-all: PACKAGES += clang-format clang-tidy flake8 mandoc mypy rsyslog rsyslog-openssl \
	rsyslog-relp shellcheck g++ libace-dev haproxy kcat logrotate postgresql python3-graypy
deps-all: PACKAGES += default-jdk-headless iproute2 liblog4j2-java
deps-all: PACKAGES += python3-elasticsearch rsyslog-elasticsearch
deps-all: PACKAGES += clang libclang-rt-dev
deps-all: PACKAGES += chromium-driver eslint fonts-dejavu-core node-typescript python3-selenium
# Some builds of Node.js bring their own npm, and conflict with the distribution's.
deps-all: PACKAGES += $(if $(shell command -v npm),,nodejs npm)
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
