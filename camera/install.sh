#!/bin/bash
# Install one camera as a service on 64-bit Raspberry Pi OS (Bookworm or later), from a checkout:
#   sudo camera/install.sh NAME model.onnx [SOURCE]
# Run it again to upgrade or to replace the model; settings and counts stay.
# With DESTDIR set it only lays the files out under that folder, and leaves the system alone.
set -euo pipefail

fail() { echo "Error: $*" >&2; exit 2; }

(($# >= 2)) || fail "usage: sudo $0 NAME model.onnx [SOURCE]"
name=$1 model=$2 source=${3:-0} root=${DESTDIR:-}
here=$(dirname "$(realpath "$0")")
prefix=$root/opt/edge-smmr settings=$root/etc/edge-smmr/$name
[[ $name =~ ^[A-Za-z0-9_-]+$ ]] || fail "NAME may hold only letters, digits, - and _."
[[ -f $model ]] || fail "There is no file $model. Copy model.onnx from the desktop first."
[[ $(getconf LONG_BIT) == 64 ]] || fail "onnxruntime has no 32-bit wheels. Install the 64-bit system."

if [[ -z $root ]]; then
  ((EUID == 0)) || fail "Run it with sudo."
  packages=(python3-venv)
  [[ $source != picamera ]] || packages+=(python3-picamera2)
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends "${packages[@]}"
  id edge-smmr &>/dev/null || useradd --system --no-create-home --shell /usr/sbin/nologin edge-smmr
fi

# Picamera2 comes from apt, and is built for the system's NumPy: keep both in sight.
python3 -m venv --system-site-packages "$prefix"
numpy=$(python3 -c 'import numpy; print("numpy==" + numpy.__version__)' 2>/dev/null || echo numpy)
"$prefix/bin/python" -m pip install --quiet "$here/.." "$numpy"
"$prefix/bin/edge-smmr" info "$model" >/dev/null

install -d "$settings"
install -m 644 "$model" "$settings/.model.new"
mv "$settings/.model.new" "$settings/model.onnx"
if [[ ! -e $settings/camera.toml ]]; then
  (umask 027 && "$prefix/bin/python" - "$here/camera.toml" "$settings" "$source") <<'PYTHON'
import json, pathlib, sys
from edge_smmr.runtime import load

example, folder, source = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), sys.argv[3]
info = load(folder / "model.onnx").info
text = example.read_text().replace('task = "crowd"', f"task = {json.dumps(info.task)}")
text = text.replace("[640, 480]", json.dumps(info.frame_size or [640, 480]))
(folder / "camera.toml").write_text(text.replace('source = "0"', f"source = {json.dumps(source)}"))
PYTHON
fi
[[ -e $settings/secrets.env ]] || install -m 600 /dev/null "$settings/secrets.env"
install -D -m 644 "$here/edge-smmr@.service" "$root/etc/systemd/system/edge-smmr@.service"

if [[ -z $root ]]; then
  chgrp edge-smmr "$settings/camera.toml"
  systemctl daemon-reload
  systemctl enable "edge-smmr@$name"
  systemctl restart "edge-smmr@$name" ||
    fail "It did not start. See: journalctl -u edge-smmr@$name. Passwords go in $settings/secrets.env."
  # The service waits for an absent camera, so starting proves little. Wait for its first count.
  for _ in {1..30}; do
    status=$(systemctl show --property StatusText --value "edge-smmr@$name")
    [[ $status != ok ]] || break
    sleep 1
  done
  if [[ $status != ok ]]; then
    journalctl --unit "edge-smmr@$name" --lines 5 --output cat --no-pager >&2
    fail "It is installed and keeps trying, but is not counting (${status:-no frame}). The lines above say why."
  fi
fi
echo "Settings: $settings/camera.toml   Log: journalctl -fu edge-smmr@$name"
