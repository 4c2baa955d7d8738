# make [all]    the libraries and the command, under build/
# make setup    install what building and testing need
# make demo     ten-year coronary risks for a small simulated cohort
# make check    the tests; or one of check-unit, check-command, check-python, check-r, check-install
# make bench    speed and memory beside the peers; BENCH='NAME...' picks cases
# make lint     the formatters and linters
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
		$(filter lint,$(LATER_GOALS))
	$(if $(LATER_GOALS),@$(MAKE) --no-print-directory $(LATER_GOALS))
$(LATER_GOALS): setup
	@:

else

BUILD = build
all:

# ---- Configuring ----

ifneq ($(filter-out clean distclean,$(or $(MAKECMDGOALS),all)),)
include config.mk
endif

configure: configure.ac include/cairs.h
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
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(UNBUILT_FLAGS)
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
UNBUILT := $(call objects,lib/api/unbuilt.c)
UNBUILT_FLAGS = -Wl,--warn-unresolved-symbols
CORE := $(filter-out $(UNBUILT),$(call objects,lib/*/*.c))
COMMAND := $(call objects,bindings/cli/*.c)
SUPPORT := $(call objects,tests/support/*.c)

all: $(BUILD)/$(SHARED_LINK) $(BUILD)/libcairs.a $(if $(COMMAND),$(BUILD)/cairs)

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

$(BUILD)/$(SHARED): $(CORE) $(UNBUILT) $(BUILD)/sources lib/api/libcairs.map
	@$(LINK) $(SHARED_FLAGS) $(filter %.o,$^) $(LIBS) -o $@

$(BUILD)/$(SHARED_LINK): $(BUILD)/$(SHARED)
	@ln -sf $(SHARED) $@

# One object whose inner names are local, so that none can clash with a host's.
$(BUILD)/cairs.o: $(CORE) $(UNBUILT) $(BUILD)/sources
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

# ---- Testing ----

PYTHON = $(firstword $(wildcard /usr/bin/python3) python3)
SUITES = $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/unit/test_*.c)))
export CAIRS_BUILD = $(abspath $(BUILD))

# A test program with a line such as `/* wrap: malloc calloc */` gets --wrap for each name.
comma = ,
wraps = $(addprefix -Wl$(comma)--wrap=,$(shell sed -n 's|^/\* wrap: \(.*\) \*/$$|\1|p' $(1)))

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libsupport.a $(BUILD)/libcore.a $(UNBUILT)
	@$(LINK) $(call wraps,tests/unit/$*.c) $^ $(BUILD)/libcore.a $(LIBS) $$($(PKG_CONFIG) --libs check) -o $@

$(BUILD)/tests/bench/%: $(BUILD)/tests/bench/%.o $(BUILD)/libcore.a $(UNBUILT)
	@$(LINK) $^ $(BUILD)/libcore.a $(LIBS) -o $@

check: check-unit check-command

check-unit: $(SUITES:=.run)
$(BUILD)/tests/unit/%.run: $(BUILD)/tests/unit/% always
	@$<

check-command: all
	$(PYTHON) -m pytest -q tests/command

clean:
	rm -rf $(BUILD)

distclean: clean
	rm -f config.mk config.log config.status

.PHONY: all always check check-unit check-command clean distclean

endif
