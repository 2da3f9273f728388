from tests.agent.cli.conftest import moorline

__all__ = ["moorline"]
