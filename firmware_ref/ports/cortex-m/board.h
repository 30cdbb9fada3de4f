/* All that the firmware needs from a board. To port it, write these functions; board_files.c is the one for QEMU. */
#ifndef BOARD_H
#define BOARD_H

#include "edge_spkr.h"

#define BOARD_RATE 16000

typedef enum { BOARD_STOP, BOARD_VERIFY, BOARD_ADD_TAKE, BOARD_SAVE_PROFILE } board_action;

typedef struct {
    board_action action;
    spkr_mode mode; /* of a take */
    /* A challenge take's digits, or the prompt that was shown, or NULL. Draw each prompt from a hardware random source.
     */
    const char *digits;
} board_request;

/* Waits for a button or the like, and starts the microphone if the action needs it. */
board_request board_wait(void);

/* Waits for the DMA's next block of full-scale samples. Returns its length, 0 when the utterance is over, or -1 after
 * an overrun. The network runs once in 80 ms, so the DMA's buffer should hold 100 ms. */
int board_audio(const int32_t **samples);

/* The profile stays in flash, and is read there. NULL if there is none. */
const void *board_profile(size_t *size);
void board_save_profile(const void *bytes, size_t size);

/* Open only if result->verdict is SPKR_ACCEPT. `memory` is how many bytes of the work area were used. */
void board_show_result(spkr_status status, const spkr_result *result, size_t memory);
void board_show_progress(spkr_status status, const spkr_progress *progress, size_t memory);

#endif
