"""Work in a clone, on any system. Each job first makes .venv, with the tested versions.

python run.py demo     install what an owner needs, and run the demonstration
python run.py setup    install all that a contributor needs, and compile the control loop
python run.py test     lint, released, and the tests
python run.py page     the tests of `so101 ui`, which need Chromium or Chrome
python run.py lint     style, types and the rules of imports
python run.py released whether all that earlier releases offered is still there
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = "constraints/current.txt"
GUARD = "src/so101_hardware/so101_hardware/guard"
# A script, its loop and the arm each need a core in real time, so these run by themselves.
STOP_TESTS = ["src/so101/test/test_api_stops.py", "src/so101/test/test_drive_stops.py"]
PAGE_TESTS = "src/so101/test/test_page.py"  # as do these, with a browser besides
RELEASED = Path("../shared/released/interface.py")


def run(*command: object) -> None:
    if status := subprocess.run([str(word) for word in command], check=False).returncode:
        sys.exit(status)


def digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def is_done(step: str, inputs: str) -> bool:
    return (VENV / step).is_file() and (VENV / step).read_text() == inputs


def install(everything: bool) -> None:
    inputs = digest([Path("pyproject.toml"), Path(PINS)])
    step = ".everything" if everything else ".base"
    if is_done(".everything", inputs) or is_done(step, inputs):
        return
    print("Installing into .venv, which takes a few minutes ...", flush=True)
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    wanted = ".[planning,camera,gym,ui,test,browser,lint]" if everything else "."
    run(PYTHON, "-m", "pip", "install", "--quiet", "--constraint", PINS, "--editable", wanted)
    (VENV / step).write_text(inputs)


def forget_old_kernels() -> bool:
    """Numba's cache misses a change in a file that a kernel only calls, so any clears all of it."""
    compiles = re.compile(rb"^from (numba|so101_description\.compiling)", re.MULTILINE)
    files = sorted(Path("src").rglob("*.py"))
    inputs = digest(file for file in files if compiles.search(file.read_bytes()))
    if is_done(".kernels", inputs):
        return False
    for file in list(Path("src").rglob("*.nb[ic]")):
        file.unlink()
    (VENV / ".kernels").write_text(inputs)
    return True


def demo() -> None:
    install(everything=False)
    forget_old_kernels()
    run(PYTHON, "-m", "so101", "demo")


def setup() -> None:
    install(everything=True)
    if forget_old_kernels():
        run(PYTHON, "-m", "so101", "track", "examples/wave.csv")


def lint() -> None:
    setup()
    run(PYTHON, "-m", "ruff", "check", ".")
    run(PYTHON, "-m", "ruff", "format", "--check", ".")
    run(PYTHON, "-m", "mypy", "--platform=linux")
    for system in ("win32", "darwin"):
        portable = ("--exclude=/ros/|benchmarks/startup|trials/runaway", "--follow-imports=silent")
        run(
            PYTHON,
            "-m",
            "mypy",
            f"--platform={system}",
            f"--cache-dir=.mypy_cache/{system}",
            *portable,
        )
    run(PYTHON.with_stem("lint-imports"), "--no-cache")


def released() -> None:
    setup()
    if RELEASED.is_file():
        run(PYTHON, RELEASED, "check")
    else:
        print(f"The released interface was NOT checked: {RELEASED} is absent.", flush=True)


def test() -> None:
    lint()
    released()
    pytest = (PYTHON, "-m", "pytest", "-q")
    together = (*pytest, "-n", os.environ.get("WORKERS", "2"), "--dist", "worksteal")
    guard = sorted(Path("src/so101_hardware/test").glob("test_guard*.py"))
    run(*together, *guard, f"--cov={GUARD}", "--cov-branch", "--cov-fail-under=100")
    run(*together, *(f"--ignore={file}" for file in [*guard, *STOP_TESTS, PAGE_TESTS]))
    run(*pytest, *STOP_TESTS)


def page() -> None:
    setup()
    run(PYTHON, "-m", "pytest", "-q", PAGE_TESTS)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (demo, setup, test, page, lint, released)}
    if sys.version_info < (3, 11):  # noqa: UP036 (this is what tells the owner of an older one)
        sys.exit(f"This is Python {sys.version.split()[0]}; run it with 3.11 or later.")
    if len(sys.argv) != 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    os.chdir(ROOT)
    # No job may see a sourced ROS, whose Python may be another one, or move the owner's arm.
    for name in ("PYTHONPATH", "SO101_ROBOT"):
        os.environ.pop(name, None)
    jobs[sys.argv[1]]()
