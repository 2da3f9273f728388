"""Every command and endpoint on a small input, a usual one and one ten times as large."""
