"""`python -m agent` is the `moorline` command."""

from agent.cli import main

main()
