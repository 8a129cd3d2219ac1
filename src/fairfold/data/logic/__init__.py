"""The language of Markov logic: Alchemy's files, and what the engine is given of them."""
