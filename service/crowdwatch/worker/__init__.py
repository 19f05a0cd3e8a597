"""Reads cameras, finds the heads in their frames and streams them to the store."""

from crowdwatch.worker.loop import Worker

__all__ = ["Worker"]
