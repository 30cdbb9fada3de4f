#include "container.h"

#include <string.h>

#define MOST_SECTIONS 64

#if __ARM_ARCH_PROFILE == 'M'
#define CRC_SLICES 1 /* each takes 1 kB of stack */
#else
#define CRC_SLICES 16
#endif

/* zlib's CRC-32. Making the tables takes far less time than they save, and the core keeps no state to hold them. */
static uint32_t checksum(const spkr_container *container) {
    uint32_t tables[CRC_SLICES][256], crc = 1;
    for (int slice = 0; slice < CRC_SLICES; slice++) {
        tables[slice][0] = 0;
        for (int bit = 128; bit; bit /= 2) tables[slice][bit] = crc = crc >> 1 ^ (crc & 1) * 0xEDB88320u;
        for (int bit = 2; bit < 256; bit *= 2)
            for (int rest = 1; rest < bit; rest++) tables[slice][bit + rest] = tables[slice][bit] ^ tables[slice][rest];
    }
    const uint8_t *bytes = (const uint8_t *)container;
    size_t at = offsetof(spkr_container, version);
    for (crc = UINT32_MAX; CRC_SLICES >= 4 && at + CRC_SLICES <= container->size; at += CRC_SLICES) {
        uint32_t later = 0;
#pragma GCC unroll 12
        for (int i = 4; i < CRC_SLICES; i++) later ^= tables[CRC_SLICES - 1 - i][bytes[at + (size_t)i]];
#pragma GCC unroll 4
        for (int i = 0; i < 4 && i < CRC_SLICES; i++)
            later ^= tables[CRC_SLICES - 1 - i][(bytes[at + (size_t)i] ^ crc >> 8 * i) & 255];
        crc = later;
    }
    for (; at < container->size; at++) crc = tables[0][(crc ^ bytes[at]) & 255] ^ crc >> 8;
    return ~crc;
}

spkr_status spkr_container_check(const void *bytes, size_t size, const char *magic) {
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_ARGUMENT;
    if (memcmp(bytes, magic, size < 4 ? size : 4)) return SPKR_WRONG_KIND;
    const spkr_container *container = bytes;
    if (size < sizeof *container || size < container->size) return SPKR_TRUNCATED;
    if (size != container->size || checksum(container) != container->checksum) return SPKR_DAMAGED;
    if (container->version > SPKR_FORMAT_VERSION) return SPKR_NEWER_FORMAT;
    if (!container->version || container->section_count > MOST_SECTIONS) return SPKR_DAMAGED;
    if (sizeof *container + container->section_count * sizeof(spkr_section) > size) return SPKR_DAMAGED;
    const spkr_section *sections = (const spkr_section *)(container + 1);
    for (uint32_t i = 0; i < container->section_count; i++)
        if (sections[i].offset % 4 || sections[i].offset > size || sections[i].size > size - sections[i].offset)
            return SPKR_DAMAGED;
    return SPKR_OK;
}

const void *spkr_container_find(const spkr_container *container, const char *tag, size_t *size) {
    const spkr_section *sections = (const spkr_section *)(container + 1);
    for (uint32_t i = 0; i < container->section_count; i++) {
        if (memcmp(sections[i].tag, tag, 4)) continue;
        *size = sections[i].size;
        return (const uint8_t *)container + sections[i].offset;
    }
    *size = 0;
    return NULL;
}

const void *spkr_container_exact(const spkr_container *container, const char *tag, size_t size) {
    size_t found;
    const void *section = spkr_container_find(container, tag, &found);
    return found == size ? section : NULL;
}

void spkr_container_identity(const spkr_container *container, uint32_t identity[2]) {
    const spkr_section *sections = (const spkr_section *)(container + 1);
    uint64_t hash = 0;
    for (uint32_t i = 0; i < container->section_count; i++) {
        if (sections[i].tag[0] >= 'a') continue;
        const uint8_t *bytes = (const uint8_t *)container + sections[i].offset;
        for (uint32_t at = 0; at < sections[i].size; at += 4) {
            uint32_t word = 0;
            if (sections[i].size - at >= 4) memcpy(&word, bytes + at, 4);
            else memcpy(&word, bytes + at, sections[i].size - at);
            hash = (hash + word + 1) * 0x9E3779B97F4A7C15u;
            hash ^= hash >> 32;
        }
    }
    identity[0] = (uint32_t)hash;
    identity[1] = (uint32_t)(hash >> 32);
}

void spkr_container_begin(spkr_container *container, const char *magic, int most_sections) {
    size_t header = sizeof *container + (size_t)most_sections * sizeof(spkr_section);
    memset(container, 0, header);
    memcpy(container->magic, magic, 4);
    container->version = SPKR_FORMAT_VERSION;
    container->size = (uint32_t)header;
}

void *spkr_container_add(spkr_container *container, const char *tag, size_t size) {
    spkr_section *section = (spkr_section *)(container + 1) + container->section_count++;
    size_t padded = (size + 3) & ~(size_t)3;
    memcpy(section->tag, tag, 4);
    section->offset = container->size;
    section->size = (uint32_t)size;
    container->size += (uint32_t)padded;
    return memset((uint8_t *)container + section->offset, 0, padded);
}

size_t spkr_container_seal(spkr_container *container) {
    container->checksum = checksum(container);
    return container->size;
}
