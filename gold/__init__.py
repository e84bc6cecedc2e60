"""Human-rated word pairs: the catalog, the file reader, and alignment across languages."""

from .catalog import Entry
from .dataset import PAIRS, Dataset, Parallel
from .datasets import Datasets
from .languages import language_name, language_tag
from .recorded import RecordedRatings, read_recorded
from .settings import DatasetFile, Language, RecordedFile
from .table import Row, Table, read_table
from .text import read_text

__all__ = [
    "PAIRS",
    "Dataset",
    "DatasetFile",
    "Datasets",
    "Entry",
    "Language",
    "Parallel",
    "RecordedFile",
    "RecordedRatings",
    "Row",
    "Table",
    "language_name",
    "language_tag",
    "read_recorded",
    "read_table",
    "read_text",
]
