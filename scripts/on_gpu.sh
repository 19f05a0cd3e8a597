#!/usr/bin/env bash
# Tests and times the GPU path, then trains the default model further and the paper's model:
#   scripts/on_gpu.sh PACK OUT [SECONDS]
# PACK comes from make_pack.py. Run it again with the same OUT to resume.
set -uo pipefail
pack=$1 out=$2 seconds=${3:-420}
export PYTHONPATH="$PWD/service:$PWD/model"
mkdir -p "$out"

python -m pytest tests/vision/test_engine_cuda.py tests/vision/test_source_decoder.py
python -m crowdwatch benchmark --size 1920x1080

printf 'extends: slim-cctv\nbatch_size: 32\n' > "$out/slim.yaml"
timeout "$seconds" python -m mscanet train "$out/slim.yaml" --data "$pack" --out "$out/slim" &
timeout "$seconds" python -m mscanet train paper --data "$pack" --out "$out/paper"
wait
