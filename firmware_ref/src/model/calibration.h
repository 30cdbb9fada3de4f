/* Reads the two sections that describe their own size, so that they can grow with no new format. */
#ifndef SPKR_CALIBRATION_H
#define SPKR_CALIBRATION_H

#include "model.h"

spkr_status spkr_read_settings(spkr_settings *settings, const spkr_container *file);
spkr_status spkr_read_calibration(spkr_calibration *calibration, const spkr_container *file);

#endif
