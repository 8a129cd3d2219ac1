"""Readers of collections of databases."""
