"""The error for a table that cannot be read as it stands."""

from ...common.errors import InputError


class TableError(InputError):
    """A table that is faulty or ambiguous. `keys` are the keys of the sweep file that its cure names."""

    def __init__(self, cause: str = "", cure: str = "", *, place: object = "", keys: tuple[str, ...] = ()) -> None:
        super().__init__(cause, cure, place=str(place))
        self.keys = keys
