"""One run of `crowdwatch analyze`, from its options to its files."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from crowdwatch.analysis.camera import Camera
from crowdwatch.config.document import load_document
from crowdwatch.errors import CrowdwatchError, InputError
from crowdwatch.recording.inputs import POINT_SUFFIXES, read_points, read_video
from crowdwatch.recording.outputs import Csv, JsonLines, Summary
from crowdwatch.recording.run import Analysed, Output, RecordedCamera, analyse
from crowdwatch.settings import Settings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Job:
    source: Path
    camera_file: Path | None = None
    start: str | None = None
    as_json: bool = False
    csv: Path | None = None
    video: Path | None = None
    report: Path | None = None

    def run(self, settings: Settings) -> None:
        """If the input ends early, the outputs keep what was read, and the error is raised."""
        camera = RecordedCamera()
        if self.camera_file:
            camera = load_document(self.camera_file, RecordedCamera)
        self._check_paths()
        start = self._start(camera, settings)
        if self.source.suffix.lower() in POINT_SUFFIXES:
            inputs = read_points(self.source, start)
        else:
            inputs = read_video(self.source, camera, start, settings)
        results = analyse(inputs, camera, settings.site_timezone)
        # Read before any file is opened, so that a wrong input overwrites nothing.
        first = next(results)
        _check_camera(camera, first)

        problem: str | None = "The analysis was interrupted."
        with ExitStack() as closing:
            outputs = []
            for output in self._outputs(camera, first, start):
                output.write(first)
                outputs.append(output)
                closing.callback(lambda each: each.close(problem), output)
            try:
                with _progress_bar() as bar:
                    task = bar.add_task("Analysing", total=1)
                    for result in results:
                        for output in outputs:
                            output.write(result)
                        bar.update(task, completed=result.seen.progress)
            except CrowdwatchError as error:
                problem = str(error)
                raise
            problem = None

    def _check_paths(self) -> None:
        if self.video and self.source.suffix.lower() in POINT_SUFFIXES:
            raise InputError("--video needs a video as its input: head points have no picture")
        taken = [path for path in (self.source, self.camera_file) if path]
        for path in filter(None, (self.csv, self.video, self.report)):
            if any(_same_file(path, other) for other in taken):
                raise InputError(f"{path} would overwrite an input or another output")
            taken.append(path)

    def _start(self, camera: Camera, settings: Settings) -> datetime:
        if self.start is None:
            if any(rule.schedule for zone in camera.zones for rule in zone.rules):
                raise InputError("a rule has a schedule, so give the recording's time with --start")
            return EPOCH
        try:
            start = datetime.fromisoformat(self.start)
            return start.replace(tzinfo=start.tzinfo or settings.site_timezone).astimezone(UTC)
        except (ValueError, OverflowError):
            raise InputError("--start must be a date and time such as 2027-01-02T18:30") from None

    def _outputs(self, camera: Camera, first: Analysed, start: datetime) -> Iterator[Output]:
        if self.video and first.seen.rgb is not None:
            from crowdwatch.recording.pictures import AnnotatedVideo

            height, width = first.seen.rgb.shape[:2]
            yield AnnotatedVideo(self.video, camera, (width, height))
        if self.csv:
            yield Csv(self.csv)
        if self.report:
            from crowdwatch.recording.report import Report

            yield Report(self.report, camera, self.source, start)
        yield JsonLines() if self.as_json else Summary()


def _check_camera(camera: Camera, first: Analysed) -> None:
    if camera.calibration and (size := first.seen.observation.image_size):
        camera.calibration.pose(size[0] / size[1])
    if first.reading.status == "ok" and first.reading.detail:
        print(f"{first.reading.detail}.", file=sys.stderr)
    if camera.needs_motion and first.seen.rgb is None:
        print("Head points have no optical flow: movement rules stay unknown.", file=sys.stderr)


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def _progress_bar() -> Progress:
    return Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    )
