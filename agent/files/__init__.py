"""Reading events, and how they turned out, from the files people keep them in."""

from agent.files.pairing import read_files
from agent.files.rows import BadRow, Row, read_history, read_rows

__all__ = ["BadRow", "Row", "read_files", "read_history", "read_rows"]
