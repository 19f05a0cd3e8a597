"""The loop and the outputs behind `crowdwatch analyze`."""
