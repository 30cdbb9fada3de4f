/* The core's hooks for the toolchain, the Python runtime and the phone. Firmware needs only edge_spkr.h. */
#ifndef EDGE_SPKR_TOOLS_H
#define EDGE_SPKR_TOOLS_H

#include "edge_spkr.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SPKR_HOP 160 /* samples a frame: 10 ms */
#define SPKR_BANDS 64
#define SPKR_CEPSTRA 48

/* The kernel sets that this CPU can run, fastest first, and NULL past the last. A model opens with set 0. */
const char *spkr_kernel_set_name(int index);
spkr_status spkr_model_use_kernel_set(spkr_model *model, int index);

/* ---- For a runtime with several models, or with another way in ---- */

/* What a profile knows its model by. Calibrating a model leaves it the same. */
uint64_t spkr_model_identity(const spkr_model *model);

/* Forgives the own failures of someone who got in another way, such as by a code. */
void spkr_lockout_forgive(spkr_lockout *lockout, const spkr_lockout_policy *policy, uint32_t voice);

/* Whether the wait is for the month's guesses. It is hours long, so offer the other way in. */
int spkr_lockout_is_besieged(const spkr_lockout *lockout, const spkr_lockout_policy *policy);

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
    int32_t most_speech_percent; /* of the enrolled words' length. With 0 there is no limit, and in the word search any
                                    loud sound counts as speech */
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

/* ---- Inside an attempt and an enrolment ---- */

/* Since the nearest voice's last vowel, or -1 if there has been none. */
int32_t spkr_attempt_pause_ms(const spkr_attempt *attempt);

/* Whether it has heard enough only because the voice is plainly none of its claims'. Another attempt on the same
 * audio, as with another model, should then go on. */
int spkr_attempt_gave_up(const spkr_attempt *attempt);

/* After finishing: writes the claims whose voices fit best, best first, and returns how many. It is no verdict. */
typedef struct {
    size_t claim;
    int32_t score_q12, threshold_q12;
} spkr_candidate;
size_t spkr_attempt_ranking(const spkr_attempt *attempt, spkr_candidate *candidates, size_t room);

/* The unit-length embedding of a finished attempt, or NULL. */
const int16_t *spkr_attempt_embedding_q14(const spkr_attempt *attempt, size_t *length);

/* The unit-length embedding of a good take, or NULL. */
const int16_t *spkr_enrolment_embedding_q14(const spkr_enrolment *enrolment, int take, size_t *length);

/* Of a take that was good by itself, counted among those: SPKR_MATCH, or why it was left out after all. */
spkr_reason spkr_enrolment_take_reason(const spkr_enrolment *enrolment, int take);

/* How well the takes agreed, when they were last compared. spkr_checks has the limits. */
typedef struct {
    /* Of the two sides that are least alike, among the takes and among pieces of them (src/voice/likeness.h). */
    int32_t likeness_q12, piece_likeness_q12;
    int32_t voice_distance_q12; /* how many times further one take of a phrase is from the others than they are apart */
    int32_t voice_lead_q12;     /* and by how much its cosine with them is lower */
    int32_t word_fit_q12;       /* of the word that is least like its other takes */
    int32_t word_lead_q12;      /* that fit, less the best among a phrase's takes, or less that with another digit */
    int32_t closest_fit_q12;    /* of the two takes that are most alike */
} spkr_agreement;

const spkr_agreement *spkr_enrolment_agreement(const spkr_enrolment *enrolment);

/* What a probe of the "rate" section sees of the good takes together: the last layer's standardised means and
 * deviations, in Q10. Returns how many it wrote; room for SPKR_MOST_STATISTICS is enough. */
#define SPKR_MOST_STATISTICS 1280
size_t spkr_enrolment_statistics(const spkr_enrolment *enrolment, int16_t *statistics_q10);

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

/* Limits on spkr_agreement. Past a doubtful one, the furthest take of a phrase gives its words but not its voice. */
typedef struct {
    int32_t least_likeness_q12[SPKR_MODES], least_piece_likeness_q12, doubtful_likeness_q12;
    int32_t most_voice_distance_q12, doubtful_voice_distance_q12;
    int32_t least_word_fit_q12[2], least_word_lead_q12[2]; /* for a phrase, and for digits */
    int32_t least_closest_fit_q12;                         /* for a phrase */
    int32_t least_stretch_likeness_q12;                    /* across a lull in an attempt */
} spkr_agreement_limits;

/* Fields are only ever added at the end. Those that a model lacks are 0, which turns a limit off. */
typedef struct {
    int32_t retired_first[7];
    /* Limits on spkr_conditions. One utterance shows its speed less surely than a whole enrolment does. */
    int32_t least_speech_share_q12, most_odd_speed_q12, most_enrolled_odd_speed_q12;
    int32_t least_live_bands_q12, least_steady_db_q8;
    /* For a profile that was enrolled without those limits: how near the cohort's nearest may be. */
    int32_t most_unchecked_crowding_q12;
    int32_t retired_second[4];
    /* SPKR_E_REPETITION of a free profile that does not record it. */
    int32_t unknown_repetition_q12;
    spkr_agreement_limits agreement;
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
