/* Shared by the test programs, which run on a host and so may use the heap and files. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdio.h>
#include <stdlib.h>

#include "edge_spkr_tools.h"

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct {
    void *bytes; /* of exactly this size, so that the sanitizers see any overrun */
    size_t size;
} blob;

typedef struct {
    const char *file, *digits;
} take;

/* The synthetic takes that fixtures.py writes, for each mode. */
extern const take mode_takes[SPKR_MODES][3];
extern const char *const mode_attempts[SPKR_MODES], *const mode_profiles[SPKR_MODES];
#define SPOKEN_PROMPT "40917"

uint32_t random_bits(void);
blob read_file(const char *folder, const char *name);
blob copy_of(const void *bytes, size_t size);
spkr_status open_model(blob file, spkr_model **model, void **memory);
spkr_status open_profile(const spkr_model *model, blob file, spkr_profile **profile, void **memory);

/* An empty blob if the enrolment is refused. */
blob enrol(const spkr_model *model, const spkr_enrolment_options *options, const blob *audio, const take *takes,
           size_t count);
spkr_status attempt(const spkr_model *model, const spkr_attempt_options *options, spkr_claim claim, blob audio,
                    size_t block, spkr_result *result);

#endif
