"""Console events, timers, the keyboard and child processes on Windows. See `posix` for the uses."""

# ruff: noqa: E402
import sys

assert sys.platform == "win32"  # type checkers for other systems read no further

import _winapi
import atexit
import ctypes
import msvcrt
import os
import signal
import stat
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from ctypes import wintypes
from functools import cache
from multiprocessing.connection import PipeConnection
from typing import TypeAlias

Line: TypeAlias = PipeConnection

STOP_KEYS: dict[int, str] = {signal.SIGINT: "Ctrl-C", signal.SIGBREAK: "Ctrl-Break"}
OPTIONAL_STOP = signal.SIGBREAK
FINEST_WAIT = 0.001  # [s] a shorter one is rounded to none, and spins
MOST_WORKERS = 61  # a wait takes 64 handles, of which the pool needs some itself

work_time = time.perf_counter  # a thread's own time grows in steps of 15.6 ms

_GRACE = 4.0  # [s] of the five that Windows gives
_CLOSED, _LOG_OFF, _SHUTDOWN = 2, 5, 6  # console events
_CAUSES = {_CLOSED: "the closing of the console", _LOG_OFF: "a log-off", _SHUTDOWN: "a shutdown"}
_WM_ENDSESSION, _ENDSESSION_LOGOFF, _GWLP_WNDPROC = 0x16, 0x80000000, -4
_POWER_THROTTLING, _OF_SPEED_AND_TIMERS = 4, 0x1 | 0x4
_PROCESS = wintypes.HANDLE(_winapi.GetCurrentProcess())
_MESSAGE = (wintypes.HWND, wintypes.UINT, wintypes.WPARAM, wintypes.LPARAM)

_kernel32, _user32, _winmm = map(ctypes.WinDLL, ("kernel32", "user32", "winmm"))
_user32.CreateWindowExW.restype = wintypes.HWND
_user32.DefWindowProcW.argtypes, _user32.DefWindowProcW.restype = _MESSAGE, wintypes.LPARAM
_listeners: list[Callable[[str], None]] = []
_warnings: list[str] = []  # that the process is about to be ended


def usable_cores() -> int:
    return os.cpu_count() or 1


def peak_mb() -> float:
    counters = (ctypes.c_size_t * 9)()  # two 32-bit numbers, the peak working set, and seven more
    _kernel32.K32GetProcessMemoryInfo(_PROCESS, counters, ctypes.sizeof(counters))
    return counters[1] / 1e6


@contextmanager
def fine_timers() -> Iterator[None]:
    """Waits and serial time-outs end within a millisecond, and not at the next tick of 15.6 ms."""
    # Windows 11 ignores the wish of a program whose window is hidden, unless it is told not to.
    never = (wintypes.ULONG * 3)(1, _OF_SPEED_AND_TIMERS, 0)
    _kernel32.SetProcessInformation(_PROCESS, _POWER_THROTTLING, never, ctypes.sizeof(never))
    _winmm.timeBeginPeriod(1)
    try:
        yield
    finally:
        _winmm.timeEndPeriod(1)


@contextmanager
def last_call(tell: Callable[[str], None]) -> Iterator[None]:
    """Another thread calls `tell` with the cause, when the process has only seconds to live."""
    _listen()
    _listeners.append(tell)
    try:
        for cause in _warnings:
            tell(cause)
        yield
    finally:
        _listeners.remove(tell)


@cache
def _listen() -> None:
    """A program that has loaded user32, as this one has, hears of a log-off only in a window."""
    _kernel32.SetConsoleCtrlHandler(_on_console_event, True)
    # Removing a handler waits for one that is running.
    atexit.register(lambda: _warnings or _kernel32.SetConsoleCtrlHandler(_on_console_event, False))
    threading.Thread(target=_keep_window, name="so101 log-off", daemon=True).start()


def _keep_window() -> None:
    """An invisible one, of a ready-made class."""
    window = _user32.CreateWindowExW(0, "STATIC", "so101", 0, 0, 0, 0, 0, None, None, None, None)
    _user32.SetWindowLongPtrW(wintypes.HWND(window), _GWLP_WNDPROC, _on_window_message)
    message = ctypes.byref(wintypes.MSG())
    while _user32.GetMessageW(message, None, 0, 0) > 0:
        _user32.DispatchMessageW(message)


@ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
def _on_console_event(event: int) -> bool:
    if event in _CAUSES:
        _warn(_CAUSES[event])
    return False  # the keys go on to become signals


@ctypes.WINFUNCTYPE(wintypes.LPARAM, *_MESSAGE)
def _on_window_message(window: int, message: int, is_final: int, reasons: int) -> int:
    if message == _WM_ENDSESSION and is_final:
        _warn(_CAUSES[_LOG_OFF if reasons & _ENDSESSION_LOGOFF else _SHUTDOWN])
    return _user32.DefWindowProcW(window, message, is_final, reasons)


def _warn(cause: str) -> None:
    """The process is ended once this returns, so it leaves the listeners time to end it first."""
    _warnings.append(cause)
    listeners = _listeners.copy()
    for tell in listeners:
        tell(cause)
    time.sleep(_GRACE if listeners else 0.0)


def has_keyboard() -> bool:
    """`isatty` would take the null device for a console."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(sys.stdin.fileno()))
    return bool(_kernel32.GetConsoleMode(handle, ctypes.byref(wintypes.DWORD())))


def enter_was_pressed() -> bool:
    if has_keyboard():
        while msvcrt.kbhit():
            if msvcrt.getwch() in "\r\n":
                return True
        return False
    if stat.S_ISFIFO(os.fstat(sys.stdin.fileno()).st_mode):
        with suppress(BrokenPipeError):  # its end
            if not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(sys.stdin.fileno()))[0]:
                return False
    sys.stdin.readline()
    return True


def has_screen() -> bool:
    return True


def why_no_viewer() -> str | None:
    return None


def start_child(
    command: Sequence[str], lines: Sequence[Line], environment: Mapping[str, str], detached: bool
) -> subprocess.Popen[bytes]:
    """The child is handed this process, since in a virtual environment its parent is a launcher."""
    parent = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, os.getpid())
    try:
        handles = [parent, *(line.fileno() for line in lines)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return subprocess.Popen(
            [*command, *map(str, handles)],
            stdin=subprocess.DEVNULL,
            env=environment,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP if detached else 0,
        )
    finally:
        _winapi.CloseHandle(parent)


def join_parent() -> tuple[list[Line], Callable[[], bool]]:
    """Ctrl-Break is left to the parent. It ends most scripts, and would race with their death."""
    signal.signal(signal.SIGBREAK, signal.SIG_IGN)
    parent, *ends = map(int, sys.argv[1:])
    lines: list[Line] = [PipeConnection(end) for end in ends]
    return lines, lambda: _winapi.WaitForSingleObject(parent, 0) == _winapi.WAIT_TIMEOUT


def send_at_once(line: Line, message: bytes) -> None:
    """`send_bytes` would wait, and refuses a second thread."""
    _winapi.WriteFile(line.fileno(), message, overlapped=True)


def after_fork(forget: Callable[[], None]) -> None:
    """No process forks here."""


def lend(descriptor: int) -> list[Line]:
    """No port is shared here, so a child must open it for itself."""
    return []
