/* Build switches, and the sizes that follow from them. Give the core and its callers the same -D options. */
#ifndef EDGE_SPKR_BUILD_H
#define EDGE_SPKR_BUILD_H

/* For a microcontroller. The network then runs every 80 ms, and not 160, so that less audio has to wait for it. The
 * sizes below then hold for the small model alone. No result depends on it. */
#ifndef SPKR_SMALL_DEVICE
#define SPKR_SMALL_DEVICE 0
#endif

/* VQ, GMM and SVM, which no default backend uses. */
#ifndef SPKR_WITH_CLASSICAL
#define SPKR_WITH_CLASSICAL 1
#endif

/* Templates of the words. Without them a phrase needs SPKR_BACKEND_HMM; the other modes are as they were. */
#ifndef SPKR_WITH_DTW
#define SPKR_WITH_DTW 1
#endif

/* Finds the speaker among other voices, in up to 165 kB more. Without it, other talk costs the attempt. */
#ifndef SPKR_WITH_STRETCHES
#define SPKR_WITH_STRETCHES 1
#endif

/* Without it, the only sample rate is 16 kHz. */
#ifndef SPKR_WITH_RESAMPLER
#define SPKR_WITH_RESAMPLER 1
#endif

/* How much of the words an enrolment can hold, pauses aside. Each second takes 1.7 kB. */
#ifndef SPKR_ENROLLED_WORD_SECONDS
#define SPKR_ENROLLED_WORD_SECONDS 48
#endif

/* The largest profile that this build writes. It reads any. */
#if SPKR_WITH_CLASSICAL || SPKR_WITH_DTW
#define SPKR_MOST_PROFILE_BYTES 65536
#else
#define SPKR_MOST_PROFILE_BYTES 10200
#endif

/* For static memory, in place of the size queries. These three hold for any model. */
#define SPKR_MODEL_BYTES (1200 + 120 * sizeof(void *))
#define SPKR_PROFILE_BYTES (64 + 24 * sizeof(void *))
#define SPKR_VISIT_BYTES(claims) (1264 + 0 * (claims))

/* These hold for the built-in models at 16 kHz: one claim under the default backend, and a lean enrolment. */
#define SPKR_NETWORK_BYTES (SPKR_SMALL_DEVICE ? 9000 : 80000)
#define SPKR_ATTEMPT_BYTES (29000 + 29000 * SPKR_WITH_DTW + 165000 * SPKR_WITH_STRETCHES + SPKR_NETWORK_BYTES)
#define SPKR_ENROLMENT_BYTES (96000 + 1750 * SPKR_ENROLLED_WORD_SECONDS + SPKR_NETWORK_BYTES)

/* Declares memory with the alignment that the core needs: static SPKR_MEMORY(work, SPKR_ATTEMPT_BYTES); */
#define SPKR_MEMORY(name, bytes) uint64_t name[((bytes) + 7) / 8]

#endif
