# SPDX-License-Identifier: GPL-2.0
# The engine's own sources, linked with the model in place of libibverbs, tcp.c and parts of libc.

STRIPE := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
ENGINE := $(abspath $(STRIPE)/../../daemon/stripe)
ENGINE_SOURCES := $(filter-out %/tcp.c,$(wildcard $(ENGINE)/*.c))
STRIPE_SOURCES := $(wildcard $(STRIPE)/model/*.c) $(addprefix $(STRIPE)/,node.c flow.c traffic.c)
STRIPE_FLAGS := -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -I$(ENGINE)/.. -I$(ENGINE)/../.. \
	-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Wshadow \
	-Wmissing-prototypes $(if $(filter 1,$(WERROR)),-Werror)
SIMULATED := $(shell sed -n 's/^typeof(\(.*\)) sim_.*/\1/p' $(STRIPE)/model/libc.c)

# stripe_objects DIR [NAME...]
stripe_objects = $(1)/engine.o $(STRIPE_SOURCES:$(STRIPE)/%.c=$(1)/%.o) $(2:%=$(1)/%.o)

# stripe_rules DIR COMPILER
define stripe_rules
$(1)/engine/%.o: $(ENGINE)/%.c
	@mkdir -p $$(@D)
	$(Q)$(2) $(STRIPE_FLAGS) -MMD -MP -c -o $$@ $$<

$(1)/%.o: $(STRIPE)/%.c
	@mkdir -p $$(@D)
	$(Q)$(2) $(STRIPE_FLAGS) $$(MODEL_FLAGS) -MMD -MP -c -o $$@ $$<

# Only the engine's calls are renamed, and its private names cannot meet the model's.
$(1)/engine.o: $(ENGINE_SOURCES:$(ENGINE)/%.c=$(1)/engine/%.o) $(STRIPE)/model/libc.c
	$(Q)$(LD) -r --force-group-allocation -o $$@ $$(filter %.o,$$^)
	$(Q)objcopy --wildcard --keep-global-symbol='stripe_*' \
		$(foreach name,$(SIMULATED),--redefine-sym $(name)=sim_$(name)) $$@
	$(Q)! nm -u $$@ | grep -E ' (pthread_|.*alloc(array)?$$$$|.*sleep$$$$)' | grep -v ' sim_' | \
		sed 's/$$$$/ is not in model\/libc.c/' | grep .

-include $(wildcard $(1)/*.d $(1)/*/*.d)
endef
