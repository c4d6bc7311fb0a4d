# SPDX-License-Identifier: GPL-2.0
# Tests of the NCCL plugin as a library, on the libibverbs in verbs/:
#
#   make run       its symbols, and its threads under ThreadSanitizer
#   make pytorch   real NCCL, on a GPU; PYTHON= names a Python that has PyTorch

include ../../daemon/common.mk

PYTHON ?= python3
PLUGIN := libnccl-net-mpnic.so
VERBS := $(B)/nccl/libibverbs.so.1
TSAN := $(B)/nccl/tsan
TSAN_CFLAGS := -O1 -g -fsanitize=thread
THREADS := $(wildcard threads/*.c) $(DAEMON)/rdma-bench/net.c $(DAEMON)/lib/util/util.c

all: $(VERBS) $(TSAN)/threads

# NCCL first tries the name without a version. The NIC's thread outlives dlclose().
$(VERBS): $(wildcard verbs/*)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -fPIC -shared -o $@ $(filter %.c,$^) \
		-Wl,-soname,$(@F),--version-script,verbs/versions.map,-z,nodelete
	$(Q)ln -sf $(@F) $(basename $@)

$(TSAN)/threads: $(THREADS) $(wildcard threads/*.h) $(DAEMON)/rdma-bench/net.h $(VERBS)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(TSAN_CFLAGS) -rdynamic -o $@ $(THREADS) $(VERBS)

plugin:
	@$(MAKE) -s -C $(DAEMON) B=$(B) $(B)/$(PLUGIN)

run: all plugin
	@$(MAKE) -s -C $(DAEMON) B=$(TSAN) CFLAGS="$(TSAN_CFLAGS)" $(TSAN)/$(PLUGIN)
	@B=$(B) ../unit/run.sh ./library_test.sh ./threads_test.sh

pytorch: $(VERBS) plugin
	@$(PYTHON) pytorch/job.py $(B)/$(PLUGIN) $(VERBS) $(B)/results/nccl

.PHONY: all plugin run pytorch
