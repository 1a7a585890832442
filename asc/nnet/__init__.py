"""Networks, their batches, and the one loop that trains them all."""
