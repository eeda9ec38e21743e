"""Model files and their migrations, atomic writes, and text that is safe in a spreadsheet."""

from typing import Any


class Stored:
    """Marks a class that a file may hold. Its attributes are saved, but for `_private` ones."""

    def stored_state(self) -> dict[str, Any]:
        """The attributes to save."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def check_loaded(self) -> None:
        """Raise ValueError if the attributes disagree: compiled code does not check indices."""
