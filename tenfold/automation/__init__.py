"""Gates, webhooks and the history of scores: what happens when a job ends."""
