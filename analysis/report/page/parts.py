"""Turns each table, figure and list of cases into the parts that the page's template sets out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import accumulate
from typing import Literal, TypeVar

from ....common.text import counted, visible
from ...blocks import Block, Case, Cases, HeatMap, Points, Scatter, Score, Scores, Table
from ...cells import cell_text, finite, interval_text, p_text
from ...findings import NO_SCOPE, CautionKind, Scope
from ..drawing.axes import Axis
from ..drawing.figures import Panelled, page_panel_width, panels
from ..drawing.rows import score_span
from ..drawing.shapes import Drawing, Group
from ..drawing.svg import svg_element
from ..notes import Cautions, Footnote
from ..outline import MOST_CELLS, Exhibit
from .markup import attribute, value_html, verdict_label, words
from .menus import ReportMenus, Topic, joined
from .packing import LongList, key_of, labels_column, numbers_column
from .tables import TableHtml, heat_map_grid, note_lines, table_grid

Column = TypeVar("Column")

MOST_REPLIES = 12
MOST_CHARACTERS = 4000
"""Of one prompt or reply. Where the cases are many, each gets fewer."""

_CHARACTERS_FOR_ALL_CASES = 3_000_000
_FIRST_SCORES = 10
_OBSERVATIONS = "the Parquet files"
_FLAGS = {
    CautionKind.MEMORISATION: "† memorisation",
    CautionKind.MISSING_DRAWS: "‡ partial",
    CautionKind.GENERAL: "! warning",
}


@dataclass
class Part:
    """One exhibit, ready for the template."""

    block: Block
    name: str
    form: Literal["table", "heat-map", "panels", "scores", "cases"]
    listing: LongList
    topic: Topic
    grid: TableHtml | None = None
    notes: LongList | None = None
    remarks: Sequence[str] = ()
    columns: dict[str, str] = field(default_factory=dict)
    """The labels, x values and y values of a scatter plot's dots, under the keys in its `data-points` attribute."""


def part_of(exhibit: Exhibit, cautions: Cautions, menus: ReportMenus) -> Part:
    block, name = exhibit.block, exhibit.name
    if isinstance(block, Table) and isinstance(exhibit.whole, Table):
        grid = table_grid(block, name, exhibit.notes, menus)
        rows = LongList(grid.rows, "rows", f"paper/tables/{name}.csv", 100, 400, len(exhibit.whole.rows))
        part = Part(block, name, "table", rows, joined(grid.topics), grid)
    elif isinstance(block, HeatMap) and block.columns:
        grid = heat_map_grid(block, name, exhibit.notes, menus, MOST_CELLS)
        rows = LongList(grid.rows, "rows", f"paper/figures/{name}.csv", 100, 400, len(block.rows))
        part = Part(block, name, "heat-map", rows, joined(grid.topics), grid)
    elif isinstance(block, Scores):
        part = _scores(block, name, cautions, menus)
    elif isinstance(block, Panelled):
        part = _panels(block, name, cautions, menus)
    else:
        part = _cases(block, name, block.cases if isinstance(block, Cases) else [], cautions, menus)
    part.topic = menus.of_block(block).within(part.topic).also_on(menus.of_names(*block.also_on))
    if lines := note_lines(name, exhibit.notes, menus):
        part.notes = LongList(lines, "notes", "metrics.csv", 5, 40)
    return part


def _panels(block: Panelled, name: str, cautions: Cautions, menus: ReportMenus) -> Part:
    pieces, topics, remarks, columns = [], [], [], {}
    keys: dict[int, str] = {}

    def key(values: Column, as_text: Callable[[Column], str]) -> str:
        """The panels of one dataset share its labels and its human scores."""
        if id(values) not in keys:
            keys[id(values)] = key_of(text := as_text(values))
            columns[keys[id(values)]] = text
        return keys[id(values)]

    for (title, content), drawing in zip(block.panels.items(), panels(block, page_panel_width(block)), strict=True):
        scope = getattr(content, "scope", NO_SCOPE)
        topic = menus.of_names(*(title.split(" · ") if scope == NO_SCOPE else scope[:2]))
        topics.append(topic.within(_of_all_series(drawing, menus)).also_on(menus.of_names(*block.also_on)))
        attributes = f' role="img"{attribute("aria-label", f"{block.title}: {title}")}'
        if isinstance(block, Scatter) and isinstance(content, Points) and drawing.axes and len(content.labels):
            points = key(content.labels, labels_column), key(content.x, numbers_column), key(content.y, numbers_column)
            attributes += attribute("data-points", " ".join(points))
            attributes += attribute("data-axes", " ".join(f"{number:.6g}" for number in drawing.axes))
            attributes += attribute("data-x", content.x_label or block.x_label)
            attributes += attribute("data-y", content.y_label or block.y_label)
        picture = svg_element(drawing, attributes, lambda series: _of_series([series], menus).attributes)
        picture += _grave_flags(scope, cautions)
        pieces.append(f'<figure style="--width:{drawing.width:.0f}"{topics[-1].attributes}>{picture}</figure>')
        remarks += drawing.remarks
    listing = LongList(pieces, "panels", _OBSERVATIONS, 8, 12)
    return Part(block, name, "panels", listing, joined(topics), remarks=list(dict.fromkeys(remarks)), columns=columns)


def _of_series(names: Iterable[str], menus: ReportMenus) -> Topic:
    return Topic(models=menus.of_names(*(part for name in names for part in name.split(" · "))).models)


def _of_all_series(drawing: Drawing, menus: ReportMenus) -> Topic:
    return _of_series((shape.name for shape in drawing.shapes if isinstance(shape, Group)), menus)


def _scores(block: Scores, name: str, cautions: Cautions, menus: ReportMenus) -> Part:
    """Scores are set in HTML rather than drawn, so that their names wrap and stay legible on a phone."""
    axis = Axis(score_span(block), 0, 1)
    ticks = "".join(f'<i style="left:{axis.at(value):.1%}">{text}</i>' for value, text in axis.span.ticks.items())
    prices = (score.price.dollars or 0 for scores in block.panels.values() for score in scores if score.price)
    pieces, topics, dearest = [], [], max(prices, default=0)
    for title, scores in block.panels.items():
        own = [menus.of_metrics([score.metric]) for score in scores]
        rows = "".join(_score(score, topic, axis, dearest, cautions) for score, topic in zip(scores, own, strict=True))
        topics.append(joined(own))
        heading = f"<figcaption>{words(title)}</figcaption>" if title else ""
        foot = f'<div class="ticks" aria-hidden="true">{ticks}</div>'
        zero = f' style="--zero:{axis.at(0):.1%}"'
        pieces.append(f'<figure{zero}{topics[-1].attributes}>{heading}<div class="lines">{rows}{foot}</div></figure>')
    first = max(1, sum(count <= _FIRST_SCORES for count in accumulate(len(each) + 1 for each in block.panels.values())))
    return Part(block, name, "scores", LongList(pieces, "charts", "metrics.csv", first, first), joined(topics))


def _score(score: Score, topic: Topic, axis: Axis, dearest: float, cautions: Cautions) -> str:
    metric = score.metric
    value, low, high = map(finite, (metric.value, metric.ci_low, metric.ci_high))
    places = {"value": value, "low": value if low is None else low, "high": value if high is None else high}
    style = ";".join(f"--{name}:{axis.at(at):.1%}" for name, at in places.items() if at is not None)
    dot = "" if value is None else f'<i style="{style}"></i>'
    standing = f' <span class="standing">{score.standing}</span>' if score.standing else ""
    standing += f" {verdict_label(score.verdict)}" if score.verdict else ""
    details = "".join(f" <small>{escape(text)}</small>" for text in (interval_text(metric), p_text(metric)) if text)
    price = ""
    if score.price:
        share = (score.price.dollars or 0) / (dearest or 1)
        price = f'<span class="price" style="--share:{share:.0%}">{escape(cell_text(score.price))}</span>'
    kind = "score" + " leads" * score.leads + " trails" * bool(score.standing and not score.leads)
    return (
        f'<div class="{kind}"{topic.attributes}><span class="name">{words(score.name)}{standing}'
        f'{_flags(cautions.fitting(metric))}</span><span class="track">{dot}</span>'
        f'<span class="value"><b>{value_html(metric)}</b>{details}</span>{price}</div>'
    )


def _flags(notes: Sequence[Footnote]) -> str:
    """One for each kind of warning among these notes."""
    flags = ""
    for kind, flag in _FLAGS.items():
        if texts := [note.text for note in notes if note.warning and note.kind is kind]:
            more = (
                f" There are {len(texts) - 1:,} more such warnings." if len(texts) > 2 else " ".join(["", *texts[1:]])
            )
            flags += f' <span class="flag" tabindex="0"{attribute("title", texts[0] + more)}>{flag}</span>'
    return flags


def _grave_flags(scope: Scope, cautions: Cautions) -> str:
    return _flags([note for note in cautions.fitting_scope(scope) if note.symbol]) if scope.model else ""


def _cases(block: Block, name: str, cases: Sequence[Case], cautions: Cautions, menus: ReportMenus) -> Part:
    texts = sum(1 + len(case.replies[:MOST_REPLIES]) for case in cases)
    length = max(600, min(MOST_CHARACTERS, _CHARACTERS_FOR_ALL_CASES // (texts or 1)))
    topics = [menus.of_names(*case.scope[:2]).also_on(menus.of_names(*block.also_on)) for case in cases]
    flags = {scope: _grave_flags(scope, cautions) for scope in {case.scope for case in cases}}
    pieces = [
        f'<details class="case"{topic.attributes}><summary>{words(case.summary)}{flags[case.scope]}</summary>'
        f"{_exchange(case, length)}</details>"
        for case, topic in zip(cases, topics, strict=True)
    ]
    return Part(block, name, "cases", LongList(pieces, "cases", _OBSERVATIONS, 10, 40), joined(topics))


def _exchange(case: Case, length: int, asked: str = "The prompt") -> str:
    replies, total = case.replies[:MOST_REPLIES], max(case.total_replies, len(case.replies))
    heading = "No reply" if not total else "The reply" if total == 1 else f"All {total} replies"
    if len(replies) < total:
        heading = f"The first {len(replies)} of {total:,} replies. The Parquet files hold them all."
    shown = "".join(f'<pre dir="auto">\n{_raw_text(reply, length)}</pre>' for reply in replies)
    return (
        f'<h4>{asked}</h4><pre dir="auto">\n{_raw_text(case.prompt, length)}</pre><h4>{heading}</h4>'
        f'<div class="replies">{shown}</div>{_exchange(case.then, length, "The next prompt") if case.then else ""}'
    )


def _raw_text(text: str, length: int) -> str:
    """Shortens a long prompt or reply to its start and its end."""
    if (excess := len(text) - length) > 0:
        start, end = text[: length // 2], text[length // 2 + excess :]
        text = f"{start}\n[… {counted(excess, 'character')} left out of this report …]\n{end}"
    return escape(visible(text), quote=False)
