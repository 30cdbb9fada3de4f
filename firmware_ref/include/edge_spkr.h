/* edge-spkr: speaker verification in C99 integers, with no heap, I/O, clock or mutable global.
 *
 * Each object lives in the caller's memory: ask for its size, then set it up in a block that starts on
 * a multiple of 8. There is nothing to close. Models and profiles are read in place (from flash, say),
 * start on a multiple of 4, and must outlive whatever uses them. An object belongs to one thread at a
 * time; an open model may be shared. Little-endian CPUs only.
 *
 * Samples are mono and use all 32 bits: shift 16-bit audio left by 16. Blocks may have any size, and
 * results do not depend on the size, the CPU or the kernel set. */
#ifndef EDGE_SPKR_H
#define EDGE_SPKR_H

#include <stddef.h>
#include <stdint.h>

#include "edge_spkr_build.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SPKR_RATE 16000
#define SPKR_LOWEST_RATE 8000
#define SPKR_HIGHEST_RATE 96000

typedef enum {
    SPKR_OK,
    SPKR_BAD_ARGUMENT,
    SPKR_BAD_MEMORY, /* too small, or not aligned */
    SPKR_BAD_RATE,
    SPKR_WRONG_KIND, /* these bytes are not a model, or not a profile */
    SPKR_TRUNCATED,
    SPKR_DAMAGED,
    SPKR_NEWER_FORMAT,
    SPKR_OTHER_MODEL,      /* the profile was made with another model */
    SPKR_UNSUPPORTED,      /* the model or the profile lacks this mode or backend */
    SPKR_UNSUPPORTED_RATE, /* the calibration data cannot vouch for so rare a false accept */
    SPKR_BAD_PROMPT,       /* missing for a challenge profile, given for another, or not five digits */
    SPKR_BAD_TEXT,         /* a challenge take needs its digits; other takes have no text */
    SPKR_BAD_VECTOR,       /* an outside embedder's vector is missing, zero or of the wrong length */
    SPKR_WRONG_STATE       /* called out of order */
} spkr_status;

typedef enum {
    SPKR_FREE,     /* any words */
    SPKR_PHRASE,   /* the enrolled phrase */
    SPKR_CHALLENGE /* five prompted digits */
} spkr_mode;
#define SPKR_MODES 3
#define SPKR_PROMPT_DIGITS 5

typedef enum {
    SPKR_BACKEND_DEFAULT, /* the matchers that earn their cycles, fused */
    SPKR_BACKEND_EMBEDDING,
    SPKR_BACKEND_VQ,
    SPKR_BACKEND_GMM,
    SPKR_BACKEND_SVM,
    SPKR_BACKEND_CLASSIC, /* VQ, GMM and SVM, fused */
    SPKR_BACKEND_DTW,     /* the default, with templates alone for the words */
    SPKR_BACKEND_HMM,     /* the default, with HMMs alone for the words */
    SPKR_BACKEND_EVIDENCE /* runs every matcher and never accepts: for calibration */
} spkr_backend;
#define SPKR_CALIBRATED_BACKENDS 8

/* Zeroed memory reads as a rejection. */
typedef enum { SPKR_REJECT, SPKR_RETRY, SPKR_ACCEPT } spkr_verdict;

typedef enum {
    SPKR_OTHER_VOICE, /* these two go with a rejection */
    SPKR_OTHER_WORDS,
    SPKR_MATCH, /* with an accept, or with a take or an enrolment that is good */
    SPKR_NO_SPEECH,
    SPKR_TOO_SHORT,
    SPKR_TOO_NOISY,
    SPKR_CLIPPED,
    SPKR_AUDIO_LOST,
    SPKR_OTHER_BANDWIDTH, /* no match, but only one of attempt and enrolment has treble */
    SPKR_UNCALIBRATED,
    SPKR_TOO_LONG, /* these four are for enrolment alone */
    SPKR_TOO_FEW_TAKES,
    SPKR_VOICES_DIFFER,
    SPKR_WORDS_DIFFER,
    SPKR_SLOWED_DOWN,  /* these four are audio that the calibration does not cover: */
    SPKR_SPED_UP,      /* a wrong sample rate, or stereo read as mono, */
    SPKR_NARROW_BAND,  /* less than a telephone passes, */
    SPKR_STEADY_SOUND, /* or a hum or whine nearly as loud as the voice */
    SPKR_ENROL_AGAIN,  /* the profile was made from such audio, by an earlier release */
    SPKR_OTHER_TALK,   /* a television or another person is talking */
    SPKR_REPEATED_TAKE,
    SPKR_PROMPT_EXPIRED, /* or was used earlier in the visit */
    SPKR_WHISPERED,
    SPKR_SWAPPED_SAMPLES /* or repeated, by a faulty driver */
} spkr_reason;

/* For logs, such as "bad_prompt", "retry" and "too_noisy". */
const char *spkr_status_name(spkr_status status);
const char *spkr_verdict_name(spkr_verdict verdict);
const char *spkr_reason_name(spkr_reason reason);

/* Writes five different digits and a terminator. Take `random` from a hardware or cryptographic source. */
void spkr_draw_prompt(uint32_t random, char *prompt);

/* ---- Model ---- */

typedef struct spkr_model spkr_model;

size_t spkr_model_size(void);
spkr_status spkr_model_open(void *memory, size_t size, const void *bytes, size_t byte_count, spkr_model **model);

/* Takes the calibration of this very model from an amendment file (docs/formats.md), if its serial number is higher. It
 * is read in place. Call it before opening any profile. On an error, such as SPKR_OTHER_MODEL, the model is as it was.
 */
spkr_status spkr_model_amend(spkr_model *model, const void *bytes, size_t byte_count);

/* ---- Profile ---- */

typedef struct spkr_profile spkr_profile;

size_t spkr_profile_size(void);
spkr_status spkr_profile_open(void *memory, size_t size, const spkr_model *model, const void *bytes, size_t byte_count,
                              spkr_profile **profile);
spkr_mode spkr_profile_mode(const spkr_profile *profile);

/* 0 if no attempt can be accepted, because the profile was made from audio that the calibration does not cover. */
int spkr_profile_is_covered(const spkr_profile *profile);

/* ---- Attempt: one utterance, scored against one or more profiles while it is spoken ---- */

typedef struct {
    const spkr_profile *profile;
    const char *prompt; /* five digits for a challenge profile, and NULL for any other */
} spkr_claim;

typedef struct {
    int32_t rate;
    spkr_backend backend;
    uint32_t false_accept_one_in; /* 0 for the default, 1,000 */
    uint32_t crowd;               /* to identify: how many people share that rate. 0 for as many as the claims */
} spkr_attempt_options;

typedef struct {
    int32_t speech_ms, voiced_ms;
    int32_t snr_db_q8;    /* voiced speech above the noise floor, averaged over the bands below 4 kHz */
    int32_t treble_db_q8; /* the top band against those, far below zero for telephone audio */
    int32_t clipped_ppm;  /* of the speech's samples */
} spkr_quality;

/* What shows whether audio is of a kind that the calibration covers. */
typedef struct {
    int32_t speech_share_q12;        /* of what passed for vowels, how much the network takes for speech */
    int32_t slowed_q12, sped_up_q12; /* log odds that it plays at a wrong speed */
    int32_t live_bands_q12;          /* the share of the bands that the microphone passes */
    int32_t steady_db_q8;            /* vowels above the loudest steady sound */
    int32_t strength_q12;            /* log2 of the embedding's length, which shrinks as less of a voice is heard */
    int32_t other_talk_q12;          /* 0 with no talk in the background, up to 1 */
} spkr_conditions;

/* What the matchers found, in Q12. A score is a weighted sum of these, with the weights in the model. Terms are only
 * ever added at the end, and a model that is older than a term gives it no weight. */
typedef enum {
    SPKR_E_ONE,
    SPKR_E_SHORTNESS, /* 1 / seconds of speech */
    SPKR_E_ENROLLED_SHORTNESS,
    SPKR_E_NOISINESS, /* 0 for clean speech, up to 1 */
    SPKR_E_ENROLLED_NOISINESS,
    SPKR_E_NARROWBAND, /* 0 if the attempt or the enrolment has treble, up to 1 */
    SPKR_E_CLARITY,    /* 1 if both are clean and wide-band, down to 0 */
    SPKR_E_COSINE,
    SPKR_E_CROWDING, /* the mean cosine with the nearest of the cohort: high where a place draws voices together */
    SPKR_E_ENROLLED_CROWDING,
    SPKR_E_REPETITION,       /* 0 if natural speech was enrolled, 1 for few words; in free mode, more with length */
    SPKR_E_LEARNED,          /* 0 for a profile as it was enrolled, up to 1 */
    SPKR_E_OUTSIDE_COSINE,   /* of an outside embedder, or of the model's own with a cohort from the site */
    SPKR_E_OUTSIDE_CROWDING, /* of both sides */
    SPKR_E_VQ,
    SPKR_E_GMM,
    SPKR_E_SVM,
    SPKR_E_CLEAR_VQ,   /* times the clarity: in noise, VQ matches the room, not the voice */
    SPKR_E_DTW_FIT,    /* likeness along the best alignment */
    SPKR_E_DTW_ORDER,  /* what keeping to the words' order costs */
    SPKR_E_DTW_MARGIN, /* the prompt's lead over every other prompt */
    SPKR_E_HMM_FIT,
    SPKR_E_HMM_ORDER,
    SPKR_E_HMM_MARGIN,
    SPKR_E_DTW_MISSING, /* the mismatch in the worst third of a second of the enrolled words */
    SPKR_E_DTW_EXTRA,   /* the worst stretch of speech that would fit the enrolled words better elsewhere */
    SPKR_E_HMM_MISSING,
    SPKR_E_HMM_EXTRA,
    SPKR_E_NOT_SPEECH, /* these four are 0 for plain audio and rise to about 1, by the attempt's spkr_conditions */
    SPKR_E_ODD_SPEED,
    SPKR_E_LOST_BANDS,
    SPKR_E_STEADY_SOUND,
    SPKR_E_OTHER_TALK, /* the attempt's and the enrolment's together */
    SPKR_E_DTW_MEAN,   /* the mismatch of the enrolled words on the whole, which noise raises as much as their worst */
    SPKR_E_DTW_UNEXPLAINED, /* the worst third of a second of speech among the words that fits none of them */
    SPKR_E_DTW_LAST,        /* what the last word adds to the best string of one word fewer */
    SPKR_E_HMM_MEAN,
    SPKR_E_HMM_UNEXPLAINED,
    SPKR_E_HMM_LAST,
    SPKR_E_LENGTH, /* how often 2.5 s must be doubled to give the speech's length: 0 to 2 */
    SPKR_EVIDENCE_COUNT
} spkr_evidence;

#define SPKR_LOWEST_SCORE_Q12 -409600

/* Scores are natural log-likelihood ratios. */
typedef struct {
    spkr_verdict verdict;
    spkr_reason reason;
    int32_t score_q12, threshold_q12;           /* the voice */
    int32_t word_score_q12, word_threshold_q12; /* both 0 for a free-speech profile */
    spkr_quality quality;
    int32_t evidence_q12[SPKR_EVIDENCE_COUNT];
    spkr_conditions conditions;
    spkr_reason objection; /* why the audio could not be judged, or SPKR_MATCH */
    spkr_reason hindrance; /* what about the audio would explain a refusal, or SPKR_MATCH */
    int32_t is_guess;      /* 0 for silence, a cough or lost audio, which should not count towards a lockout */
} spkr_result;

typedef struct spkr_attempt spkr_attempt;

/* The claims and their prompts are copied. Among more than 32, most words are searched only where the voice could pass,
 * and the attempt keeps a minute of word features for that. */
size_t spkr_attempt_size(const spkr_model *model, const spkr_attempt_options *options, const spkr_claim *claims,
                         size_t count);
spkr_status spkr_attempt_init(void *memory, size_t size, const spkr_model *model, const spkr_attempt_options *options,
                              const spkr_claim *claims, size_t count, spkr_attempt **attempt);

/* Returns 1 once more speech would hardly change the verdict. Stopping then keeps the false-accept rate,
 * however often you look. Audio after a minute of speech is ignored. */
int spkr_attempt_push(spkr_attempt *attempt, const int32_t *samples, size_t count);

/* When to stop listening at a microphone: it has heard enough, the speaker has finished, or nobody began within
 * SPKR_WAIT_MS. It is patient while words are still to come. */
#define SPKR_WAIT_MS 8000
int spkr_attempt_is_over(const spkr_attempt *attempt);

/* Call this when the source drops samples. The attempt can then only end in a retry. */
void spkr_attempt_audio_lost(spkr_attempt *attempt);

/* Call this if more than SPKR_ANSWER_MS have passed since the prompt was shown. It too can then only end in a retry. */
#define SPKR_ANSWER_MS 20000
void spkr_attempt_prompt_expired(spkr_attempt *attempt);

/* Ends the attempt. Returns the claim that fits best: of those accepted, if any is. */
size_t spkr_attempt_finish(spkr_attempt *attempt);

/* On any error the result is a rejection. */
spkr_status spkr_attempt_result(const spkr_attempt *attempt, size_t claim, spkr_result *result);

/* ---- Visit: up to three tries, added up, at one false-accept rate for them all ---- */

#define SPKR_VISIT_TRIES 3
#define SPKR_VISIT_GAP_MS 30000 /* after so long between tries, begin a new visit or call spkr_visit_forget */

typedef struct spkr_visit spkr_visit;

size_t spkr_visit_size(size_t claims);
spkr_status spkr_visit_init(void *memory, size_t size, size_t claims, spkr_visit **visit);

typedef enum { SPKR_REFUSE, SPKR_ASK, SPKR_OPEN } spkr_step;

/* What to do next. On SPKR_ASK, ask the speaker, with the fresh `prompt` if it is a challenge, and run an attempt. It
 * refuses once the tries are used up, nobody has answered, or no try could pass. `random` is as for spkr_draw_prompt.
 */
spkr_step spkr_visit_next(spkr_visit *visit, uint32_t random, char *prompt);

/* Makes an attempt the visit's next try, before its first push. Each try has the same profiles in the same order, and
 * a fresh prompt. A try in which nobody spoke, or audio was lost, is given back when it finishes. */
spkr_status spkr_visit_add(spkr_visit *visit, spkr_attempt *attempt);

/* 0 after the last try, and after an accept. */
int spkr_visit_tries_left(const spkr_visit *visit);

/* The tries so far are still used up, but no longer help the next. */
void spkr_visit_forget(spkr_visit *visit);

/* ---- Learning: a visit that opens may improve the profile ---- */

#define SPKR_MOST_EMBEDDING 192

/* A voice, and no audio. It may be stored as it is. */
typedef struct {
    uint32_t model_identity[2];
    int32_t speech_ms;
    int16_t embedding_q14[SPKR_MOST_EMBEDDING];
} spkr_lesson;

/* From the latest try that could be judged, and the earlier ones of the same speaker. Returns 0 if there is none. */
int spkr_visit_lesson(const spkr_visit *visit, spkr_lesson *lesson);

typedef struct {
    const spkr_profile *const *housemates; /* a voice that is nearly as like one of theirs is not learned */
    size_t housemate_count;
    int is_vouched; /* the visit was refused, and someone who is trusted says whose it was */
} spkr_learning_options;

/* Writes the improved profile into SPKR_MOST_PROFILE_BYTES at `bytes`. byte_count is 0 if the lesson is too unlike the
 * enrolment. With no lesson, it writes the profile as it was enrolled. `options` may be NULL. */
spkr_status spkr_profile_learn(const spkr_profile *profile, const spkr_lesson *lesson,
                               const spkr_learning_options *options, void *bytes, size_t *byte_count);

/* ---- Enrolment: begin, push and end each take, then finish ---- */

#define SPKR_MOST_TAKES 64
#define SPKR_TAKES_WANTED 3 /* of a phrase, or of each digit */
#define SPKR_MOST_TAKE_DIGITS 10

typedef struct {
    spkr_mode mode;
    int32_t highest_rate;       /* of the takes to come; 0 leaves room for any */
    int lean;                   /* 1: only what the default backend needs, in less memory and a smaller profile */
    const spkr_profile *extend; /* or NULL. New takes must match its voice and words, and then add to its voice */
    int guided; /* 1: the speaker is at hand. Ask for takes until `percent` is 100 or `gave_up` is set, then finish.
                   Faults show at the first take that has them, and a take that proves odd is dropped, to be said again
                 */
} spkr_enrolment_options;

typedef struct {
    spkr_reason reason; /* SPKR_MATCH if all is well */
    int32_t take;       /* the one at fault, counted from 0 among the good ones, or -1 */
    int32_t percent;    /* of what makes a full enrolment */
    int32_t speech_ms;  /* in all good takes */
    int32_t digit_takes[10];
    int32_t next_digit;          /* the one to ask for in a guided challenge enrolment; 0 before the first take */
    int32_t lacking_ms;          /* of the speech that a free enrolment needs at the least */
    int32_t takes, takes_wanted; /* the good ones; and in all, or 0 for free speech */
    int32_t kept;         /* the latest take was good, even if `reason` is about an earlier one that was dropped */
    int32_t gave_up;      /* too many bad takes in a guided enrolment */
    spkr_quality quality; /* of the latest take; after finishing, the conditions are those of all takes */
    spkr_conditions conditions;
} spkr_progress;

typedef struct spkr_enrolment spkr_enrolment;

size_t spkr_enrolment_size(const spkr_model *model, const spkr_enrolment_options *options);
spkr_status spkr_enrolment_init(void *memory, size_t size, const spkr_model *model,
                                const spkr_enrolment_options *options, spkr_enrolment **enrolment);

/* How it stands before the first take. */
void spkr_enrolment_progress(const spkr_enrolment *enrolment, spkr_progress *progress);

/* digits: what a challenge take says, such as "7" or "40917"; otherwise NULL. A take that extends a challenge profile
 * may go without, and then only its voice is checked. */
spkr_status spkr_enrolment_begin_take(spkr_enrolment *enrolment, int32_t rate, const char *digits);
/* Returns 1 when a take at a microphone should end: the speaker has finished, or nobody began within SPKR_WAIT_MS. */
int spkr_enrolment_push(spkr_enrolment *enrolment, const int32_t *samples, size_t count);

/* Call this when the source drops samples. The take is then refused. */
void spkr_enrolment_audio_lost(spkr_enrolment *enrolment);

/* A take that is refused adds nothing, and nor does one that is begun but never ended. Carry on with the next. */
spkr_status spkr_enrolment_end_take(spkr_enrolment *enrolment, spkr_progress *progress);

/* Leaves out the takes of another voice or other words, if at least three and twice as many agree. Then writes the
 * profile into SPKR_MOST_PROFILE_BYTES at `bytes`. If it is refused, byte_count is 0 and progress says why. */
spkr_status spkr_enrolment_finish(spkr_enrolment *enrolment, void *bytes, size_t *byte_count, spkr_progress *progress);

/* ---- Lockout: growing delays after failures. Keep it where a power cut does not clear it. ----
 *
 * Count each visit before it is heard. Then end it in one of three ways: refund, refused or opened. */

#define SPKR_FREE_FAILURES 5
#define SPKR_FIRST_DELAY_MS 30000
#define SPKR_FADE_MS 4320000    /* 20 a day */
#define SPKR_GUESSES_A_MONTH 90 /* at 1 in 1,000 each, a chance of 8.6% */
#define SPKR_OWN_MS 300000      /* an accept forgives its owner's failures of this long ago */
#define SPKR_LIKELY_Q12 4096    /* a refused try that scores above this sounded like the owner */

/* NULL is the usual one, of the constants above. */
typedef struct {
    uint32_t free_failures;   /* this one brings the first delay, */
    uint32_t first_delay_ms;  /* which doubles with each further one, up to fade_ms */
    uint32_t fade_ms;         /* a failure stops adding to the delays after this long */
    uint32_t guesses_a_month; /* a third may come at once, and the rest evenly over 30 days; 0 is the usual number */
} spkr_lockout_policy;

/* Zeros at first. It holds lengths of time, and no date, so that setting a clock cannot shorten a delay. Fields are
 * only ever added at the end: fill those that a stored one lacks with zeros. */
typedef struct {
    uint32_t failures, wait_ms;
    uint32_t faded_ms;     /* towards forgetting the next failure */
    uint32_t prompts_ms;   /* owed for prompts that nobody answered */
    uint32_t guesses;      /* the same failures, but forgotten at the month's rate */
    uint32_t regained_ms;  /* towards forgetting the next of those */
    uint32_t own_voice;    /* whom the latest failures sounded like, */
    uint32_t own_failures; /* how many did, */
    uint32_t own_ms;       /* and for how much longer that person can have them forgiven */
} spkr_lockout;

/* Counts a failure before a visit is heard. Returns 0, and counts nothing, during a delay. */
int spkr_lockout_count(spkr_lockout *lockout, const spkr_lockout_policy *policy);
void spkr_lockout_serve(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t elapsed_ms);

/* Takes back the last count, for a visit that proved to be no guess. Prompts that it drew are not quite free, or
 * someone could draw them until one matched a recording: after ten in a row, there is one a minute. */
void spkr_lockout_refund(spkr_lockout *lockout, uint32_t prompts);

/* The visit was a guess, and any delay starts now. `voice` is any number but 0 that stands for the person whom a try
 * sounded like (SPKR_LIKELY_Q12), or 0 if none did. */
void spkr_lockout_refused(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice);

/* The visit opened for this person. Takes back its count, and forgives their own failures and nobody else's. */
void spkr_lockout_opened(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice);

#ifdef __cplusplus
}
#endif
#endif
