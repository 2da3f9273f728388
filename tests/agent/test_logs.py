import json
import subprocess
import sys

from tests.support.server import environment

PROGRAM = """
import logging, structlog
from agent.logs import configure_logs

configure_logs(secrets=['se"cret+'])
structlog.get_logger().info("ours", nested={"url": '/?token=se"cret+'}, text="a\\nb")
try:
    raise ValueError("/?token=se%22cret%2B")
except ValueError:
    logging.getLogger("library").exception("sent %s", 'se"cret+')
"""


def test_every_record_is_one_line_of_json_without_secrets(tmp_path):
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    ours, theirs = map(json.loads, done.stderr.splitlines())
    assert (ours["level"], ours["text"]) == ("info", "a\nb")
    assert theirs["event"] == "sent [secret]"
    assert "ValueError: /?token=[secret]" in theirs["exception"]
    assert "cret" not in done.stderr.replace("[secret]", "")
