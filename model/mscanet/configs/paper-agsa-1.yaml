# Table 6: one AGSA module in each branch.
extends: paper
network: {confidence_branch: [agsa], offset_branch: [agsa]}
