"""The parts that the `features` of graphs join with `+`, such as `labels+random_walk_20`."""

import re
from typing import NamedTuple

from fairfold.errors import unknown

PLAIN = ("labels", "attributes", "constant", "degree", "one_hot_degree")
ENCODINGS = {"random_walk": 16, "laplacian": 8}
"""The positional encodings, each with its number of columns unless the name ends in another."""
_MAX_SIZE = 256


class Part(NamedTuple):
    name: str
    size: int | None = None
    """The number of columns of a positional encoding."""

    @classmethod
    def parse(cls, text: str) -> "Part":
        """Read one part, or raise a ValueError."""
        if text in PLAIN or text in ENCODINGS:
            return cls(text, ENCODINGS.get(text))
        if not (sized := re.fullmatch(f"({'|'.join(ENCODINGS)})_([0-9]+)", text)):
            choices = [*PLAIN, *ENCODINGS]
            raise ValueError(f"{unknown('features', text, choices)} Join several with +.")
        if not 1 <= int(sized[2]) <= _MAX_SIZE:
            raise ValueError(f"'{text}' must end in a number of columns from 1 to {_MAX_SIZE}.")
        return cls(sized[1], int(sized[2]))

    @property
    def kind(self) -> str:
        """What the part tells of a node, however it is encoded."""
        return "degree" if self.name == "one_hot_degree" else self.name
