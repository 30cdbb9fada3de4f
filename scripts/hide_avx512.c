/* Holds a whole benchmark, peers included, to AVX2 on a CPU that has AVX-512 (Linux, with `cpuid_fault` in its flags):
 *   cc -O2 -shared -fPIC scripts/hide_avx512.c -o /tmp/hide.so && LD_PRELOAD=/tmp/hide.so edge-spkr-tools bench
 * onnxruntime has no setting for that, so the CPUID instruction is made to trap, and is answered here. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *about, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (about->si_code != SI_KERNEL || memcmp((const void *)registers[REG_RIP], "\x0F\xA2", 2)) {
        signal(number, SIG_DFL); /* a real fault, which now happens again */
        return;
    }
    const unsigned leaf = (unsigned)registers[REG_RAX], part = (unsigned)registers[REG_RCX];
    unsigned a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) {
        b &= ~(unsigned)(bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
        c &= ~(unsigned)bit_AVX512VNNI;
    }
    if (leaf == 7 && part == 1) a &= ~(unsigned)(bit_AVXVNNI | bit_AVX512BF16);
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void hide(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (!allow_cpuid(0)) return;
    perror("CPUID cannot be trapped here");
    exit(2);
}
