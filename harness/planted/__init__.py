"""Real tables, and faults to plant in them, on which the findings can be checked."""
