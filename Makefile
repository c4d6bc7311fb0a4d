# SPDX-License-Identifier: GPL-2.0
#
# make [KDIR=headers]   mpnic.ko, build/mpctl and build/mpnicd
# make install          those, the units and the manual; takes DESTDIR= and PREFIX=
# make install-tools    the same without the module
# make install-plugin   only the NCCL plugin and mpnic-rdma-bench; takes LIBDIR= too
# make uninstall
# make deb              packages for Debian and Ubuntu, in build/
# make rpm              packages for RHEL 9 and its rebuilds, in build/
# make arm64 [KDIR=]    the module and the programs, cross-compiled into build/arm64
#
# make demo             one flow over one port, bonding and mpnic, in QEMU
# make shell            a prompt in the demo's fabric
# make test             unit tests and selftests; TESTS= and KERNELS= narrow it
# make test-debug       selftests under KASAN, lockdep and kmemleak
# make test-install     install, upgrade and remove under traffic, in fresh guests; takes STEPS=
# make test-linux       Linux's own network selftests beside veth; SUITES= narrows it
# make test-nccl        PyTorch and real NCCL over the plugin, on a GPU; takes PYTHON=
# make fuzz             libFuzzer on the parsers; FUZZ= and FUZZ_SECONDS= narrow it
# make soak             30 minutes of faults and traffic on the debug kernel
# make bench            mpnic beside its peers; BENCH= passes options and rows
# make lint             checkpatch, sparse, W=1, clang-tidy and shellcheck
#
# B= names the build directory, and KERNEL= the guest of demo and shell.

SHELL := bash
B ?= build
override B := $(abspath $(B))
KERNEL ?= 6.12
MPNIC_SRC ?= $(CURDIR)

export B DESTDIR KERNELS LIBDIR PREFIX TESTS UNITDIR
MAKEFLAGS += --no-print-directory

.PHONY: all module programs tools install install-tools install-plugin uninstall deb rpm arm64 clean
.PHONY: setup demo shell test test-debug test-install test-linux test-nccl fuzz soak bench lint

all: module programs

# Where the lab's headers stand in for the host's, the demo and the tests share the objects.
module:
	@. scripts/common.sh && headers=$$(scripts/make/headers.sh "$(KDIR)") && \
		name=host && { [[ $$headers != "$$CACHE/6.12/build" ]] || name=6.12; } && \
		scripts/make/kmod.sh "$$headers" $(B)/kmod/$$name \
			$(if $(filter command line,$(origin CC)),CC="$(CC)") && \
		cp $(B)/kmod/$$name/mpnic.ko mpnic.ko

programs:
	$(MAKE) -C $(MPNIC_SRC)/daemon B=$(B)

tools:
	$(MAKE) -C selftests OUTPUT=$(B)

install: all
	scripts/make/install.sh module mpnic.ko
	scripts/make/install.sh tools
	scripts/make/install.sh plugin

install-tools: programs
	scripts/make/install.sh tools
	scripts/make/install.sh plugin

install-plugin:
	$(MAKE) -C $(MPNIC_SRC)/daemon B=$(B) plugin
	scripts/make/install.sh plugin

uninstall:
	scripts/make/install.sh uninstall

deb rpm:
	@scripts/setup.sh --no-lab $@
	@scripts/make/$@.sh

arm64:
	@scripts/setup.sh arm64
	@scripts/make/arm64.sh "$(KDIR)"

setup:
	@scripts/setup.sh

demo: setup
	@scripts/lab/vm.sh --kernel $(KERNEL) --icount selftests/bench/demo.sh

shell: setup
	@scripts/lab/vm.sh --kernel $(KERNEL) --tty bash --rcfile selftests/lib/shellrc.sh

test: setup
	@scripts/lab/test.sh

test-debug: setup
	@scripts/lab/test.sh --debug

test-install:
	@scripts/setup.sh deb rpm install
	@scripts/lab/install-test.sh $(STEPS)

test-linux:
	@scripts/setup.sh linux
	@scripts/lab/linux-test.sh $(SUITES)

# It installs nothing, since a machine with a GPU may have no network.
test-nccl:
	@$(MAKE) -s -C selftests/nccl B=$(B) pytorch

fuzz:
	@scripts/setup.sh fuzz
	@$(MAKE) -s -C selftests/fuzz B=$(B) run

soak: setup
	@scripts/lab/vm.sh --kernel debug --cpus 4 selftests/run.sh --debug soak/soak

bench:
	@scripts/setup.sh bench
	@scripts/lab/bench.sh $(BENCH)

lint: setup
	@scripts/make/lint.sh $(STEPS)

clean:
	rm -rf $(B) mpnic.ko
