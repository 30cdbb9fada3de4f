/* A board made of files, for QEMU's semihosting and for the host. It follows the lines of script.txt:
 *   take MODE AUDIO DIGITS     save MODE PROFILE -     load MODE PROFILE -     wait SECONDS - -
 *   visit 0 - -, and then for each of its tries that is asked for: try SECONDS_LATE AUDIO PROMPT
 * Lines that it prints with a # are measurements, which differ between CPUs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "probes.h"

#define PROMPTS 30240

/* A real DMA's buffer of 100 ms, so that the RAM figure counts it. */
#define DMA_BLOCKS 5
#define DMA_SAMPLES (BOARD_RATE / 50)

static uint32_t profile_flash[65536 / 4] __attribute__((section(".profile_flash")));
static size_t profile_size, samples_read;
static FILE *script, *file;
static spkr_lockout saved_lockout;
static uint32_t elapsed_ms;
static char action[8], digits[16];
static int number, is_line_waiting;

static FILE *open_or_stop(const char *path, const char *mode) {
    FILE *opened = fopen(path, mode);
    if (!opened) exit(2);
    setvbuf(opened, NULL, _IONBF, 0);
    return opened;
}

/* The line stays the next one until is_line_waiting is cleared. */
static int next_line_is(const char *wanted) {
    char path[48];
    if (!is_line_waiting) {
        if (!script) script = open_or_stop("script.txt", "r");
        if (file) fclose(file);
        file = NULL;
        if (fscanf(script, "%7s %d %47s %15s", action, &number, path, digits) != 4) strcpy(action, "stop");
        else if (strcmp(path, "-")) file = open_or_stop(path, strcmp(action, "save") ? "rb" : "wb");
        is_line_waiting = 1;
    }
    return !strcmp(action, wanted);
}

board_request board_wait(void) {
    board_action asked = BOARD_STOP;
    while (asked == BOARD_STOP && !next_line_is("stop")) {
        if (next_line_is("load")) profile_size = fread(profile_flash, 1, sizeof profile_flash, file);
        if (next_line_is("wait")) elapsed_ms += 1000 * (uint32_t)number;
        if (next_line_is("take")) asked = BOARD_ADD_TAKE;
        if (next_line_is("save")) asked = BOARD_SAVE_PROFILE;
        if (next_line_is("visit")) asked = BOARD_VISIT;
        is_line_waiting = 0;
    }
    return (board_request){asked, (spkr_mode)number, strcmp(digits, "-") ? digits : NULL};
}

uint32_t board_elapsed_ms(void) {
    const uint32_t passed_ms = elapsed_ms;
    elapsed_ms = 0;
    return passed_ms;
}

/* The number that draws the prompt which the next recording says. */
uint32_t board_random(void) {
    char drawn[SPKR_PROMPT_DIGITS + 1];
    if (!next_line_is("try") || !strcmp(digits, "-")) return 0;
    for (uint32_t random = 0; random < PROMPTS; random++) {
        spkr_draw_prompt(random, drawn);
        if (!strcmp(drawn, digits)) return random;
    }
    exit(2);
}

void board_ask(const char *prompt, int is_once_more) {
    printf("ask: %s%s\n", prompt ? prompt : "speak", is_once_more ? ", once more" : "");
    if (is_line_waiting && !next_line_is("try")) exit(2);
    if (is_line_waiting) elapsed_ms += 1000 * (uint32_t)number;
    is_line_waiting = 0;
    samples_read = 0;
    probes_start();
}

spkr_lockout board_lockout(void) { return saved_lockout; }
int board_save_lockout(const spkr_lockout *lockout) {
    saved_lockout = *lockout;
    return 1;
}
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
