/* All that is done to an utterance whoever speaks it: front end, quality meter, network and pooling. */
#ifndef SPKR_LISTENER_H
#define SPKR_LISTENER_H

#include "../signal/frontend.h"
#include "network.h"
#include "stretches.h"

#define SPKR_MOST_SPEECH_FRAMES 6000
#define SPKR_FLAG_HISTORY 128

typedef struct {
    int16_t features_q14[SPKR_WORD_FEATURES]; /* of unit length */
    uint32_t time;                            /* in frames of the front end */
    int16_t above_noise_q9, signal_q9;
    uint8_t speech, voiced, foreground;
    uint8_t speech_q8; /* how surely the network takes it for speech */
    uint8_t behind;    /* no louder than the talk in the background */
    uint8_t takeover;  /* forget the frames before this one */
    uint8_t pausing;   /* the newest audio, which is some way ahead of this frame, is not speech */
} spkr_word_frame;

typedef struct {
    void *receiver;
    int wants_cepstra;
    void (*speech)(void *receiver, const spkr_frame *frame);     /* each 10 ms of speech */
    void (*forget)(void *receiver);                              /* that speech so far was background */
    void (*words)(void *receiver, const spkr_word_frame *frame); /* each output of the word layer; may be NULL */
    void (*pooled)(void *receiver, const int8_t *frame, const int8_t *attention); /* each frame that is; may be NULL */
    int wants_stretches;
} spkr_listener_sinks;

typedef struct {
    int16_t above_noise_q9, signal_q9;
    uint8_t speech, voiced, foreground, takeover, pausing;
} spkr_frame_flags;

typedef struct {
    const spkr_model *model;
    spkr_listener_sinks sinks;
    spkr_frontend *frontend;
    spkr_meter meter;

    spkr_network network;
    spkr_network_outputs given; /* used in place of the network if frames is set */
    spkr_pool pool;
    int32_t spoken_q8;         /* the frames in it, each by how surely it is speech */
    spkr_stretches *stretches; /* the same frames; NULL unless wanted */
    int8_t *waiting_words;     /* a ring of outputs of the word layer, until the last layer has caught up */
    uint32_t words_made, words_sent, most_waiting;
    spkr_frame_flags flags[SPKR_FLAG_HISTORY]; /* of the frames that the network has taken in, by arrival */
    uint32_t arrivals, handled;
    int words_are_stale; /* a takeover has come since the last word frame */
    int until_words, until_frame, frame_lag;
    uint32_t word_time; /* the arrival that the oldest waiting output is centred on */
} spkr_listener;

spkr_listener *spkr_listener_create(spkr_arena *arena, const spkr_model *model, int32_t rate,
                                    spkr_listener_sinks sinks);

void spkr_listener_push(spkr_listener *listener, const int32_t *samples, size_t count);

/* Whether the speaker has paused or gone on for so long, or nobody began in time. */
int spkr_listener_is_over(const spkr_listener *listener, int32_t pause_ms, int32_t longest_ms);

/* What the utterance amounts to so far. */
typedef struct {
    int has_embedding;
    int16_t embedding_q14[SPKR_MOST_EMBEDDING];
    spkr_quality quality;
    spkr_conditions conditions;
} spkr_summary;

void spkr_listener_summarise(const spkr_listener *listener, spkr_summary *summary);

/* The same for some of its stretches. */
void spkr_listener_summarise_span(const spkr_listener *listener, spkr_span span, spkr_summary *summary);

/* Runs the network on the frames that wait for it, so that the pool is up to date. */
void spkr_listener_catch_up(spkr_listener *listener);
void spkr_listener_finish(spkr_listener *listener);

#endif
