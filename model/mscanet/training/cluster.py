"""This process's place among those that torchrun started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed


@dataclass(frozen=True)
class Cluster:
    """Process `rank` of `size`. The first one validates and writes the files."""

    device: torch.device
    rank: int = 0
    size: int = 1

    def agree(self, value: int) -> bool:
        """Whether every process has the same `value`."""
        values = [value] * self.size
        if self.size > 1:
            distributed.all_gather_object(values, value)
        return len(set(values)) == 1


def alone() -> Cluster:
    """One process, on its GPU if it has one."""
    if not torch.cuda.is_available():
        return Cluster(torch.device("cpu"))
    return Cluster(torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))))


@contextmanager
def join_cluster() -> Iterator[Cluster]:
    """Join the other processes, if there are any."""
    cluster = alone()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield cluster
        return
    on_gpu = cluster.device.type == "cuda"
    if on_gpu:
        torch.cuda.set_device(cluster.device)
    # The others wait while the first one validates.
    distributed.init_process_group("nccl" if on_gpu else "gloo", timeout=timedelta(hours=2))
    try:
        yield Cluster(cluster.device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
