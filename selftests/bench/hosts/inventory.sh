# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2153
# Part of the agent: what a reader must know of a host to judge its figures.
#
#   inventory     prints it, a fact per line. What a driver does not tell is "-"
#   busy_ticks    prints the time that all CPUs have worked, and the time now, in ticks

OFFLOADS='rx-checksumming|tx-checksumming|tcp-segmentation-offload|generic-receive-offload'
OFFLOADS+='|large-receive-offload|rx-gro-hw|rx-udp-gro-forwarding|receive-hashing|tx-gso-partial'
OFFLOADS+='|tx-udp_tnl-segmentation|tx-udp_tnl-csum-segmentation|rx-udp_tunnel-port-offload'

# fact NAME COMMAND...: what COMMAND prints, on one line.
fact()
{
	local words

	read -rd '' -a words < <("${@:2}" 2>/dev/null)
	printf '%s\t%s\n' "$1" "${words[*]:--}"
}

# fields REGEX COMMAND...: of its lines "NAME: VALUE", those with such a name.
fields()
{
	"${@:2}" | sed -En "/n\/a\$/d; s/^\s*($1):\s*(\S.*)/\1 \2,/p" | sed '$s/,$//'
}

current_settings()
{
	ethtool "$@" | sed '1,/^Current/d'
}

hashed_fields()
{
	ethtool -n "$1" rx-flow-hash "$2" | sed '1d; s/ \[.*//' | grep . | paste -sd , -
}

# The CPUs that take a card's interrupts, and how many each takes.
interrupt_cpus()
{
	local irq

	for irq in "$1"/msi_irqs/*; do
		echo "/proc/irq/${irq##*/}/effective_affinity_list"
	done | xargs cat | sort -n | uniq -c | awk '{ print $2 ($1 > 1 ? "(" $1 ")" : "") }'
}

qdiscs()
{
	tc qdisc show dev "$1" | awk '!seen[$2]++ { print $2 }'
}

rdma_identity()
{
	local device

	device=$(rdma_of "$1") || return
	echo "$device"
	device=$RDMA/${device%:*}
	[[ ! -e $device/parent ]] || echo '(Soft-RoCE)'
	cat "$device"/{hca_type,board_id,fw_ver}
}

port_facts()
{
	local card=$NET/$1/device name state

	fact driver fields 'driver|version|firmware-version' ethtool -i "$1"
	fact link fields 'Speed|Port' ethtool "$1"
	fact MTU cat "$NET/$1/mtu"
	fact 'PCI address' fields bus-info ethtool -i "$1"
	fact PCIe cat "$card"/current_link_{speed,width}
	fact 'NUMA node' cat "$card/numa_node"
	fact 'near CPUs' cat "$card/local_cpulist"
	fact 'CPUs of interrupts' interrupt_cpus "$card"
	fact queues fields 'RX|TX|Combined' current_settings -l "$1"
	fact rings fields 'RX|TX' current_settings -g "$1"
	fact qdiscs qdiscs "$1"
	fact coalescing fields 'Adaptive RX|[rt]x-usecs|[rt]x-frames' ethtool -c "$1"
	fact pause fields 'RX|TX' ethtool -a "$1"
	fact 'RSS of UDP, IPv4' hashed_fields "$1" udp4
	fact 'RSS of UDP, IPv6' hashed_fields "$1" udp6
	fact RDMA rdma_identity "$1"
	ethtool -k "$1" 2>/dev/null | while read -r name state; do
		[[ ! $name =~ ^($OFFLOADS):$ ]] || printf '%s\t%s\n' "${name%:}" "$state"
	done
}

host_facts()
{
	fact system sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release
	fact kernel uname -rm
	fact 'boot options' grep -Eow '(\w*iommu[.a-z]*|isolcpus|nohz_full|mitigations)=\S*' /proc/cmdline
	fact CPUs fields 'Model name|CPU\(s\)|Thread\(s\) per core|Socket\(s\)' lscpu
	fact NUMA fields 'NUMA node[0-9]+ CPU\(s\)' lscpu
	fact governor cat /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor
	fact 'irqbalance, process' pgrep -x irqbalance
	fact 'TCP congestion control' cat /proc/sys/net/ipv4/tcp_congestion_control
	fact tcp_rmem cat /proc/sys/net/ipv4/tcp_rmem
	fact tcp_wmem cat /proc/sys/net/ipv4/tcp_wmem
	fact OFED ofed_info -s
	fact iperf3 iperf3 --version
	fact mpctl mpctl --version
	fact 'installed module' modinfo -F version mpnic
}

# Lines "PORT NAME VALUE". A value that all ports share is given once.
merge_ports()
{
	awk -F '\t' -v ports=${#PORTS[@]} '
		!($2 in each) { order[++count] = $2; first[$2] = $3 }
		{ each[$2] = each[$2] $2 " (" $1 ")\t" $3 "\n"; alike[$2] += $3 == first[$2] }
		END {
			for (i = 1; i <= count; i++)
				if (alike[order[i]] == ports)
					print order[i] "\t" first[order[i]]
				else
					printf "%s", each[order[i]]
		}'
}

inventory()
{
	local port

	command -v ethtool >/dev/null || echo "ethtool is missing, so little is known of the ports."
	{
		host_facts
		fact ports echo "${PORTS[@]}"
		for port in "${PORTS[@]}"; do
			port_facts "$port" | sed "s/^/$port\t/"
		done | merge_ports
	} | awk -F '\t' '{ printf "  %-32s %s\n", $1, $2 }'
}

busy_ticks()
{
	local user nice system irq softirq uptime

	read -r _ user nice system _ _ irq softirq _ </proc/stat
	read -r uptime _ </proc/uptime
	echo "$((user + nice + system + irq + softirq)) ${uptime/./}"
}
