"""Progress bars and tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table


@contextmanager
def progress_bar(
    title: str, total: float, done: float = 0, *, shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yields the function that advances a bar, which is drawn only on a terminal."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=Console().is_terminal,
        disable=not (shown and console.is_terminal),
    ) as bar:
        yield partial(bar.advance, bar.add_task(title, total=total, completed=int(done)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Fractional numbers get two decimals, and None a dash."""
    columns = (Column(name, justify="right" if i else "left") for i, name in enumerate(header))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    Console(markup=False, emoji=False).print(table, "")


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
