"""Servers, tables and jobs that the tests and the benchmarks share."""
