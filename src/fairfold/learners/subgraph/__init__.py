"""Learners whose features are subgraphs: gBoost, ugBoost, and an SVM on the frequent ones."""
