"""Human-rated word pairs: the catalog, the file reader, and alignment across languages."""

from .catalog.download import downloads_folder
from .catalog.entries import CatalogEntry, find_entry
from .dataset import Dataset, Parallel, item_schema
from .datasets import Datasets
from .languages import language_name, language_tag
from .settings import DatasetFile, Encoding, Language, RecordedFile
from .tables.reader import read_pairs
from .tables.recorded import RecordedRatings, read_recorded
from .tables.table import RawTable, Row, read_table
from .tables.text import read_text

__all__ = [
    "CatalogEntry",
    "Dataset",
    "DatasetFile",
    "Datasets",
    "Encoding",
    "Language",
    "Parallel",
    "RawTable",
    "RecordedFile",
    "RecordedRatings",
    "Row",
    "downloads_folder",
    "find_entry",
    "item_schema",
    "language_name",
    "language_tag",
    "read_pairs",
    "read_recorded",
    "read_table",
    "read_text",
]
