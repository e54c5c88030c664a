"""The parts of `benchmarks.gate_evidence`."""
