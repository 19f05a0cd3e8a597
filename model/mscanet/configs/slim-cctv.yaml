# The shipped model's second stage, after `slim`. scripts/extra_data/make.sh makes the data it adds.
extends: slim
start_from: shipped
sources:
  - {name: ShanghaiTech A, path: shanghaitech/part_A/train_data, share: 0.37}
  - {name: ShanghaiTech B, path: shanghaitech/part_B/train_data, share: 0.36}
  - {name: rendered crowds, path: rendered, share: 0.11, validation_share: 0.05}
  - {name: simulated camera, path: simulated, share: 0.01, drawn: 120}
  - {name: no people, path: no_people/train, share: 0.045, validation_share: 0.15, no_people: true}
  - {name: scenery, path: scenery/photographs, share: 0.025, validation_share: 0.3, no_people: true}
  - {name: lookalikes, path: scenery/lookalikes, share: 0.035, no_people: true}
  - {name: crowdlike, path: scenery/crowdlike, share: 0.035, no_people: true}
  - {name: drawn patterns, path: patterns, share: 0.01, drawn: 450}
crops: {size_px: 320}
steps: 15000
batch_size: 16
seed: 2
frozen_norm_share: 1
optimiser: {average_steps: 1000}
serving: {threshold: 0.3, min_pixels: 620000}
cache_mb: 4096
checkpoint_steps: 500
validation_steps: 2000
