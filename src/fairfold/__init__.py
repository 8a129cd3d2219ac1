"""Fast, cached, leak-proof nested cross-validation for graphs and relational data."""
