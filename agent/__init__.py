"""The ways in: settings, wiring, the HTTP app and the command line."""
