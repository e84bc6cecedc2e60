"""Makes the report, which is one HTML file that has no script and loads nothing."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..cells import visible
from ..findings import Cases, Table
from ..summary import RunSummary
from . import overview
from .html_table import Filter, table_html, words
from .outline import Section

MAX_REPLIES = 12
MAX_CHARACTERS = 4000
MIN_NAMES_TO_FILTER = 4


def report_html(summary: RunSummary, sections: Sequence[Section]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"words": words, "raw_text": _raw_text, "visible": visible}
    templates.tests["table"] = lambda block: isinstance(block, Table)
    templates.tests["cases"] = lambda block: isinstance(block, Cases)
    names = {"model": list(summary.models), "dataset": list(summary.datasets)}
    return templates.get_template("report.html.jinja").render(
        summary=summary,
        sections=sections,
        filters=[Filter.over(noun, each) for noun, each in names.items() if len(each) >= MIN_NAMES_TO_FILTER],
        key_figures=overview.key_figures(summary),
        cost=overview.cost_table(summary),
        sources=[overview.model_table(summary), overview.dataset_table(summary)],
        methods=overview.methods(summary, (section.results.method for section in sections)),
        table_html=table_html,
        most_replies=MAX_REPLIES,
    )


def _raw_text(text: str) -> str:
    """Shortens a long prompt or reply to its start and its end."""
    if (excess := len(text) - MAX_CHARACTERS) > 0:
        half = MAX_CHARACTERS // 2
        text = f"{text[:half]}\n[… {excess:,} characters left out of this report …]\n{text[-half:]}"
    return visible(text)
