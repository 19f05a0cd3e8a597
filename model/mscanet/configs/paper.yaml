# MSCANet as its headline result has it: three AGSA modules in each branch (section 4.5, Table 6),
# trained by the recipe of section 4.3. 69 M parameters.
network:
  backbone: vgg16_bn.tv_in1k
  stages: [3, 4]
  width: 256
  attention: {rate: 4, kernel: 7}  # not stated: the defaults of the GAM block that it resembles
  agsa: {convolution: dilated, path_width: null, rectified: false}
  context: []
  confidence_branch: [agsa, agsa, agsa]
  offset_branch: [agsa, agsa, agsa]
  offset_scale_px: 100  # not stated: P2PNet's
  count_head: false
crops: {size_px: 128, scale: [0.7, 1.3], wide_scale_share: 0, on_head_share: 0, degrade: false}
loss: {kind: matching, epsilon: 0.05, gamma: 0.5, alpha: 0.0002}
optimiser:
  kind: adam
  rate: 0.00001
  backbone_rate: 0.00001
  weight_decay: 0
  warmup_steps: 0
  decay_share: 0
  clip_norm: null
  average_steps: 1
serving: {name: mscanet-paper, threshold: 0.5, min_pixels: 0}
sources:
  - {name: ShanghaiTech A, path: shanghaitech/part_A/train_data}
batch_size: 8
steps: 130000  # not stated: about 3,500 passes over Part A
frozen_norm_share: 0
keep: best
checkpoint_steps: 1000
validation_steps: 2000
