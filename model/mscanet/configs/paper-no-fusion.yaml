# Section 4.5: the backbone's stride-8 map alone, with nothing fused into it.
extends: paper
network: {stages: [3]}
