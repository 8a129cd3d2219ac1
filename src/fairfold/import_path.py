"""Names for code that is imported only by the job that needs it."""

import json
from typing import NamedTuple, Self

PACKAGE = "fairfold"


class ImportPath(NamedTuple):
    """As text it is `package.module:name`. For a user's own code, `@` and its paths follow."""

    module: str
    name: str
    folders: tuple[str, ...] = ()
    """The folders that are searched before `sys.path`."""
    files: tuple[str, ...] = ()
    """The further files and folders that the code reads, which the study lists as its `files`."""
    uses: tuple[str, ...] = ()
    """The further modules that belong to the code, since the study's settings call into them."""

    @classmethod
    def parse(cls, text: str) -> Self:
        portable, _, paths = text.partition("@")
        module, _, name = portable.partition(":")
        return cls(module, name, *map(tuple, json.loads(paths or "[]")))

    @property
    def portable(self) -> str:
        """The text without the paths, which must enter no key."""
        return f"{self.module}:{self.name}"

    @property
    def is_shipped(self) -> bool:
        return self.module.partition(".")[0] == PACKAGE

    def __str__(self) -> str:
        if not (self.folders or self.files or self.uses):
            return self.portable
        paths = [self.folders, self.files, *([self.uses] if self.uses else [])]
        return f"{self.portable}@{json.dumps(paths)}"
