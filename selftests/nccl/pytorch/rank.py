# SPDX-License-Identifier: GPL-2.0
"""usage: rank.py cuda|cpu RANK RANKS DIRECTORY

One rank of the job that job.py runs. It repeats a round of collectives, and fails at the first
wrong element. Rank 0 adds a byte to DIRECTORY/rounds for each, and ends the job once
DIRECTORY/stop exists. "cpu" takes gloo for NCCL, and so tries only this script.
"""
import itertools
import sys
from pathlib import Path

import torch
import torch.distributed as dist

# Elements per rank: one, less than a chunk, and enough to reuse NCCL's buffers.
COUNTS = 1, 1021, 300_007

kind, rank, ranks, directory = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4])


def run_round(number, count):
    # No two ranks or rounds have the same data, so what is stale or misplaced shows.
    index = torch.arange(ranks * count, dtype=torch.int32, device=kind).view(ranks, count)
    data = torch.stack([index * (2 * r + 1) + number * ranks + r for r in range(ranks)])
    total = data.sum(0, dtype=torch.int32)

    def expect(name, got, want):
        if not torch.equal(got, want.flatten()):
            sys.exit(f"{name} of {count} is wrong on rank {rank} in round {number}")

    def blank(size):
        return torch.full((size,), -1, dtype=torch.int32, device=kind)

    mine = data[rank].flatten()
    dist.all_reduce(got := mine.clone())
    expect("all-reduce", got, total)
    dist.all_gather_into_tensor(got := blank(ranks * count), data[rank, 0])
    expect("all-gather", got, data[:, 0])
    dist.reduce_scatter_tensor(got := blank(count), mine)
    expect("reduce-scatter", got, total[rank])
    dist.all_to_all_single(got := blank(ranks * count), mine)
    expect("all-to-all", got, data[:, rank])


if kind == "cuda":
    torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group("nccl" if kind == "cuda" else "gloo", f"file://{directory}/store",
                        rank=rank, world_size=ranks)
for number in itertools.count():
    for count in COUNTS:
        run_round(number, count)
    stop = torch.tensor([int((directory / "stop").exists())], device=kind)
    dist.all_reduce(stop)
    if stop.item():
        break
    if rank == 0:
        with open(directory / "rounds", "a") as rounds:
            rounds.write(".")
dist.destroy_process_group()
