# SPDX-License-Identifier: GPL-2.0
"""usage: job.py PLUGIN LIBIBVERBS LOGS

Run PyTorch's collectives with real NCCL, over the plugin and then over NCCL's own transport, on
the fabric of ../verbs/fabric.h. One GPU is enough. Prints TAP, and keeps NCCL's logs in LOGS.
"""
import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RANKS = 3
PLANES = range(4)
HEALTHY, DEAD, LATE, GONE = range(4)
PATIENCE = 120  # seconds
PROTOCOLS = "LL", "LL128", "Simple"  # in NCCL's order
FAULTS = (
    ("a plane dies", DEAD, [1]),
    ("a plane is late", LATE, [2]),
    ("a NIC is removed", GONE, [3]),
    ("all planes but one die", DEAD, [0, 1, 2]),
)
SETTINGS = dict(
    NCCL_DEBUG="INFO", NCCL_DEBUG_SUBSYS="INIT,NET,TUNING", NCCL_SOCKET_IFNAME="lo",
    NCCL_RAS_ENABLE="0",
    NCCL_NET_GDR_LEVEL="LOC",  # the fabric reaches only host memory
    NCCL_CUMEM_HOST_ENABLE="0",  # which needs NUMA calls that containers refuse
    NCCL_MNNVL_ENABLE="0",  # NVLink would join the pretended hosts
    NCCL_NET_MERGE_LEVEL="LOC",  # these devices have no place on PCIe to be merged by
)
NETWORKS = dict(
    mpnic=dict(NCCL_NET_PLUGIN="mpnic", MPNIC_RDMA_DEVICES=",".join(f"plane{p}" for p in PLANES)),
    # It gives up after 2 s, and not after 30.
    IB=dict(NCCL_NET_PLUGIN="none", NCCL_IB_TIMEOUT="16"),
)

plugin, verbs, logs = (Path(arg).absolute() for arg in sys.argv[1:])
fabric = ctypes.CDLL(str(verbs))
fabric.fabric_bytes.restype = ctypes.c_uint64
results = []


def carried():
    return [fabric.fabric_bytes(plane) for plane in PLANES]


def set_planes(planes, state):
    for plane in planes:
        fabric.fabric_set(plane, state)


class Job:
    def __init__(self, network, protocol):
        self.network, self.protocol, self.ranks = network, protocol, []
        self.directory = Path(tempfile.mkdtemp(dir=os.environ["MPNIC_FABRIC"]))
        self.logs = [logs / f"{network}-{protocol}-{rank}.log" for rank in range(RANKS)]

    def __enter__(self):
        env = {k: v for k, v in os.environ.items() if not k.startswith("NCCL_")}
        env.update(SETTINGS, **NETWORKS[self.network], NCCL_NET=self.network,
                   NCCL_PROTO=self.protocol)
        # All-to-all ignores NCCL_PROTO. This lets its small messages use LL.
        env["NCCL_ALLOC_P2P_NET_LL_BUFFERS"] = str(int(self.protocol == "LL"))
        env["MPNIC_RUN_DIR"] = str(self.directory)  # keeps away from this host's mpnicd
        env["NCCL_IBVERBS_LIB"] = str(verbs)
        env["LD_LIBRARY_PATH"] = ":".join(
            filter(None, [str(verbs.parent), str(plugin.parent), env.get("LD_LIBRARY_PATH")]))
        (self.directory / "rounds").touch()
        for rank, path in enumerate(self.logs):
            # As hosts of their own, ranks may share a GPU, and must use the network.
            env["NCCL_HOSTID"] = f"host{rank}"
            # Without -u, NCCL's log would stay in a buffer.
            command = [sys.executable, "-u", Path(__file__).with_name("rank.py"), "cuda",
                       str(rank), str(RANKS), self.directory]
            with open(path, "w") as log:
                self.ranks.append(subprocess.Popen(command, env=env, stdout=log, stderr=log))
        return self

    def __exit__(self, *exception):
        for rank in self.ranks:
            rank.kill()
            rank.wait()
        set_planes(PLANES, HEALTHY)

    def check(self, name, ok):
        results.append(ok)
        print(f"{'ok' if ok else 'not ok'} {len(results)} {self.network}, {self.protocol}: {name}")
        return ok

    def failed(self):
        return any(rank.poll() for rank in self.ranks)

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not self.failed() and time.monotonic() < deadline:
            if condition():
                return True
            time.sleep(0.001)
        return False

    def advance(self):
        """Wait for a whole round that is right on every rank."""
        rounds = self.directory / "rounds"
        goal = rounds.stat().st_size + 2
        return self.wait(lambda: rounds.stat().st_size >= goal)

    def balanced(self):
        before = carried()
        advanced = self.advance()
        shares = [now - then for now, then in zip(carried(), before)]
        return advanced and min(shares) > sum(shares) / 20

    def strike(self, planes, state):
        """Strike while data is moving."""
        before = sum(carried())
        moving = self.wait(lambda: sum(carried()) > before + 2**20)
        set_planes(planes, state)
        return moving

    def logged(self, pattern):
        return {found for log in self.logs
                for found in re.findall(pattern, log.read_text(errors="replace"))}

    def start(self):
        before = sum(carried())
        if not self.check("all four collectives are right", self.advance()):
            return False
        # Older versions log the protocol's number.
        protocols = {(PROTOCOLS[int(p)] if p.isdigit() else p).upper()
                     for p in self.logged(r"Bytes -> Algo \w+ proto (\w+)")}
        self.check("NCCL used that protocol", protocols == {self.protocol.upper()})
        self.check("NCCL used that network, and no other",
                   self.logged(r"\] (?:\[\w+\] )?via (NET/\w+|\w+)") == {f"NET/{self.network}"} and
                   sum(carried()) > before + 2**20)
        return True

    def stop(self):
        (self.directory / "stop").touch()
        return self.wait(lambda: all(rank.poll() == 0 for rank in self.ranks))


def test_plugin(job):
    job.check("every plane has a share", job.wait(job.balanced))
    for name, state, planes in FAULTS:
        if not job.check(f"{name}, and results stay right",
                         job.strike(planes, state) and job.advance()):
            return
        set_planes(planes, HEALTHY)
        job.check("once mended, every plane has a share", job.wait(job.balanced))
    struck = job.strike(PLANES, DEAD)
    time.sleep(3)
    set_planes(PLANES, HEALTHY)
    job.check("all planes die for 3 s, and results stay right", struck and job.advance())
    job.check("NCCL's log has each plane that left",
              len(job.logged(r"NET/mpnic: plane (\d) .* left")) == len(PLANES))
    job.check("the job ends cleanly", job.stop())


def test_peer(job):
    """Shows that the faults are such as end a job."""
    before = carried()
    job.advance()
    busiest = max(PLANES, key=lambda plane: carried()[plane] - before[plane])
    struck = job.strike([busiest], DEAD)
    job.check("a plane dies, and so does the job",
              struck and not job.advance() and bool(job.logged("NET/IB ?: Got completion")))


def main():
    try:
        import torch
    except ImportError as error:
        sys.exit(f"Bail out! Nothing was tested: {sys.executable} has no PyTorch ({error}). "
                 "Install it, or name another Python in PYTHON=.")
    if not torch.cuda.is_available() or not torch.distributed.is_nccl_available():
        sys.exit(f"Bail out! Nothing was tested: PyTorch {torch.__version__} finds no GPU that "
                 "NCCL can use.")
    sys.stdout.reconfigure(line_buffering=True)
    print(f"# PyTorch {torch.__version__}, NCCL {torch.cuda.nccl.version()}, "
          f"{torch.cuda.get_device_name()}; logs are in {logs}")
    logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as os.environ["MPNIC_FABRIC"]:
        for protocol in reversed(PROTOCOLS):
            for network, test in ("mpnic", test_plugin), ("IB", test_peer):
                with Job(network, protocol) as job:
                    if job.start():
                        test(job)
    print(f"1..{len(results)}")
    sys.exit(not all(results))


main()
