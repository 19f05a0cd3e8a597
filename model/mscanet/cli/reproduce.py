"""`mscanet reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from mscanet.terminal import print_table


def reproduce(
    data: Annotated[Path, Argument(help="ShanghaiTech's folder, which holds part_A and part_B.")],
    out: Annotated[Path, Option(help="The runs' folder.")] = Path("runs/reproduce"),
    table: Annotated[list[int] | None, Option(min=1, max=9, help="Only these tables.")] = None,
    smoke: Annotated[bool, Option("--smoke", help="Tiny runs that only test the code.")] = False,
    yes: Annotated[bool, Option("--yes", help="Start without asking.")] = False,
) -> None:
    """Run the paper's Tables 1-9 and print our figures beside its own. Run it again to resume."""
    from mscanet.reproduce import ROWS, Reproduction
    from mscanet.training.speed import tune_process

    tune_process()
    rows = [row for row in ROWS if not table or row.table in table]
    work = Reproduction(rows, data, out, smoke=smoke)
    cost = work.cost()
    if cost.runs:
        print(
            f"Training runs left: {cost.runs}. They take {cost.steps:,} steps and "
            f"{cost.petaflop:,.0f} PFLOP: roughly {cost.hours:,.1f} hours on this machine, "
            f"plus validation, and {cost.gigabytes:.1f} GB of disk.",
            flush=True,
        )
        if not (smoke or yes):
            confirm("Start?", abort=True)
    results = work.results()
    print_table(
        ("table", "config", "train", "test", "MAE", "paper", "RMSE", "paper"),
        [
            (row.table, row.config, row.trained, row.tested, mae, row.mae, rmse, row.rmse)
            for row, (mae, rmse) in zip(rows, results, strict=True)
        ],
    )
    if smoke:
        print("A smoke run tests the code. Its figures say nothing about the paper's.")
