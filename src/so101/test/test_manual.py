"""The manual: its commands and examples run, its generated pages are current, its links resolve.

A comment on the line before a block says what it is: `<!-- file: NAME -->` for a file that later
commands read, and `<!-- not run: WHY -->` for one whose `so101` commands are only parsed. A `text`
block holds lines that the block before it prints, with any numbers in them.
"""

import io
import re
import runpy
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

import pytest
import typer
from markdown_it import MarkdownIt

from so101.cli.app import build_app
from so101_description.robot import named_pose
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import (
    default_calibration,
)
from so101_hardware.setup.robots import Remembered, robot_names
from so101_hardware.virtual import PtyServer, named_arm, virtual_leader

ROOT = Path(__file__).parents[3]
GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = runpy.run_path(str(ROOT / "docs/tools/reference.py"))
PORT = "/dev/ttyACM0"
NUMBER = r"-?\d+(?:\.\d+)?"
# Seconds for the commands that go on until a key is pressed, and for the longest.
DURATIONS = {"monitor": 0.1, "guide": 1.0, "teleop": 1.0, "identify": 30.0, "setup": 30.0}
# These need a person to move the cable or the joints, whom they script when they have no port.
BY_HAND = ("setup-motors", "calibrate")


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    """The language, the text and the comment before it, of each fenced block."""
    tokens = tokens_of(page)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            comment = before.content if before and before.type == "html_block" else ""
            yield token.info, token.content, comment.removeprefix("<!--").strip(" ->\n")


def commands_in(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.fixture
def owner(so101, desk, identified_typical, tmp_path, monkeypatch):
    """Runs a command as an owner would, in a checkout, with virtual arms on two USB adapters."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")

    def remember(name, role, serial):
        """As after `so101 setup`, which only one page runs."""
        robot = Remembered(name, role, PORT, "1a86:55d3", serial, calibration="own.json").saved()
        robot.calibration_file.write_text(default_calibration().to_json(), encoding="utf-8")
        shutil.copy(identified_typical, robot.profile_file)

    def run(command, *words):
        if command in BY_HAND:
            words = [word for word in words if word not in ("--port", PORT)]
        if not desk.arms and {PORT, "my_follower"} & set(words):
            desk.plug(PORT, named_arm("typical"), "A")
        if "my_follower" in words and command != "setup" and not robot_names():
            remember("my_follower", "follower", "A")
        if command in DURATIONS:
            words = [*words, "--duration", DURATIONS[command]]
        monkeypatch.setattr(sys, "stdin", io.StringIO("y\n" * 10))
        with ExitStack() as stack:
            if "my_leader" in words:  # which a thread reads in real time
                leader = virtual_leader(lambda _: named_pose("rest"))
                desk.plug(stack.enter_context(PtyServer(leader)).path, None, "B")
                monkeypatch.setattr("so101.tasks.leader.SerialPort", SerialPort)
                remember("my_leader", "leader", "B")
            outcome = so101(command, *words)
        assert outcome.code == 0, f"so101 {command} {words}: {outcome.err}"
        return outcome.out + outcome.err

    return run


RUN = [ROOT / "README.md", *GUIDE, ROOT / "docs/reference/simulator.md"]


@pytest.mark.parametrize("page", RUN, ids=name_of)
def test_the_page_does_what_it_says(page, owner, capsys):
    printed = ""
    for language, text, comment in blocks_of(page):
        if comment.startswith("not run: "):
            printed = ""
        elif comment.startswith("file: "):
            Path(comment.removeprefix("file: ")).write_text(text, encoding="utf-8")
        elif language == "sh":
            assert {words[0] for words in commands_in(text)} == {"so101"}, text
            printed = "".join(owner(*words[1:]) for words in commands_in(text))
        elif language == "python":
            exec(text, {})
            printed = capsys.readouterr().out
        else:
            assert language == "text", f"a block of {language} is neither run nor marked"
            for line in text.splitlines():
                assert re.sub(NUMBER, "0", line) in re.sub(NUMBER, "0", printed)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_in_a_block_parses(page):
    root = typer.main.get_command(build_app())
    for language, text, _ in blocks_of(page):
        for line in re.findall(r"^so101 [^|&\n]*", text.replace("\\\n", " "), re.M):
            command, words = root, shlex.split(line, comments=True)[1:]
            while words and words[0] in getattr(command, "commands", {}):
                command = command.commands[words.pop(0)]
            if language == "sh" and "--help" not in words:
                assert not command.make_context("so101", words).args, line


def test_the_guide_is_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in GUIDE) <= 8000


def test_ci_runs_the_test_command_of_the_readme():
    for file in ("README.md", ".ci/run"):
        assert re.search(
            r"^python3 run\.py test( |$)", (ROOT / file).read_text(encoding="utf-8"), re.M
        )


@pytest.mark.parametrize("page", REFERENCE["PAGES"])
def test_the_generated_page_is_current(page):
    written = (ROOT / "docs/reference" / page).read_text(encoding="utf-8")
    assert written == REFERENCE["current"](page), "run `make docs`"


def test_the_ros_page_names_every_launch_argument_parameter_and_service():
    page = (ROOT / "docs/reference/ros.md").read_text(encoding="utf-8")
    named = {word for span in re.findall(r"`([^`\n]+)`", page) for word in span.split("/")}
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/*/*/ros/*.py"))
    declared = re.findall(r'\b(?:parameter|declare|offer)\(\s*"(?:~/)?([\w.]+)"', source)
    declared += re.findall(r"^    (\w+): \w+ = _argument", source, re.M)
    assert len(declared) > 80 and not set(declared) - named


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    titles = [tokens[i + 1].content for i, one in enumerate(tokens) if one.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(folder, link, page=None):
    file, _, anchor = unquote(link).partition("#")
    target = folder / file if file else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def links_of(page):
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    links = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [link for link in links if link and not link.startswith("https://")]


def test_every_link_resolves_and_every_page_and_picture_is_linked():
    links = [(page, link) for page in PAGES for link in links_of(page)]
    assert not [(page, link) for page, link in links if not resolves(page.parent, link, page)]
    linked = {(page.parent / link.partition("#")[0]).resolve() for page, link in links}
    assert not {path.resolve() for path in (*PAGES[1:], *ROOT.glob("docs/images/*"))} - linked


def test_every_path_that_the_repository_mentions_exists():
    """Of the manual, in any file; and of the source, in the manual."""
    folders = ("src", "docs", "docker", "examples", "lerobot_plugin", ".ci", ".devcontainer")
    files = [*ROOT.glob("*"), *(path for name in folders for path in (ROOT / name).rglob("*"))]
    missing = []
    for file in files:
        if file.is_file() and not {"__pycache__", "images"} & set(file.relative_to(ROOT).parts):
            tops = "docs|src|examples|constraints" if file in PAGES else "docs"
            text = file.read_text(encoding="utf-8", errors="ignore")
            paths = re.findall(rf"(?<![\w/.])(?:{tops})/[\w/.#-]*\w(?![\w/.#-]*[*{{])", text)
            missing += [(name_of(file), path) for path in paths if not resolves(ROOT, path)]
    assert not missing
