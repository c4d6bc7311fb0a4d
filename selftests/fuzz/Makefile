# SPDX-License-Identifier: GPL-2.0
# "make run" gives each of FUZZ so many FUZZ_SECONDS. It starts with corpus/NAME,
# which holds the seeds and every past finding; with 0 seconds it runs only those.
# New findings land in $(B)/results.

FUZZ ?= wire config state plan
FUZZ_SECONDS ?= 60

RESULTS := $(abspath $(or $(B),../../build))/results
override B := $(abspath $(or $(B),../../build))/fuzz
override CC := clang
override CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
override LDFLAGS := -fsanitize=fuzzer

include ../../daemon/common.mk

all: $(addprefix $(B)/,$(FUZZ))

# The programs' parsers

$(OBJ)/programs.a: $(filter-out %/main.o,$(call objects,mpctl) $(call objects,mpnicd))
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(OBJ)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(B)/config $(B)/state $(B)/plan: $(B)/%: $(OBJ)/fuzz/%.o $(OBJ)/fuzz/scratch.o $(OBJ)/programs.a $(LIB)
	$(call link,$(ALL_PKGS))

# The wire: all of the module but what deals with devices, routes and netlink

DEVICE_SIDE := main link device ethtool netlink command dump event plane port census socket \
	output deliver gro derive
PROTOCOL := $(filter-out $(DEVICE_SIDE:%=$(TOP)/kernel/%.c),$(wildcard $(TOP)/kernel/*.c))
WIRE := $(PROTOCOL:$(TOP)/kernel/%.c=$(OBJ)/kernel/%.o) \
	$(patsubst %.c,$(OBJ)/wire/%.o,wire.c host.c planes.c $(wildcard shim/*.c))

# Like the kernel, this lets signed numbers wrap and words lie unaligned.
WIRE_FLAGS := -std=gnu11 -Wall -Werror=implicit-function-declaration -Wno-address-of-packed-member \
	-Wno-pointer-sign $(CFLAGS) -fno-strict-aliasing -fwrapv -fno-sanitize=alignment \
	-fno-sanitize-coverage=trace-cmp \
	-include shim/kernel.h -iquote $(TOP)/kernel -idirafter $(B)/empty -MMD -MP

$(B)/empty/made: $(wildcard $(TOP)/kernel/*.[ch])
	$(Q)sed -n 's/^#include <\(.*\)>/\1/p' $^ | sort -u | while read -r header; do \
		install -D -m 644 /dev/null $(@D)/$$header; done
	@touch $@

$(OBJ)/kernel/%.o: $(TOP)/kernel/%.c | $(B)/empty/made
	@mkdir -p $(@D)
	$(Q)$(CC) $(WIRE_FLAGS) -c -o $@ $<

$(OBJ)/wire/%.o: %.c | $(B)/empty/made
	@mkdir -p $(@D)
	$(Q)$(CC) $(WIRE_FLAGS) $(if $(filter shim/%,$<),-fno-sanitize=fuzzer-no-link) -c -o $@ $<

$(B)/wire: $(WIRE)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

-include $(wildcard $(OBJ)/wire/shim/*.d)

OPTIONS := -max_len=2048 -len_control=10 -entropic=0 -timeout=60
# A replay can end while the thread that watches the RSS starts, which looks like a leak.
OPTIONS += $(if $(filter 0,$(FUZZ_SECONDS)),-runs=0 -rss_limit_mb=0 -malloc_limit_mb=2048)

# For speed. Given a finding as its argument, a fuzzer prints the whole report.
run: export ASAN_OPTIONS := malloc_context_size=2:quarantine_size_mb=16
run: all
	@mkdir -p $(RESULTS) $(FUZZ:%=$(B)/corpus/%)
	@status=0; for name in $(FUZZ); do \
		log=$(RESULTS)/fuzz-$$name.log; \
		if $(B)/$$name -max_total_time=$(FUZZ_SECONDS) $(OPTIONS) \
			-artifact_prefix=$(RESULTS)/fuzz-$$name- \
			$(B)/corpus/$$name corpus/$$name >$$log 2>&1; then \
			echo "$$name: $$(tail -n 1 $$log), and no finding"; \
		else \
			grep -v '^#[0-9]' $$log | tail -n 60; echo "$$name: FAILED; see $$log"; status=1; \
		fi; \
	done; exit $$status

.PHONY: all run
