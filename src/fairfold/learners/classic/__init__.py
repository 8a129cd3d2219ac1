"""Learners that turn each graph into a row of numbers, for scikit-learn."""
