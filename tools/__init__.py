"""The offline toolchain: training, export, benchmarks and the lab."""
