"""The chain of pure tiers, and the engine that fetches their evidence."""
