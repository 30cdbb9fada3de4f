#!/bin/bash
# Run by `make check-arm` in the build folder: the same bits as the host on each ARM CPU, and instructions counted.
set -euo pipefail

# Millions of instructions for each second of audio: one attempt less none, so that set-up cancels.
count() {
    local emulator=$1 program=$2 fixtures=$3 kernels=$4 mode=$5
    for times in 0 1; do
        $emulator -plugin ./count_instructions.so "$program" "$fixtures" "$kernels" "$mode" $times >attempt.txt 2>"count-$times.txt" || return
    done
    awk '/ samples$/ { samples = $1 } / instructions$/ { cost = $1 - cost } END { printf "%.1f", cost / samples * 16000 / 1e6 }' \
        count-0.txt count-1.txt attempt.txt
}

check() {
    local emulator=$1 target=$2 expected=$3
    $emulator "$target/test_kernels" >/dev/null
    $emulator "$target/digest" fixtures best 2>kernels.txt | diff host/digest.txt -
    grep -qxF "kernels: $expected" kernels.txt || { echo "$emulator chose $(cat kernels.txt), not $expected"; exit 1; }
    free=$(count "$emulator" "$target/digest" fixtures best 0)
    phrase=$(count "$emulator" "$target/digest" fixtures best 1)
    challenge=$(count "$emulator" "$target/digest" fixtures best 2)
    large=$(count "$emulator" "$target/digest" fixtures/large best 2)
    diff host/large.txt attempt.txt
    printf '%-28s %-13s same bits; million instructions a second: free %s, phrase %s, challenge %s, large challenge %s\n' \
        "$emulator" "$expected" "$free" "$phrase" "$challenge" "$large"
}

at_most() { awk "BEGIN { exit !($1 <= $2) }" || { echo "over budget: $1 > $2"; exit 1; }; }

check "qemu-aarch64 -cpu cortex-a53" aarch64 neon
scalar=$(count "qemu-aarch64 -cpu cortex-a53" aarch64-no-simd/digest fixtures scalar 0)
echo "The same CPU on scalar code, with the compiler's vectoriser off: free $scalar"
at_most "$challenge" 15
at_most "$large" 55
at_most "$free" "$scalar / 3"
check "qemu-aarch64 -cpu cortex-a76" aarch64 neon+dotprod
qemu-aarch64 -cpu cortex-a76 aarch64-clang/test_kernels | grep "dotprod equals scalar"

check "qemu-arm -cpu cortex-a7" pi-os-32 neon
scalar=$(count "qemu-arm -cpu cortex-a7" pi-os-32/digest fixtures scalar 0)
echo "The same CPU on scalar code: free $scalar"
at_most "$free" "$scalar / 3"
check "qemu-arm -cpu arm1176" armv6 arm-dsp
