"""Runs every comparison in turn: `python -m benchmarks`, from the repository's root."""

import subprocess
import sys

RUNS = [
    "detector",
    "count_folder",
    "http_count",
    "analyze_recording",
    "analysis_step",
    "cameras",
    "monitor_load lag",
    "monitor_load latency",
]

failed = False
for run in RUNS:
    print(f"\n== python -m benchmarks.{run}", flush=True)
    failed |= subprocess.call([sys.executable, "-m", *f"benchmarks.{run}".split()]) != 0
sys.exit(failed)
