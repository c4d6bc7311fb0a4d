# SPDX-License-Identifier: GPL-2.0
# For RHEL 9 and its rebuilds. rpm.sh builds it in a copy of the tree, and gives the version.

%global debug_package %{nil}
%global _build_id_links none
%global module_source %{_usrsrc}/mpnic-%{version}
%global units mpnicd.service mpnic-wait-online.service
%global about %{expand:
mpnic presents a host's network ports as one device. A single flow uses every
port, arrives in order, and loses nothing when a plane dies.}

Name:           mpnic
Version:        %{mpnic_version}
Release:        1%{?dist}
Summary:        One network device over several planes
License:        GPL-2.0-only

# setup.sh installs these. Some are in the repositories CRB and EPEL.
BuildRequires:  gcc
BuildRequires:  json-c-devel
BuildRequires:  libcsv-devel
BuildRequires:  libmnl-devel
BuildRequires:  libnl3-devel
BuildRequires:  libsmartcols-devel
BuildRequires:  libsodium-devel
BuildRequires:  make
BuildRequires:  ncurses-devel
BuildRequires:  pkgconf-pkg-config
BuildRequires:  rdma-core-devel
BuildRequires:  systemd-devel

%description %{about}

%package dkms
Summary:        One network device over several planes (DKMS module)
BuildArch:      noarch
# EPEL's dkms brings the compiler, and the kernel-devel of each kind of kernel that is installed.
Requires:       dkms
Requires(preun): dkms
Requires(posttrans): dkms
Recommends:     mpnic-tools

%description dkms %{about}

This package holds the source of the kernel module, which DKMS builds for the
running kernel, the newest, and each later one whose kernel-devel is installed.

%package tools
Summary:        One network device over several planes (tools)
Requires:       iproute
Requires:       kmod
Requires(post): systemd
Requires(preun): iproute systemd util-linux
Requires(postun): systemd
Recommends:     mpnic-dkms
Suggests:       ethtool lldpd mpnic-nccl nftables

%description tools %{about}

This package holds mpctl, the daemon mpnicd, the manual, and files for systemd,
Prometheus, Grafana, Slurm and Kubernetes.

%package nccl
Summary:        One network device over several planes (NCCL plugin)
License:        GPL-2.0-only AND (GPL-2.0-only OR MIT)
Suggests:       mpnic-tools

%description nccl
This network plugin for NCCL stripes a job's hardware RDMA over a host's
planes, and keeps the job running while any plane works. It needs neither the
mpnic module nor its daemon, so it can be installed in a container.

The package also holds mpnic-rdma-bench, which tests a fabric through the
plugin, without a GPU.

%build
%set_build_flags
%make_build programs

%install
export DESTDIR=%{buildroot} PREFIX=%{_prefix} LIBDIR=%{_libdir}
scripts/make/install.sh dkms %{version}
scripts/make/install.sh tools
scripts/make/install.sh plugin
# rpm strips a library, and finds what it needs, only if it is executable.
chmod 755 %{buildroot}%{_libdir}/libnccl-net-mpnic.so

# By now the old version has left DKMS, and a kernel-devel of the same transaction is there.
%posttrans dkms
%{module_source}/dkms.sh install

%preun dkms
%{module_source}/dkms.sh remove || :

# These do what systemd's macros do. Debian's rpm, with which they are tested, lacks those.
%post tools
if [ "$1" = 1 ]; then
	systemctl --no-reload preset %{units} || :
fi
systemd-tmpfiles --create mpnic.conf || :
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
fi

%preun tools
if [ "$1" = 0 ]; then
	systemctl --no-reload disable %{units} || :
	if [ -d /run/systemd/system ]; then
		systemctl stop %{units} || :
	fi
	%{_datadir}/mpnic/leave.sh || :
fi

%postun tools
if [ "$1" = 0 ]; then
	rm -f /var/lib/prometheus/node-exporter/mpnic.prom
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	[ "$1" = 0 ] || systemctl try-restart mpnicd.service || :
fi

%post nccl -p /sbin/ldconfig

%postun nccl -p /sbin/ldconfig

%files dkms
%license COPYING
%{module_source}

%files tools
%license COPYING
%dir %{_sysconfdir}/mpnic
%{_bindir}/mpctl
%{_sbindir}/mpnicd
%{_prefix}/lib/modules-load.d/mpnic.conf
%{_prefix}/lib/sysctl.d/60-mpnic.conf
%{_prefix}/lib/systemd/system/mpnic*.service
%{_prefix}/lib/tmpfiles.d/mpnic.conf
%{_datadir}/bash-completion/completions/mpctl
%{_datadir}/mpnic
%doc %{_datadir}/doc/mpnic
%{_mandir}/man[58]/*

%files nccl
%license COPYING
%dir %{_datadir}/doc/mpnic-nccl
%license %{_datadir}/doc/mpnic-nccl/COPYING.MIT
%{_bindir}/mpnic-rdma-bench
%{_libdir}/libnccl-net-mpnic.so
%{_mandir}/man1/*
