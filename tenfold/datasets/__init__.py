"""Sources, reading and snapshots."""
