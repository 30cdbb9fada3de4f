/* The flash is laid out like a 1 MB STM32F4's, and RAM_BYTES comes from the Makefile, so an image that needs more does
 * not link. QEMU's flash is writable. */
MEMORY {
    CODE (rx) : ORIGIN = 0, LENGTH = 64K          /* sectors 0 to 3 */
    PROFILE (rw) : ORIGIN = 64K, LENGTH = 64K     /* sector 4 */
    FLASH (rx) : ORIGIN = 128K, LENGTH = 896K     /* sectors 5 to 11: the model, and the C library */
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) EXCLUDE_FILE(*libc_nano.a:*) *(.text*) } > CODE
    .rodata : { *(.text*) *(.rodata*) . = ALIGN(4); } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    /* The stack is lowest, so that an overflow faults and overwrites nothing. */
    .stack (NOLOAD) : { stack_bottom = .; . += 10K; stack_top = .; } > RAM
    .data : { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(8); bss_end = .; } > RAM
    .heap (NOLOAD) : { heap_start = .; end = .; . += 2K; heap_end = .; } > RAM
    .profile_flash (NOLOAD) : { *(.profile_flash) } > PROFILE
}
