"""Every path and address named here belongs to the test."""

import pytest

from lexiprobe.experiments.kinds import KINDS, experiment_of_kind
from lexiprobe.experiments.prompts.settings import PromptSettings
from lexiprobe.gold import DatasetFile
from support.lab import toml
from support.service import Service, model_at, pairs_file, sweep_text, workbook
from support.standin import StandIn

TRIP = {"kind": "round-trip", "source": "mine", "target_language": "es"}


@pytest.fixture(scope="module")
def offered():
    server = StandIn()
    yield server
    server.close()


@pytest.fixture(scope="module")
def service(tmp_path_factory, offered):
    service = Service(tmp_path_factory.mktemp("service"))
    service.write("private.csv", pairs_file(stem="confidential"))
    models = {
        "m": model_at(offered, params={"max_tokens": 50, "temperature": 1}, concurrency=4),
        "old": model_at(offered, model="twin", revision="1"),
        "new": model_at(offered, model="twin", revision="2"),
    }
    yield service.configure(models=models).serve("--host", "127.0.0.1")
    service.close()


@pytest.fixture
def refusal(service, offered):
    def refusal(sweep=None, files=None, **fields):
        jobs = service.folder / "responses.sqlite-jobs"
        before = set(jobs.iterdir()), len(offered.requests)
        detail = service.submit(sweep, files, status=400, **fields)["detail"]
        assert (set(jobs.iterdir()), len(offered.requests)) == before
        assert "confidential" not in detail
        return detail

    return refusal


def test_a_model_takes_no_key_that_belongs_to_the_server(refusal, server, service):
    keys = {
        "base_url": server.url,
        "api_key_env": "TOY_KEY",
        "serve": True,
        "price": {"input": 0, "output": 0},
        "tokenizer": str(service.folder),
        "device": "cpu",
        "concurrency": 4096,
        "requests_per_minute": 1e9,
        "batch": True,
        "headers_env": {"X-Team": "TOY_KEY"},
        "api_key_command": ["touch", str(service.folder / "ran")],
        "variant": "mine",
        "endpoint": "completions",
        "patience": 1e9,
    }
    for key, value in keys.items():
        assert f"models.m.{key}: a submitted sweep cannot set this" in refusal(sweep_text(models={"m": {key: value}}))
        assert key in refusal(sweep_text(models={"m": {}, "all": {"provider": "ensemble", key: value}}))
    assert "unknown key 'of_next_year'" in refusal(sweep_text(models={"m": {"of_next_year": 1}}))
    assert not server.requests and not (service.folder / "ran").exists()


@pytest.mark.parametrize(("table", "value"), [("params", 51), ("grid", [10, 51])])
def test_params_and_grids_are_held_to_the_same_limits(refusal, table, value):
    def setting(key):
        return refusal(sweep_text(models={"m": {table: {key: value}}}))

    for key in ("service_tier", "chat_template", "n", "base_url"):
        assert f"models.m.{table}.{key}: a submitted sweep cannot set this" in setting(key)
    assert "Did you mean 'max_tokens'?" in setting("max_completion_tokens")
    assert "allows at most 50" in setting("max_tokens")


def test_a_grid_cannot_multiply_a_job_past_its_limits(refusal):
    assert "101 models" in refusal(sweep_text(models={"m": {"grid": {"seed": list(range(101))}}}))
    grid = {"m": {"grid": {"seed": list(range(100))}}}
    assert "needs 21,000,000 replies" in refusal(
        sweep_text(models=grid, repetitions=10_000), {"pairs.csv": pairs_file(21)}
    )
    assert "give a list of values" in refusal(sweep_text(models={"m": {"grid": {"seed": 1}}}))


def test_a_grid_shares_its_models_concurrency_and_an_ensemble_asks_nothing(service, offered):
    models = {"m": {"grid": {"temperature": [0, 0.5]}}, "panel": {"provider": "ensemble", "members": ["m"]}}
    offered.requests.clear()
    offered.latency, offered.most_in_flight = 0.05, 0
    job = service.finished(service.submit(sweep_text(models=models), {"pairs.csv": pairs_file(8, "g")}))
    offered.latency = 0

    assert list(job["models"]) == ["m[temperature=0]", "m[temperature=0.5]"]
    assert (
        sorted((body["temperature"], body["max_tokens"]) for body in offered.requests)
        == [(0, 50)] * 8 + [(0.5, 50)] * 8
    )
    assert offered.most_in_flight <= 4
    assert ",panel,mine," in service.get(f"/v1/jobs/{job['id']}/results/metrics.csv").text


@pytest.mark.parametrize(
    ("sweep", "place", "advice"),
    [
        (sweep_text(repetitons=2), "sweep", "Did you mean 'repetitions'?"),
        (sweep_text(dataset={"langauge": "en"}), "sweep: datasets.mine", "Did you mean 'language'?"),
        (sweep_text({"sampel": 3}), "sweep: experiments[1]", "Did you mean 'sample'?"),
        (sweep_text(models={"m": {"parms": {"seed": 1}}}), "sweep: models.m", "Did you mean 'params'?"),
        (sweep_text(models={"m": {"params": {"temprature": 1}}}), "sweep: models.m.params", "'temperature'?"),
        (
            sweep_text(models={"m": {}, "old": {}, "x": {"provider": "ensemble", "member": ["m", "old"]}}),
            "sweep: models.x",
            "'members'?",
        ),
        ("[models.gpt-4.1]", "sweep: models.gpt-4", 'Did you mean [models."gpt-4.1"]?'),
        ("[models.q2.5.it.params]\nseed = 1", "sweep: models.q2", 'Did you mean [models."q2.5.it"]?'),
        ("[datasets.list.v2]\nlanguage = 'en'", "sweep: datasets.list", 'Did you mean [datasets."list.v2"]?'),
        (sweep_text(dataset={"path": "C:\\data\\pairs.csv"}), "sweep: datasets.mine.path", 'as in "pairs.csv"'),
    ],
)
def test_a_slip_gets_its_place_and_what_was_meant(service, sweep, place, advice):
    answer = service.submit(sweep, status=400)
    [problem] = answer["problems"]
    assert problem["place"] == place and advice in problem["cure"]
    assert answer["detail"] == f"{place}: {problem['cause']} {problem['cure']}"


def test_only_the_servers_models_can_be_named(refusal, service):
    local = {"provider": "transformers", "model": str(service.folder)}
    assert "none of this service's models fit" in refusal(sweep_text(models={"m": local}))
    assert "none of this service's models fit" in refusal(sweep_text(models={"m": {"provider": "vllm"}}))
    assert "several of this service's models" in refusal(sweep_text(models={"x": {"model": "twin"}}))
    assert "Choose from: m, new, old" in refusal(sweep_text(models={}))


def test_no_file_but_an_uploaded_one_can_be_named(refusal, service):
    private = service.folder / "private.csv"
    for path in (str(private), "../../../private.csv", "../sweep.toml", "private.csv", ["pairs.csv"]):
        recorded = {"m": {"provider": "recorded", "path": path}}
        assert "datasets.mine.path: " in refusal(sweep_text(dataset={"path": path}))
        assert "models.m.path: " in refusal(sweep_text(models=recorded))
        assert "experiments[1].labels: " in refusal(sweep_text(experiments=[TRIP | {"labels": ["pairs.csv", path]}]))
    assert "no dataset is named" in refusal(sweep_text({"datasets": [str(private)]}))
    assert "no prompt is named" in refusal(sweep_text({"prompts": [str(private)]}))
    assert "prompt_language" in refusal(sweep_text({"prompts": ["scale"], "prompt_language": "../../../private"}))
    assert "does not offer" in refusal(sweep_text(experiments=[TRIP | {"embeddings": str(service.folder)}]))
    assert "no slash" in refusal(sweep_text(name="../elsewhere"))


def test_a_round_trip_cannot_bring_in_the_default_embedding_model(refusal, service):
    assert "Set `embeddings` to false" in refusal(sweep_text(experiments=[TRIP]))

    job = service.submit(sweep_text(experiments=[TRIP | {"embeddings": False}]))
    draws = service.finished(job)["models"]["m"]
    assert draws["cached"] + draws["bought"] == draws["planned"] < job["models"]["m"]["planned"]


def test_templates_run_no_code(refusal):
    for template in ("{word1.__class__} {word2}", "{word1:>999999999} {word2}", "{word1[0]} {word2}"):
        prompts = {"short": {"template": template, "scale": [0, 6]}}
        assert "not a plain field name" in refusal(sweep_text(prompts=prompts))


def test_uploads_have_plain_names_and_limits(refusal, service):
    for name in ("../escaped.csv", str(service.folder / "escaped.csv"), "..", "~", " ~", "x" * 201):
        assert "cannot be a file's name" in refusal(files={name: "a,b,1"})
    assert not list(service.folder.rglob("escaped.csv"))
    assert "larger than 32 MiB" in refusal(files={"pairs.csv": bytes((32 << 20) + 1)})
    assert "at most 32 files" in refusal(files={f"{number}.csv": "a,b,1" for number in range(33)})
    assert "cannot be opened as a workbook" in refusal(files={"pairs.csv": b"PK\x03\x04"})
    assert "at most 1,000,000 bytes" in refusal("#" * 1_000_001)
    assert "at most 20,000,000" in refusal(sweep_text(repetitions=10_000), {"pairs.csv": pairs_file(2001)})
    assert refusal(budget="nan").startswith("budget:")


def test_a_small_file_that_unpacks_to_a_vast_table_is_refused_and_the_service_lives(refusal, service):
    stray_cell = workbook(Sheet=[["word1", "word2", "score"], ["a", "b", 1]], stray="ALL90000")
    assert "reaches as far as ALL90000" in refusal(files={"pairs.csv": stray_cell})
    one_wide_row = "a,b,1" + ",x" * 1990 + "\n" + "a,b,1\n" * 90_000
    assert "cannot be read in 1 GiB of memory" in refusal(files={"pairs.csv": one_wide_row})
    assert service.get("/health").status_code == 200


def test_mistakes_name_the_users_file_and_not_where_the_server_keeps_it(refusal, service):
    for detail in (refusal(files={"pairs.csv": pairs_file() + "cat,dog,high\n"}), refusal(b"\xe9\xe9 = 1")):
        assert detail.count("/") == 0 and "line" in detail, detail
    assert "not valid TOML" in refusal("models = ")
    assert "give a table here" in refusal("models = 3")
    assert "give a list" in refusal("[experiments]")


def test_a_sweep_may_vary_a_model_and_bring_recorded_ratings(service, offered):
    models = {
        "cold": {"model": "m", "params": {"temperature": 0}},
        "later": {"provider": "openai-compatible", "model": "twin", "revision": "2", "answer": "json"},
        "people": {"provider": "recorded", "path": "avaliações 1.csv"},
    }
    files = {"pairs.csv": pairs_file(5), "avaliações 1.csv": pairs_file(5)}
    offered.requests.clear()
    job = service.finished(service.submit(sweep_text(models=models), files))

    sent = {(body["model"], body.get("temperature"), "response_format" in body) for body in offered.requests}
    assert sent == {("toy", 0, False), ("twin", None, True)}
    assert {body["max_tokens"] for body in offered.requests if body["model"] == "toy"} == {50}
    assert ",people,mine," in service.get(f"/v1/jobs/{job['id']}/results/metrics.csv").text


def test_every_key_of_experiments_datasets_and_prompts_has_been_judged(refusal):
    """A new key fails here until it is allowed in allowed_keys.py, or is listed in this test as unsafe."""
    sweeps = [
        *(
            {"experiments": [{key: [[]], "kind": name}]}
            for name in KINDS
            for key in experiment_of_kind(name).settings.model_fields.keys()
            - {"nearest_of"}  # It loads a model into the service.
        ),
        *({"datasets": {"d": {key: [[]]}}} for key in DatasetFile.model_fields.keys() - {"frame"}),
        *({"prompts": {"p": {key: [[]]}}} for key in PromptSettings.model_fields),
    ]
    for tables in sweeps:
        assert "cannot set this" not in refusal(toml(tables))
    assert "cannot set this" in refusal(sweep_text(dataset={"frame": 1}))
    assert "cannot set this" in refusal(toml({"experiments": [{"kind": "rating", "nearest_of": 50}]}))
