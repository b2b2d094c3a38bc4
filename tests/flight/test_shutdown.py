"""Starting and stopping the server."""

import signal

import grpc
import pytest
from raw_client import TIMEOUT, Client, read_table
from serving import ADMIN_KEY, ENDLESS_ROWS, eventually


def start(server, sql):
    stream = server.admin.open(sql.encode())
    return next(stream), stream


def terminate(server):
    def turned_away():
        client = Client.connect(server.address, ADMIN_KEY)
        with client.channel:
            try:
                client.get(b"SELECT 1")
            except grpc.RpcError as error:
                return error.code() == grpc.StatusCode.UNAVAILABLE
        return False

    server.process.terminate()
    eventually(turned_away, "the server to refuse new clients")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_an_idle_client_does_not_keep_the_server(project, stop):
    with project.serve("--drain-timeout", "3600") as server, server.adbc() as connection:
        with connection.cursor() as cursor:
            cursor.execute("CREATE TABLE t AS SELECT 1 AS n")
        server.process.send_signal(stop)
        assert server.process.wait(TIMEOUT) == 0
    assert project.sql("FROM t") == "n\n1\n"


def test_a_running_query_is_finished(project):
    with project.serve("--drain-timeout", "3600") as server:
        # More than the buffers between the two ends hold.
        schema, stream = start(server, "FROM range(8000000)")
        terminate(server)
        assert server.process.poll() is None
        assert read_table([schema, *stream]).num_rows == 8000000
        server.admin.channel.close()
        assert server.process.wait(TIMEOUT) == 0


def test_the_drain_has_an_end_and_a_cut_result_is_an_error(project):
    with project.serve("--drain-timeout", "1") as server:
        _, stream = start(server, ENDLESS_ROWS)
        server.process.terminate()
        assert server.process.wait(TIMEOUT) == 0
        with pytest.raises(grpc.RpcError):
            list(stream)


def test_a_second_signal_ends_the_drain(project):
    with project.serve("--drain-timeout", "3600") as server:
        _, stream = start(server, ENDLESS_ROWS)
        terminate(server)
        server.process.terminate()
        server.process.wait(TIMEOUT)
        with pytest.raises(grpc.RpcError):
            list(stream)


def test_a_port_in_use_is_an_error_and_costs_no_admin_key(shop, project):
    ran = project.run("serve", "--flight", shop.address, status=1)
    assert shop.address in ran.stderr
    assert "admin key" not in ran.stderr
    with project.serve(admin_key=None) as server:
        assert "admin key (shown once)" in server.log.read_text()


def test_the_default_address_is_loopback(project):
    assert "127.0.0.1:50051" in project.run("serve", "--help").stdout
