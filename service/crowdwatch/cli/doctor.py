"""`crowdwatch doctor`."""

import typer

from crowdwatch.cli.options import Config, DataDir
from crowdwatch.settings import load_settings


def doctor(data_dir: DataDir = None, config: Config = None) -> None:
    """Check Redis, the model, the GPU and each camera, and say how to mend what fails."""
    from crowdwatch.cli.checks import examine

    failed = False
    for finding in examine(load_settings(data_dir=data_dir, config=config)):
        print(f"{finding.verdict:5} {finding.subject}: {finding.text}", flush=True)
        if finding.remedy:
            print(f"      {finding.remedy}")
        failed |= finding.verdict == "FAIL"
    raise typer.Exit(int(failed))
