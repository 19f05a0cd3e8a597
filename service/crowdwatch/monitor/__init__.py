"""The loop that turns observations into readings and alerts."""

from crowdwatch.monitor.monitor import Monitor

__all__ = ["Monitor"]
