import inspect
import re
import runpy
from pathlib import Path

from pathlift_core import Status
from pathlift_core.planning.behaviour import Behaviour
from pathlift_core.routes.mission.map_mission import State
from pathlift_ros import topics

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
SOURCES = {".action", ".msg", ".py", ".srv", ".yaml"}


def test_the_parameter_page_is_current(capsys):
    runpy.run_path(str(ROOT / "tools" / "parameter_page.py"), run_name="__main__")
    assert (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8") == capsys.readouterr().out


def test_the_safety_page_lists_every_code():
    page = (ROOT / "docs" / "safety.md").read_text(encoding="utf-8")
    assert [status.name for status in Status if f"`{status.name}`" not in page] == []


def anchors(page):
    """As GitHub makes them of the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_link_leads_to_a_file_and_to_one_heading():
    broken = []
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchors(target).count(anchor) != 1):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = (ROOT / "docs").glob("*.md")
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []


def test_every_page_that_the_source_names_exists():
    folders = ("action", "config", "launch", "msg", "pathlift_core", "pathlift_ros", "srv", "tools")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    texts = (path.read_text(encoding="utf-8") for path in files if path.suffix in SOURCES)
    named = {name for text in texts for name in re.findall(r"docs/[\w-]+\.md", text)}
    assert len(named) > 3
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_diagrams_have_the_states_of_the_code():
    def states(page):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        return set(re.findall(r"--> (\w+)", text.split("```mermaid")[1].split("```")[0]))

    def kinds(base):
        return [one for kind in base.__subclasses__() for one in (kind, *kinds(kind))]

    assert states("architecture.md") == {state.name for state in State}
    lasting = {
        kind.__name__
        for kind in kinds(Behaviour)
        if kind.is_under_way is not Behaviour.is_under_way
        and kind.__module__.startswith("pathlift_core")
        and not inspect.isabstract(kind)
    }
    assert states("guard.md") - {"Afresh"} == lasting - {"Fallback"}


def test_the_node_page_lists_every_topic():
    page = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")
    names = [value for key, value in vars(topics).items() if key.isupper() and type(value) is str]
    assert len(names) > 30
    assert [name for name in names if f"`{name}`" not in page] == []
