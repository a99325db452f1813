"""The page in headless Chromium, on the demo's robot."""

import math
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from page_client import PATIENCE, Client
from playwright.sync_api import expect, sync_playwright

from pathlift_core.routes import RouteMap
from pathlift_core.sim.office import PLACES
from pathlift_core.web.demo.robot import SimulatedRobot
from pathlift_core.web.server import Server
from pathlift_core.web.settings import WebSettings

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
NO_BROWSER = (
    "needs Chromium: `apt install chromium`; or, in `make shell`,"
    " `playwright install --with-deps chromium`; or name one in PATHLIFT_BROWSER"
)
MARKUP = '<img src=x onerror="document.title=1">厨房'
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        names = (os.environ.get("PATHLIFT_BROWSER", ""), *BROWSERS)
        path = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(path).is_file():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_BROWSER)
        quiet = ["--disable-quic", "--disable-background-networking", "--disable-sync"]
        with closing(playwright.chromium.launch(executable_path=path, args=quiet)) as browser:
            yield browser


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """A laptop and a phone, on one robot that needs its token. It is taught only two places."""
    for name in list(PLACES)[2:]:
        monkeypatch.delitem(PLACES, name)
    robot, stop, errors = SimulatedRobot(tmp_path), threading.Event(), []
    thread = threading.Thread(target=robot.run, args=(stop,))
    thread.start()
    try:
        with closing(Server(robot, WebSettings(port=0, names="robot.test"))) as server:
            context = browser.new_context()
            context.set_default_timeout(1000 * PATIENCE)
            context.on("weberror", lambda error: errors.append(error.error))
            context.on("request", lambda r: r.url.startswith(server.url) or errors.append(r.url))
            laptop, phone = context.new_page(), context.new_page()
            phone.set_viewport_size({"width": 360, "height": 640})
            laptop.goto(server.url)
            yield SimpleNamespace(robot=robot, url=server.url, laptop=laptop, phone=phone)
    finally:
        stop.set()
        thread.join()
    assert errors == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def shows(page, headline):
    expect(page.locator("#headline")).to_have_text(headline)


def test_an_operators_day(visit):
    sign_in(visit)
    send_and_pause(visit)
    edit_the_map(visit)
    run_a_round(visit)
    send_to_a_point_and_a_photo(visit)
    look_back(visit)
    teach(visit)
    lose_touch(visit)


def sign_in(visit):
    laptop = visit.laptop
    laptop.get_by_label("Token").fill((visit.robot.folder / "web_token").read_text())
    laptop.keyboard.press("Enter")
    shows(laptop, "Ready")
    expect(laptop.get_by_alt_text("camera")).to_have_js_property("naturalWidth", 320)
    expect(laptop.locator("#battery")).to_contain_text("%")
    visit.phone.goto(visit.url)


def send_and_pause(visit):
    laptop, phone, base = visit.laptop, visit.phone, visit.robot.simulation.base
    press(laptop, "Tell it")
    press(laptop, "Go to kitchen")
    expect(phone.locator("#whereabouts")).to_contain_text("m to go")
    phone.get_by_role("button", name="Teach the east wing").scroll_into_view_if_needed()
    expect(phone.get_by_role("button", name="Pause")).to_be_in_viewport(ratio=1)
    expect(phone.get_by_text("Pause is no emergency stop")).to_be_in_viewport(ratio=1)
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
    press(phone, "Pause")
    shows(laptop, "Paused")
    press(laptop, "Resume")
    visit.robot.speed = math.inf
    shows(phone, "Arrived")
    visit.robot.speed = 1
    assert math.dist(base.true_pose.position, PLACES["kitchen"]) < 0.3


def edit_the_map(visit):
    laptop, phone = visit.laptop, visit.phone
    for page in (laptop, phone):
        press(page, "Map", "tab")
        press(page, "Rename dock")
    for page, name in ((laptop, MARKUP), (phone, "study")):
        page.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#message")).to_contain_text(re.compile("Done|changed the map"))
    expect(phone.locator("#message")).to_contain_text("changed the map")
    press(phone, "Discard")
    expect(phone.locator("#places")).to_contain_text(MARKUP)
    assert phone.locator("#places img").count() == 0
    phone.close()
    expect(laptop.locator("#places")).to_contain_text(MARKUP)  # An edit of an older map is refused.
    press(laptop, "Undo")
    expect(laptop.locator("#places")).to_contain_text("dock")

    press(laptop, "Station at dock")
    laptop.get_by_label("Tolerance, cm", exact=True).fill("3")
    press(laptop, "Save tolerance")
    expect(laptop.locator("#places")).to_contain_text("Station, 3 cm")
    press(laptop, "Draw a zone")
    laptop.get_by_label("Zone's name").fill("rug")
    laptop.get_by_label("Kind").select_option("slow")
    laptop.get_by_role("application").focus()
    for key in ("Enter", "ArrowRight", "Enter", "ArrowUp", "Enter"):
        laptop.keyboard.press(key)
    press(laptop, "Save zone")
    expect(laptop.locator("#zones")).to_contain_text("Slow, 50 %")
    press(laptop, "Close a stretch")
    laptop.get_by_role("combobox", name="From").select_option(label="kitchen")
    laptop.get_by_role("combobox", name="To", exact=True).select_option(label="dock")
    press(laptop, "Close it")
    expect(laptop.locator("#faults")).to_contain_text('No way leads to "dock"')
    press(laptop, "Open Closure 1")
    expect(laptop.locator("#zones li")).to_have_count(1)


def run_a_round(visit):
    laptop = visit.laptop
    press(laptop, "Rounds", "tab")
    press(laptop, "New round")
    laptop.get_by_role("textbox", name="Name", exact=True).fill("short")
    for place in ("dock", "kitchen"):
        laptop.get_by_role("combobox", name="Add").select_option(place)
        press(laptop, "Add stop")
    press(laptop, "Move kitchen up")
    laptop.get_by_role("group", name="At kitchen").get_by_label("Photo").check()
    press(laptop, "Save round")
    press(laptop, "Start short")
    expect(laptop.locator("#round [aria-current]")).to_have_text("dock")
    press(laptop, "Cancel round")
    shows(laptop, "Ready")
    assert len(list(visit.robot.folder.glob("photos/*kitchen.jpg"))) == 1


def send_to_a_point_and_a_photo(visit):
    laptop = visit.laptop
    press(laptop, "Send", "tab")
    laptop.get_by_role("application").click()
    press(laptop, "Go there")
    shows(laptop, re.compile("Going to the pose"))
    jpeg = RouteMap.load(visit.robot.live.folder).keyframes[0].jpeg
    photo = {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": jpeg}
    laptop.get_by_role("button", name="Photo", exact=True).set_input_files(photo)
    press(laptop, "Go to the photo")
    shows(laptop, "Going to a goal image")
    press(laptop, "Cancel")


def look_back(visit):
    laptop = visit.laptop
    press(laptop, "History", "tab")
    press(laptop, "Save the last 30 s")
    expect(laptop.get_by_role("list", name="Goals")).to_contain_text("To kitchen, on short")
    expect(laptop.get_by_alt_text("What it saw")).not_to_have_js_property("naturalWidth", 0)
    with laptop.expect_download() as download:
        laptop.get_by_role("link", name="Download its bag").click()
    with tarfile.open(download.value.path()) as bag:
        assert any(name.endswith(".mcap") for name in bag.getnames())


def teach(visit):
    laptop = visit.laptop
    press(laptop, "Send", "tab")
    press(laptop, "Teach the east wing")
    shows(laptop, "Being taught")
    laptop.get_by_label("Name where it stands").fill("porch")
    press(laptop, "Name this place")
    expect(laptop.locator("#message")).to_contain_text("porch")
    press(laptop, "Finish teaching")
    expect(laptop.get_by_role("button", name="Go to porch")).to_be_visible()


def lose_touch(visit):
    laptop = visit.laptop
    laptop.context.set_offline(True)
    shows(laptop, "No connection to the robot")
    expect(laptop.locator("#camera")).to_contain_text("s old")
    press(laptop, "Pause")
    expect(laptop.locator("#message")).to_contain_text("may not have heard")


@pytest.mark.long
def test_the_demo_serves_its_whole_office_and_leaves_nothing(tmp_path):
    code = "import sys; from pathlift_core.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "demo", "--serve", "0"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            page = Client(next(line for line in demo.stdout if "http" in line).split()[-1])
            shown = page.get("map")
            assert ([one["name"] for one in shown["places"]], shown["faults"]) == (list(PLACES), [])
            page.do("go", place="store")
            page.until(lambda state: state["status"]["code"] == "ARRIVED")
        finally:
            demo.terminate()
    assert (demo.returncode, list(tmp_path.glob("pathlift*"))) == (0, [])
