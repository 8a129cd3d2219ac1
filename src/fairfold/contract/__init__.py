"""The learner contract, as a suite that anyone can run on a model."""
