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
#define SPKR_HOP 160 /* samples a frame: 10 ms */
#define SPKR_BANDS 64
#define SPKR_CEPSTRA 48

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
    SPKR_PROMPT_EXPIRED /* or was used earlier in the visit */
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

/* Takes a later calibration of this very model from an amendment file (docs/formats.md), which is read in place. Call
 * it before opening any profile. On an error, such as SPKR_OTHER_MODEL, the model is as it was. */
spkr_status spkr_model_amend(spkr_model *model, const void *bytes, size_t byte_count);

/* What a profile knows its model by. Calibrating a model leaves it the same. */
uint64_t spkr_model_identity(const spkr_model *model);

/* The kernel sets that this CPU can run, fastest first, and NULL past the last. A model opens with set 0. */
const char *spkr_kernel_set_name(int index);
spkr_status spkr_model_use_kernel_set(spkr_model *model, int index);

/* ---- Front end alone, for training and for finding where speech starts and ends ---- */

typedef struct {
    int16_t log_bands_q9[SPKR_BANDS]; /* log2 of energy, with a 16-bit step as the unit of amplitude */
    int16_t cepstra_q8[SPKR_CEPSTRA]; /* statics, then deltas; each has unit variance on the training speech */
    int8_t network_input[SPKR_BANDS]; /* 0..127: the bands less their running mean, or else below the recent peak */
    int16_t signal_q9, noise_q9;      /* mean log energy below 4 kHz, and its floor */
    int16_t treble_q9;                /* log energy above 5.5 kHz */
    int16_t loudness_q9, steady_q9;   /* before pre-emphasis: the vowel range's strongest part, and the floor's */
    uint8_t active;                   /* louder than the floor */
    uint8_t voiced;                   /* active, periodic, and shaped and moving like a vowel */
    uint8_t speech;                   /* near a voiced frame */
    uint8_t silent;                   /* digital silence */
    uint8_t foreground;               /* speech of the nearest voice, and not of a television behind it */
    uint8_t takeover;                 /* a far louder voice starts here, so all before it was background */
} spkr_frame;

/* The model's "tune" section: how speech is told from other sound, and the other settings that move a score. Levels
 * are log2 of energy, so 170 is 1 dB. Fields are only ever added at the end. */
typedef struct {
    int32_t level_decay_q9;        /* of the recent peak, in a frame */
    int32_t active_above_floor_q9; /* an active frame is this far above the noise floor, */
    int32_t active_below_peak_q9;  /* and at most this far below the recent peak */
    int32_t least_movement_q9;     /* a vowel's loud bands change this much in 100 ms; a hum's do not */
    int32_t least_peakiness_q9;    /* its spectrum is this far from flat */
    int32_t least_periodicity_q6;  /* and its squared correlation at the pitch period is above this */
    int32_t vowel_frames;          /* in a row, to count as voiced */
    int32_t knock_step_q9;         /* a sound that falls by this step, */
    int32_t knock_falls;           /* this many times, is the tail of a knock */
    int32_t hangover_frames;       /* speech lasts this long after a vowel */
    int32_t background_q9;         /* a vowel this far below the loudest is background; 0 for no such thing */
    int32_t takeover_q9;           /* a vowel this far above the mean of those so far is a nearer voice */
    int32_t foreground_decay_q9;   /* of the loudest vowel, in a frame */
    int32_t quiet_filler_cost, loud_filler_cost; /* in the word search, of a frame that is no part of the words */
    int32_t skip_cost;                           /* of passing over a state */
    int32_t word_peak_decay_q9;                  /* of the level that a loud filler is judged by */
    int32_t clean_snr_db, noisy_snr_db;          /* where SPKR_E_NOISINESS is 0, and 1 */
    int32_t wide_treble_db, narrow_treble_db;    /* how far down the treble is where SPKR_E_NARROWBAND is 0, and 1 */
    int32_t extra_digit_cost; /* for a rival of the prompt, of each digit beyond five; 0 for no such rivals */
    int32_t above_talk_q9;    /* words are at least this far above talk in the background; 0 for no such rule */
    int32_t
        takeover_peak_q9; /* a nearer voice is also this far above the loudest earlier syllable; 0 for no such rule */
} spkr_settings;

const spkr_settings *spkr_model_settings(const spkr_model *model);

/* A frame is held back this many frames, for its deltas and so that speech keeps its unvoiced start. */
#define SPKR_LOOKAHEAD 12

typedef struct spkr_frontend spkr_frontend;

size_t spkr_frontend_size(const spkr_model *model, int32_t rate); /* 0 for a rate out of range */
spkr_status spkr_frontend_init(void *memory, size_t size, const spkr_model *model, int32_t rate,
                               spkr_frontend **frontend);

/* Both return how many frames they wrote. push needs room for one more than the samples' length in
 * 10 ms, rounded up; frames past `room` are lost. flush ends the stream and needs SPKR_LOOKAHEAD. */
size_t spkr_frontend_push(spkr_frontend *frontend, const int32_t *samples, size_t count, spkr_frame *frames,
                          size_t room);
size_t spkr_frontend_flush(spkr_frontend *frontend, spkr_frame *frames, size_t room);

/* Finds where an utterance starts and ends, from the front end's frames. Zeroed, it waits for speech. */
typedef struct {
    int32_t peak_q9, mean_q9, vowels; /* the loudness of the nearest voice, and the frames in that mean */
    int32_t earlier_peak_q9;          /* before the syllable that is now rising */
} spkr_foreground;

typedef struct {
    int32_t started;
    int32_t heard_ms, since_vowel_ms; /* since the nearest voice's first vowel, and its last */
    spkr_foreground foreground;
} spkr_endpointer;

#define SPKR_PRE_ROLL_MS 700 /* keep this much audio while waiting, and begin the attempt with it */

/* Returns whether speech has started. */
int spkr_endpointer_push(spkr_endpointer *endpointer, const spkr_model *model, const spkr_frame *frames, size_t count);
int spkr_endpointer_ended(const spkr_endpointer *endpointer, int32_t pause_ms, int32_t longest_ms);

/* The front end's resampler on a whole recording, for an outside embedder. Its memory is sized by
 * spkr_frontend_size, and `out` needs room for count * 16000 / rate + 2 samples. */
spkr_status spkr_resample(void *memory, size_t size, const spkr_model *model, int32_t rate, const int32_t *samples,
                          size_t count, int32_t *out, size_t *out_count);

/* What the VQ matcher makes of consecutive frames of speech: SPKR_CEPSTRA values for each. */
spkr_status spkr_envelope_features(const spkr_model *model, const spkr_frame *frames, size_t count,
                                   int16_t *features_q8);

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
    uint32_t crowd; /* to identify: how many people share that rate. 0 counts as 1. A rate that is asked for must be one
                       that the calibration supports for each of them */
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
    SPKR_E_COHORT_MEAN,    /* how close the nearest of the cohort come */
    SPKR_E_NORMALISED,     /* the cosine, in the cohort's standard deviations above that */
    SPKR_E_OUTSIDE_COSINE, /* the same three for an outside embedder, or for the model's own with a cohort from the site
                            */
    SPKR_E_OUTSIDE_COHORT_MEAN,
    SPKR_E_OUTSIDE_NORMALISED,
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
    SPKR_E_STRENGTH,
    SPKR_E_ENROLLED_STRENGTH,
    SPKR_E_OTHER_TALK, /* the attempt's and the enrolment's together */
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
    int32_t is_guess;      /* 0 for silence, a cough or lost audio, which should not count towards a lockout */
} spkr_result;

typedef struct spkr_attempt spkr_attempt;

/* The claims and their prompts are copied. Among more than 32, words are searched only where the voice could pass, with
 * the same verdicts, and the attempt keeps a minute of audio for that. */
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

/* Since the nearest voice's last vowel, or -1 if there has been none. */
int32_t spkr_attempt_pause_ms(const spkr_attempt *attempt);

/* Whether it has heard enough only because the voice is plainly none of its claims'. Another attempt on the same
 * audio, as with another model, should then go on. */
int spkr_attempt_gave_up(const spkr_attempt *attempt);

/* Call this when the source drops samples. The attempt can then only end in a retry. */
void spkr_attempt_audio_lost(spkr_attempt *attempt);

/* Ends the attempt. Returns the claim that fits best: of those accepted, if any is. */
size_t spkr_attempt_finish(spkr_attempt *attempt);

/* On any error the result is a rejection. */
spkr_status spkr_attempt_result(const spkr_attempt *attempt, size_t claim, spkr_result *result);

/* After finishing: writes the claims whose voices fit best, best first, and returns how many. It is no verdict. */
typedef struct {
    size_t claim;
    int32_t score_q12, threshold_q12;
} spkr_candidate;
size_t spkr_attempt_ranking(const spkr_attempt *attempt, spkr_candidate *candidates, size_t room);

/* The unit-length embedding of a finished attempt, or NULL. */
const int16_t *spkr_attempt_embedding_q14(const spkr_attempt *attempt, size_t *length);

/* ---- Visit: up to three tries, weighed together at one false-accept rate for them all ---- */

#define SPKR_VISIT_TRIES 3
#define SPKR_VISIT_GAP_MS 30000 /* after so long between tries, begin a new visit or call spkr_visit_forget */

typedef struct spkr_visit spkr_visit;

size_t spkr_visit_size(size_t claims);
spkr_status spkr_visit_init(void *memory, size_t size, size_t claims, spkr_visit **visit);

/* Makes an attempt the visit's next try, before its first push. Each try has the same profiles in the same order, and
 * a fresh prompt. A try in which nobody spoke, or audio was lost, is given back when it finishes. */
spkr_status spkr_visit_add(spkr_visit *visit, spkr_attempt *attempt);

/* 0 after the last try, and after an accept. */
int spkr_visit_tries_left(const spkr_visit *visit);

/* The tries so far are still used up, but no longer help the next. */
void spkr_visit_forget(spkr_visit *visit);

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
    int32_t next_digit;   /* the one to ask for in a guided challenge enrolment; 0 before the first take */
    int32_t word_fit_q12; /* after finishing: SPKR_E_DTW_FIT of the word that is least like its other takes */
    int32_t word_lead_q12, voice_lead_q12,
        halves_cosine_q12;       /* after finishing: what spkr_checks limits by those names */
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

/* A take that is refused adds nothing, and nor does one that is begun but never ended. Up to three digits may
 * have one of their three takes refused as too faint. */
spkr_status spkr_enrolment_end_take(spkr_enrolment *enrolment, spkr_progress *progress);

/* The unit-length embedding of a good take, or NULL. */
const int16_t *spkr_enrolment_embedding_q14(const spkr_enrolment *enrolment, int take, size_t *length);

/* What a probe of the "rate" section sees of the good takes together: the last layer's standardised means and
 * deviations, in Q10. Returns how many it wrote; room for SPKR_MOST_STATISTICS is enough. */
#define SPKR_MOST_STATISTICS 1280
size_t spkr_enrolment_statistics(const spkr_enrolment *enrolment, int16_t *statistics_q10);

/* Writes the profile into SPKR_MOST_PROFILE_BYTES at `bytes` and ends the enrolment. If it is refused,
 * byte_count is 0 and progress says why. */
spkr_status spkr_enrolment_finish(spkr_enrolment *enrolment, void *bytes, size_t *byte_count, spkr_progress *progress);

/* ---- Lockout: growing delays after failures. Keep it where a power cut does not clear it. ---- */

#define SPKR_FREE_FAILURES 5
#define SPKR_FIRST_DELAY_MS 30000
#define SPKR_FADE_MS 4320000 /* 20 a day */

typedef struct {
    uint32_t free_failures;  /* this one brings the first delay, */
    uint32_t first_delay_ms; /* which doubles with each further one, up to fade_ms */
    uint32_t fade_ms; /* a failure is forgotten after this long, so a guesser gets no more than one visit in it */
} spkr_lockout_policy;

/* Zeroed after an accept. It holds lengths of time, and no date, so that setting a clock cannot shorten a delay. */
typedef struct {
    uint32_t failures, wait_ms;
    uint32_t faded_ms;   /* towards forgetting the next failure */
    uint32_t prompts_ms; /* owed for prompts that nobody answered */
} spkr_lockout;

/* Counts a failure before a visit is heard. Returns 0, and counts nothing, during a delay. A policy of NULL is the
 * usual one, of the three constants above. */
int spkr_lockout_count(spkr_lockout *lockout, const spkr_lockout_policy *policy);
void spkr_lockout_serve(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t elapsed_ms);

/* Takes back the last count, for a visit that proved to be no guess. Prompts that it drew are not quite free, or
 * someone could draw them until one matched a recording: after ten in a row, there is one a minute. */
void spkr_lockout_refund(spkr_lockout *lockout, uint32_t prompts);

/* ---- Calibration: what turns evidence into a verdict, for programs that fit or study it ---- */

typedef enum {
    SPKR_USE_VQ = 1,
    SPKR_USE_GMM = 2,
    SPKR_USE_SVM = 4,
    SPKR_USE_DTW = 8,
    SPKR_USE_HMM = 16,
    SPKR_USE_NETWORK = 32
} spkr_matcher;

#define SPKR_THRESHOLDS 8

/* How one backend decides in one mode. */
typedef struct {
    int32_t matchers;                        /* spkr_matcher bits; 0 if it was never calibrated */
    uint32_t rarest_one_in;                  /* the rarest false accept that the calibration data could show */
    int32_t thresholds_q12[SPKR_THRESHOLDS]; /* for one false accept in 10, 100, ... */
    int32_t voice_weights_q12[SPKR_EVIDENCE_COUNT], word_weights_q12[SPKR_EVIDENCE_COUNT];
    int32_t word_threshold_q12;
    int32_t visit_margin_q12; /* added to the threshold in a visit. With 0, each try is judged alone at a third of the
                                 rate */
} spkr_rule;

/* A mode has a rule for each calibrated backend, and then this one, which judges the takes that extend a profile. */
#define SPKR_ADDING_RULE 8
#define SPKR_RULES 9

/* Fields are only ever added at the end. Those that a model lacks are 0, which turns a limit off. */
typedef struct {
    /* Two recordings are plausibly of one voice above the cosine base - slope * (1 / seconds + 1 / seconds). */
    int32_t same_voice_base_q12, same_voice_slope_q12;
    int32_t other_day_allowance_q12; /* taken off that cosine when a profile is extended */
    /* Takes of one phrase [0] or digit [1] reach a SPKR_E_DTW_FIT of base - slope * the noisiest take's noisiness. */
    int32_t same_words_base_q12[2], same_words_slope_q12[2];
    /* Limits on spkr_conditions. One utterance shows its speed less surely than a whole enrolment does. */
    int32_t least_speech_share_q12, most_odd_speed_q12, most_enrolled_odd_speed_q12;
    int32_t least_live_bands_q12, least_steady_db_q8;
    /* For a profile that was enrolled without those limits: how near the cohort's nearest may be. */
    int32_t most_unchecked_cohort_mean_q12;
    /* These three are below 0. A take of a phrase [0] fits the others this much worse than they fit each other; a digit
     * [1] fits its own takes this much worse than another digit's. A guided digit is asked for again at a third of it.
     */
    int32_t least_word_lead_q12[2];
    /* A take's cosine with the others is this much below theirs with each other. */
    int32_t least_voice_lead_q12;
    /* Free speech is one person's if its two least alike halves have at least this cosine. */
    int32_t least_halves_cosine_q12;
} spkr_checks;

const spkr_checks *spkr_model_checks(const spkr_model *model);

/* `index` is a calibrated backend or SPKR_ADDING_RULE. The rule is all zeros if the model has none. */
void spkr_model_rule(const spkr_model *model, spkr_mode mode, int index, spkr_rule *rule);

/* Gives each result the scores, thresholds and verdict that an attempt would give its evidence under this rule. A
 * result whose reason is an objection to the audio stays a retry. */
void spkr_rule_judge(const spkr_rule *rule, uint32_t false_accept_one_in, spkr_result *results, size_t count);

/* The same for `count` visits of SPKR_VISIT_TRIES results each. Each has three cosines between its tries' embeddings:
 * first and second, first and third, second and third. */
void spkr_rule_judge_visits(const spkr_rule *rule, uint32_t false_accept_one_in, spkr_result *results,
                            const int32_t *agreements_q12, size_t count);

/* ---- Other networks ---- */

/* A model may name an outside embedder, which the caller runs. Give its vector, at any scale, before
 * spkr_attempt_finish or spkr_enrolment_end_take. */
#define SPKR_MOST_OUTSIDE_LENGTH 512
spkr_status spkr_attempt_outside_vector(spkr_attempt *attempt, const int32_t *vector, size_t length);
spkr_status spkr_enrolment_outside_vector(spkr_enrolment *enrolment, const int32_t *vector, size_t length);

/* The model's own layers may run on another engine, such as an accelerator (docs/formats.md). Give all
 * their outputs before the first push; they are read in place of running the layers. */
typedef struct {
    const int8_t *frames, *attention; /* frame_count rows each */
    const int8_t *words;
    size_t frame_count, word_count;
} spkr_network_outputs;

void spkr_attempt_network_outputs(spkr_attempt *attempt, const spkr_network_outputs *outputs);

/* Runs the layers alone on rows of network input, with no silence added, to check such an engine.
 * Each output array needs room for `count` rows. */
size_t spkr_network_size(const spkr_model *model);
spkr_status spkr_network_run(void *memory, size_t size, const spkr_model *model, const int8_t *input, size_t count,
                             int8_t *frames, int8_t *attention, int8_t *words, spkr_network_outputs *outputs);

#ifdef __cplusplus
}
#endif
#endif
