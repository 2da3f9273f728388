"""Prophet Arena's platform, through its SDK. Needs the `arena` extra."""
