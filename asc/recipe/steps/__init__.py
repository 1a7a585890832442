"""The steps. Each file holds what a step plans, and the functions that its tasks then call."""
