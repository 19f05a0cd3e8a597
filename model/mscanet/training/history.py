"""What a run has measured so far, and its curves."""

import io
from statistics import fmean

from matplotlib.figure import Figure
from pydantic import BaseModel


class Entry(BaseModel):
    """The mean of each loss since the last entry, and each source's validation figures."""

    step: int
    losses: dict[str, float]
    mae: dict[str, float] = {}
    f1_8px: dict[str, float] = {}

    @property
    def mean_mae(self) -> float:
        return fmean(self.mae.values())

    def __str__(self) -> str:
        parts = [", ".join(f"{name} {value:.4g}" for name, value in self.losses.items())]
        for name, mae in self.mae.items():
            f1 = f", F1 {self.f1_8px[name]:.1f}" if name in self.f1_8px else ""
            parts.append(f"{name}: MAE {mae:.2f}{f1}")
        return f"step {self.step}: {' | '.join(parts)}"


def draw_curves(entries: list[Entry]) -> bytes:
    """A PNG of the losses and the validation figures by step."""
    titles = {"losses": "Training loss", "mae": "Validation MAE", "f1_8px": "Validation F1, 8 px"}
    figure = Figure(figsize=(13, 4), layout="constrained")
    for axes, (field, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        measured = {e.step: values for e in entries if (values := getattr(e, field))}
        for name in next(iter(measured.values()), ()):
            curve = [values[name] for values in measured.values()]
            axes.plot(list(measured), curve, marker=".", label=name.replace("$", r"\$"))
        axes.set(title=title, xlabel="step", ylim=(0, None))
        axes.grid(alpha=0.3)
        if measured:
            axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
