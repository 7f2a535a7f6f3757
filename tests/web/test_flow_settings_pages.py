import json

import pytest
from playwright.sync_api import expect

from tests.support.api import error
from tests.support.browser import MARKUP, PHONE, assert_accessible

TEMPLATE = "Override trace key template"
CHILD_TEMPLATE = "Override child record trace key template"


def stock(flow):
    records = [{"sku": f"S{n // 2}", "warehouse": "AB"[n % 2], "quantity": n} for n in range(24)]
    return [error(flow=flow, record=record, runId=run) for run in (1, 2) for record in records]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_new_flow_gets_a_step_with_a_child_template_and_retries(page, site, flow):
    page.goto("/flow/settings")
    press(page, "New flow")
    page.get_by_label("Name").fill(f"{flow}/orders")
    page.keyboard.press("Enter")
    page.get_by_label("Record as JSON").fill(json.dumps({"Order Ref": MARKUP, "lines": [{"tag": "X"}, {}]}))
    page.get_by_label("Add a step").fill("lines")
    page.keyboard.press("Enter")
    step, export = page.get_by_role("region", name="Step lines"), page.get_by_role("region", name="Export")
    step.get_by_label("One-to-many").check()
    step.get_by_label("Path to many").fill("lines")
    step.get_by_label(CHILD_TEMPLATE).fill("{{tag")
    expect(step.get_by_role("status")).to_contain_text("Line 1, column")
    step.get_by_label(CHILD_TEMPLATE).fill("{{tag}}")
    expect(step.locator("summary code:visible")).to_have_text("<default record> - <child>")

    export.get_by_text("Insert field").focus()
    for key in ("Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_label(TEMPLATE)).to_have_value("{{record.[Order Ref]}}")
    expect(step.locator(".key").first).to_have_text(f"{MARKUP} - X")
    step.locator(".matrix summary").click()
    expect(step.locator("tr[aria-current=true]")).to_contain_text("<record> - <child>")
    step.get_by_label("Deliver retries").select_option("pull")
    step.get_by_label("Retries a second").fill("2.5")
    assert_accessible(page)
    press(page, "Save settings")
    expect(page.get_by_text("Settings saved.")).to_be_visible()
    assert site.api("GET", f"/flows/{flow}/orders")["steps"]["lines"] == {
        "oneToMany": True,
        "pathToMany": "lines",
        "traceKeyTemplate": "{{tag}}",
        "retry": {"pull": True, "ratePerSecond": 2.5},
    }


def test_review_warns_of_shared_keys_before_anything_is_saved(visit, site, flow):
    site.send(*stock(flow))
    page = visit(viewport=PHONE, color_scheme="dark")
    page.goto(f"/flow/settings?flow={flow}")
    page.get_by_label(TEMPLATE).fill("sku")
    expect(page.locator(".trial .key")).to_have_text("S11")
    press(page, "Save settings")
    expect(page.locator("#review")).to_contain_text("Different records would share a key")
    expect(page.locator("#duplicates")).to_contain_text("36 of 48 open errors")
    assert_accessible(page)
    assert site.api("GET", f"/flows/{flow}")["export"]["traceKeyTemplate"] is None

    page.get_by_label("Kind").select_option("integrationApp")
    expect(page.get_by_label(TEMPLATE)).to_be_hidden()
    expect(page.locator("#review")).to_have_count(0)


def test_suggestion_is_applied_rekeys_and_is_undone(page, site, flow):
    site.send(*stock(flow))
    page.goto(f"/flow/keys?flow={flow}")
    expect(page.get_by_role("link", name="Blank keys")).to_contain_text("100%")
    assert_accessible(page)
    page.get_by_role("link", name="Review and apply").click()
    expect(page.locator("#duplicates")).to_contain_text("24 of 48 open errors")
    press(page, "Save and apply")
    expect(page.locator(".rekey")).to_contain_text("Done 48 errors re-keyed, 24 resolved")
    assert site.total(flow=flow) == 24
    press(page, "Undo")
    page.locator("#confirm [value=yes]").click()
    expect(page.locator(".rekey")).to_contain_text("Undone")
    expect(page.get_by_label(TEMPLATE)).to_have_value("")
    assert site.total(flow=flow, traceKey="") == 48


def save(admin, api, version=None, **fields):
    version = version or api.request("GET", "/flows/shop").headers["ETag"].strip('"')
    form = {"version": version, "kind": "custom", "autoResolve": "on", "steps": '["import"]', "intent": "save"}
    return admin.post("/flow/settings?flow=shop", **form | fields)


def test_saving_keeps_what_the_form_does_not_show(api, visitor):
    api.configure(itemEvents=True, export={"dataSet": "'Budget'"}, steps={"import": {}, "other": {"oneToMany": True}})
    expected = api.get("/flows/shop")
    expected["export"]["application"] = "Shopify"
    assert save(visitor(), api, application="Shopify").status_code == 303
    assert api.get("/flows/shop") == expected


def test_newer_change_is_shown_and_merged_but_not_overwritten(api, visitor):
    version = api.request("PUT", "/flows/shop", {"steps": {"import": {}}}).headers["ETag"].strip('"')
    theirs = api.configure(export={"recordType": "invoice"}, steps={"import": {}})
    reply = save(visitor(), api, version, application="Shopify")
    assert reply.status_code == 409
    assert all(text in reply.text for text in ("export.recordType", 'value="invoice"', 'value="Shopify"'))
    assert api.get("/flows/shop") == theirs


def test_review_of_other_settings_confirms_nothing(api, visitor):
    api.send(error(1))
    assert "Review the new keys" in save(visitor(), api, template="id", intent="confirm", reviewed="other").text
    assert api.get("/flows/shop")["export"]["traceKeyTemplate"] is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"template": "{{nope id}}"}, "export.traceKeyTemplate"),
        ({"0.retry": "webhook"}, "steps.import.retry.webhook: is empty"),
        ({"0.retry": "pull", "0.concurrency": "many"}, "concurrency"),
        ({"intent": "add-step", "newStep": "import"}, "already"),
    ],
)
def test_refused_form_names_the_cause_and_keeps_what_was_typed(api, visitor, fields, cause):
    api.configure(steps={"import": {}})
    reply = save(visitor(), api, application="Typed", **fields)
    assert (reply.status_code, cause in reply.text, 'value="Typed"' in reply.text) == (422, True, True)


def test_operator_can_look_but_not_save_or_see_secrets(api, visitor):
    api.configure(steps={"import": {"retry": {"webhook": "https://hooks.example/s3cret"}}})
    operator = visitor("operator")
    text = operator.get("/flow/settings", flow="shop").text
    assert ("hooks.example" in text, "s3cret" in text) == (True, False)
    assert "No records to judge yet" in operator.get("/flow/keys", flow="shop").text
    assert save(operator, api).status_code == 403
