"""The operations that models are written in.

Each has two forms, side by side. The plain one defines it, in torch, and runs on any device under
autograd. The fast one takes the tape's values, runs on the CPU and has its gradient written out.

A state is a matrix, and one of its rows may stand for several nodes. The gradient of such a row is
the sum of theirs.
"""
