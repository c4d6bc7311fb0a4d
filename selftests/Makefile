# SPDX-License-Identifier: GPL-2.0
# A kselftest collection. Inside a kernel tree, kselftest's lib.mk builds, runs
# and installs it; elsewhere the rules at the end do.

TEST_PROGS := run.sh
FORGE_PARTS := $(wildcard tools/forge_*.c)
TEST_GEN_FILES := $(patsubst %.c,%,$(filter-out $(FORGE_PARTS),$(wildcard tools/*.c)))
# Only the benchmark installs MPI.
ifneq ($(shell pkg-config --exists ompi-c && echo found),found)
TEST_GEN_FILES := $(filter-out tools/collectives,$(TEST_GEN_FILES))
endif
TEST_GEN_FILES += $(patsubst %.c,%.so,$(subst plugins/,libnccl-net-,$(wildcard tools/plugins/*.c)))
TEST_FILES := lib module daemon mpctl rdma fabric debug

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -Werror -pthread -D_GNU_SOURCE= -I..

ifneq ($(wildcard ../lib.mk),)
include ../lib.mk
else
OUTPUT ?= $(abspath ../build)
PROGRAMS := $(addprefix $(OUTPUT)/,$(TEST_GEN_FILES))

.PHONY: all run_tests clean

all: $(PROGRAMS)

run_tests: all
	B=$(OUTPUT) ./run.sh $(TESTS)

clean:
	rm -rf $(OUTPUT)/tools

-include $(addsuffix .d,$(basename $(PROGRAMS)))
endif

$(OUTPUT)/tools/collectives: CPPFLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
$(OUTPUT)/tools/collectives: LDLIBS += $(shell pkg-config --libs ompi-c)
$(OUTPUT)/tools/forge: $(FORGE_PARTS)
$(OUTPUT)/tools/forge $(OUTPUT)/tools/mangle: LDLIBS += -lsodium
$(addprefix $(OUTPUT)/tools/,nlbounds nlmangle nlraw permits starve): LDLIBS += -lmnl
$(OUTPUT)/tools/jsonflat: LDLIBS += -ljson-c
$(OUTPUT)/tools/udsend: LDLIBS += -libverbs

$(OUTPUT)/tools/%: tools/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP $(LDFLAGS) -o $@ $(filter %.c,$^) $(LDLIBS)

$(OUTPUT)/tools/libnccl-net-%.so: tools/plugins/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -fPIC -shared $(LDFLAGS) -o $@ $< -libverbs
