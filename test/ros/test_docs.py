import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "tools" / "parameter_page.py"), run_name="__main__")
    assert (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8") == capsys.readouterr().out
