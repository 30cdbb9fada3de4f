#include "calibration.h"

#include <string.h>

#include "legacy.h"

#define FIELDS(type) (int)(sizeof(type) / sizeof(int32_t))
#define MOST_COUNT 256
#define MOST_THRESHOLD_Q12 (1 << 24)
#define MOST_WORD_COST 512
#define RULE_HEAD (2 + SPKR_THRESHOLDS) /* the fields before the weights */
#define RULE_TAIL (FIELDS(spkr_rule) - RULE_HEAD - 2 * SPKR_EVIDENCE_COUNT)

/* A field that this core does not know may be there, but must not matter. */
static int all_zero(const int32_t *fields, int from, int end) {
    while (from < end && !fields[from]) from++;
    return from >= end;
}

static int copy_known(void *to, int known, const int32_t *fields, int count) {
    if (count) memcpy(to, fields, (size_t)spkr_min(known, count) * sizeof *fields);
    return all_zero(fields, known, count);
}

spkr_status spkr_read_settings(spkr_settings *settings, const spkr_container *file) {
    size_t size;
    const int32_t *fields = spkr_container_find(file, "tune", &size);
    if (size % sizeof *fields || size > MOST_COUNT * sizeof *fields) return SPKR_DAMAGED;
    const int count = (int)(size / sizeof *fields);
    *settings = spkr_first_settings;
    if (!copy_known(settings, FIELDS(spkr_settings), fields, count)) return SPKR_NEWER_FORMAT;
    for (int i = 0; i < count; i++)
        if (!spkr_within(fields[i], 0, INT16_MAX)) return SPKR_DAMAGED;
    return settings->least_periodicity_q6 <= 64 && settings->vowel_frames && settings->skip_cost <= MOST_WORD_COST &&
                   spkr_within(settings->loud_filler_cost, settings->quiet_filler_cost + 1, MOST_WORD_COST) &&
                   settings->clean_snr_db > settings->noisy_snr_db &&
                   settings->narrow_treble_db > settings->wide_treble_db
               ? SPKR_OK
               : SPKR_DAMAGED;
}

static int rule_fields(const spkr_calibration *calibration) {
    return RULE_HEAD + 2 * calibration->terms + calibration->tail;
}

static int copy_weights(const spkr_calibration *calibration, const int32_t *fields, int32_t *weights_q12) {
    if (!calibration->has_old_order) return copy_known(weights_q12, SPKR_EVIDENCE_COUNT, fields, calibration->terms);
    spkr_reorder_weights(fields, calibration->terms, weights_q12);
    return 1;
}

/* Returns 0 if the rule weighs evidence that this core cannot gather. */
static int copy_rule(const spkr_calibration *calibration, int mode, int index, spkr_rule *rule) {
    const int terms = calibration->terms;
    const int32_t *fields = calibration->fields + (mode * calibration->rules + index) * rule_fields(calibration),
                  *weights = fields + RULE_HEAD;
    memset(rule, 0, sizeof *rule);
    memcpy(rule, fields, RULE_HEAD * sizeof *fields);
    for (int i = 0; calibration->has_first_thresholds && i < SPKR_THRESHOLDS; i++)
        rule->thresholds_q12[i] = SPKR_UNREACHABLE_Q12;
    return copy_known((char *)rule + offsetof(spkr_rule, word_threshold_q12), RULE_TAIL, weights + 2 * terms,
                      calibration->tail) &&
           copy_weights(calibration, weights, rule->voice_weights_q12) &&
           copy_weights(calibration, weights + terms, rule->word_weights_q12);
}

static int is_sound(const spkr_rule *rule, int mode) {
    int checks_words = (rule->matchers & SPKR_USE_WORDS) && (rule->matchers & SPKR_USE_NETWORK);
    if (!spkr_within(rule->matchers, 0, SPKR_USE_ALL) || (rule->matchers && mode != SPKR_FREE && !checks_words))
        return 0;
    for (int i = 0; i < SPKR_THRESHOLDS; i++)
        if (!spkr_within(rule->thresholds_q12[i], i ? rule->thresholds_q12[i - 1] : SPKR_LOWEST_SCORE_Q12 + 1,
                         MOST_THRESHOLD_Q12))
            return 0;
    return spkr_within(rule->visit_margin_q12, 0, MOST_THRESHOLD_Q12);
}

spkr_status spkr_read_calibration(spkr_calibration *calibration, const spkr_container *file) {
    size_t size;
    const int32_t *fields = spkr_container_find(file, "calb", &size);
    const int header = file->version == 1 ? 0 : FIELDS(spkr_first_counts);
    const int32_t *counts = header ? fields : spkr_first_counts;
    memset(calibration, 0, sizeof *calibration);
    if (!fields) return SPKR_OK;
    if (size < sizeof spkr_first_counts) return SPKR_DAMAGED;
    for (int i = 0; i < FIELDS(spkr_first_counts); i++)
        if (!spkr_within(counts[i], 1, MOST_COUNT)) return SPKR_DAMAGED;
    const int checks = counts[0];
    calibration->has_old_order = file->version < 3;
    calibration->has_first_thresholds = spkr_has_first_thresholds(file);
    calibration->terms = counts[1];
    calibration->rules = counts[2];
    calibration->tail = counts[3];
    if (size != (size_t)(header + checks + SPKR_MODES * calibration->rules * rule_fields(calibration)) * sizeof *fields)
        return SPKR_DAMAGED;
    calibration->fields = fields + header + checks;
    if (!copy_known(&calibration->checks, FIELDS(spkr_checks), fields + header, checks)) return SPKR_NEWER_FORMAT;
    for (int mode = 0; mode < SPKR_MODES; mode++) {
        for (int index = 0; index < spkr_min(calibration->rules, SPKR_RULES); index++) {
            spkr_rule rule;
            if (!copy_rule(calibration, mode, index, &rule)) return SPKR_NEWER_FORMAT;
            if (!is_sound(&rule, mode)) return SPKR_DAMAGED;
        }
    }
    return SPKR_OK;
}

const spkr_checks *spkr_model_checks(const spkr_model *model) { return &model->calibration.checks; }

void spkr_model_rule(const spkr_model *model, spkr_mode mode, int index, spkr_rule *rule) {
    const spkr_calibration *calibration = &model->calibration;
    if ((unsigned)mode < SPKR_MODES && spkr_within(index, 0, spkr_min(calibration->rules, SPKR_RULES) - 1))
        copy_rule(calibration, (int)mode, index, rule);
    else memset(rule, 0, sizeof *rule);
}
