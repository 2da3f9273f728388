"""The types that the trading strategy, its venues and its store share."""
