/* The tagged, checksummed container that models and profiles share (docs/formats.md). */
#ifndef SPKR_CONTAINER_H
#define SPKR_CONTAINER_H

#include "edge_spkr_tools.h"

#define SPKR_FORMAT_VERSION 2 /* version 1 opens too */

typedef struct {
    char magic[4];
    uint32_t checksum; /* of everything after this field */
    uint32_t version, size, section_count;
} spkr_container;

typedef struct {
    char tag[4];
    uint32_t offset, size;
} spkr_section;

/* Checks the header, the checksum and the bounds of every section. */
spkr_status spkr_container_check(const void *bytes, size_t size, const char *magic);

/* NULL, and size 0, if the section is absent. */
const void *spkr_container_find(const spkr_container *container, const char *tag, size_t *size);

/* NULL unless the section has exactly this size. */
const void *spkr_container_exact(const spkr_container *container, const char *tag, size_t size);

/* A 64-bit hash of the sections with upper-case tags. Lower-case ones may change under existing profiles. */
void spkr_container_identity(const spkr_container *container, uint32_t identity[2]);

/* Writing: begin, add each section and fill it, then seal. */
void spkr_container_begin(spkr_container *container, const char *magic, int most_sections);
void *spkr_container_add(spkr_container *container, const char *tag, size_t size);
size_t spkr_container_seal(spkr_container *container);

#endif
