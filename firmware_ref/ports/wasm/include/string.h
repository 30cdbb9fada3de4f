/* All that the core needs of a C library. WebAssembly's bulk-memory instructions do the copying. */
#include <stddef.h>

#define memcpy __builtin_memcpy
#define memmove __builtin_memmove
#define memset __builtin_memset
int memcmp(const void *a, const void *b, size_t size);
