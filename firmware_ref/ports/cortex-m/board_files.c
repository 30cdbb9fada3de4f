/* A board made of files, for QEMU's semihosting and for the host. It follows the lines of script.txt:
 *   take MODE AUDIO DIGITS     save MODE PROFILE -     load MODE PROFILE -     wait SECONDS - -
 *   visit 0 - -, and then for each of its tries that is asked for: try 0 AUDIO PROMPT
 * Lines that it prints with a # are measurements, which differ between CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "probes.h"

/* A real DMA's buffer of 100 ms, so that the RAM figure counts it. */
#define DMA_BLOCKS 5
#define DMA_SAMPLES (BOARD_RATE / 50)

static uint32_t profile_flash[64000 / 4] __attribute__((section(".profile_flash")));
static size_t profile_size, samples_read;
static FILE *script, *file;
static spkr_lockout saved_lockout;
static uint32_t elapsed_ms;
static char action[8], digits[16];
static int number;

static FILE *open_or_stop(const char *path, const char *mode) {
    FILE *opened = fopen(path, mode);
    if (!opened) exit(2);
    setvbuf(opened, NULL, _IONBF, 0);
    return opened;
}

static int read_line(void) {
    char path[48];
    if (!script) script = open_or_stop("script.txt", "r");
    if (file) fclose(file);
    if (fscanf(script, "%7s %d %47s %15s", action, &number, path, digits) != 4) return file = NULL, 0;
    file = strcmp(path, "-") ? open_or_stop(path, strcmp(action, "save") ? "rb" : "wb") : NULL;
    return 1;
}

board_request board_wait(void) {
    while (read_line()) {
        const board_request request = {!strcmp(action, "take")   ? BOARD_ADD_TAKE
                                       : !strcmp(action, "save") ? BOARD_SAVE_PROFILE
                                                                 : BOARD_VISIT,
                                       (spkr_mode)number, strcmp(digits, "-") ? digits : NULL};
        if (!strcmp(action, "load")) profile_size = fread(profile_flash, 1, sizeof profile_flash, file);
        else if (!strcmp(action, "wait")) elapsed_ms += 1000 * (uint32_t)number;
        else if (strcmp(action, "try")) return request;
    }
    return (board_request){BOARD_STOP, SPKR_FREE, NULL};
}

uint32_t board_elapsed_ms(void) {
    const uint32_t passed_ms = elapsed_ms;
    elapsed_ms = 0;
    return passed_ms;
}

/* The number that draws the prompt which the next recording says. */
uint32_t board_random(void) {
    char drawn[SPKR_PROMPT_DIGITS + 1];
    if (!read_line() || strcmp(action, "try")) exit(2);
    uint32_t random = 30239;
    while (spkr_draw_prompt(random, drawn), random && strcmp(drawn, digits)) random--;
    return random;
}

void board_ask(const char *prompt, int is_once_more) {
    printf("ask: %s%s\n", prompt ? prompt : "speak", is_once_more ? ", once more" : "");
    samples_read = 0;
    probes_start();
}

spkr_lockout board_lockout(void) { return saved_lockout; }
int board_save_lockout(const spkr_lockout *lockout) { return saved_lockout = *lockout, 1; }
void board_unlock(void) { puts("unlocked"); }
void board_show_delay(uint32_t wait_ms) { printf("delay: %lu s\n", (unsigned long)(wait_ms / 1000)); }

int board_audio(const int32_t **samples) {
    static int32_t buffer[DMA_BLOCKS][DMA_SAMPLES];
    int32_t *block = buffer[samples_read / DMA_SAMPLES % DMA_BLOCKS];
    probes_pause();
    size_t count = file ? fread(block, sizeof *block, DMA_SAMPLES, file) : 0;
    probes_resume();
    samples_read += count;
    elapsed_ms += (uint32_t)(count * 1000 / BOARD_RATE);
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
    printf("try: %s, %s, %s, score %ld, threshold %ld, words %ld\n", spkr_status_name(status),
           spkr_verdict_name(result->verdict), spkr_reason_name(result->reason), (long)result->score_q12,
           (long)result->threshold_q12, (long)result->word_score_q12);
    printf("# verify %lu work %lu stack %lu instructions %lu samples\n", (unsigned long)memory, stack, instructions,
           (unsigned long)samples_read);
}

void board_show_progress(spkr_status status, const spkr_progress *progress, size_t memory) {
    unsigned long stack = probes_stack_bytes();
    printf("enrol: %s, %s, %ld percent\n", spkr_status_name(status), spkr_reason_name(progress->reason),
           (long)progress->percent);
    printf("# enrol %lu work %lu stack\n", (unsigned long)memory, stack);
}
