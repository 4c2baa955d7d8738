BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES = zlib libdeflate libzstd jansson sqlite3
ALL_CFLAGS = -std=c11 -D_XOPEN_SOURCE=700 -D_FILE_OFFSET_BITS=64 -DCAIRS_HAVE_SQLITE -Iinclude -Ilib -Itests \
	-fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -pthread -Wall -Wextra -Wshadow \
	-Wno-missing-field-initializers -Wstrict-prototypes -Wmissing-prototypes -Wvla $(CFLAGS)
LIBS = $(shell pkg-config --libs $(PACKAGES)) -lm -pthread
objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
CORE = $(call objects,lib/*/*.c)

all: $(BUILD)/libcore.a

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libcore.a: $(CORE)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libsupport.a $(BUILD)/libcore.a
	$(CC) $(CFLAGS) $^ $(LIBS) $(shell pkg-config --libs check) -o $@

$(BUILD)/libsupport.a: $(call objects,tests/support/*.c)
	rm -f $@ && $(AR) rcs $@ $^

.SECONDARY:
-include $(wildcard $(BUILD)/*/*/*.d)
