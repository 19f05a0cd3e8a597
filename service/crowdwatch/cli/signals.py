"""Stopping on request."""

import signal
import sys
from typing import NoReturn


def exit_on_signals() -> None:
    """Makes a request to stop unwind the stack, so that children and files are cleaned up."""
    stops = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        stops.append(signal.SIGHUP)

    def leave(*_: object) -> NoReturn:
        for stop in stops:
            signal.signal(stop, signal.SIG_IGN)
        sys.exit(0)

    for stop in stops:
        signal.signal(stop, leave)
