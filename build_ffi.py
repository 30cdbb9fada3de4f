"""Builds the C core into edge_spkr.core._native, with the public headers as its declaration."""

import re
from glob import glob
from pathlib import Path

from cffi import FFI

names = "edge_spkr.h", "edge_spkr_tools.h"
header = "".join(Path("firmware_ref/include", name).read_text(encoding="utf-8") for name in names)
header = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
header = re.sub(r"^#(include|ifndef|endif|define EDGE_SPKR_\w*H\b).*$", "", header, flags=re.MULTILINE)

ffi = FFI()
ffi.cdef(
    header
    + """
    #define SPKR_MOST_PROFILE_BYTES ...
    int widen_int16(void *, size_t, int32_t *);
    int widen_float32(void *, size_t, int32_t *);
    int push_int16(spkr_attempt *, void *, size_t);
    int push_int32(spkr_attempt *, void *, size_t);
    int push_float32(spkr_attempt *, void *, size_t);
    """
)
ffi.set_source(
    "edge_spkr.core._native",
    Path("edge_spkr/core/_native_glue.c").read_text(encoding="utf-8"),
    sources=sorted(glob("firmware_ref/src/*/*.c") + glob("firmware_ref/kernels/*.c")),
    depends=sorted(glob("firmware_ref/*/*.h") + glob("firmware_ref/src/*/*.h") + glob("firmware_ref/*/*.inc")),
    include_dirs=["firmware_ref/include"],
    extra_compile_args=["-O3", "-g0", "-fvisibility=hidden"],
)
