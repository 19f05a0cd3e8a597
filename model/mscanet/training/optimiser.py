"""The optimisers of a run and their schedule."""

import torch
from torch import nn

from mscanet.config import OptimiserConfig


def rate_factor(step: int, steps: int, config: OptimiserConfig) -> float:
    """The share of the full learning rate that applies at `step`, counted from 0."""
    warm = (step + 1) / (config.warmup_steps + 1)
    left = (steps - step) / max(config.decay_share * steps, 1)
    return min(1.0, warm, left)


class Optimiser:
    """AdamW, or Muon for the hidden layers' filters and AdamW for the rest."""

    def __init__(
        self, network: nn.Module, config: OptimiserConfig, precision: torch.dtype = torch.bfloat16
    ) -> None:
        self.config = config
        self.precision = precision
        self.trained = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self.momenta: dict[str, torch.Tensor] = {}
        groups = []
        for name, parameter in self.trained.items():
            if config.kind == "muon" and parameter.ndim > 1 and min(parameter.shape[:2]) >= 16:
                self.momenta[name] = torch.zeros_like(parameter)
        for in_backbone in (True, False):
            for decays in (True, False):
                members = [
                    parameter
                    for name, parameter in self.trained.items()
                    if name.startswith("backbone.") == in_backbone
                    and (parameter.ndim > 1) == decays
                    and name not in self.momenta
                ]
                decay = config.weight_decay * decays
                groups.append({"params": members, "weight_decay": decay, "backbone": in_backbone})
        self.adam = torch.optim.AdamW(groups, fused=True)

    def _rate(self, in_backbone: bool) -> float:
        return self.config.backbone_rate if in_backbone else self.config.rate

    @torch.no_grad()
    def step(self, factor: float) -> None:
        """Apply the gradients at `factor` times the full rates, and clear them."""
        if self.config.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.trained.values(), self.config.clip_norm, foreach=True)
        for group in self.adam.param_groups:
            group["lr"] = factor * self._rate(group["backbone"])
        self.adam.step()
        for name, momentum in self.momenta.items():
            parameter, rate = self.trained[name], factor * self._rate(name.startswith("backbone."))
            assert parameter.grad is not None
            momentum.lerp_(parameter.grad, 0.05)
            update = parameter.grad.lerp(momentum, 0.95).flatten(1)
            update = _orthogonalise(update.to(self.precision))
            # This size of step matches AdamW's, so that the two can share their rates.
            size = 0.2 * max(update.shape) ** 0.5
            parameter.mul_(1 - rate * self.config.weight_decay)
            parameter.sub_(update.reshape(parameter.shape), alpha=rate * size)
        for parameter in self.trained.values():
            parameter.grad = None

    def state(self) -> dict[str, torch.Tensor]:
        """Everything that `restore` needs, by parameter name."""
        state = {f"{name}/muon": momentum for name, momentum in self.momenta.items()}
        for name, parameter in self.trained.items():
            state |= {f"{name}/{k}": v for k, v in self.adam.state.get(parameter, {}).items()}
        return state

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        """Go on from what `state` returned."""
        for key, value in state.items():
            name, part = key.split("/")
            parameter = self.trained[name]
            if part == "muon":
                self.momenta[name].copy_(value)
            elif part == "step":
                self.adam.state[parameter][part] = value.to(parameter.device)
            else:
                self.adam.state[parameter][part] = torch.empty_like(parameter).copy_(value)


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Muon's Newton-Schulz iteration (Jordan et al., 2024). torch's own takes no 4-D filters."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x
