"""One step of training: forward, loss, update and the weights' moving average."""

import copy
import itertools
import math
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from crowdwatch.errors import CrowdwatchError, InputError
from mscanet.config import TrainConfig
from mscanet.data.crops import draw_batch
from mscanet.data.sample import Sample
from mscanet.data.sources import Source
from mscanet.network.model import SIZE_MULTIPLE, MSCANet
from mscanet.training.cluster import Cluster
from mscanet.training.dense_loss import dense_loss
from mscanet.training.matching_loss import matching_loss
from mscanet.training.optimiser import Optimiser, rate_factor
from mscanet.training.speed import avoid_slow_depthwise_gradients, fastest_precision

_AVERAGE_EVERY = 4
_LOADERS = {"cpu": 1, "cuda": 8}


class Trainer:
    """Trains `network` in place. `average` is the moving average, which is what gets served."""

    def __init__(self, network: MSCANet, config: TrainConfig, cluster: Cluster) -> None:
        _check(network, config, cluster)
        self.config, self.cluster = config, cluster
        self.done = 0
        self.network = network.to(cluster.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: MSCANet = copy.deepcopy(self.network).eval()
        self.precision = torch.float32
        if config.mixed_precision:
            self.precision = fastest_precision(cluster.device)
        _freeze(network, config)
        self._optimiser = Optimiser(network, config.optimiser, self.precision)
        self._forward: nn.Module = DistributedDataParallel(network) if cluster.size > 1 else network
        self._norm_learns: bool | None = None

    def batches(self, sources: Sequence[Source]) -> Generator[list[Sample]]:
        """This process's crops for each step to come. They depend on the seed and step alone."""
        config, cluster = self.config, self.cluster
        pools = [(source.training, source.share) for source in sources]

        def draw(step: int) -> list[Sample]:
            rng = np.random.default_rng([config.seed, step, cluster.rank])
            return draw_batch(pools, config.batch_size // cluster.size, config.crops, rng)

        loaders = _LOADERS[cluster.device.type]
        with ThreadPoolExecutor(loaders) as pool:
            started = (pool.submit(draw, step) for step in itertools.count(self.done))
            ahead = deque(itertools.islice(started, loaders))
            for future in started:
                ahead.append(future)
                yield ahead.popleft().result()

    def step(self, crops: Sequence[Sample], steps: int) -> dict[str, float]:
        """Learn from `crops` as one step in a schedule of `steps`. Returns the loss's terms."""
        config, device = self.config, self.cluster.device
        self._set_norm(math.ceil(steps * (1 - config.frozen_norm_share)))
        rgb = torch.from_numpy(np.stack([crop.rgb for crop in crops])).to(device)
        with torch.autocast(device.type, torch.bfloat16, self.precision == torch.bfloat16):
            maps = self._forward(rgb)
        heads = [crop.xy_px for crop in crops]
        if config.loss.kind == "dense":
            terms = dense_loss(maps, heads)
        else:
            terms = matching_loss(maps, heads, config.loss)
        losses = {name: term.item() for name, term in terms.items()}
        if not math.isfinite(sum(losses.values())):
            raise CrowdwatchError(f"training diverged at step {self.done + 1}: lower the rates")
        torch.autograd.backward(list(terms.values()))
        self._optimiser.step(rate_factor(self.done, steps, config.optimiser))
        self.done += 1
        if self.done % _AVERAGE_EVERY == 0 or self.done == steps:
            # The horizon starts short, so that the average forgets the untrained weights.
            horizon = min(config.optimiser.average_steps, 1 + self.done / 10)
            weight = min(1, _AVERAGE_EVERY / horizon)
            torch._foreach_lerp_(_floats(self.average), _floats(self.network), weight)
        return losses

    def _set_norm(self, frozen_from: int) -> None:
        if self.done == frozen_from:
            # One batch's statistics are noisy. The average's are not, but fit only its weights.
            torch._foreach_copy_(_floats(self.network), _floats(self.average))
        learns = self.done < frozen_from
        if learns != self._norm_learns:
            self._norm_learns = learns
            self.network.train(learns)
            for name, module in self.network.named_modules():
                if name.startswith(self.config.frozen):
                    module.eval()

    def state(self) -> dict[str, Tensor]:
        """All that `restore` needs beside the average."""
        parts = {"network": self.network.state_dict(), "optimiser": self._optimiser.state()}
        state = {f"{part}/{k}": v for part, tensors in parts.items() for k, v in tensors.items()}
        return state | {"done": torch.tensor(self.done)}

    def restore(self, average: MSCANet, state: dict[str, Tensor]) -> None:
        """Go on exactly where `state` was taken."""

        def part(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

        self.average.load_state_dict(average.state_dict())
        self.network.load_state_dict(part("network/"))
        self._optimiser.restore(part("optimiser/"))
        self.done = int(state["done"])


def _floats(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _check(network: MSCANet, config: TrainConfig, cluster: Cluster) -> None:
    if network.config.count_head != (config.loss.kind == "dense"):
        raise InputError("network.count_head goes with the dense loss, and only with that")
    if config.batch_size % cluster.size:
        raise InputError(f"batch_size {config.batch_size} does not split in {cluster.size}")
    if config.batch_size == cluster.size and config.crops.size_px == SIZE_MULTIPLE:
        raise InputError(f"one crop of {SIZE_MULTIPLE} px is too little for a batch")
    for prefix in config.frozen:
        if not any(name.startswith(prefix) for name, _ in network.named_parameters()):
            raise InputError(f"frozen: no parameter's name starts with {prefix}")


def _freeze(network: MSCANet, config: TrainConfig) -> None:
    if config.frozen_depthwise:
        avoid_slow_depthwise_gradients(network.backbone)
    # Some backbones keep the stages after the last one chosen, and no loss reaches those.
    blank = network.mean.new_zeros((1, SIZE_MULTIPLE, SIZE_MULTIPLE, 3), dtype=torch.uint8)
    torch.autograd.backward([part.sum() for part in network.eval()(blank) if part is not None])
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(parameter.grad is not None and not name.startswith(config.frozen))
        parameter.grad = None
    if not any(parameter.requires_grad for parameter in network.parameters()):
        raise InputError("frozen: nothing is left to train")
