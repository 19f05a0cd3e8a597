"""`mscanet train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    config: Annotated[
        str, Argument(help="A YAML file, or a shipped config such as slim or paper.")
    ],
    data: Annotated[Path, Option(help="The folder that the sources' paths start from.")] = Path(),
    out: Annotated[
        Path | None, Option(help="The run's folder.", show_default="runs/CONFIG")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="In place of the config's.")] = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    from mscanet.config_file import changed, load_config

    settings = changed(load_config(config), {"steps": steps} if steps else {})

    from mscanet.data.sources import load_sources
    from mscanet.training.cluster import join_cluster
    from mscanet.training.run import MODEL, Run
    from mscanet.training.speed import tune_process

    tune_process()
    folder = out or Path("runs", Path(config).stem)
    sources = load_sources(settings.sources, data, settings.cache_mb, settings.serving.min_pixels)
    with join_cluster() as cluster:
        Run(settings, sources, folder, cluster).finish()
    if cluster.rank == 0:
        print(f"The model is {folder / MODEL}")
