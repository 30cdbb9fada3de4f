/* All that the lock needs from a board. To port it, write these functions; board_files.c is the one for QEMU. */
#ifndef BOARD_H
#define BOARD_H

#include "edge_spkr.h"

#define BOARD_RATE 16000

typedef enum { BOARD_STOP, BOARD_VISIT, BOARD_ADD_TAKE, BOARD_SAVE_PROFILE } board_action;

typedef struct {
    board_action action;
    spkr_mode mode;     /* of a take */
    const char *digits; /* that a challenge take says, or NULL. Ask for the latest progress's next_digit */
} board_request;

/* Waits for the door's button, or for one inside that enrols. */
board_request board_wait(void);

/* Since the last call, or since power came on. */
uint32_t board_elapsed_ms(void);

/* From a hardware random source. */
uint32_t board_random(void);

/* Shows or speaks the prompt, which is NULL if there is none, and then starts the microphone. */
void board_ask(const char *prompt, int is_once_more);

/* Waits for the DMA's next block of full-scale samples. Returns its length, -1 after an overrun, or 0 if the microphone
 * has stopped. The network runs once in 80 ms, so the DMA's buffer should hold 100 ms. */
int board_audio(const int32_t **samples);

/* The profile stays in flash, and is read there. NULL if there is none. */
const void *board_profile(size_t *size);
void board_save_profile(const void *bytes, size_t size);

/* Kept where a power cut does not clear it; zeros at first. Saving returns 0 if it failed. */
spkr_lockout board_lockout(void);
int board_save_lockout(const spkr_lockout *lockout);

/* For a few seconds, by a timer that locks again whatever the program does. */
void board_unlock(void);

/* `memory` is how many bytes of the work area were used. */
void board_show_result(spkr_status status, const spkr_result *result, size_t memory);
void board_show_progress(spkr_status status, const spkr_progress *progress, size_t memory);
void board_show_delay(uint32_t wait_ms); /* hours after a month's worth of guesses, so keep another way in */

#endif
