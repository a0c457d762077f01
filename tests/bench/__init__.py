"""Benchmarks and the soak. None of them is a test: see docs/performance.md."""
