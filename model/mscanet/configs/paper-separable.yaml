# Table 8: depthwise separable convolutions of 3, 5, 7 and 9 in place of dilated ones.
extends: paper
network:
  agsa: {convolution: separable}
