#include "container.h"

#include <string.h>

#define MOST_SECTIONS 64

/* CRC-32's polynomial divides x^300 + x^155 + x^117 + x^89 + 1, and so it does with whole words as the terms. */
#define FOLD_WORDS 300
#define FOLD_STEP (FOLD_WORDS - 156)

/* Takes FOLD_STEP words off the front of a message and keeps its CRC. `words` has FOLD_WORDS more after them. */
static void fold(uint32_t *words) {
    static const int terms[] = {155, 117, 89, 0};
#pragma GCC unroll 4
    for (int term = 0; term < 4; term++)
        for (int i = 0; i < FOLD_STEP; i++) words[FOLD_WORDS - terms[term] + i] ^= words[i];
    memmove(words, words + FOLD_STEP, FOLD_WORDS * sizeof *words);
}

static uint32_t crc_of(const uint8_t *bytes, size_t size) {
    uint32_t table[256] = {0}, crc = 1;
    for (int bit = 128; bit; bit /= 2) table[bit] = crc = crc >> 1 ^ (crc & 1) * 0xEDB88320u;
    for (int bit = 2; bit < 256; bit *= 2)
        for (int rest = 1; rest < bit; rest++) table[bit + rest] = table[bit] ^ table[rest];
    crc = 0;
    for (size_t at = 0; at < size; at++) crc = table[(crc ^ bytes[at]) & 255] ^ crc >> 8;
    return crc;
}

/* zlib's CRC-32. Folding leaves under 2 kB to go a byte at a time, and needs no large tables on the stack. */
static uint32_t checksum(const spkr_container *container) {
    uint32_t words[FOLD_WORDS + FOLD_STEP] = {~container->version}; /* this CRC inverts its first word */
    const uint8_t *next = (const uint8_t *)container + offsetof(spkr_container, size);
    size_t held = sizeof *words, left = container->size - offsetof(spkr_container, size);
    while (left) {
        if (held == sizeof words) {
            fold(words);
            held = FOLD_WORDS * sizeof *words;
        }
        const size_t taken = left < sizeof words - held ? left : sizeof words - held;
        memcpy((uint8_t *)words + held, next, taken);
        held += taken;
        next += taken;
        left -= taken;
    }
    return ~crc_of((const uint8_t *)words, held);
}

spkr_status spkr_container_check(const void *bytes, size_t size, const char *magic, uint32_t newest) {
    if (!bytes || (uintptr_t)bytes % 4) return SPKR_BAD_ARGUMENT;
    if (memcmp(bytes, magic, size < 4 ? size : 4)) return SPKR_WRONG_KIND;
    const spkr_container *container = bytes;
    if (size < sizeof *container || size < container->size) return SPKR_TRUNCATED;
    if (size != container->size || checksum(container) != container->checksum) return SPKR_DAMAGED;
    if (container->version > newest) return SPKR_NEWER_FORMAT;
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

int spkr_container_has_only(const spkr_container *container, const char *tags) {
    const spkr_section *sections = (const spkr_section *)(container + 1);
    for (uint32_t i = 0; i < container->section_count; i++) {
        const char *tag = tags;
        while (*tag && memcmp(sections[i].tag, tag, 4)) tag += 4;
        if (!*tag && sections[i].tag[0] < 'a') return 0;
    }
    return 1;
}

void spkr_container_begin(spkr_container *container, const char *magic, int most_sections) {
    size_t header = sizeof *container + (size_t)most_sections * sizeof(spkr_section);
    memset(container, 0, header);
    memcpy(container->magic, magic, 4);
    container->version = SPKR_PROFILE_VERSION;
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

int spkr_container_copy(spkr_container *container, const spkr_container *from, const char *but, size_t room) {
    const spkr_section *sections = (const spkr_section *)(from + 1);
    int count = 1;
    for (uint32_t i = 0; i < from->section_count; i++) count += memcmp(sections[i].tag, but, 4) != 0;
    spkr_container_begin(container, from->magic, count);
    for (const spkr_section *section = sections; section < sections + from->section_count; section++) {
        if (!memcmp(section->tag, but, 4)) continue;
        if ((uint64_t)container->size + section->size + 3 > room) return 0;
        memcpy(spkr_container_add(container, section->tag, section->size), (const uint8_t *)from + section->offset,
               section->size);
    }
    return 1;
}

size_t spkr_container_seal(spkr_container *container) {
    container->checksum = checksum(container);
    return container->size;
}
