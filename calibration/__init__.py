"""Scores, and the tables that correct forecasts by them."""
