# With attention off, the network is P2PNet (Song et al., 2021), which has a higher rate.
extends: paper
network:
  attention: {channel: false, spatial: false}
  confidence_branch: [conv, conv]
  offset_branch: [conv, conv]
optimiser: {rate: 0.0001}
serving: {name: p2pnet}
