/* RAM_BYTES comes from the Makefile, so an image that needs more does not link. The profile has a region of its own,
 * which stands for a flash sector; QEMU's flash is writable. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 1000000
    PROFILE (rw) : ORIGIN = 0x100000, LENGTH = 64K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}
ENTRY(reset)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) . = ALIGN(4); } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .data : { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(8); bss_end = .; } > RAM
    .heap_and_stack (NOLOAD) : { heap_start = .; end = .; . += 2K; stack_bottom = .; . += 10K; stack_top = .; } > RAM
    .profile_flash (NOLOAD) : { *(.profile_flash) } > PROFILE
}
