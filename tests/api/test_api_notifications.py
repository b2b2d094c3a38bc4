"""Who is told of a failed pipeline, and what: by email to Mailpit, and by webhook."""

import pytest
from api_receivers import SMTP_PASSWORD, dead_port
from api_server import FAILING, HOST, eventually, statuses

RECIPIENTS = ["ann@example.com", "bob@example.com"]


@pytest.fixture
def configure(project, mailbox, webhook):
    def configure(**changes):
        settings = {"smtp": mailbox.settings, "recipients": RECIPIENTS, "webhook": webhook.url} | changes
        project.write({"lineal.yaml": {"notifications": {key: own for key, own in settings.items() if own}}})

    configure()
    return configure


pytestmark = pytest.mark.usefixtures("configure")


def quoting(text: str) -> dict:
    """A step whose error quotes the text."""
    return {"compute": f"SELECT CAST(word AS INT) AS n FROM (VALUES ('{text}')) AS words (word)"}


def notified(admin, run: dict) -> dict:
    """The run, once nothing more is to be sent for it."""
    path = f"/runs/{run['run_id']}"
    eventually(lambda: admin.get(path)["notification"] not in ("due", "sending"), "the notification")
    return admin.get(path)


def test_a_failure_sends_one_email_and_one_webhook(server, project, admin, mailbox, webhook, name):
    steps = {
        "blocked": {"compute": "SELECT 1 AS late", "after": "culprit"},
        "fine": {"compute": "SELECT 'from-the-context' AS made"},
        "culprit": FAILING | {"after": "fine", "retries": 2, "retry_delay": "10 milliseconds"},
    }
    project.pipeline(name, steps, id=41, params={"word": {"type": "string", "default": "from-the-default"}})
    run = notified(admin, admin.run(name, word="from-the-caller"))
    assert statuses(run) == {"blocked": "failed", "fine": "success", "culprit": "failed"}
    assert run["notification"] == "sent"

    [mail], [notice] = mailbox.mails(), webhook.notices
    link = f"{server.url}/data-architect/pipelines/41?run_id={run['run_id']}"
    assert "exactly one row" in notice["message"]
    assert notice == {
        "event": "pipeline_failed",
        "pipeline": name,
        "pipeline_id": 41,
        "run_id": run["run_id"],
        "trigger": "api",
        "step": "culprit",
        "message": notice["message"],
        "link": link,
    }
    assert (mail.sender, mail.recipients) == ("lineal@example.com", RECIPIENTS)
    assert mail.subject == f"Pipeline {name} failed (run {run['run_id']})"
    for expected in ["Trigger: api", "First failed step: culprit", "exactly one row", link]:
        assert expected in mail.text
    assert "from-the" not in mail.text + notice["message"]


def test_two_failed_steps_send_one_for_the_first(project, admin, mailbox, webhook, name):
    slow = {"compute": "SELECT value AS other FROM range(2)", "after": "wait"}
    gate = project.gate(name)
    project.pipeline(name, {"wait": gate.step, "second": slow, "first": FAILING})
    run = admin.start(name)
    eventually(lambda: statuses(admin.get(f"/runs/{run}"))["first"] == "failed", "the first failure")
    assert webhook.notices == []
    gate.open()
    assert statuses(notified(admin, admin.ended(run)))["second"] == "failed"
    assert [notice["step"] for notice in webhook.notices] == ["first"]
    assert len(mailbox.mails()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "password=hunter22",
        "PWD: hunter22",
        "access_token=hunter22",
        "X-API-Key: hunter22",
        "Authorization: Bearer hunter22",
        "Authorization: Basic hunter22",
        '{"password": "so hunter22"}',
        "postgresql://etl:hunter22@db.invalid/shop",
    ],
)
def test_what_looks_like_a_secret_is_masked(project, admin, mailbox, webhook, name, text):
    project.pipeline(name, {"leak": quoting(text)})
    notified(admin, admin.run(name))
    [mail], [notice] = mailbox.mails(), webhook.notices
    for message in (mail.text, notice["message"]):
        assert "***" in message
        assert "hunter22" not in message


def test_a_long_message_is_cut_to_1000_characters(project, admin, mailbox, webhook, name):
    project.pipeline(name, {"wordy": quoting("ü" * 3000)})
    assert len(notified(admin, admin.run(name))["error"]) > 1000
    [mail], [notice] = mailbox.mails(), webhook.notices
    assert len(notice["message"]) == 1000
    assert 0 < mail.text.count("ü") < 1000
    assert notice["link"] in mail.text


def test_only_a_failed_pipeline_sends_anything(project, admin, mailbox, webhook, name):
    unchosen = {"compute": "SELECT 1 AS n", "after": {"step": "choose", "branch": 2}}
    project.pipeline(name, {"choose": {"compute": "SELECT 1 AS branch"}, "unchosen": unchosen})
    project.pipeline(f"{name}_held", {"wait": project.gate(name).step})
    project.write({f"transforms/{name}.sql": "SELECT CAST(period AS INT) AS n FROM orders"})
    runs = [
        admin.run(name),
        admin.cancel(admin.start(f"{name}_held")),
        admin.post(f"/transforms/{name}/run", expect=422),
    ]
    assert [run["status"] for run in runs] == ["success", "cancelled", "failed"]
    assert statuses(runs[0])["unchosen"] == "skipped"
    assert [notified(admin, run)["notification"] for run in runs] == [None] * 3
    assert (mailbox.mails(), webhook.notices) == ([], [])


def test_a_run_from_the_command_line_sends_one_too(project, admin, configure, mailbox, webhook, name):
    configure(base_url="https://bi.example.com/")
    project.pipeline(name, {"only": FAILING})
    project.run("run", name, status=1)
    [run] = admin.get(f"/pipelines/{name}/runs")["items"]
    notified(admin, run)
    assert [(notice["trigger"], notice["run_id"]) for notice in webhook.notices] == [("manual", run["run_id"])]
    assert "\nhttps://bi.example.com/data-architect/pipelines/" in mailbox.mails()[0].text


def test_a_retry_that_fails_is_a_new_failure(project, admin, webhook, name):
    project.pipeline(name, {"only": FAILING})
    first = notified(admin, admin.run(name))["run_id"]
    second = notified(admin, admin.post(f"/pipelines/{name}/run-history/{first}/retry", {"confirm": True}))["run_id"]
    assert [notice["run_id"] for notice in webhook.notices] == [first, second]


def test_by_default_the_admins_are_told(server, project, admin, configure, mailbox, name):
    configure(recipients=None)
    server.user("root@example.com", "admin")
    server.user("analyst@example.com", "analyst")
    project.pipeline(name, {"only": FAILING})
    notified(admin, admin.run(name))
    assert [mail.recipients for mail in mailbox.mails()] == [["root@example.com"]]


def test_an_admin_changes_the_recipients_and_turns_it_off(project, admin, mailbox, webhook, name):
    smtp = "".join(f"    {key}: {value}\n" for key, value in mailbox.settings.items())
    settings = f"# Ours.\nnotifications:\n  # The relay.\n  smtp:\n{smtp}  webhook: {webhook.url}  # The chat.\n"
    project.write({"lineal.yaml": settings})
    project.pipeline(name, {"only": FAILING})

    changed = admin.put("/notification/1", {"recipients": ["cleo@example.com"]})
    expected = {"id": 1, "name": "pipeline_failed", "active": True, "email": True, "webhook": True}
    assert changed == admin.get("/notification/1") == expected | {"recipients": ["cleo@example.com"]}
    notified(admin, admin.run(name))
    assert [mail.recipients for mail in mailbox.mails()] == [["cleo@example.com"]]

    assert admin.put("/notification/1", {"active": False}) == changed | {"active": False}
    assert notified(admin, admin.run(name))["notification"] is None
    assert (len(mailbox.mails()), len(webhook.notices)) == (1, 1)
    assert project.read("lineal.yaml").startswith(settings)
    assert admin.put("/notification/1", {"active": True, "recipients": []}) == expected | {"recipients": None}


@pytest.mark.parametrize("address", ["nobody", "a@example.com\r\nBcc: b@example.com", "${env:HOME}@example.com"])
def test_a_bad_recipient_is_refused(admin, address):
    assert list(admin.put("/notification/1", {"recipients": [address]}, 400)["errors"]) == ["recipients"]
    assert admin.get("/notification/1")["recipients"] == RECIPIENTS


def test_there_is_no_other_notification(admin):
    admin.put("/notification/2", {"active": False}, 404)


def test_a_dead_mail_server_harms_neither_the_run_nor_the_webhook(project, admin, configure, mailbox, webhook, name):
    project.pipeline(name, {"only": FAILING})
    with dead_port() as port:
        configure(smtp=mailbox.settings | {"url": f"smtp://{HOST}:{port}"})
        run = notified(admin, admin.run(name))
    assert "exactly one row" in run["error"]
    assert "not notified" in run["notification"]
    assert len(webhook.notices) == 1


def test_a_refusing_webhook_is_called_once_and_its_url_is_not_shown(server, project, admin, mailbox, webhook, name):
    webhook.status = 503
    project.pipeline(name, {"only": FAILING})
    reply = admin.run(name)
    run = notified(admin, reply)
    assert "503" in run["notification"]
    assert "s3cret-path" not in f"{reply}{run}{server.log.read_text()}"
    assert (len(mailbox.mails()), len(webhook.notices)) == (1, 1)


def test_the_mail_password_may_come_from_the_vault(project, admin, configure, mailbox, name):
    configure(smtp=mailbox.settings | {"password": "${vault:smtp}"})
    project.pipeline(name, {"only": FAILING})
    project.run("vault", "set", "smtp", stdin="not-the-password")
    refused = notified(admin, admin.run(name))["notification"]
    assert "not notified" in refused
    assert "not-the-password" not in refused
    project.run("vault", "set", "smtp", stdin=SMTP_PASSWORD)
    assert notified(admin, admin.run(name))["notification"] == "sent"
    assert len(mailbox.mails()) == 1
