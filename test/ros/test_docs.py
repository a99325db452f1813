import re
import runpy
from pathlib import Path

from pathlift_core import Status
from pathlift_ros import topics

ROOT = Path(__file__).parents[2]


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "tools" / "parameter_page.py"), run_name="__main__")
    assert (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8") == capsys.readouterr().out


def test_the_safety_page_lists_every_code():
    page = (ROOT / "docs" / "safety.md").read_text(encoding="utf-8")
    assert [status.name for status in Status if f"`{status.name}`" not in page] == []


def test_every_link_to_a_file_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == [], page


def test_the_node_page_lists_every_topic():
    page = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")
    names = [value for key, value in vars(topics).items() if key.isupper() and type(value) is str]
    assert len(names) > 30
    assert [name for name in names if f"`{name}`" not in page] == []
