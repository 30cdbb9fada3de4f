#!/bin/bash
# Run by `make check-cortex-m` in the build folder: the firmware gives the host's results, within its budgets.
set -euo pipefail
emulate() {
    timeout 100 qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -icount shift=0 \
        -semihosting-config enable=on,target=native -kernel "$1" </dev/null
}
results() { grep -v '^#' "$1"; }

enrolling() {
    for n in 1 2 3; do echo "take 0 fixtures/owner-take-$n -"; done
    echo "save 0 $1-free.profile -"
    for n in 1 2 3; do echo "take 1 fixtures/owner-phrase-$n -"; done
    echo "save 1 $1-phrase.profile -"
    printf 'take 2 fixtures/owner-digits-%s\n' "1 0123456789" "2 9753186420" "3 3806295174"
    echo "save 2 $1-challenge.profile -"
}

visit() {
    echo "visit 0 - -"
    printf 'try 0 fixtures/%s\n' "$@"
}

# The last visits: a late answer opens nothing, silence is not counted, and the fifth failure holds even the
# owner for 30 s after it ends.
verifying() {
    echo "load 0 $1free.profile -" && visit "owner-attempt -" && visit "stranger-attempt -" "silence -"
    echo "load 1 $1phrase.profile -" && visit "owner-phrase-4 -" && visit "owner-attempt -" "owner-phrase-4 -"
    echo "load 2 $1challenge.profile -" && visit "owner-prompt 40917" && visit "owner-prompt 40197" "owner-prompt-late 40917"
    echo "visit 0 - -" && echo "try 20 fixtures/owner-prompt 40917" && echo "try 0 fixtures/silence 12345"
    echo "wait 86400 - -"
    for n in 1 2 3 4 5; do visit "silence 40917" && visit "owner-prompt 1234$((n + 4))" "silence 40917"; done
    echo "wait 29 - -" && visit "owner-prompt 40917" && echo "wait 1 - -" && visit "owner-prompt 40917"
}

emulate cortex-m/test_kernels.elf
enrolling host >script.txt && lean/firmware >host-enrol.txt
enrolling m4 >script.txt && emulate cortex-m/enrol.elf >m4-enrol.txt
diff <(results host-enrol.txt) <(results m4-enrol.txt)
for mode in free phrase challenge; do cmp "host-$mode.profile" "m4-$mode.profile"; done

# With the profiles that the Python runtime made, and then with the M4's own.
for maker in fixtures/ m4-; do
    verifying $maker >script.txt && lean/firmware >host-verify.txt && emulate cortex-m/verify.elf >m4-verify.txt
    diff <(results host-verify.txt) <(results m4-verify.txt)
done
story=$(awk '/^unlocked/ { printf "U" } /^delay/ { printf "D" } /^try: ok, reject/ { printf "x" }' m4-verify.txt)
[ "$story" = UxUxUUxUxxxxxDDU ] || { echo "wrong verdicts: $story"; cat m4-verify.txt; exit 1; }
echo "Profiles, scores and verdicts equal the host's."

for image in verify enrol; do
    arm-none-eabi-size -A "cortex-m/$image.elf" | awk -v image=$image '
        $1 ~ /^\.(text|rodata|ARM.exidx|data)$/ { flash += $2 } $1 ~ /^\.(data|bss|heap|stack)$/ { ram += $2 }
        END { printf "%s.elf: %d bytes of flash, %d bytes of RAM\n", image, flash, ram }'
done
awk 'BEGIN { split("free phrase challenge", modes) }
     /^# enrol/ { deepest = $5 > deepest ? $5 : deepest; if (++takes % 4 == 0) printf "enrol, %s: work area %d, stack %d\n", modes[takes / 4], $3, deepest }
     /^# verify/ && index(" 1 4 7 ", " " ++attempts " ") {
         millions = $7 / $9 * 16000 / 1e6
         printf "verify, %s: work area %d, stack %d, %.1f million instructions a second\n", modes[(attempts + 2) / 3], $3, $5, millions
         if (millions > 50) { print "over the budget of 50 million"; exit 1 }
     }' m4-enrol.txt m4-verify.txt
