from errmgr.services import key_impact, tokens
from tests.support.api import error

BY_REF = {"export": {"traceKeyTemplate": "label"}}


def test_impact_counts_blanks_shared_keys_and_duplicates_and_stores_nothing(api):
    records = [{"label": "A", "city": "Bonn"}, {"label": "A", "city": "Ulm"}, {"city": "Kiel"}]
    api.send(*(error(record=record, runId="1") for record in records))
    impact = api.post("/trace-keys/impact", {"flow": "shop", "settings": BY_REF})
    [step] = impact["steps"]
    assert (step["blank"], step["blankBefore"], step["sharedKeys"][0]["differIn"]) == (1, 3, ["city"])
    assert (impact["open"], impact["examined"], impact["duplicates"]) == (3, 3, 1)
    assert api.open_keys() == [None] * 3


def test_impact_shows_a_childs_key_that_stands_alone(api):
    api.send(*(error(record={"to": to, "lines": [{"tag": "X"}]}, childIndex=0, runId="1") for to in ("Bonn", "Ulm")))
    settings = {"steps": {"import": {"oneToMany": True, "pathToMany": "lines", "traceKeyTemplate": "tag"}}}
    impact = api.post("/trace-keys/impact", {"flow": "shop", "settings": settings})
    [step] = impact["steps"]
    assert (step["matrixRow"], step["sharedKeys"][0]["childAlone"], impact["duplicates"]) == (4, True, 0)


def test_full_count_of_duplicates_is_what_the_job_resolves(api, monkeypatch):
    monkeypatch.setattr(key_impact, "OPEN_SAMPLE", 6)
    api.send(*(error(at=number, record={"label": f"L{number % 4}"}) for number in range(20)))
    api.post("/errors/resolve", {"ids": [api.errors()[0]["id"]]})
    quick = api.post("/trace-keys/impact", {"flow": "shop", "settings": BY_REF})
    full = api.post("/trace-keys/impact", {"flow": "shop", "settings": BY_REF, "countAll": True})
    assert (quick["examined"], quick["duplicates"], full["examined"], full["duplicates"]) == (6, 3, 19, 16)
    api.configure(**BY_REF)
    api.work()
    assert api.get("/rekeys", flow="shop")["rekeys"][0]["resolved"] == 16


def test_health_finds_blank_keys_and_its_suggestion_mends_them(api):
    stock = [{"sku": f"S{n // 2}", "warehouse": "AB"[n % 2], "quantity": n} for n in range(30)]
    api.send(*(error(at=run, flow="a/b", record=record, runId=run) for run in (1, 2) for record in stock))
    health = api.get("/trace-keys/health", flow="a/b", step="import")
    assert (health["blankShare"], health["runs"], health["suggestion"]["fields"]) == (1, 2, ["sku", "warehouse"])
    api.configure("a/b", export={"traceKeyTemplate": health["suggestion"]["template"]})
    assert api.get("/trace-keys/health", flow="a/b", step="import")["outdated"] == 60
    api.work()
    health = api.get("/trace-keys/health", flow="a/b", step="import")
    assert [health[name] for name in ("blank", "shared", "changing", "outdated", "suggestion")] == [0, 0, 0, 0, None]
    assert len(api.errors()) == 30


def test_health_suggests_a_child_template_but_not_to_an_integration_app(api):
    steps = {"import": {"oneToMany": True, "pathToMany": "parcels"}}
    api.configure(steps=steps)
    record = {"id": 1, "parcels": [{"colour": "red", "weight": 1}, {"colour": "blue", "weight": 2}]}
    api.send(error(record=record, childIndex=0))
    assert api.get("/trace-keys/health", flow="shop", step="import")["childSuggestion"]["fields"] == ["colour"]
    api.configure(steps=steps, kind="integrationApp")
    assert api.get("/trace-keys/health", flow="shop", step="import")["childSuggestion"] is None


def test_only_admins_see_more_of_a_url_than_its_host(api):
    hook, broker = "https://u:s3cret@hooks.example/s3cret?s3cret", "redis://:s3cret@queue.example/0"
    api.configure(steps={"a": {"retry": {"webhook": hook}}, "b": {"retry": {"celeryTask": "t", "broker": broker}}})
    viewer = tokens.create_token(api.ctx, "viewer", "wall", "tests")[1]
    assert api.get("/flows/shop")["steps"]["a"]["retry"]["webhook"] == hook
    assert api.get("/flows/shop", token=viewer)["steps"]["a"]["retry"]["webhook"] == "hooks.example/…"
    for path in ("/flows/shop", "/actions"):
        assert "s3cret" not in str(api.get(path, token=viewer))


def test_if_match_keeps_a_newer_change_from_being_overwritten(api):
    read = {"If-Match": api.request("PUT", "/flows/shop", {}).headers["ETag"]}
    assert api.request("PUT", "/flows/shop", BY_REF, headers=read).status_code == 200
    assert api.request("PUT", "/flows/shop", {}, headers=read).status_code == 412


def test_bad_input_is_refused_with_its_cause(api):
    api.send(error(1))
    assert api.request("GET", "/trace-keys/health", flow="shop").json["message"] == "step: is required"
    assert api.request("GET", "/trace-keys/health", flow="shop", step="other").status_code == 404
    assert api.request("GET", "/rekeys", flow="other").status_code == 404
    assert api.request("PUT", "/flows/shop", {}, rekey="maybe").json["message"].startswith("rekey:")
    broken = {"flow": "shop", "settings": {"export": {"traceKeyTemplate": "{{"}}}
    assert api.request("POST", "/trace-keys/impact", broken).json["message"].startswith("export.traceKeyTemplate:")
