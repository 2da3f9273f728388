"""The running parts that others share, each made on first use and closed with the rest."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from agent.settings import Settings
from ledger.bucket import Bucket
from ledger.folder import Folder, Objects
from ledger.store import Ledger
from ledger.tables.store import TableStore

if TYPE_CHECKING:
    from sources.http import Web


@dataclass(frozen=True)
class Parts:
    settings: Settings
    stack: AsyncExitStack

    @cached_property
    def web(self) -> "Web":
        from sources.http import Web

        web = Web(dns_servers=self.settings.dns)
        self.stack.push_async_callback(web.close)
        return web

    @cached_property
    def ledger(self) -> Ledger:
        ledger = Ledger(self.settings.home)
        self.stack.callback(ledger.close)
        return ledger

    @cached_property
    def bucket(self) -> Bucket | None:
        return Bucket(self.settings.bucket) if self.settings.bucket else None

    @property
    def objects(self) -> Objects:
        return self.bucket or Folder(self.settings.home)

    @cached_property
    def table_store(self) -> TableStore:
        return TableStore(self.objects)
