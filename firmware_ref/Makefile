# check: tests under the sanitizers.  fuzz: libFuzzer, for FUZZ_SECONDS.
# check-arm: ARM Linux under qemu-user.  check-cortex-m: the firmware under QEMU.
PYTHON ?= ../.venv/bin/python
FUZZ_SECONDS ?= 30
B := build

STRICT := -std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -Iinclude
CORE := $(wildcard src/*/*.c kernels/*.c)
HEADERS := $(wildcard include/*.h src/*/*.h kernels/*.h kernels/*.inc tests/*.h ports/*/*.h)
PROGRAMS := digest test_interface test_kernels test_sizes bench_kernels
BOARD := ports/cortex-m/firmware.c ports/cortex-m/board_files.c $(B)/fixtures/model_data.c

compile_host := $(CC) -O3
compile_sanitized := $(CC) -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
# Coverage of the arithmetic would only slow it down, and `check` tries the kernels for undefined behaviour.
FUZZED := -fsanitize=undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-sanitize-coverage=trace-cmp \
	-fsanitize-coverage-ignorelist=tests/fuzz_ignored.txt
compile_fuzzing = clang -O2 -g1 -fsanitize=address $(if $(filter kernels/%,$<),,$(FUZZED))
compile_aarch64 := aarch64-linux-gnu-gcc -O3 -static
compile_aarch64-no-simd := aarch64-linux-gnu-gcc -O3 -fno-tree-vectorize -static
compile_aarch64-clang := clang --target=aarch64-linux-gnu -O2 -static -Wno-unused-command-line-argument
# The flags that 32-bit Raspberry Pi OS compiles with: NEON must still be found at run time.
compile_pi-os-32 := arm-linux-gnueabihf-gcc -O3 -marm -march=armv6 -mfpu=vfp -static
compile_armv6 := arm-linux-gnueabi-gcc -O3 -marm -mcpu=arm1176jzf-s -static
# The lock carries only what it uses.
LEAN := -DSPKR_SMALL_DEVICE=1 -DSPKR_WITH_CLASSICAL=0 -DSPKR_WITH_DTW=0 -DSPKR_WITH_RESAMPLER=0 -DSPKR_WITH_STRETCHES=0 \
	-DSPKR_ENROLLED_WORD_SECONDS=36
compile_lean := $(CC) -O1 $(LEAN)
# What runs for each frame is compiled for speed, and the rest for size.
for_speed_or_size = $(if $(filter kernels/% src/signal/% src/words/words.c,$(1)),-O2,-Os)
compile_cortex-m = arm-none-eabi-gcc $(call for_speed_or_size,$<) $(LEAN) -mcpu=cortex-m4 -mthumb -mfloat-abi=soft -ffunction-sections -fdata-sections
link_cortex-m = $(compile_cortex-m) $(STRICT) --specs=nano.specs --specs=rdimon.specs -nostartfiles -Wl,--gc-sections \
	-Wl,--defsym=RAM_BYTES=$(1) -T ports/cortex-m/an386.ld $(filter %.c %.o,$^) -lm -o $@

define target_rules
objects_$(1) := $(CORE:%.c=$(B)/$(1)/%.o)
$(B)/$(1)/%.o: %.c $(HEADERS) Makefile
	@mkdir -p $$(@D)
	@$$(compile_$(1)) $(STRICT) -c $$< -o $$@
$(addprefix $(B)/$(1)/,$(PROGRAMS)): $(B)/$(1)/%: tests/%.c tests/support.c $$(objects_$(1))
	$$(compile_$(1)) $(STRICT) $$< tests/support.c $$(objects_$(1)) -lm -o $$@
endef

.PHONY: bench check check-arm check-cortex-m clean fuzz
check: $(addprefix $(B)/sanitized/,test_kernels digest test_interface) $(B)/host/digest.txt $(B)/host/large.txt \
		$(B)/host/test_sizes $(B)/lean/test_sizes
	$(B)/sanitized/test_kernels
	$(B)/sanitized/digest $(B)/fixtures best | diff $(B)/host/digest.txt -
	$(B)/sanitized/digest $(B)/fixtures/large best 2 1 | diff $(B)/host/large.txt -
	$(B)/sanitized/test_interface $(B)/fixtures
	$(B)/host/test_sizes $(B)/fixtures/large
	$(B)/lean/test_sizes $(B)/fixtures

# The corpus stays in the build folder, so that each run goes on from the last.
fuzz: $(B)/fuzzing/fuzz $(B)/fixtures/model
	mkdir -p $(B)/corpus && cd $(B) && FIXTURES=fixtures fuzzing/fuzz corpus fixtures/seeds \
		-max_total_time=$(FUZZ_SECONDS) -max_len=72 -len_control=0 -verbosity=0 -print_funcs=0 -print_final_stats=1

$(B)/fuzzing/fuzz: tests/fuzz.c tests/support.c $(CORE:%.c=$(B)/fuzzing/%.o)
	$(compile_fuzzing) -fsanitize=fuzzer $(STRICT) $^ -lm -o $@

bench: $(B)/host/bench_kernels
	$<

check-arm: $(foreach t,aarch64 pi-os-32 armv6,$(B)/$(t)/digest $(B)/$(t)/test_kernels) $(B)/aarch64-no-simd/digest \
		$(B)/host/digest.txt $(B)/host/large.txt $(B)/count_instructions.so $(B)/aarch64-clang/test_kernels
	cd $(B) && ../tests/check_arm.sh

$(foreach t,host lean sanitized fuzzing aarch64 aarch64-clang aarch64-no-simd pi-os-32 armv6 cortex-m,$(eval $(call target_rules,$(t))))

check-cortex-m: $(addprefix $(B)/cortex-m/,verify.elf enrol.elf test_kernels.elf) $(B)/lean/firmware
	cd $(B) && ../tests/check_cortex_m.sh

$(B)/cortex-m/verify.elf: $(BOARD) $(objects_cortex-m) ports/cortex-m/qemu_an386.c ports/cortex-m/an386.ld
	@$(call link_cortex-m,64000) -DCAN_ENROL=0
$(B)/cortex-m/enrol.elf: $(BOARD) $(objects_cortex-m) ports/cortex-m/qemu_an386.c ports/cortex-m/an386.ld
	@$(call link_cortex-m,204000)
$(B)/cortex-m/test_kernels.elf: tests/test_kernels.c tests/support.c $(objects_cortex-m) ports/cortex-m/qemu_an386.c
	@$(call link_cortex-m,512K)
$(B)/lean/firmware: $(BOARD) $(objects_lean)
	@$(compile_lean) $(STRICT) $^ -o $@

$(B)/host/digest.txt: $(B)/host/digest $(B)/fixtures/model
	$< $(B)/fixtures scalar > $@

$(B)/host/large.txt: $(B)/host/digest $(B)/fixtures/model
	$< $(B)/fixtures/large scalar 2 1 > $@

$(B)/count_instructions.so: tests/count_instructions.c
	$(CC) $(STRICT) -O2 -shared -fPIC $< -o $@

$(B)/fixtures/model $(B)/fixtures/model_data.c &: tests/fixtures.py $(wildcard ../edge_spkr/data/*.spkr) $(CORE) | $(PYTHON)
	$(PYTHON) $< $(B)/fixtures

../.venv/bin/python:
	$(MAKE) -C .. .venv/runtime-installed

clean:
	rm -rf $(B)

.DELETE_ON_ERROR:
