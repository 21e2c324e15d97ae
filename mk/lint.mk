# Checks of the sources that run none of them.

.PHONY: lint lint-c lint-format lint-layers lint-page lint-python lint-shell lint-man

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
		src/web/page

lint-python:
	$(call need,$(PYTHON) -c 'import flake8',flake8)
	$(call step,LINT) $(PYTHON) -m flake8 --max-line-length 100 $(PYTHON_FILES)
	$(if $(TYPED_PYTHON_FILES),$(call need,$(PYTHON) -c 'import mypy',mypy))
	$(if $(TYPED_PYTHON_FILES),$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy \
		$(TYPED_PYTHON_FILES))

lint-shell:
	$(call need,shellcheck --version,shellcheck)
	$(call step,LINT) shellcheck .ci/run conf/logpond.bash debian/logpond.p* \
		$(call find,tests docs bench,*.sh)

lint-man: $(MANUALS)
	$(call need,command -v mandoc,mandoc)
	$(if $^,$(call step,LINT) mandoc -T lint -W warning $^)

lint-c: $(C_FILES:%.c=$(BUILD)/lint/%.ok)

# Some warnings come only from the optimiser, so the file is compiled.
$(BUILD)/lint/%.ok: %.c $(call find,.clang-tidy src tests,.clang-tidy) $(BUILD)/flags \
		| $(GENERATED_HEADERS)
	$(call need,command -v clang-tidy,clang-tidy)
	$(call step,LINT) $(COMPILE) -Werror -g0 -MMD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(CPPFLAGS) -fno-caret-diagnostics
	@touch $@
