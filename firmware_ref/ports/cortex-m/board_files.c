/* A board made of files, for QEMU's semihosting and for the host. It follows the lines of script.txt:
 *   take MODE AUDIO DIGITS     save MODE PROFILE -     load MODE PROFILE -     verify MODE AUDIO PROMPT
 * Lines that it prints with a # are measurements, which differ between CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "probes.h"

#define DMA_SAMPLES 256

static uint32_t profile_flash[SPKR_MOST_PROFILE_BYTES / 4] __attribute__((section(".profile_flash")));
static size_t profile_size, samples_read;
static FILE *script, *file;

static FILE *open_or_stop(const char *path, const char *mode) {
    FILE *opened = fopen(path, mode);
    if (!opened) exit(2);
    setvbuf(opened, NULL, _IONBF, 0);
    return opened;
}

board_request board_wait(void) {
    static char digits[16];
    char action[8], path[48];
    int mode;
    if (!script) script = open_or_stop("script.txt", "r");
    for (;;) {
        if (file) fclose(file);
        if (fscanf(script, "%7s %d %47s %15s", action, &mode, path, digits) != 4)
            return (board_request){BOARD_STOP, SPKR_FREE, NULL};
        file = open_or_stop(path, strcmp(action, "save") ? "rb" : "wb");
        if (strcmp(action, "load")) break;
        profile_size = fread(profile_flash, 1, sizeof profile_flash, file);
    }
    samples_read = 0;
    probes_start();
    board_action chosen = !strcmp(action, "take")   ? BOARD_ADD_TAKE
                          : !strcmp(action, "save") ? BOARD_SAVE_PROFILE
                                                    : BOARD_VERIFY;
    return (board_request){chosen, (spkr_mode)mode, strcmp(digits, "-") ? digits : NULL};
}

int board_audio(const int32_t **samples) {
    static int32_t block[DMA_SAMPLES];
    probes_pause();
    size_t count = fread(block, sizeof *block, DMA_SAMPLES, file);
    probes_resume();
    samples_read += count;
    *samples = block;
    return (int)count;
}

const void *board_profile(size_t *size) {
    *size = profile_size;
    return profile_size ? profile_flash : NULL;
}

void board_save_profile(const void *bytes, size_t size) {
    memcpy(profile_flash, bytes, profile_size = size);
    fwrite(bytes, 1, size, file);
}

void board_show_result(spkr_status status, const spkr_result *result, size_t memory) {
    probes_pause();
    unsigned long stack = probes_stack_bytes(), instructions = probes_instructions();
    printf("verify: status %d, verdict %d, score %ld, threshold %ld, words %ld\n", status, result->verdict,
           (long)result->score_q12, (long)result->threshold_q12, (long)result->word_score_q12);
    printf("# verify %lu work %lu stack %lu instructions %lu samples\n", (unsigned long)memory, stack, instructions,
           (unsigned long)samples_read);
}

void board_show_progress(spkr_status status, const spkr_progress *progress, size_t memory) {
    unsigned long stack = probes_stack_bytes();
    printf("enrol: status %d, reason %d, %ld percent\n", status, progress->reason, (long)progress->percent);
    printf("# enrol %lu work %lu stack\n", (unsigned long)memory, stack);
}
