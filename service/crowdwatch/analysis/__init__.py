"""Head points to readings and alerts. Pure: no I/O, and time is an input."""
