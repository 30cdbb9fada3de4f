/* The tagged, checksummed container that models and profiles share (docs/formats.md). */
#ifndef SPKR_CONTAINER_H
#define SPKR_CONTAINER_H

#include "edge_spkr_tools.h"

/* The newest of each kind of file. Earlier versions open too. */
#define SPKR_MODEL_VERSION 3 /* and of amendments */
#define SPKR_PROFILE_VERSION 2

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
spkr_status spkr_container_check(const void *bytes, size_t size, const char *magic, uint32_t newest);

/* NULL, and size 0, if the section is absent. */
const void *spkr_container_find(const spkr_container *container, const char *tag, size_t *size);

/* NULL unless the section has exactly this size. */
const void *spkr_container_exact(const spkr_container *container, const char *tag, size_t size);

/* A 64-bit hash of the sections with upper-case tags. Lower-case ones may change under existing profiles. */
void spkr_container_identity(const spkr_container *container, uint32_t identity[2]);

/* Whether each upper-case section is among `tags`, which are run together. */
int spkr_container_has_only(const spkr_container *container, const char *tags);

/* Writing a profile: begin, add each section and fill it, then seal. */
void spkr_container_begin(spkr_container *container, const char *magic, int most_sections);

/* Begins with all of another's sections but one, and a place for one more. Returns 0 if that needs more than `room`. */
int spkr_container_copy(spkr_container *container, const spkr_container *from, const char *but, size_t room);
void *spkr_container_add(spkr_container *container, const char *tag, size_t size);
size_t spkr_container_seal(spkr_container *container);

#endif
