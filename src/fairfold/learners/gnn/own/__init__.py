"""A user's own torch modules, trained as the shipped ones are."""
