"""Making Ctrl-C prompt even while a solver, a decoder or the compiler is busy."""

import os
import signal
import socket
import sys
import threading
import time

from segkit._support.scratch import remove_unfinished

INTERRUPTED = 130
_GRACE_SECONDS = 1.0


def end_now() -> None:
    """End the process without unwinding, whatever goes wrong while tidying up."""
    try:
        remove_unfinished()
        show_cursor = b"\x1b[?25h\n" if sys.stderr.isatty() else b""
        os.write(2, show_cursor + b"interrupted\n")
    finally:
        os._exit(INTERRUPTED)


def end_promptly_on_signals() -> None:
    """The usual KeyboardInterrupt gets a second to unwind. After that the process is ended, cleanly."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.set_wakeup_fd(sender.fileno())

    def watch() -> None:
        with receiver, sender:
            while receiver.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
                pass
            time.sleep(_GRACE_SECONDS)
            end_now()

    threading.Thread(target=watch, daemon=True).start()
