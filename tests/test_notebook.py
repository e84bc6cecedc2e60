"""The example notebook runs in a real Jupyter kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[1] / "examples" / "concreteness.ipynb"


def test_the_example_notebook_shows_findings_scores_and_figures(lab, shared):
    quicker = (
        NOTEBOOK.read_text().replace("SmolLM2-1.7B", "SmolLM2-135M").replace('\\"sample\\": 100', '\\"sample\\": 12')
    )
    notebook = nbformat.reads(quicker, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": lab.folder}}).execute()

    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    summary, scores, metrics = (each["text/html"] for each in shown if "<table" in each.get("text/html", ""))
    assert "glasgow/concreteness" in summary
    assert "incomplete" not in summary
    assert all(word in scores for word in ("teapot", "gravel", "whisper", "deadline", "irony", "perhaps"))
    assert "<td>12</td>" in metrics
    assert any("image/svg+xml" in each for each in shown)
