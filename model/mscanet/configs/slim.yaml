# The shipped model's first stage: one slim network, the default one, for all cameras.
sources:
  - {name: ShanghaiTech A, path: shanghaitech/part_A/train_data, share: 0.42}
  - {name: ShanghaiTech B, path: shanghaitech/part_B/train_data, share: 0.46}
  - {name: no people, path: no_people/train, share: 0.11, validation_share: 0.15, no_people: true}
  - {name: drawn patterns, path: patterns, share: 0.03, drawn: 900}
  - {name: simulated camera, path: simulated, share: 0.02, drawn: 120}
crops: {scale: [0.6, 1.6], wide_scale_share: 0.3, native_share: 0.35, collage: true}
steps: 23000
batch_size: 12
seed: 1
frozen: [backbone.conv_stem, backbone.bn1]
frozen_norm_share: 0.72
optimiser: {kind: muon, rate: 0.0012, backbone_rate: 0.0006, weight_decay: 0.05, decay_share: 0.7}
serving: {name: mscanet-slim}
checkpoint_steps: 250
validation_steps: 1500
