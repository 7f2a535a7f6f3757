import json
import signal
import stat
import threading
import tracemalloc

import pytest
import requests
from werkzeug import Request, Response
from werkzeug.serving import make_server

from errmgr.client import sender
from errmgr.client.spool import Spool
from tests.support.servers import eventually


class Proxy:
    """Stands before the real server. `answer` may reply to a request in its place."""

    def __init__(self, server):
        self.server = server
        self.answer = lambda request: None
        self.seen = []
        self.passed = []

    @Request.application
    def __call__(self, request):
        self.seen.append(request.path)
        if reply := self.answer(request):
            return reply
        self.passed.append((request.path, request.data))
        with requests.Session() as http:
            http.trust_env = False
            headers = {"Authorization": request.headers["Authorization"]}
            reply = http.post(self.server.url + request.path, request.data, headers=headers)
        return Response(reply.content, reply.status_code)

    @property
    def event_ids(self):
        return [json.loads(line)["eventId"] for _, body in self.passed for line in body.splitlines()]


@pytest.fixture
def proxy(flow):
    proxy = Proxy(flow.server)
    with make_server("127.0.0.1", 0, proxy, threaded=True) as server:
        proxy.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield proxy
        server.shutdown()


def report(client, flow, count, **record):
    step = client.step(flow.name, "import")
    for number in range(count):
        step.error({"id": number, **record}, "It failed")


def test_events_go_out_without_a_flush(flow):
    report(flow.client, flow, 3)
    assert eventually(lambda: len(flow.stored()) == 3)


def test_events_and_a_completion_wait_in_private_files_until_the_server_is_back(product, make_flow, caplog):
    flow = make_flow(product)
    flow.step.error({"id": 1}, "Old")
    assert flow.client.flush()
    product.processes[0].kill()
    product.processes[0].wait()
    with flow.client.run(flow.name, complete=["import"]) as run:
        run.step("import").error({"id": 2}, "New")
    eventually(lambda: "cannot be reached" in caplog.text)
    assert not flow.client.flush(0.1)
    folder = flow.client.spool_folder
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    product.serve()
    assert flow.keys() == ["2"]
    assert list(folder.iterdir()) == []


def test_exit_sends_what_is_left(flow):
    flow.client.close()
    done = flow.script("with step.record({'id': 1}): raise ValueError('Fatal')")
    assert done.returncode == 1
    assert [error["message"] for error in flow.stored()] == ["Fatal"]


def test_events_of_a_killed_process_are_sent_once_by_later_ones(flow, proxy):
    proxy.answer = lambda _: Response(status=502)
    source = "for n in range(300): step.error({'id': n, 'text': 'x' * 20_000}, 'Bad')\nos.kill(os.getpid(), 9)"
    assert flow.script(source, ERRMGR_URL=proxy.url).returncode == -signal.SIGKILL
    proxy.answer = lambda _: None
    later = [flow.connect(proxy.url) for _ in range(3)]
    assert all(client.flush() for client in later)
    assert len(proxy.event_ids) == len(set(proxy.event_ids)) == len(flow.stored()) == 300


def test_wrong_token_keeps_events_for_a_process_with_the_right_one(flow):
    flow.client.close()
    done = flow.script("step.error({'id': 1}, 'Bad')", ERRMGR_TOKEN="wrong", PATIENCE="1")
    assert done.returncode == 0 and "Unsent events wait in" in done.stderr
    assert flow.stored() == []
    assert flow.keys() == ["1"]


def test_forked_processes_send_their_own_events_and_none_twice(flow, proxy):
    source = """
        import multiprocessing
        def fail(number):
            step.error({'id': number}, 'Bad')
        fail(0)
        if (pid := os.fork()) == 0:
            fail(1)
            os._exit(0)
        os.waitpid(pid, 0)
        with multiprocessing.get_context('fork').Pool(2) as pool:
            pool.map(fail, range(2, 40))
        fail(40)
    """
    assert flow.script(source, ERRMGR_URL=proxy.url).stderr == ""
    assert len(proxy.event_ids) == len(set(proxy.event_ids)) == len(flow.stored()) == 41


def test_forked_process_ends_neither_its_parents_transaction_nor_its_run(flow):
    source = """
        step.error({'id': 1}, 'Old')
        with client.run(FLOW, complete=['import']) as run, client.transaction():
            run.step('import').success({'id': 1})
            if pid := os.fork():
                os.waitpid(pid, 0)
                raise RuntimeError('The parent rolls back')
    """
    assert "The parent rolls back" in flow.script(source).stderr
    assert flow.keys() == ["1"]


def test_run_is_not_completed_while_another_process_holds_earlier_events(flow):
    flow.step.error({"id": 1}, "Old")
    other = Spool(flow.server.url, flow.folder / "spool")
    with flow.client.run(flow.name, complete=["import"]):
        other.append(json.dumps({"flow": flow.name, "step": "import", "message": "", "traceKey": "2"}).encode() + b"\n")
    flow.step.error({"id": 3}, "Later")
    eventually(lambda: flow.stored(traceKey="3"))
    assert len(flow.stored(traceKey="1")) == 1
    other.seal()
    assert flow.keys() == ["2", "3"]


def test_batch_is_split_on_413_and_an_event_that_never_fits_is_kept_aside(flow, proxy, caplog):
    proxy.answer = lambda request: Response("Too large", 413) if len(request.data) > 2000 else None
    client = flow.connect(proxy.url)
    client.step(flow.name, "import").error({"id": "huge", "text": "x" * 3000}, "Bad")
    report(client, flow, 40)
    assert client.flush()
    assert len(flow.stored()) == 40
    [kept] = client.spool_folder.iterdir()
    assert json.loads(kept.read_bytes())["record"]["id"] == "huge" and str(kept) in caplog.text


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured_even_by_a_flush(flow, proxy, status):
    proxy.answer = lambda _: Response(status=status, headers={"Retry-After": "600"})
    client = flow.connect(proxy.url)
    report(client, flow, 1)
    eventually(lambda: proxy.seen)
    assert not client.flush(0.5)
    assert len(proxy.seen) == 1


@pytest.mark.parametrize(
    "reply", [Response("{}", 403), Response("<p>Sign in</p>"), Response("{}"), Response(status=302), Response("", 500)]
)
def test_events_are_kept_unless_the_server_gives_a_receipt(flow, proxy, reply, caplog):
    proxy.answer = lambda _: reply
    client = flow.connect(proxy.url)
    report(client, flow, 2)
    eventually(lambda: "to be sent later" in caplog.text)
    proxy.answer = lambda _: None
    assert client.flush()
    assert len(flow.stored()) == 2


def test_rejected_event_is_logged_and_holds_up_no_other(flow, caplog):
    flow.step.error({"id": 1}, "Bad", child_index=-1)
    flow.step.error({"id": 2}, "Bad")
    assert flow.keys() == ["2"]
    assert "childIndex" in caplog.text


def test_memory_stays_bounded_while_the_server_is_away(flow, proxy):
    proxy.answer = lambda _: Response(status=503, headers={"Retry-After": "600"})
    client = flow.connect(proxy.url)
    step = client.step(flow.name, "import")
    tracemalloc.start()
    with client.transaction():
        for number in range(4000):
            step.success({"id": number, "text": "x" * 10_000})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15e6 < 40e6 < sum(path.stat().st_size for path in client.spool_folder.iterdir())


def test_spool_that_cannot_be_written_falls_back_to_memory_and_says_what_it_drops(flow, proxy, caplog, monkeypatch):
    (flow.folder / "file").touch()
    monkeypatch.setattr(sender, "MEMORY_BYTES", 2500)
    proxy.answer = lambda _: Response(status=502)
    client = flow.connect(proxy.url, spool_dir=flow.folder / "file")
    report(client, flow, 5, text="x" * 1000)
    proxy.answer = lambda _: None
    assert client.flush()
    client.close()
    assert len(flow.stored()) == 2
    assert "3 events are lost" in caplog.text


def test_folder_that_others_can_open_is_not_used(flow, caplog):
    flow.client.spool_folder.chmod(0o755)
    flow.step.error({"id": 1}, "Bad")
    assert list(flow.client.spool_folder.iterdir()) == []
    assert flow.keys() == ["1"]
    assert "only this user can open" in caplog.text
