"""Neural networks that classify the nodes of one network, with one step for each epoch."""
