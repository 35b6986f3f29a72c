"""Thin routes: each hands its work to `tenfold.jobs`."""
