# SPDX-License-Identifier: GPL-2.0
# Tests that need no module: "make run" runs each *_test.c and *_test.sh here.
# C tests link against both programs, less their main(); scripts find the
# programs in $B. TESTS="a_test b_test.sh" picks some.

include ../../daemon/common.mk

TESTS ?= $(basename $(wildcard *_test.c)) $(wildcard *_test.sh)
BINARIES := $(addprefix $(B)/unit/,$(filter-out %.sh,$(TESTS)))

all: $(BINARIES)

$(OBJ)/mpctl.a: $(filter-out %/main.o,$(call objects,mpctl))
$(OBJ)/mpnicd.a: $(filter-out %/main.o,$(call objects,mpnicd))
$(OBJ)/mpctl.a $(OBJ)/mpnicd.a:
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(OBJ)/unit/%.o: %.c
	@echo "  CC      selftests/unit/$*.o"
	@mkdir -p $(@D) $(B)/unit
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(BINARIES): $(B)/unit/%: $(OBJ)/unit/%.o $(OBJ)/mpctl.a $(OBJ)/mpnicd.a $(LIB)
	$(call link,$(ALL_PKGS))

# The model cluster takes the place of the module and the clocks.
$(B)/unit/cluster_test: $(OBJ)/unit/cluster.o
$(B)/unit/cluster_test: private LDFLAGS += $(shell sed -n 's/^__typeof__(\(.*\)) .*/-Wl,--wrap=\1/p' cluster.c)

$(B)/unit/jobs_test: $(OBJ)/nccl/hints.o
$(B)/unit/stripe_tcp_test: $(OBJ)/stripe/tcp.o
$(B)/unit/nccl_test: $(patsubst %,$(OBJ)/nccl/%.o,address groups log planes settings sysfs)

run: all
	@$(MAKE) -s -C $(DAEMON) B=$(B)
	@B=$(B) ./run.sh $(BINARIES) $(addprefix ./,$(filter %.sh,$(TESTS)))

.PHONY: all run
