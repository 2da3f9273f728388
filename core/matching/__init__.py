"""Whether two questions, however worded, would always resolve alike. In doubt, they would not."""

from core.matching.comparing import Verdict, compare, compare_readings
from core.matching.reading import Question, Reading, read
from core.matching.sieve import Sieve

__all__ = ["Question", "Reading", "Sieve", "Verdict", "compare", "compare_readings", "read"]
