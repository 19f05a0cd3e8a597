"""For `torchrun -m mscanet`."""

from mscanet.cli import main

main()
