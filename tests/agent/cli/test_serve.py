import socket


def test_the_port_comes_from_the_environment_and_a_taken_one_gets_one_line(moorline, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        monkeypatch.setenv("PORT", port)
        result = moorline("serve")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert port in result.err
