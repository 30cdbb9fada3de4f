#!/bin/bash
# Run by `make check-arm` in the build folder: the same bits as the host on each ARM CPU, and instructions counted.
set -euo pipefail

# Millions of instructions for each second of audio: two attempts less one, so that set-up cancels.
count() {
    local emulator=$1 program=$2 kernels=$3 mode=$4
    for times in 1 2; do $emulator -plugin ./count_instructions.so "$program" fixtures "$kernels" "$mode" $times 2>&1; done |
        awk '/ samples$/ { samples = $1 } / instructions$/ { cost = $1 - cost } END { printf "%.1f", cost / samples * 16000 / 1e6 }'
}

check() {
    local emulator=$1 target=$2 expected=$3
    $emulator "$target/test_kernels" >/dev/null
    $emulator "$target/digest" fixtures best 2>kernels.txt | diff host/digest.txt -
    grep -qxF "kernels: $expected" kernels.txt || { echo "$emulator chose $(cat kernels.txt), not $expected"; exit 1; }
    free=$(count "$emulator" "$target/digest" best 0)
    printf '%-28s %-13s same bits; million instructions a second: free %s, phrase %s, challenge %s\n' "$emulator" "$expected" \
        "$free" "$(count "$emulator" "$target/digest" best 1)" "$(challenge=$(count "$emulator" "$target/digest" best 2); echo "$challenge" | tee challenge.txt)"
}

at_most() { awk "BEGIN { exit !($1 <= $2) }" || { echo "over budget: $1 > $2"; exit 1; }; }

check "qemu-aarch64 -cpu cortex-a53" aarch64 neon
scalar=$(count "qemu-aarch64 -cpu cortex-a53" aarch64-no-simd/digest scalar 0)
echo "The same CPU on scalar code, with the compiler's vectoriser off: free $scalar"
at_most "$(cat challenge.txt)" 15
at_most "$free" "$scalar / 3"
check "qemu-aarch64 -cpu cortex-a76" aarch64 neon+dotprod
qemu-aarch64 -cpu cortex-a76 aarch64-clang/test_kernels | grep "dotprod equals scalar"

check "qemu-arm -cpu cortex-a7" pi-os-32 neon
scalar=$(count "qemu-arm -cpu cortex-a7" pi-os-32/digest scalar 0)
echo "The same CPU on scalar code: free $scalar"
at_most "$free" "$scalar / 3"
check "qemu-arm -cpu arm1176" armv6 scalar
