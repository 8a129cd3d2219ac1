"""Containers, readers, downloads, node features and colour refinement."""
