"""How the web page is served. What it does in a browser is tested in web/."""

import re

import pytest
from api_server import ADMIN_KEY, TIMEOUT

BASE = "/data-architect/"
POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self' 'nonce-NONCE'",
    "img-src": "'self' data: blob:",
    "connect-src": "'self'",
    "base-uri": "'none'",
    "form-action": "'none'",
    "frame-ancestors": "'none'",
}
HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def fetch(server, path: str, method: str = "GET", **options):
    return server.session.request(method, server.url + path, allow_redirects=False, timeout=TIMEOUT, **options)


def nonce(reply) -> str:
    return re.search(r"'nonce-([0-9a-f]{32})'", reply.headers["Content-Security-Policy"])[1]


def without_nonce(reply) -> str:
    return reply.text.replace(nonce(reply), "NONCE")


def test_the_server_says_where_the_page_is(server):
    assert f"the web page is at {server.url}{BASE}\n" in server.log.read_text()


@pytest.mark.parametrize("path", ["/", "/data-architect"])
def test_the_root_leads_to_the_page(server, path):
    reply = fetch(server, path)
    assert (reply.status_code, reply.headers["Location"]) == (307, BASE)


@pytest.mark.parametrize(
    "path", ["", "pipelines/7/history?run_id=3", "schema/orders.js", "%3Cscript%3E?a=%3Cb%3E", "..%2Flineal.yaml"]
)
def test_each_address_gets_the_same_page_under_a_strict_policy(server, path):
    reply = fetch(server, BASE + path)
    assert reply.status_code == 200
    assert {name: reply.headers[name] for name in HEADERS} == HEADERS
    policy = reply.headers["Content-Security-Policy"].replace(nonce(reply), "NONCE")
    assert dict(part.split(" ", 1) for part in policy.split("; ")) == POLICY
    assert without_nonce(reply) == without_nonce(fetch(server, BASE))


def test_each_reply_has_a_new_nonce_which_is_in_its_text(server):
    replies = [fetch(server, BASE) for _ in range(5)]
    assert len({nonce(reply) for reply in replies}) == 5
    for reply in replies:
        assert nonce(reply) in reply.text
        assert "__CSP_NONCE__" not in reply.text


@pytest.mark.parametrize("name", ["absent.js", "", "..%2Findex.html", "..%2F..%2Fin.csv"])
def test_an_unknown_asset_is_not_the_page(server, name):
    reply = fetch(server, f"{BASE}assets/{name}")
    assert (reply.status_code, reply.text) == (404, "")
    assert "immutable" not in reply.headers.get("Cache-Control", "")


def test_the_page_takes_no_other_routes_or_methods(server):
    assert fetch(server, "/api/absent").json()["code"] == "not_found"
    assert fetch(server, "/absent").status_code == 404
    assert fetch(server, BASE, "POST").status_code == 405
    assert fetch(server, BASE, "HEAD").status_code == 200


def test_no_other_site_can_act_with_a_sign_in(server, admin, name):
    password, origin = "a long enough password", {"Origin": "https://other.example"}
    admin.post("/users", {"name": name, "role": "reader", "password": password}, 201)
    sign_in = fetch(server, "/api/session", "POST", json={"username": name, "password": password}, headers=origin)
    token = sign_in.json()["id"]
    cookies = dict.fromkeys(["metabase.SESSION", "session", "X-API-Key"], token)
    replies = [
        sign_in,
        fetch(server, BASE, headers=origin),
        fetch(server, "/api/schema", headers=origin | {"X-API-Key": ADMIN_KEY}),
        fetch(server, "/api/sql", "OPTIONS", headers=origin | {"Access-Control-Request-Method": "POST"}),
        fetch(server, "/api/session", cookies=cookies),
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 405, 401]
    headers = {header.lower() for reply in replies for header in reply.headers}
    assert not [header for header in headers if header.startswith(("set-cookie", "access-control-"))]
