# SPDX-License-Identifier: GPL-2.0
#
# make [KDIR=headers]   mpnic.ko, build/mpctl and build/mpnicd
# make demo             one flow over one port, bonding and mpnic, in QEMU
# make shell            a prompt in the demo's fabric
# make test             unit tests and selftests; TESTS= and KERNELS= narrow it
# make test-debug       selftests and KUnit under KASAN, lockdep and kmemleak
# make bench            mpnic beside its peers; BENCH= passes options and rows
# make lint             checkpatch, sparse, W=1, clang-tidy and shellcheck
#
# B= names the build directory, and KERNEL= the guest of demo and shell.

B ?= build
override B := $(abspath $(B))
KERNEL ?= 6.12
MPNIC_SRC ?= $(CURDIR)

export B KERNELS TESTS
MAKEFLAGS += --no-print-directory

.PHONY: all module programs tools setup demo shell test test-debug bench lint clean

all: module programs

module:
	@headers=$$(scripts/headers.sh "$(KDIR)") && \
		scripts/kmod.sh "$$headers" $(B)/kmod/host
	cp $(B)/kmod/host/mpnic.ko mpnic.ko

programs:
	$(MAKE) -C $(MPNIC_SRC)/daemon B=$(B)

tools:
	$(MAKE) -C selftests OUTPUT=$(B)

setup:
	@scripts/setup.sh

demo: setup
	@echo "Building, then starting Linux $(KERNEL) in QEMU"
	@scripts/vm.sh --kernel $(KERNEL) --icount selftests/bench/demo.sh

shell: setup
	@scripts/vm.sh --kernel $(KERNEL) --tty bash --rcfile selftests/lib/shellrc.sh

test: setup
	@scripts/test.sh

test-debug: setup
	@scripts/test.sh --debug

bench:
	@scripts/setup.sh bench
	@scripts/bench.sh $(BENCH)

lint: setup
	@scripts/lint.sh $(STEPS)

clean:
	rm -rf $(B) mpnic.ko
