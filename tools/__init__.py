"""The offline toolchain: training, export, benchmarks and the lab."""

from edge_spkr.embedders import telemetry

telemetry.switch_off()
