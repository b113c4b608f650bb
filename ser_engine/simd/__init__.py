"""SIMD vector types and compilation options for the numba kernels. Each module imports numba."""
