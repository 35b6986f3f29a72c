"""How often the findings about data catch planted faults, and how often they cry wolf."""
