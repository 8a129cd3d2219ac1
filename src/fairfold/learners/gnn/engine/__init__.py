"""Batches, the tape, optimisers and the training loop."""
