#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# mpctl env, given the status of a job's hosts.

PATH=$B:$PATH
TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
cd "$TMP" || exit
count=0 failed=0

check()
{
	if "${@:2}"; then
		echo "ok $((++count)) $1"
	else
		sed 's/^/# /' out err
		echo "not ok $((++count)) $1"
		failed=1
	fi
}

# host FILE FILTER [FILTER]: four healthy planes, as jq FILTERs change their list and the device.
host()
{
	local file=$1

	jq -nc --arg host "$1" '{ schema: 1, host: $host, devices: [{
		ifname: "mp0", running: true, wire_version: 2, has_key: true, other_rdma: [], planes: [
			["mlx5_0", "mlx5_1", "mlx5_10", "mlx5_11"] | to_entries[] | {
				plane: .key, port_name: "p\(.key)", state: "up",
				verdict: { blame: "healthy", symptom: "none", tested: 8 },
				rdma: { device: .value, port: 1, state: "active", gid_index: 3,
					probes: { result: "passing", traffic_class: 104 } }
			}] }] } | .devices[0].planes |= ('"$2"') | .devices[0] |= ('"${3:-.}"')' >"$file"
}

# gives 'NAME=VALUE ...' ARGUMENT...: what a shell has after eval. An empty value is unset.
gives()
(
	mpctl env "${@:2}" >out 2>err || exit
	eval "$(<out)"
	set -f
	for pair in $1; do
		[[ $(printenv "${pair%%=*}") == "${pair#*=}" ]] || exit
	done
)

warns()
{
	[[ $(<err) =~ $1 ]]
}

# fails CODE REGEX ARGUMENT...: and prints no variables.
fails()
{
	mpctl env "${@:3}" >out 2>err
	[[ $? == "$1" && ! -s out ]] && warns "$2"
}

verdict()
{
	echo ".[1].verdict = { blame: \"$1\", symptom: \"$2\", affected: $3, tested: 8 }"
}

host good .
host drained '.[0].state = "drained"'
host noroce '.[2].rdma.probes.result = "failing"'
host plain '.[].rdma = null'
host dead '.[].state = "down"'
host renamed '.[].rdma.device |= "roce_" + . | .[3].rdma.gid_index = 5'
host lossy "$(verdict local-port loss 8)"
host bystander "$(verdict peer-port carrier 1)"
host inactive '.[0].rdma.state = "down" | .[1].rdma.gid_index = null | .[2].rdma = null'
# shellcheck disable=SC2016
host quoted '.[:1] | .[0].rdma.device = "a\u0027$(>hit)`b\"\\"'
host comma '.[0].rdma.device = "a,b"'
host unset '.[].rdma.probes.traffic_class = 0'
host unproven '.[].verdict = null'
host vlan '.[].rdma = null' '.other_rdma = ["mlx5_0:1", "mlx5_1:1"]'
host efa '.[].rdma = null' '.other_rdma = ["rdmap16s27:1"]'
host beside . '.other_rdma = ["ibp1s0:1"]'
host released '.[].rdma = null' 'del(.other_rdma)'
host cutoff . '.reach = { trouble: "cut-off", summary: "is cut off" }'
host keyless . '.has_key = false | .open = false'
host stranger . '.fabric_id = 7'
jq -c '.time = 1' good >old
all=mlx5_0:1,mlx5_1:1,mlx5_10:1,mlx5_11:1

check "nccl names devices exactly, with their class" \
	gives "NCCL_IB_HCA==$all NCCL_IB_TC=104 NCCL_IB_DISABLE=0" nccl good
check "and leaves the GID and the plugin to NCCL" gives 'NCCL_IB_GID_INDEX= NCCL_NET=' nccl good
check "nccl uses several sockets where there is no RDMA, or a plugin if it has one" \
	gives 'NCCL_SOCKET_IFNAME==mp0 NCCL_NET= NCCL_IB_DISABLE=1 NCCL_IB_HCA=
		NCCL_SOCKET_NTHREADS=4 NCCL_NSOCKS_PERTHREAD=4' nccl plain
check "or on request" gives 'NCCL_NET=Socket NCCL_IB_HCA= NCCL_SOCKET_NTHREADS=4' nccl --sockets good
check "ucx" gives "UCX_NET_DEVICES=$all UCX_IB_GID_INDEX= UCX_IB_TRAFFIC_CLASS=104" ucx good
check "ucx keeps its own class if the site names none" gives UCX_IB_TRAFFIC_CLASS= ucx unset
check "ucx on sockets" gives UCX_NET_DEVICES=mp0 ucx plain
check "openmpi" gives "OMPI_MCA_pml=ucx UCX_NET_DEVICES=$all" openmpi good
check "openmpi on sockets" \
	gives 'OMPI_MCA_pml=ob1 OMPI_MCA_btl_tcp_if_include=mp0' openmpi --sockets plain
check "gloo" gives GLOO_SOCKET_IFNAME=mp0 gloo good
check "libfabric on sockets" gives 'FI_PROVIDER=tcp FI_TCP_IFACE=mp0' libfabric --sockets plain
check "libfabric is not held to one of several healthy devices" \
	gives 'FI_PROVIDER= FI_VERBS_DEVICE_NAME=' libfabric good
check "libfabric's ranks rotate over the healthy planes" \
	gives 'FI_PROVIDER=verbs FI_VERBS_DEVICE_NAME=mlx5_1 FI_VERBS_IFACE=p1' \
	libfabric --rank 3 drained
check "and it warns of a name that is another's prefix" warns 'mlx5_1 may bring in mlx5_10'

for name in vlan efa beside released; do
	for library in nccl ucx libfabric openmpi; do
		check "$library keeps all its RDMA: $name" gives 'NCCL_NET= NCCL_IB_DISABLE= NCCL_IB_HCA=
			UCX_NET_DEVICES= FI_PROVIDER= OMPI_MCA_pml= OMPI_MCA_btl=' $library $name
	done
	check "and that is said" warns "$name .*the library chooses"
done
check "one such host decides for the job" gives NCCL_IB_DISABLE= nccl plain efa
check "but nccl still keeps off a bad plane" gives 'NCCL_IB_HCA=^=mlx5_0:1' nccl beside drained
check "and so does ucx" gives UCX_NET_DEVICES=ibp1s0:1,mlx5_1:1,mlx5_10:1,mlx5_11:1 \
	ucx --host beside beside drained
check "--rdma takes just the ports" gives "NCCL_IB_HCA==$all" nccl --rdma beside
check "and --sockets none" gives 'NCCL_IB_DISABLE=1 NCCL_NET=Socket' nccl --sockets vlan

for name in good drained noroce; do
	check "$name gets the planes that are healthy on all hosts" \
		gives NCCL_IB_HCA==mlx5_1:1,mlx5_11:1 nccl --host $name good drained noroce
done
check "and hears why the others are left out" warns 'on drained it is drained.*on noroce verbs'
check "a lossy port is left out" gives NCCL_IB_HCA==mlx5_0:1,mlx5_10:1,mlx5_11:1 nccl lossy
check "one peer's fault costs no plane" gives "NCCL_IB_HCA==$all" nccl bystander
check "a plane needs an active device with a GID" gives NCCL_IB_HCA==mlx5_11:1 nccl inactive
check "each host gets its own names" \
	gives 'UCX_NET_DEVICES=roce_mlx5_11:1' ucx --host renamed renamed inactive
# shellcheck disable=SC2016
check "names are quoted for eval" gives 'UCX_NET_DEVICES=a'\''$(>hit)`b"\:1' ucx quoted

for name in good drained renamed dead beside plain; do
	jq -c '.devices[0].nccl_plugin = true' $name >"$name+"
done
host first+ '.[1:][].state = "down"' '.nccl_plugin = true'
for pair in 01 12 02; do
	host $pair+ "map(select(.plane | IN(${pair:0:1}, ${pair:1}) | not).state = \"down\")" \
		'.nccl_plugin = true'
done
host short+ '.[3].rdma = null' '.nccl_plugin = true'
plugin='NCCL_NET_PLUGIN=mpnic NCCL_NET=mpnic NCCL_SOCKET_IFNAME==mp0 NCCL_IB_HCA='
own='NCCL_NET_PLUGIN= NCCL_NET='
check "nccl gets the plugin where it is installed" \
	gives "$plugin NCCL_IB_TC=104 MPNIC_RDMA_DEVICES=" nccl good+
check "on the device that was asked for" gives "$plugin MPNIC_RDMA_DEVICES=mp0" nccl --dev mp0 good+
check "which JSON says" test "$(mpctl -j env nccl drained+ 2>err |
	jq -c '[.plugin, .transport, .planes]')" = '[true,"rdma",[0,1,2,3]]'
check "its hosts need no plane in common to all" gives "$plugin" nccl 01+ 12+ 02+
check "nor the same names" gives "$plugin" nccl good+ renamed+
check "nor the same ports" gives "$plugin NCCL_IB_TC=104" nccl good+ short+
check "and a bad plane is mentioned" warns 'plane 3 is used only where it works: on short'
check "but every two must share one" fails 1 'first. and drained share no plane' \
	nccl good+ first+ good+ drained+
check "and each must have one" fails 1 'no plane is healthy for RDMA.* on dead ' nccl good+ dead+
check "one host without it decides for the job" gives "$own NCCL_IB_HCA==$all" nccl good+ bystander
check "and is named" warns 'good has the NCCL plugin and bystander does not'
check "--no-plugin refuses it" gives "$own NCCL_IB_HCA==$all" nccl --no-plugin good+
check "--sockets too" gives 'NCCL_NET_PLUGIN= NCCL_NET=Socket' nccl --sockets good+
check "--plugin takes it from a container" gives "$plugin" nccl --plugin good+ drained
check "but not without RDMA" fails 1 'no RDMA device' nccl --plugin plain+
check "it does not shut out other RDMA devices" gives "$own" nccl beside+
check "unless asked to" gives "$plugin" nccl --rdma beside+
check "other libraries ignore it" gives "UCX_NET_DEVICES=$all $own" ucx good+
check "and refuse --plugin" fails 2 'is for nccl' ucx --plugin good+
check "it cannot be both chosen and refused" fails 2 'not both' nccl --plugin --no-plugin good+

check "with no healthy plane it fails" fails 1 'no plane is healthy for RDMA' nccl dead
check "on sockets too" fails 1 'no plane is healthy on dead' gloo good dead
check "a host that is cut off fails the job" fails 1 'on cutoff: mp0 is cut off' gloo good cutoff
check "so does one without a key" fails 1 'on keyless: mp0 has no key' nccl good keyless
check "and one of another fabric" fails 1 'stranger has fabric id 7' nccl good lossy stranger
check "a status without evidence is taken" gives "NCCL_IB_HCA==$all" nccl unproven
check "with a warning" warns 'health of unproven is unknown.*--probe'
check "and so is an old one" gives "NCCL_IB_HCA==$all" nccl old
check "with a warning" warns 'status of good is .* old'
check "the hosts that are expected are there" gives GLOO_SOCKET_IFNAME=mp0 gloo --hosts good,lossy good lossy
check "one that is not fails the job" fails 1 'n2 gave no status' nccl --hosts 'good,n[2-3]' good
check "as does a task that failed" fails 1 'task 1 gave no status.*No such file' \
	nccl <(echo "0: $(<good)"; echo '1: execve(): mpctl: No such file')
check "a host without RDMA is not passed over" fails 1 'on plain .* no RDMA device' nccl good plain
check "nor is one without status" fails 1 'h9 gave no status' nccl good <(echo 'h9: timed out')
check "nor a status that is cut short" fails 1 'cut short' nccl good <(head -c 99 good)
check "differing names need a host" fails 1 'name their devices differently' nccl good renamed
check "a host that is not in the job is refused" fails 3 'no status of the host x' nccl --host x good
check "a name that would split the list is refused" fails 1 "'a,b' cannot stand" nccl comma
check "a misspelt library is named" fails 2 "did you mean 'nccl'" ncl good
check "gloo has no RDMA" fails 2 'no variable makes gloo' gloo --rdma good

echo "1..$count"
exit "$failed"
