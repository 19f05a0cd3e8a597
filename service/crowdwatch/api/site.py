"""What routes are given: the running parts, and the caller."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from crowdwatch.api.gate import Caller, Gate
from crowdwatch.api.hub import Hub
from crowdwatch.api.loops import Loops
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.worker.inference import Inference


@dataclass(frozen=True)
class Site:
    settings: Settings
    store: Store
    inference: Inference
    loops: Loops
    gate: Gate
    hub: Hub

    def health(self) -> dict[str, bool]:
        """False for each part of this process that has died or hangs."""
        return self.loops.health() | {"inference": not self.inference.trouble()}

    def audit(self, caller: Caller, action: str, target: str, detail: str | None = None) -> None:
        self.store.audit.record(caller.name, caller.address, action, target, detail)


# Both are async only to spare each request a hop to a thread.
async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheSite = Annotated[Site, Depends(_site)]
TheCaller = Annotated[Caller, Depends(_caller)]
