"""Work over many forecasts."""
