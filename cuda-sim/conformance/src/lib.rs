//! Kernels whose results are held against a real GPU.
