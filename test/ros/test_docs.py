import runpy
from pathlib import Path

from pathlift_ros import topics

ROOT = Path(__file__).parents[2]


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "tools" / "parameter_page.py"), run_name="__main__")
    assert (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8") == capsys.readouterr().out


def test_the_node_page_lists_every_topic():
    page = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")
    names = [value for key, value in vars(topics).items() if key.isupper() and type(value) is str]
    assert len(names) > 30
    assert [name for name in names if f"`{name}`" not in page] == []
