#!/usr/bin/env bash
# Makes DATA/scenery and DATA/rendered, which the slim-cctv recipe trains on: make.sh DATA
# Run it on Debian 12. It downloads 2.3 GB of packages, and installs none of them.
set -euo pipefail
mkdir -p "$1"
data=$(realpath "$1") here=$(dirname "$(realpath "$0")") packages=$(mktemp -d)
trap 'rm -r "$packages"' EXIT

(
  cd "$packages"
  apt-get download lomiri-wallpapers-16.04 lomiri-wallpapers-20.04 mate-backgrounds \
    palapeli-data plasma-workspace-wallpapers redeclipse-data stellarium-data \
    supertuxkart-data sweethome3d-furniture tuxpaint-data tuxpaint-stamps-default
  for package in *.deb; do dpkg-deb --extract "$package" .; done
)

run=(uv run --project "$here/../.." --extra train --with trimesh python)
"${run[@]}" "$here/scenery.py" "$packages/usr/share" "$data/scenery"
"${run[@]}" "$here/render.py" "$packages/usr/share" "$data/rendered"
