"""What each node and edge can tell of the graph around it, in one graph without self-loops."""

import numpy as np

from fairfold.bundle import Array
from fairfold.jit import kernel


@kernel
def common_neighbours(offsets: Array, neighbours: Array) -> Array:
    """For each arc of one graph, the triangles that it lies in."""
    common = np.zeros(len(neighbours))
    beside = np.zeros(len(offsets) - 1, np.int32)
    for node in range(len(beside)):
        around = neighbours[offsets[node] : offsets[node + 1]]
        beside[around] = 1
        for arc in range(offsets[node], offsets[node + 1]):
            count = 0
            for far in neighbours[offsets[neighbours[arc]] : offsets[neighbours[arc] + 1]]:
                count += beside[far]
            common[arc] = count
        beside[around] = 0
    return common


@kernel
def core_numbers(offsets: Array, neighbours: Array) -> Array:
    """For each node, the greatest k for which it lies in a subgraph of least degree k."""
    left = offsets[1:] - offsets[:-1]
    cores = np.full(len(left), -1.0)
    core = 0
    for _ in range(len(left)):
        node = np.argmin(left)
        cores[node] = core = max(core, left[node])
        left[node] = len(neighbours) + len(left)  # It stays above every degree.
        for other in neighbours[offsets[node] : offsets[node + 1]]:
            left[other] -= 1
    return cores


@kernel
def shortest_paths(offsets: Array, neighbours: Array) -> tuple[Array, Array, Array, Array]:
    """Brandes' algorithm. For each arc the shortest paths that run along it, where those between
    two nodes count as one in all. For each node the others that it reaches, the sum of their
    distances, and the greatest."""
    size = len(offsets) - 1
    load = np.zeros(len(neighbours))
    reached, total, farthest = np.zeros(size), np.zeros(size), np.zeros(size)
    distance, queue = np.empty(size, np.int32), np.empty(size, np.uint32)
    paths, beyond = np.empty(size), np.empty(size)
    onward, tails = np.empty(len(neighbours), np.uint32), np.empty(len(neighbours), np.uint32)
    for source in range(size):
        distance[:], paths[:], beyond[:] = -1, 0, 0
        distance[source], paths[source], queue[0] = 0, 1, source
        done, found, steps = 0, 1, 0
        while done < found:
            node = queue[done]
            done += 1
            further = distance[node] + 1
            total[source] += distance[node]
            if found == size and further > distance[queue[found - 1]]:
                continue  # No path goes on from here.
            for arc in range(offsets[node], offsets[node + 1]):
                other = neighbours[arc]
                if distance[other] < 0:
                    distance[other], queue[found] = further, other
                    found += 1
                if distance[other] == further:
                    paths[other] += paths[node]
                    onward[steps], tails[steps] = arc, node
                    steps += 1
        for step in range(steps - 1, -1, -1):
            node, other = tails[step], neighbours[onward[step]]
            share = paths[node] / paths[other] * (1 + beyond[other])
            load[onward[step]] += share
            beyond[node] += share
        reached[source], farthest[source] = found - 1, distance[queue[found - 1]]
    return load, reached, total, farthest
