/* Start-up and measurements for QEMU's MPS2 AN386 board. The C library's own start-up is not used, because it moves
 * the stack out of the RAM that the linker script allows. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes.h"

#define PAINT 0xA5C3965Au
#define INSTRUCTIONS_A_TICK 40 /* under -icount shift=0: one a nanosecond, and a 25 MHz clock */
#define SYSTICK ((volatile uint32_t *)0xE000E010)
enum { CONTROL, RELOAD, CURRENT };

extern uint32_t data_in_flash[], data_start[], data_end[], bss_start[], bss_end[], heap_start[], heap_end[],
    stack_bottom[], stack_top[];
void initialise_monitor_handles(void);
int main(void);

static uint32_t ticks, resumed_at;

void reset(void) {
    memcpy(data_start, data_in_flash, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    SYSTICK[RELOAD] = 0xFFFFFF;
    SYSTICK[CONTROL] = 5;
    initialise_monitor_handles();
    exit(main());
}

static void fault(void) { _exit(70); }

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[6])(void);
} vectors = {stack_top, {reset, fault, fault, fault, fault, fault}};

/* Only the C library's files use the heap. */
void *_sbrk(ptrdiff_t bytes) {
    static uintptr_t used;
    if ((uintptr_t)heap_start + used + (uintptr_t)bytes > (uintptr_t)heap_end) return (void *)-1;
    used += (uintptr_t)bytes;
    return (void *)((uintptr_t)heap_start + used - (uintptr_t)bytes);
}

void _fini(void) {}

void probes_start(void) {
    uint32_t *in_use;
    __asm__ volatile("mov %0, sp" : "=r"(in_use));
    for (volatile uint32_t *word = stack_bottom; word < in_use; word++) *word = PAINT;
    ticks = 0;
    probes_resume();
}

void probes_pause(void) { ticks += (resumed_at - SYSTICK[CURRENT]) & 0xFFFFFF; }
void probes_resume(void) { resumed_at = SYSTICK[CURRENT]; }
unsigned long probes_instructions(void) { return ticks * INSTRUCTIONS_A_TICK; }

unsigned long probes_stack_bytes(void) {
    const uint32_t *word = stack_bottom;
    if (*word != PAINT) fault();
    while (*word == PAINT) word++;
    return (uintptr_t)stack_top - (uintptr_t)word;
}
