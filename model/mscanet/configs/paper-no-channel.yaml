# Table 9: no channel attention.
extends: paper
network:
  attention: {channel: false}
