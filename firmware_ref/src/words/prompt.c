/* No digit comes twice in a prompt: five different ones show more of the voice. */
#include "edge_spkr.h"

void spkr_draw_prompt(uint32_t random, char *prompt) {
    char unused[] = "0123456789";
    for (uint32_t place = 0; place < SPKR_PROMPT_DIGITS; place++) {
        const uint32_t left = 10 - place, chosen = random % left;
        random /= left;
        prompt[place] = unused[chosen];
        unused[chosen] = unused[left - 1];
    }
    prompt[SPKR_PROMPT_DIGITS] = 0;
}
