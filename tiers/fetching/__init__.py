"""The stages by which the engine gathers evidence, cheapest first."""
