"""Readers of networks whose nodes are to be classified."""
