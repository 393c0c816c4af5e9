"""The folder of a cached Python environment."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Environment:
    folder: Path

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def packages(self) -> Path:
        return self.folder / "lib" / f"python{sys.version_info.major}.{sys.version_info.minor}" / "site-packages"

    @property
    def lock(self) -> Path:
        """Held while it is built or removed."""
        return self.folder.with_suffix(".lock")

    @property
    def stamp(self) -> Path:
        """Exists once it is whole, and has the time of its last use."""
        return self.folder / "ready"

    def note_use(self) -> bool:
        """False if it is not built."""
        try:
            os.utime(self.stamp)
        except FileNotFoundError:
            return False
        return True
