"""Turns the flags of `lexiprobe rate` into the job's questions, and refuses those that do not suit the list."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from ...common.errors import InputError, suggest
from ...common.items import PAIR, SENTENCE, ItemType
from ...experiments.prompts.library import Prompts
from ...experiments.prompts.settings import PromptSettings
from ...gold import ParsedFile, dimension_name, known_dimension
from ...gold.advice import plain_number
from ..sweeps.list_job import LONGEST_DIMENSION, ListJob, Question, name_of_own_question
from ..sweeps.sweep import Tables, explain
from .output import say
from .question_flags import QuestionFlags

_NONE = "none"
_LONGEST_SHOWN = 400


def names_in(flags: QuestionFlags) -> list[str]:
    """Those of the dimensions. A question of one's own that is given none is named after its file or its words."""
    if flags.describe is not None and flags.prompt_file is not None:
        cure = "Give one. To add the other to the job, give the command again with --out and the job's folder."
        raise InputError("--describe and --prompt-file each give the whole question.", cure)
    if flags.prompt_scale and flags.yes_no:
        raise InputError("a yes-or-no question has no scale.", "Leave it out.", place="--prompt-scale")
    names = flags.dimension or [name_of_own_question(flags.prompt_file, flags.describe)]
    if not all(map(str.strip, names)) or (not flags.dimension and names == [_NONE]):
        raise InputError("nothing says what to rate.", "Name it, as in --dimension concreteness.", place="--dimension")
    if unfit := next((name for name in names if {"/", "\\"} & set(name) or len(name) > LONGEST_DIMENSION), None):
        cure = "Give a short name with no slash. To say in words what is meant, add --describe."
        raise InputError(f"{unfit[:60]!r} cannot name a folder and a column.", cure, place="--dimension")
    return list(dict.fromkeys(map(dimension_name, names)))


def questions_for(flags: QuestionFlags, earlier: Mapping[str, Question]) -> list[Question]:
    """A dimension keeps the question that the job has for it, until the flags give another."""
    tables = {name: earlier[name].own_prompt if name in earlier else None for name in names_in(flags)}
    if given := _given_keys(flags):
        name = _meant_among(tables, given)
        tables[name] = _own_prompt(name, given, tables[name] or {})
    return [Question(name, table) for name, table in tables.items()]


def _given_keys(flags: QuestionFlags) -> Tables:
    file, placeholders = flags.prompt_file, flags.placeholder or []
    keys = {
        "file": file if file in (None, _NONE) else _whole_path(Path(file).expanduser()),
        "describe": flags.describe,
        "placeholder": placeholders[0] if len(placeholders) == 1 else placeholders or None,
        "scale": flags.prompt_scale and list(map(plain_number, flags.prompt_scale)),
        "yes_no": flags.yes_no,
    }
    return {key: value for key, value in keys.items() if value is not None}


def _whole_path(file: Path) -> str:
    return str(file.parent.resolve() / file.name)


def _meant_among(tables: Mapping[str, Tables | None], given: Tables) -> str:
    """The one dimension that a question of the user's own can be meant for."""
    built_in = {name for one in Prompts({}, Path()).summaries() for name in (one.name, *one.relations)}
    new = [name for name, table in tables.items() if not table and name not in built_in]
    own = [name for name, table in tables.items() if table]
    same = [name for name in own if _source(tables[name] or {}) == _source(given)]
    if len(meant := new or same or own or list(tables)) > 1:
        raise InputError(
            f"your own question could be meant for {' or '.join(meant)}.",
            "First give the command with only that --dimension. The job keeps its question, and you can add the rest.",
        )
    return meant[0]


def _source(table: Tables) -> tuple[str | None, str | None]:
    return table.get("file"), table.get("describe")


def _own_prompt(name: str, given: Tables, earlier: Tables) -> Tables | None:
    if _NONE in _source(given):
        return None
    if _source(given) not in (_source(earlier), (None, None)):
        earlier = {}
    if given.keys() & {"scale", "yes_no"}:
        earlier = {key: value for key, value in earlier.items() if key not in ("scale", "yes_no")}
    table = earlier | given | {"dimension": name}
    if not any(_source(table)):
        cause = "--prompt-scale, --placeholder and --yes-no are for a question of your own, and there is none."
        raise InputError(cause, "Add --describe or --prompt-file. People's scores have --scale.")
    if "placeholder" in table and "file" not in table:
        raise InputError("it is for --prompt-file.", "Leave it out.", place="--placeholder")
    if "file" in table and not table.keys() & {"scale", "yes_no"}:
        cure = "Give the ends of its scale, as in --prompt-scale 1 7, or add --yes-no."
        raise InputError("nothing says which answers it asks for.", cure, place="--prompt-file")
    try:
        PromptSettings.model_validate(table)
    except ValidationError as error:
        key = str(next(iter(error.errors()[0]["loc"]), "scale"))
        cause = explain(error, "")[0].cause if key != "scale" else "it needs two ends that are whole steps apart."
        cure = "Give the lowest first, as in 1 7." if key == "scale" else "Give it some text."
        raise InputError(cause, cure, place="--prompt-scale" if key == "scale" else f"--{key}") from None
    return table


def require_a_built_in_prompt(name: str, item_type: ItemType) -> None:
    prompts = list(Prompts({}, Path()).built_in_ratings("en"))

    def known_for(wanted: ItemType) -> set[str]:
        return {name for one in prompts if wanted in one.item_types for name in one.relations or [one.name]}

    known = known_for(item_type)
    if item_type == PAIR and known_dimension(name):
        cure = "For pairs, the dimension is similarity or relatedness."
        raise InputError(f"{name} is not rated in pairs.", cure, place="--item")
    if name not in known:
        others = (one for one in (item_type.as_words, SENTENCE) if name in known_for(one))
        as_other = "".join(f" To ask about them as {one.plural}, add --item {one.name}." for one in others)
        raise InputError(
            f"no built-in prompt asks for the {name} of {item_type.plural}.",
            f'{suggest(name, known)} For a question of your own, add --describe "how … it is" or --prompt-file.'
            + as_other,
            place="--dimension",
        )


def show_own_questions(job: ListJob, parsed: ParsedFile) -> None:
    """Shows each as it will be sent, since it may have come from an earlier command, or hold a slip."""
    item = parsed.items.select(parsed.item_type.columns).row(0)
    for question in (one for one in job.questions if one.own_prompt):
        text = job.first_question(question, parsed.item_type, item, parsed.headers).strip()
        if len(text) > _LONGEST_SHOWN:
            text = f"{text[: _LONGEST_SHOWN // 2]} … {text[-_LONGEST_SHOWN // 2 :]}"
        file = (question.own_prompt or {}).get("file")
        say(f"The first question about {question.name}{f', from {Path(file).name},' if file else ''} is:")
        for line in filter(str.strip, text.splitlines()):
            say(f"    {line}")
