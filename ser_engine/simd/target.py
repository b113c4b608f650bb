"""The instruction set that numba compiles for, and the vector width that suits it."""

import math

import numpy as np
from llvmlite import binding
from numba import config


def list_cpu_features() -> list[str]:
    """Return the enabled LLVM features, such as "avx2": those of `$NUMBA_CPU_FEATURES`, or the host's."""
    features = vars(config)["CPU_FEATURES"]
    flags = binding.get_host_cpu_features().flatten() if features is None else features
    return [flag[1:] for flag in flags.split(",") if flag.startswith("+")]


# A kernel's state must fit in the registers: 2 KiB with AVX-512, 512 bytes with AVX2 or NEON.
LANE_COUNT = 32 if "avx512f" in list_cpu_features() else 8


def allocate_aligned(*shape: int) -> np.ndarray:
    """Return float32 zeros of `shape` that start on a cache line, so that no vector spans two."""
    size = math.prod(shape)
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + size].reshape(shape)
