#!/usr/bin/env bash
# Runs the Python package's tests under Debian's aarch64 CPython in qemu-user. Arguments go to pytest.
# Needs gcc-aarch64-linux-gnu and qemu-user. It changes nothing outside build/aarch64.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
work=$PWD/build/aarch64
root=$work/root

unpack_debian() {
    mkdir -p "$work"/apt/{lists,archives}/partial "$root"
    touch "$work/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o APT::Sandbox::User="$(id -un)" -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt")
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends python3 libpython3-dev libstdc++6
    find "$work/apt/archives" -name '*.deb' -exec dpkg --extract {} "$root" \;
    [ -e "$root/lib" ] || ln -s usr/lib "$root/lib"
    find "$root" -type l -lname '/*' -printf '%p\0%l\0' | xargs -0 -r -n 2 sh -c 'ln -sfnr "$0$2" "$1"' "$root"
}

[ -e "$root/usr/bin/python3" ] || unpack_debian
version=$(readlink "$root/usr/bin/python3" | sed 's/python//')
"$python" -m pip install --quiet --upgrade --target "$work/site" --python-version "$version" --only-binary :all: \
    --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 numpy scipy cffi soundfile platformdirs rich cryptography pytest

rm -rf "$work/package"
mkdir -p "$work/package"
cp -r edge_spkr "$work/package/"
cp -r tools "$work/package/edge_spkr_tools"
"$python" -c "import build_ffi; build_ffi.ffi.emit_c_code('$work/native.c')" >/dev/null
aarch64-linux-gnu-gcc -O3 -shared -fPIC -Ifirmware_ref/include -I"$root/usr/include/python$version" -idirafter "$root/usr/include" \
    "$work/native.c" firmware_ref/{src,kernels}/*.c -o "$work/package/edge_spkr/core/_native.abi3.so"

# Python takes this wrapper for itself, so the processes that tests start are emulated too.
emulated=$root/usr/bin/emulated-python
printf '#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a53 -L "%s" -0 "$0" "%s" "$@"\n' "$root" "$root/usr/bin/python3" >"$emulated"
chmod +x "$emulated"
export PYTHONPATH=$work/package:$work/site PYTHONSAFEPATH=1
"$emulated" -c "from edge_spkr.model import kernel_sets; assert kernel_sets()[0] == 'neon'"
[ $# -gt 0 ] || set -- tests/test_{frontend,decisions,audio,words,store,cli,lock}.py -k "not kaldi and not evaluate and not hour"
"$emulated" -m pytest -p no:cacheprovider "$@"
