"""GCN, GAT, GINE, GatedGCN and GPS for whole graphs, on one backbone with the modern recipe."""
