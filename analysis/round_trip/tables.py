"""The tables of a round trip's report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from ..cells import shortened
from ..findings import Cell, Metric, Table
from .data import RoundTripData
from .metrics import ALL_PAIRS, largest_disagreements, shifts_of

MOST_WORDS = 25
MOST_ANSWERS = 10

_HEADLINE = {
    "spearman_source": "Spearman, source",
    "spearman_target": "Spearman, target",
    "delta_pearson": "Δ Pearson",
    "delta_pearson_chance": "Δ by chance",
    "forward_match_any": "Gold translation",
    "backward_match": "Came back",
    "copied": "Copied",
    "coverage": "Ratings ok",
}
_GROUPS = {
    "shift": (
        "Ratings in both languages",
        "Δ is a pair's target score minus its source score, z-scored unless raw. The chance rows put minus the source "
        "z-score in place of the model's Δ: what a rater gets who knows nothing of the target language.",
        ["spearman_source", "spearman_target"]
        + [f"delta_{kind}{form}" for kind in ("pearson", "spearman", "kendall") for form in ("", "_chance", "_raw")]
        + ["difference_disagreement"],
    ),
    "translation": (
        "Words, there and back",
        "Shares of the words that were translated: _1 is of first words, _2 of second, and _any accepts every gold "
        "translation of a word. gold_backward_match starts from the gold translation. Edit distances compare within "
        "one language only. Copied words were left untranslated, and collapsed pairs became one word; _gold is how "
        "often the gold translations do the same.",
        [f"forward_match{end}" for end in ("", "_1", "_2", "_any")]
        + [f"backward_match{end}" for end in ("", "_1", "_2")]
        + ["gold_backward_match", "copied", "copied_gold", "collapsed", "collapsed_gold"]
        + [
            f"{direction}_levenshtein{end}"
            for direction in ("forward", "backward")
            for end in ("", "_sd", "_normalised", "_normalised_sd")
        ],
    ),
    "drift": (
        "Ratings along the way",
        "The source ratings against those of the model's own translations, and of their translations back. A drift is "
        "the source rating minus the last, on the prompt's scale. The retest drift is that of pairs which came back "
        "unchanged: the model's own noise.",
        ["translated_pearson", "back_translated_pearson"]
        + [f"{kind}_drift{end}" for end in ("", "_absolute") for kind in ("rating", "retest")],
    ),
    "embedding": (
        "Embeddings",
        "Cosines of the source pair with the gold pair, the model's pair and the pair that came back. The drift is the "
        "model's minus the gold one. The correlations are of the cosine between a pair's two words, before and after "
        "translation.",
        [f"embedding_{side}" for side in ("gold", "model", "drift", "back")]
        + ["pair_cosine_pearson", "pair_cosine_pearson_gold"],
    ),
}


class Numbers:
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._rows = {(row.model, row.versus, row.prompt, row.subset, row.metric): row for row in metrics}

    def find(self, model: str, target: str, prompt: str, metric: str, subset: str = "") -> Metric | None:
        return self._rows.get((model, target, prompt, subset, metric))

    def get(self, trip: RoundTripData, metric: str, prompt: str = "") -> Metric | None:
        """For that rating prompt, or else for the translation prompt."""
        found = (self.find(trip.model, trip.target, each, metric) for each in (prompt, trip.translation_prompt))
        return next(filter(None, found), None)

    def value(self, trip: RoundTripData, metric: str) -> float | None:
        return row.value if (row := self.get(trip, metric)) else None


def headline(trips: Sequence[RoundTripData], numbers: Numbers) -> Table:
    rows = [
        [trip.model, trip.target, prompt, len(trip.pairs), *(numbers.get(trip, name, prompt) for name in _HEADLINE)]
        for trip in trips
        for prompt in trip.scales
    ]
    caption = "Spearman is against the human scores."
    if any(trip.has_gold for trip in trips):
        caption += (
            " Δ Pearson is how well the shifts in the model's ratings between the languages follow people's, and Δ by "
            "chance is what it would get if it knew nothing of the target language."
        )
    caption += " Translations are counted as shares of the words that were translated. Brackets are 95% intervals."
    columns = ["Model", "Target", "Prompt", "Pairs", *_HEADLINE.values()]
    return _table(f"Round trip from {trips[0].source}", caption, columns, rows)


def measures(trips: Sequence[RoundTripData], numbers: Numbers, group: str) -> Iterator[Table]:
    title, caption, names = _GROUPS[group]
    models, rows = _side_by_side(trips, numbers, names, "")
    if len(rows) > len({row[0] for row in rows}) and (group != "shift" or any(trip.has_gold for trip in trips)):
        yield _table(title, caption, ["Target", "Prompt", "Metric", *models], rows, folded=len(rows) > 30)


def all_pairs(trips: Sequence[RoundTripData], numbers: Numbers) -> Iterator[Table]:
    if trips:
        models, rows = _side_by_side(
            trips, numbers, [name for *_, names in _GROUPS.values() for name in names], ALL_PAIRS
        )
        caption = (
            "The other tables and the figures are of the kept pairs. These numbers are of all, whatever their labels."
        )
        yield _table("Without the labels", caption, ["Target", "Prompt", "Metric", *models], rows, folded=True)


def _side_by_side(
    trips: Sequence[RoundTripData], numbers: Numbers, metrics: Sequence[str], subset: str
) -> tuple[list[str], list[list[Cell]]]:
    models = list(dict.fromkeys(trip.model for trip in trips))
    places = dict.fromkeys(
        (trip.target, prompt) for trip in trips for prompt in (*trip.scales, trip.translation_prompt)
    )
    rows: list[list[Cell]] = []
    for target, prompt in places:
        for metric in metrics:
            if any(cells := [numbers.find(model, target, prompt, metric, subset) for model in models]):
                rows.append([target, prompt, metric, *cells])
    return models, rows


def coders(labels: Mapping[str, pl.DataFrame], numbers: Numbers) -> Iterator[Table]:
    rows: list[list[Cell]] = []
    for target, coded in labels.items():
        for number, given in enumerate(coded):
            counts = [int((given == label).sum()) for label in (1, 2, 0)]
            together = [None if number else numbers.find("", target, "", metric) for metric in ("kept", "kappa")]
            rows.append([target, given.name, *counts, given.null_count(), *together])
    if rows:
        columns = ["Target", "Coder", "Accurate", "Polysemous", "Wrong", "No label", "Kept", "Kappa"]
        caption = (
            "Each coder's labels for the gold translations. The share kept, and kappa, are of all coders together."
        )
        yield _table("Labels", caption, columns, rows)


def disagreements(trips: Sequence[RoundTripData]) -> Iterator[Table]:
    series = [(trip, prompt) for trip in trips if trip.has_gold for prompt in trip.scales]
    for number, (trip, prompt) in enumerate(series):
        model, human = shifts_of(trip, prompt)
        values = np.column_stack([*human, *model, human.z, model.z, model.z - human.z])
        pairs = trip.pairs.select("word1", "word2", "target_word1", "target_word2")
        rows = [[*pairs.row(at), *values[at].tolist()] for at in largest_disagreements(model, human)]
        if rows:
            columns = ["Word 1", "Word 2", "Gold 1", "Gold 2", "People, source", "People, target", "Model, source"]
            columns += ["Model, target", "Human Δ", "Model Δ", "Model Δ − human Δ"]
            caption = (
                "The pairs whose shift between the languages the model judged least like people. Δ is in z-scores."
            )
            yield Table(f"Largest disagreements: {trip.title(prompt)}", caption, columns, rows, folded=number > 1)


def lost_words(trips: Sequence[RoundTripData]) -> Iterator[Table]:
    for number, trip in enumerate(trips):
        if trip.words is None:
            continue
        returned = trip.words.drop_nulls("back")
        shown = ["word", "translation", "back", *["gold", "gold_back"] * trip.has_gold]
        lost = returned.filter(pl.col("back_key") != pl.col("word_key"))
        ways = lost.group_by(shown, maintain_order=True).len().sort("len", descending=True, maintain_order=True)
        if rows := ways.unique("word", keep="first", maintain_order=True).head(MOST_WORDS).rows():
            caption = (
                f"{lost['word'].n_unique():,} of {returned['word'].n_unique():,} words came back as another at least "
                f"once. Here are the {len(rows)} that were lost most often, over pairs and repetitions, each with what "
                "it most often became. translations.parquet has them all."
            )
            columns = ["Word", "Translated as", "Came back as", *["Gold", "Gold came back as"] * trip.has_gold, "Times"]
            yield Table(f"Lost words: {trip.title()}", caption, columns, rows, folded=number > 1)


def statuses(trips: Sequence[RoundTripData]) -> Table:
    counts = []
    for trip in trips:
        draws = [trip.ratings.select("prompt", "step", "status")]
        if trip.translations is not None:
            draws.append(trip.translations.select(pl.lit(trip.translation_prompt).alias("prompt"), "step", "status"))
        found = pl.concat(draws).group_by("prompt", "step", "status", maintain_order=True).len()
        counts.append(found.select(pl.lit(trip.model).alias("model"), pl.lit(trip.target).alias("target"), pl.all()))
    long = pl.concat(counts)
    seen = sorted(set(long["status"]), key=lambda status: (status != "ok", status))
    wide = long.pivot("status", on_columns=seen, values="len", maintain_order=True).fill_null(0)
    caption = "How every planned draw ended, over all pairs. What depends on a failed translation is not answered."
    return Table("Draws", caption, [name.capitalize() for name in wide.columns], wide.rows(), folded=True)


def unread_answers(trips: Sequence[RoundTripData]) -> Iterator[Table]:
    rows = []
    for trip in trips:
        if trip.translations is not None:
            failed = trip.translations.drop_nulls("reply").unique(["asked", "reply"], maintain_order=True)
            found = failed.select("step", "asked", pl.coalesce("problem", "status"), "reply").head(MOST_ANSWERS)
            rows += [[trip.model, trip.target, *rest, shortened(reply, 160)] for *rest, reply in found.rows()]
    if rows:
        caption = f"Up to {MOST_ANSWERS} for each model and target. translations.parquet has them all."
        columns = ["Model", "Target", "Step", "Word", "Why", "Answer"]
        yield Table("Answers that gave no translation", caption, columns, rows, folded=True)


def _table(
    title: str, caption: str, columns: Sequence[str], rows: Sequence[Sequence[Cell]], folded: bool = False
) -> Table:
    """Without the columns that are empty."""
    used = [index for index in range(len(columns)) if any(row[index] not in (None, "") for row in rows)]
    return Table(
        title, caption, [columns[at] for at in used], [[row[at] for at in used] for row in rows], folded=folded
    )
