"""Paper trading: one loop, and the venues it can drive."""
