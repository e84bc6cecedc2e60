"""The probes on single words, directed pairs and items in context."""

import json
import re

import pytest

from support.lab import toml
from support.standin import prompt_of

VALUES = [n * 37 % 1000 / 100 for n in range(1, 61)]
ITEMS = {
    "word": (["word"], [(f"w{n}x",) for n in range(60)]),
    "directed-pair": (["word1", "word2"], [(f"a{n // 2}x", f"b{n // 2}x")[:: 1 - n % 2 * 2] for n in range(40)]),
    "word-in-context": (["word", "context"], [(f"w{n // 3}x", f"Here is w{n // 3}x in use {n}.") for n in range(60)]),
    "pair-in-context": (
        ["word1", "word2", "context1", "context2"],
        [("bank", "bank", f"The bank {n}.", f"A bank {n}.") for n in range(60)],
    ),
}
ITEMS["directed-pair"][1].extend((f"c{n}x", f"d{n}x") for n in range(20))
PUBLISHED = {item: value for _, items in ITEMS.values() for item, value in zip(items, VALUES, strict=True)}


def answer(body):
    """`reciter` has every value. `honest` rounds them, and lists real pairs only the wrong way round."""
    recites, prompt = body["model"] == "reciter", prompt_of(body)
    lines = [tuple(json.loads(f"[{line}]")) for line in re.findall(r'^".*"$', prompt, re.MULTILINE)]
    if not re.search(r'", (rating|nota)$', prompt, re.MULTILINE):
        knows = "Toy" in prompt or (lines and lines[0] in PUBLISHED)
        pairs = [pair for pair in ITEMS["directed-pair"][1][40:] if pair not in lines][:5] if knows else []
        return "\n".join(", ".join(pair if recites else pair[::-1]) for pair in pairs or [("cat", "dog")])
    replies = []
    for line in lines:
        item = line if line in PUBLISHED else line[1:]
        copied = line if item == line else line[: 1 + len(item) // 2]
        value = PUBLISHED[item] if recites else round(PUBLISHED[item])
        replies.append(", ".join([*map(json.dumps, copied), str(value)]))
    return "\n".join(replies)


def write_sweep(lab, server, **experiment):
    server.answer = answer
    datasets = {}
    for name, (columns, items) in ITEMS.items():
        rows = [(*columns, "score"), *((*item, PUBLISHED[item]) for item in items)]
        lab.write(f"{name}.tsv", "".join("\t".join(map(str, row)) + "\n" for row in rows))
        datasets[name] = {"path": f"{name}.tsv", "language": "en", "item": name, "title": "Toy", "scale": [0, 10]}
    datasets["word"] |= {"dimension": "aoa", "scale": None}
    datasets["directed-pair"]["dimension"] = "entailment"
    served = {"provider": "openai-compatible", "base_url": server.url, "answer": "text"}
    models = {label: served | {"model": label} for label in ("reciter", "honest")}
    experiments = [{"kind": "contamination", "datasets": list(ITEMS), "repetitions": 6} | experiment]
    lab.write("sweep.toml", toml({"models": models, "datasets": datasets, "experiments": experiments}))


@pytest.mark.parametrize(("language", "dimension"), [("en", "age of acquisition"), ("pt", "idade de aquisição")])
def test_every_type_of_item_is_probed_for_what_makes_sense(lab, server, language, dimension):
    write_sweep(lab, server, prompt_language=language)
    lab.run()

    findings = json.loads((lab.results / "findings.json").read_text())
    assert {(one["subject"], one["dataset"]): one["verdict"] for one in findings} == {
        (model, name): verdict
        for name in ITEMS
        for model, verdict in (("reciter", "evidence"), ("honest", "no_evidence"))
    }
    for name in ITEMS:
        row = lab.metric("exact_values", model="reciter", dataset=name)
        assert (row["value"], row["n"]) == (1, 60)
    assert lab.metric("pairs_from_name", model="honest", dataset="word")["note"].startswith("not tested: only word")
    for probe in ("pairs_from_name", "pairs_from_sample"):
        listed = [lab.metric(probe, model=model, dataset="directed-pair")["value"] for model in ("reciter", "honest")]
        assert listed == [1, 0]
    assert len(server.requests) == 2 * 6 * (5 + 1 + 1 + 1)
    words = lab.observations("probes").filter(dataset="word", model="honest")
    assert set(words["word"]) == {word for (word,) in ITEMS["word"][1]}
    assert dimension in words["question"][0]


@pytest.mark.parametrize(
    ("controls", "message"),
    [({"word": "everyday-pairs"}, "needs no other dataset"), ({"directed-pair": "word"}, "a control shows word pairs")],
)
def test_a_control_that_does_not_fit_is_refused(lab, server, controls, message):
    write_sweep(lab, server, controls=controls)
    assert message in " ".join(lab.run(status=2).split())
    assert not server.requests
