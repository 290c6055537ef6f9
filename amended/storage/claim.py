"""One writer per output folder, with no lock server and no trust in anyone's clock."""

import logging
import os
import socket
import threading
import time
import uuid
from types import TracebackType

from amended.errors import AmendedError, InputError
from amended.storage import uris

logger = logging.getLogger(__name__)

RENEW_SECONDS = 3.0
LAPSE_SECONDS = 20.0


class Claim:
    """A file that its owner keeps rewriting; one that stops changing has lapsed.

    Each job writes its own file and then looks for others. Listing is consistent on disks and on
    S3, so of two jobs at least one sees the other.
    """

    def __init__(self, folder: str, output: str) -> None:
        self.folder, self.output = folder, output
        self.uri = uris.join(folder, uuid.uuid4().hex)
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> "Claim":
        self._renew()
        self._renewer.start()
        try:
            self._outlast_rivals()
        except BaseException:
            self._release()
            raise
        return self

    def __exit__(self, _type: type | None, _error: object, _trace: TracebackType | None) -> None:
        self._release()

    def confirm(self) -> None:
        """Fail if this job stalled for so long that another took the folder over."""
        if not uris.exists(self.uri):
            raise AmendedError(f"Another job took over {self.output} while this one was stalled.")

    def _outlast_rivals(self) -> None:
        files = {file.uri: file for file in uris.list_files(self.folder)}
        now = files.pop(self.uri).modified
        rivals = [file for file in files.values() if not file.uri.endswith(".partial")]
        if not rivals:
            return
        remaining = max(LAPSE_SECONDS - (now - rival.modified) for rival in rivals)
        deadline = time.monotonic() + min(remaining, LAPSE_SECONDS)
        if remaining > 0:
            logger.info("Checking whether the last job in %s is still alive.", self.output)
        while rivals and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 6)
            current = {file.uri: file for file in uris.list_files(self.folder)}
            rivals = [rival for rival in rivals if rival.uri in current]
            for rival in rivals:
                if current[rival.uri].modified != rival.modified:
                    owner = uris.read_bytes(rival.uri).decode()
                    raise InputError(f"Another job ({owner}) is writing to {self.output}.")
        for rival in rivals:
            uris.delete(rival.uri)

    def _renew(self) -> None:
        uris.write_bytes(self.uri, f"process {os.getpid()} on {socket.gethostname()}".encode())

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            try:
                if not uris.exists(self.uri):
                    return
                self._renew()
            except OSError as error:
                logger.debug("Could not renew the claim on %s: %s", self.output, error)

    def _release(self) -> None:
        self._released.set()

        def remove() -> None:
            self._renewer.join()
            try:
                uris.delete(self.uri)
            except OSError as error:
                logger.debug("The claim on %s is left to lapse: %s", self.output, error)

        # While storage is away, leaving the claim to lapse beats waiting out the retries.
        remover = threading.Thread(target=remove, daemon=True)
        remover.start()
        remover.join(timeout=RENEW_SECONDS)
