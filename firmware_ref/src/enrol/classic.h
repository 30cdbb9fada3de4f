/* The frames that VQ, GMM and SVM are trained on. They wait until it is known which takes count. */
#ifndef SPKR_CLASSIC_H
#define SPKR_CLASSIC_H

#include "../model/profile.h"

typedef struct spkr_classic spkr_classic;

spkr_classic *spkr_classic_create(spkr_arena *arena, const spkr_model *model);

/* Forgets the frames of any earlier try at this take. */
void spkr_classic_begin_take(spkr_classic *classic, int take);
void spkr_classic_collect(spkr_classic *classic, const spkr_frame *heard);

/* Trains these matchers on the takes whose bits are set, and adds their sections. `extend` may be NULL. */
void spkr_classic_write(spkr_classic *classic, int matchers, uint64_t takes, const spkr_profile *extend,
                        spkr_container *file);

#endif
