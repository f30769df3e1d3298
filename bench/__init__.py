"""Benchmarks of ectype beside its peers. Each is a module with `run(options) -> list[Result]`."""
