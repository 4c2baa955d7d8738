# make [all]    the libraries and the command, under build/
# make setup    install what building and testing need
# make demo     ten-year coronary risks for a small simulated cohort
# make check    the tests; or one of check-unit, check-command, check-guest, check-python, check-r, check-install
# make sanitize the Check suites under ASan, UBSan and TSan, and a short run of the fuzzers
# make bench    speed and memory beside the peers; CASES='NAME...' picks cases
# make lint     the formatters and linters
# make man      bring the manual's lists of flags up to date
# make install, uninstall, dist, clean, distclean
#
# BUILD names another build folder, as in: make BUILD=build/asan CFLAGS='-g -fsanitize=address'

MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:

ifneq ($(filter setup,$(MAKECMDGOALS)),)

# Nothing can be configured before setup has run, so the other goals get a make of their own.
LATER_GOALS = $(filter-out setup,$(MAKECMDGOALS))
.PHONY: $(MAKECMDGOALS)
setup:
	@.ci/setup build $(if $(filter-out all demo install,$(or $(LATER_GOALS),check)),test) \
		$(if $(filter lint% sanitize%,$(LATER_GOALS)),lint)
	$(if $(LATER_GOALS),@$(MAKE) --no-print-directory $(LATER_GOALS))
$(LATER_GOALS): setup
	@:

else

BUILD = build
VERSION := $(shell sed -n 's/^.define CAIRS_VERSION "\(.*\)"/\1/p' include/cairs.h)
all:

# ---- Configuring ----

ifneq ($(filter-out clean distclean,$(or $(MAKECMDGOALS),all)),)
include config.mk
endif

configure: configure.ac
	autoconf --force && rm -rf autom4te.cache configure~

config.mk: configure lib/api/config.mk.in
	if test -x config.status; then ./config.status -q --recheck && ./config.status -q; \
	else ./configure -q; fi

# Contraction is off so that every machine rounds alike.
LANGUAGE_FLAGS = -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -ffp-contract=off \
	-Iinclude -Ilib -Itests $(FEATURES) $(PACKAGE_CFLAGS) $(CPPFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers
COMPILE = $(CC) $(LANGUAGE_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden -fno-math-errno -pthread \
	-fdebug-prefix-map='$(CURDIR)'=. $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS)
LIBS = $(PACKAGE_LIBS) -lm -pthread

ifeq ($(findstring darwin,$(TARGET)),)
SHARED = libcairs.so.1
SHARED_LINK = libcairs.so
SHARED_FLAGS = -shared -Wl,-soname,$(SHARED),--version-script,lib/api/libcairs.map
LOCALISE = $(OBJCOPY) --localize-hidden
else
SHARED = libcairs.1.dylib
SHARED_LINK = libcairs.dylib
SHARED_FLAGS = -dynamiclib -install_name '$(libdir)/$(SHARED)'
LOCALISE = : the linker has localised
endif

# ---- Building ----

objects = $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard $(1))))
CORE := $(call objects,lib/*/*.c)
COMMAND := $(call objects,bindings/cli/*.c)
SUPPORT := $(call objects,tests/support/*.c)

all: $(BUILD)/$(SHARED_LINK) $(BUILD)/libcairs.a $(BUILD)/cairs

# These two files change only with their text, so new flags recompile and a removed source relinks.
record = mkdir -p $(@D); echo "$(1)" | cmp -s - $@ || echo "$(1)" > $@
$(BUILD)/flags: always
	@$(call record,$(COMPILE) $(LDFLAGS))
$(BUILD)/sources: always
	@$(call record,$(CORE) $(SUPPORT))

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo 'CC $<')
	@$(CCACHE) $(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/$(SHARED): $(CORE) $(BUILD)/sources lib/api/libcairs.map
	@$(LINK) $(SHARED_FLAGS) $(filter %.o,$^) $(LIBS) -o $@

$(BUILD)/$(SHARED_LINK): $(BUILD)/$(SHARED)
	@ln -sf $(SHARED) $@

# One object whose inner names are local, so that none can clash with a host's.
$(BUILD)/cairs.o: $(CORE) $(BUILD)/sources
	@$(CC) -r -nostdlib $(filter %.o,$^) -o $@
	@$(LOCALISE) $@

$(BUILD)/libcairs.a: $(BUILD)/cairs.o
$(BUILD)/libcore.a: $(CORE) $(BUILD)/sources
$(BUILD)/libsupport.a: $(SUPPORT) $(BUILD)/sources
$(BUILD)/%.a:
	@rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/cairs: $(COMMAND) $(BUILD)/libcairs.a
	@$(LINK) $^ $(LIBS) -o $@

-include $(wildcard $(BUILD)/*/*/*.d)

# The compiler does not report the files that the assembler includes.
LIB_FILES := $(shell find lib -type f)
$(call objects,$(shell grep -l EMBED_FILE lib/*/*.c)): $(filter-out %.c %.h,$(LIB_FILES))

# ---- Packages for Python and R, as the tests and the benchmark use them ----

PYTHON = $(firstword $(wildcard /usr/bin/python3) python3)
R_TARBALL = $(BUILD)/cairs_$(VERSION).tar.gz
export PYTHONPATH = $(abspath $(BUILD))/python
export R_LIBS = $(abspath $(BUILD))/r
export R_MAKEVARS_USER = $(abspath $(BUILD))/Makevars
export CCACHE_NOHASHDIR = 1

python: $(BUILD)/$(SHARED)
	@rm -rf $(BUILD)/python && mkdir -p $(BUILD)/python/cairs
	@ln -s '$(CURDIR)'/bindings/python/cairs/*.py $(BUILD)/python/cairs
	@ln -s ../../$(SHARED) $(BUILD)/python/cairs/libcairs.so

$(R_TARBALL): $(LIB_FILES) include/cairs.h $(shell find bindings/r examples -type f)
	@mkdir -p $(BUILD)/r && printf 'CC = $(CCACHE) $(CC)\nCFLAGS += -g0\n' > $(BUILD)/Makevars
	cd $(BUILD) && R CMD build '$(CURDIR)/bindings/r' > /dev/null

r: $(BUILD)/r/cairs/DESCRIPTION
$(BUILD)/r/cairs/DESCRIPTION: $(R_TARBALL)
	R CMD INSTALL -l $(BUILD)/r $< > $(BUILD)/r.log 2>&1 || { cat $(BUILD)/r.log; false; }

# ---- Testing ----

SUITES = $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/unit/test_*.c)))
export CAIRS_BUILD = $(abspath $(BUILD))

# A test program with a line such as `/* wrap: malloc calloc */` gets --wrap for each name.
comma = ,
wraps = $(addprefix -Wl$(comma)--wrap=,$(shell sed -n 's|^/\* wrap: \(.*\) \*/$$|\1|p' $(1)))

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libsupport.a $(BUILD)/libcore.a
	@$(LINK) $(call wraps,tests/unit/$*.c) $^ $(BUILD)/libcore.a $(LIBS) $$($(PKG_CONFIG) --libs check) -o $@

$(BUILD)/tests/bench/%: $(BUILD)/tests/bench/%.o $(BUILD)/libcore.a
	@$(LINK) $^ $(BUILD)/libcore.a $(LIBS) -o $@

$(BUILD)/fuzzer: $(BUILD)/tests/fuzz/fuzz.o $(BUILD)/libsupport.a $(BUILD)/libcore.a
	@$(LINK) -fsanitize=fuzzer $^ $(LIBS) -o $@

# The longest come first, so that with -j no processor waits at the end.
check: check-command check-guest check-install check-r check-python check-unit

check-unit: $(SUITES:=.run)
$(BUILD)/tests/unit/%.run: $(BUILD)/tests/unit/% always
	@$<

check-command check-guest check-python check-r check-install: check-%: all
	$(PYTHON) -m pytest -q tests/$*
check-command: $(BUILD)/tests/bench/selection
check-command check-python check-r: python
check-command check-r check-install: r

THREADED = $(shell grep -lE 'threads|pthread_' tests/unit/test_*.c)

sanitize: sanitize-fuzz sanitize-address sanitize-thread
sanitize-address:
	$(MAKE) BUILD=build/asan check-unit \
		CFLAGS='-O1 -g1 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all'
sanitize-thread:
	$(MAKE) BUILD=build/tsan CFLAGS='-O1 -g1 -fsanitize=thread' $(THREADED:%.c=build/tsan/%.run)
sanitize-fuzz:
	+tests/fuzz/run -runs=2000

bench: all python r $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
	BUILD=$(BUILD) $(PYTHON) tests/bench/run.py $(CASES)

demo: $(BUILD)/cairs
	$< risk -m cad -p examples/demo/patients.csv examples/demo/cohort.vcf.gz -o $(BUILD)/demo.tsv
	@echo; echo 'The first simulated patients in $(BUILD)/demo.tsv:'
	@awk -F '\t' 'NR <= 11 { for (i = 1; i <= 6; i++) \
		printf(NR > 1 && i > 1 && $$i ~ /^-?[0-9]/ ? "%-17.3f" : "%-17s", $$i); print "" }' \
		$(BUILD)/demo.tsv

# ---- Linting ----

C_FILES := $(shell find include lib bindings examples tests -name '*.[ch]')
RUFF = $(firstword $(wildcard build/tools/bin/ruff) ruff)

lint: lint-format lint-python lint-r lint-man lint-c
lint-format:
	@clang-format --dry-run --Werror $(C_FILES)
lint-c: $(addprefix tidy/,$(filter %.c,$(C_FILES)))
tidy/%: always
	@clang-tidy --quiet $* -- $(LANGUAGE_FLAGS) $(WARNINGS) -fno-caret-diagnostics \
		$(if $(filter bindings/r/%,$*),$$(R CMD config --cppflags | sed 's/-I/-isystem /g'))
lint-python:
	$(RUFF) check -q . && $(RUFF) format -q --diff .
	cd bindings/python && $(PYTHON) -m mypy --cache-dir '$(abspath $(BUILD))/mypy' cairs
lint-r:
	Rscript -e 'for (file in commandArgs(TRUE)) if (length(print(lintr::lint(file)))) failed <- TRUE' \
		-e 'quit(status = exists("failed"))' $$(find bindings examples tests -name '*.R')
lint-man:
	mandoc -Tlint -Wwarning man/*.[1-9]

# ---- Installing ----

MANUALS = $(foreach page,$(notdir $(wildcard man/*.[1-9])),man$(subst .,,$(suffix $(page)))/$(page))
DIST = libcairs-$(VERSION)

# Remakes the built-in models' genetic tables from the reference data.
builtin: $(BUILD)/cairs
	lib/model/builtin/regenerate $< '$(CAIRS_DATA)' lib/model/builtin

# The lists of flags in the manual come from the command's help.
man: $(BUILD)/cairs
	@for page in man/*.1; do awk -v cairs=$< -f man/flags.awk $$page > $(BUILD)/page && \
		cp $(BUILD)/page $$page || exit; done

install: all
	install -d '$(DESTDIR)$(bindir)' '$(DESTDIR)$(includedir)' '$(DESTDIR)$(libdir)/pkgconfig' \
		$(foreach section,$(sort $(dir $(MANUALS))),'$(DESTDIR)$(mandir)/$(section)')
	install -m 755 $(BUILD)/cairs '$(DESTDIR)$(bindir)'
	install -m 644 include/cairs.h '$(DESTDIR)$(includedir)'
	install -m 755 $(BUILD)/$(SHARED) '$(DESTDIR)$(libdir)'
	ln -sf $(SHARED) '$(DESTDIR)$(libdir)/$(SHARED_LINK)'
	install -m 644 $(BUILD)/libcairs.a '$(DESTDIR)$(libdir)'
	sed $(foreach name,prefix libdir includedir VERSION PACKAGES,-e 's|@$(name)@|$($(name))|') \
		lib/api/cairs.pc.in > '$(DESTDIR)$(libdir)/pkgconfig/cairs.pc'
	chmod 644 '$(DESTDIR)$(libdir)/pkgconfig/cairs.pc'
	for page in $(MANUALS); do \
		install -m 644 man/$${page#*/} '$(DESTDIR)$(mandir)'/$$page || exit; done

uninstall:
	rm -f '$(DESTDIR)$(bindir)/cairs' '$(DESTDIR)$(includedir)/cairs.h' \
		$(foreach file,$(SHARED) $(SHARED_LINK) libcairs.a pkgconfig/cairs.pc,'$(DESTDIR)$(libdir)/$(file)') \
		$(foreach page,$(MANUALS),'$(DESTDIR)$(mandir)/$(page)')

# The archive holds configure, so building from it needs no autoconf.
dist: configure
	rm -rf $(BUILD)/$(DIST) && mkdir -p $(BUILD)/$(DIST)
	tar -cf - --exclude __pycache__ --exclude build --exclude '*.egg-info' $(wildcard Makefile \
		configure configure.ac ChangeLog LICENSE README.md .ci .clang-* .gitignore .lintr \
		.ruff.toml bindings docs examples include lib man tests) | tar -xf - -C $(BUILD)/$(DIST)
	tar -czf $(BUILD)/$(DIST).tar.gz -C $(BUILD) $(DIST) && rm -rf $(BUILD)/$(DIST)

clean:
	rm -rf $(BUILD)

distclean: clean
	rm -f config.mk config.log config.status

.PHONY: all always python r bench demo man builtin install uninstall dist clean distclean
.PHONY: check check-unit check-command check-guest check-python check-r check-install
.PHONY: sanitize sanitize-address sanitize-thread sanitize-fuzz
.PHONY: lint lint-format lint-c lint-python lint-r lint-man

endif
