"""Markov logic: grounding, inference and weight learning (Lowd and Domingos 2007)."""
