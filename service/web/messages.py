"""The base of what the service sends and takes as JSON, and the form in which it sends a problem."""

from pydantic import BaseModel, ConfigDict


class Described(BaseModel):
    """A model whose fields' docstrings go into the OpenAPI description."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class ShownProblem(Described):
    """One thing that is wrong, in parts, so that a page can word it."""

    place: str = ""
    """Where it is: a file and line, or a key of the sweep."""
    cause: str
    cure: str = ""
    keys: list[str] = []
    """For a file that cannot be read as it stands, the keys of its table that may cure it."""
