# Table 6: no AGSA module.
extends: paper
network: {confidence_branch: [], offset_branch: []}
