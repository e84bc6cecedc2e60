"""Human-rated word pairs: the catalog, the file reader, and alignment across languages."""

from .catalog import Entry, find_entry
from .dataset import PAIRS, Dataset, Parallel
from .datasets import Datasets
from .download import downloads_folder
from .languages import language_name, language_tag
from .reader import read_pairs
from .recorded import RecordedRatings, read_recorded
from .settings import DatasetFile, Encoding, Language, RecordedFile
from .table import Row, Table, read_table
from .text import read_text

__all__ = [
    "PAIRS",
    "Dataset",
    "DatasetFile",
    "Datasets",
    "Encoding",
    "Entry",
    "Language",
    "Parallel",
    "RecordedFile",
    "RecordedRatings",
    "Row",
    "Table",
    "downloads_folder",
    "find_entry",
    "language_name",
    "language_tag",
    "read_pairs",
    "read_recorded",
    "read_table",
    "read_text",
]
