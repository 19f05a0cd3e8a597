# Table 9: no spatial attention.
extends: paper
network:
  attention: {spatial: false}
