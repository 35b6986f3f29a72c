"""Units of work: dispatch, leases, retries, and which workers are alive."""
