"""Yahoo Finance's prices."""

from sources.yahoo.client import Yahoo

__all__ = ["Yahoo"]
