# Table 7: more weight on localisation.
extends: paper
loss: {alpha: 0.0004}
