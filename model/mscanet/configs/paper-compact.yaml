# Section 3.2's reading: one AGSA module, then three attention blocks in each branch. 38 M parameters.
extends: paper
network:
  trunk: [agsa]
  confidence_branch: [conv, attention, conv, attention, conv, attention]
  offset_branch: [conv, attention, conv, attention, conv, attention]
