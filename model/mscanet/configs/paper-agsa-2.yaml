# Table 6: two AGSA modules in each branch.
extends: paper
network: {confidence_branch: [agsa, agsa], offset_branch: [agsa, agsa]}
