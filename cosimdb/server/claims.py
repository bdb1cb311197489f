"""Keep the reviewers of one queue from being shown the same document."""

from threading import Lock
from time import monotonic
from typing import NamedTuple

CLAIM_SECONDS = 120
"""How long a closed page holds its document. A hidden tab may renew only once a minute."""
MAX_CLAIMS = 1000


class _Claim(NamedTuple):
    document_id: str
    expires: float


class DocumentClaims:
    """Which document each open page shows, so that reviewers of one queue get different ones.

    This only saves work. The document's version is what keeps them from overwriting each other.
    """

    def __init__(self) -> None:
        self._by_page: dict[str, _Claim] = {}  # the oldest first
        self._lock = Lock()

    def claim(self, page: str, document_id: str) -> bool:
        """End the page's last claim, and claim this document. Return False if another page has."""
        with self._lock:
            self._by_page.pop(page, None)
            return self._take(page, document_id)

    def renew(self, page: str, document_id: str) -> None:
        """Extend or restore the page's claim, unless it has gone on to another document."""
        with self._lock:
            last = self._by_page.get(page)
            if last is None or last.document_id == document_id:
                self._by_page.pop(page, None)
                self._take(page, document_id)

    def _take(self, page: str, document_id: str) -> bool:
        now = monotonic()
        live = [(other, claim) for other, claim in self._by_page.items() if claim.expires > now]
        self._by_page = dict(live[-MAX_CLAIMS:])
        if any(claim.document_id == document_id for claim in self._by_page.values()):
            return False
        self._by_page[page] = _Claim(document_id, now + CLAIM_SECONDS)
        return True
