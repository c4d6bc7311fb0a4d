# SPDX-License-Identifier: GPL-2.0
# "make run" gives each of FUZZ so many FUZZ_SECONDS. It starts with corpus/NAME,
# which holds the seeds and every past finding; with 0 seconds it runs only those.
# New findings land in $(B)/results.

FUZZ ?= wire config state plan lldp stripe_setup stripe_control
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

$(B)/config $(B)/state $(B)/plan $(B)/lldp: $(B)/%: $(OBJ)/fuzz/%.o $(OBJ)/fuzz/scratch.o \
		$(OBJ)/programs.a $(LIB)
	$(call link,$(ALL_PKGS))

# The wire: the module's protocol code, on the simulator's shim and hosts

include ../sim/module.mk

# Comparisons and the shim would only slow the search.
WIRE_CC := $(CC) $(CFLAGS) -fno-sanitize=alignment -fno-sanitize-coverage=trace-cmp $$(WIRE_EXTRA)
$(eval $(call module_rules,$(OBJ)/wire,$(WIRE_CC)))
$(OBJ)/wire/shim/%.o: WIRE_EXTRA := -fno-sanitize=fuzzer-no-link

$(B)/wire: $(call module_objects,$(OBJ)/wire) \
		$(patsubst %,$(OBJ)/wire/%.o,wire stack planes claims kernel/dev/claim)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(MODULE_LIBS)

# The RDMA engine, on its simulated verbs

include ../stripe/engine.mk

$(eval $(call stripe_rules,$(OBJ)/engine,$(CC) $(CFLAGS)))
MODEL_FLAGS := -fno-sanitize=fuzzer-no-link

$(B)/stripe_setup $(B)/stripe_control: $(B)/%: $(OBJ)/fuzz/%.o $(OBJ)/fuzz/stripe.o \
		$(call stripe_objects,$(OBJ)/engine)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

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
