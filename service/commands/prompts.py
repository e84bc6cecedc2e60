"""`lexiprobe prompts`: the prompts, and exactly what a model sees."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...common.errors import InputError
from ...common.settings import Relation
from ..wording import printable

if TYPE_CHECKING:
    from ...experiments.prompts.library import Prompts

app = typer.Typer(no_args_is_help=True, help="List the prompts, or show exactly what a model sees.")

OwnPrompts = Annotated[
    Path | None, typer.Option("--sweep", metavar="SWEEP", help="Include this sweep file's own prompts and languages.")
]


@app.command("list")
def list_prompts(sweep: OwnPrompts = None) -> None:
    """List the rating and translation prompts.

    Example: lexiprobe prompts list --sweep sweep.toml
    """
    from .output import print_table

    prompts = _prompts(sweep)
    rows: dict[tuple[str, str, str], list[str]] = {}
    for language in prompts.languages("rating"):
        for name, relations in prompts.built_in_forms(language).items():
            if name not in prompts.own_names:
                rows.setdefault((name, _scale(prompts, name, language), ", ".join(relations)), []).append(language)
    for language in prompts.languages("translation"):
        for name in prompts.built_in_translations(language):
            if name not in prompts.own_names:
                rows.setdefault((name, "", "translation"), []).append(language)
    for name in prompts.own_names:
        translates = prompts.translates(name, "en")
        rows[name, "" if translates else _scale(prompts, name, "en"), "translation" if translates else "rating"] = [
            "own"
        ]
    print_table(["Name", "Scale", "Asks for", "Languages"], [[*row, ", ".join(tags)] for row, tags in rows.items()])


@app.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", show_default=False)],
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORD]...", help="A pair; several, for a list; or a word to translate."),
    ] = None,
    relation: Annotated[Relation, typer.Option(help="The dataset's relation.")] = "similarity",
    language: Annotated[str, typer.Option(metavar="TAG", help="The language of the words.")] = "en",
    prompt_language: Annotated[str, typer.Option(metavar="TAG", help="The language of the prompt.")] = "en",
    target_language: Annotated[str, typer.Option(metavar="TAG", help="The language to translate into.")] = "pt",
    sweep: OwnPrompts = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the schema of a rating.")] = False,
) -> None:
    """Print exactly what a model sees.

    Example: lexiprobe prompts show anchored chávena caneca --language pt
    """
    from ...experiments.parsing.answers import RatingScale
    from ...experiments.parsing.lists import list_schema, show_pairs

    prompts, language = _prompts(sweep), _tag(language, "--language")
    if prompts.translates(name, prompt_language):
        dialogue, schema = prompts.translation(name, prompt_language), None
        tags = {"source_language": language, "target_language": _tag(target_language, "--target-language")}
        names = {field: prompts.language_name(tag, prompt_language) for field, tag in tags.items()}
        messages = dialogue.messages({"word": " ".join(words or ["cup"]), **names})
    else:
        words = words or ["cup", "mug"]
        if len(words) % 2:
            raise InputError('give the words in pairs, with quotes around a term such as "ice cream".')
        pairs = list(zip(words[::2], words[1::2], strict=True))
        prompt = prompts.rating(
            name, relation=relation, words_language=language, prompt_language=prompt_language, lists=len(pairs) > 1
        )
        dialogue, scale = prompt.dialogue, RatingScale(prompt.scale, prompt.step)
        schema = list_schema(scale) if prompt.takes_lists else scale.schema
        messages = prompt.messages(word1=words[0], word2=words[1], pairs=show_pairs(pairs))
    if as_json:
        shown = {
            "messages": [message._asdict() for message in messages],
            "reply_start": dialogue.reply_start,
            "schema": schema
            and {"name": schema.name, "description": schema.description, "parameters": schema.parameters},
        }
        typer.echo(json.dumps(shown, ensure_ascii=False, indent=2))
        return
    turns = [*messages, *([("start of the reply", dialogue.reply_start)] if dialogue.reply_start else [])]
    typer.echo(printable("\n\n".join(text if len(turns) == 1 else f"[{role}]\n{text}" for role, text in turns)))


def _prompts(path: Path | None) -> "Prompts":
    from ...experiments.prompts.library import Prompts

    if path is None:
        return Prompts({}, Path.cwd())
    from ..sweep import Sweep

    sweep = Sweep.load(path)
    return Prompts(sweep.prompts, sweep.folder)


def _scale(prompts: "Prompts", name: str, language: str) -> str:
    prompt = prompts.rating(name, relation="similarity", words_language="en", prompt_language=language)
    steps = "" if prompt.step == 1 else f", in steps of {prompt.step:g}" if prompt.step else ", any number"
    return f"{prompt.values['min']} to {prompt.values['max']}{steps}"


def _tag(text: str, option: str) -> str:
    from ...gold import language_tag

    try:
        return language_tag(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
