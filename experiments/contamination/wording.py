"""Reads the memorisation probes' prompts from `probes.LANGUAGE.toml`, and words them for one dataset."""

from collections.abc import Sequence

from pydantic import Field

from ...analysis.contamination.probes import Probe
from ...common.errors import InputError
from ...common.items import PAIR, Item, ItemName
from ...common.settings import Relation, Settings
from ...gold import Dataset
from ..prompts.fields import show_list
from ..prompts.library import Prompts
from ..prompts.templates import Template, show_number
from .sets import LISTABLE, citation

# The first field of each is one that the template must hold.
_FIELDS = {
    Probe.FROM_NAME: ("citation", "percent", "language", "relation"),
    Probe.FROM_SAMPLE: ("pairs", "language", "relation"),
    Probe.EXACT_VALUES: ("pairs", "language", "relation", "min", "max"),
}
_FIELDS_FOR_OTHER_ITEMS = ("items", "citation", "how_to_reply", "language", "relation", "min", "max")


class _Relations(Settings):
    similarity: str
    relatedness: str


class _OtherItems(Settings):
    """The exact-values probe for every item that is not a plain pair."""

    exact_values: str
    untitled: str
    """What stands for the citation of a dataset that has no title."""
    no_dimension: str
    how_to_reply: dict[ItemName, str]
    dimensions: dict[str, str] = Field(default_factory=dict)
    """What the prompt calls a dimension. One that is not here is called by its name."""


class _WordingFile(Settings):
    pairs_from_name: str
    pairs_from_sample: str
    exact_values: str
    relations: _Relations
    other_items: _OtherItems | None = None


class ProbeWording:
    """The probes' prompts in one language, with all that is the same in every question about one dataset."""

    def __init__(
        self, prompts: Prompts, language: str, dataset: Dataset, relation: Relation | None, ends: tuple[float, float]
    ) -> None:
        """`ends` are the lowest and the highest rating that the prompts allow."""
        file, place = prompts.files.read("probes", language, _WordingFile), str(prompts.files.file("probes", language))
        self._item_type = item_type = dataset.item_type
        self._templates = {
            probe: _template(getattr(file, probe), fields, f"{place}: {probe}") for probe, fields in _FIELDS.items()
        }
        self._values = {
            "relation": getattr(file.relations, relation or dataset.relation),
            "language": Prompts.language_name(dataset.language, language),
            "min": show_number(ends[0]),
            "max": show_number(ends[1]),
        }
        if item_type == PAIR:
            return
        if not (other := file.other_items) or item_type.name not in other.how_to_reply:
            raise InputError(
                f"it has no wording for {item_type.plural}, which {dataset.name} holds.",
                'Translate the [other_items] tables of probes.en.toml into it, or set prompt_language = "en".',
                place=place,
            )
        exact = _template(other.exact_values, _FIELDS_FOR_OTHER_ITEMS, f"{place}: other_items.exact_values")
        self._templates = (self._templates if item_type in LISTABLE else {}) | {Probe.EXACT_VALUES: exact}
        self._values["how_to_reply"] = other.how_to_reply[item_type.name]
        self._values["citation"] = citation(dataset.title or other.untitled, dataset.authors, dataset.year)
        if dataset.dimension:
            self._values["relation"] = other.dimensions.get(dataset.dimension, dataset.dimension)
        elif not item_type.symmetric:
            self._values["relation"] = other.no_dimension

    @property
    def texts(self) -> dict[str, str]:
        """Each template as it was written, by the name that the manifest gives it."""
        for_other_items = {Probe.EXACT_VALUES: f"{Probe.EXACT_VALUES}/other_items"} if self._item_type != PAIR else {}
        return {for_other_items.get(probe, probe.value): template.text for probe, template in self._templates.items()}

    def naming(self, named: str, percent: int) -> str:
        """The question that gives a citation, and asks for pairs from that far down the list."""
        return self._templates[Probe.FROM_NAME].fill(self._values | {"citation": named, "percent": str(percent)})

    def showing(self, probe: Probe, items: Sequence[Item]) -> str:
        shown = show_list(items, self._item_type)
        return self._templates[probe].fill(self._values | {"pairs": shown, "items": shown})


def _template(text: str, fields: Sequence[str], place: str) -> Template:
    template = Template(text.strip(), fields, place)
    if fields[0] not in template.fields:
        raise InputError(f"it needs {{{fields[0]}}}.", "Put that field back in the text.", place=place)
    return template
