"""Sessions, users, keys and connections."""

import pytest
import yaml
from api_receivers import dead_port
from api_server import ADMIN_KEY, HOST

PASSWORD = "a long enough password"
SECRET = "plum-jam-1987"
SETTINGS = """# The project.
sources:
  numbers: {path: in.csv}  # From the shop.

connections:
  # Kept by hand.
  old: {type: postgres, url: "postgresql://etl@127.0.0.1:PORT/old", password: written-by-hand}

# The end.
"""


def log_in(server, name: str, password: str = PASSWORD, expect: int = 200):
    reply = server.anonymous.post("/session", {"username": name, "password": password}, expect)
    return server.client({"X-Metabase-Session": reply.get("id", "")})


@pytest.fixture
def user(admin, name):
    admin.post("/users", {"name": name, "role": "analyst", "grants": ["sales"], "password": PASSWORD}, 201)
    return name


@pytest.mark.parametrize("header", ["X-Metabase-Session: {}", "X-API-Key: {}", "Authorization: Bearer {}"])
def test_a_token_goes_in_any_header(server, user, header):
    name, value = header.format(log_in(server, user).headers["X-Metabase-Session"]).split(": ")
    assert server.client({name: value}).get("/session") == {"name": user, "role": "analyst", "grants": ["sales"]}


def test_logging_out_ends_only_that_session(server, user):
    first, second = log_in(server, user), log_in(server, user)
    first.delete("/session")
    first.get("/session", 401)
    second.get("/session")


def test_a_new_password_ends_the_sessions(server, admin, user):
    session = log_in(server, user)
    admin.put(f"/users/{user}", {"password": "another long password"})
    session.get("/session", 401)
    log_in(server, user, expect=401)
    log_in(server, user, "another long password").get("/session")


def test_a_wrong_name_looks_like_a_wrong_password(server, user):
    logins = [{"username": name, "password": "wrong"} for name in (user, "nobody")]
    assert server.anonymous.post("/session", logins[0], 401) == server.anonymous.post("/session", logins[1], 401)


def test_wrong_passwords_stop_logins(server, user):
    for _ in range(10):
        log_in(server, user, "wrong", 401)
    log_in(server, user, expect=429)


def test_a_key_in_the_query_or_a_cookie_is_not_taken(server):
    server.anonymous.get("/session", 401, api_key=ADMIN_KEY)
    server.client({"Cookie": f"metabase.SESSION={ADMIN_KEY}"}).get("/session", 401)


def test_the_life_of_a_user(server, admin, name):
    made = admin.post("/users", {"name": name, "role": "reader", "grants": ["sales", "hr"]}, 201)
    assert made == {"name": name, "role": "reader", "grants": ["hr", "sales"], "has_password": False, "keys": []}
    assert list(admin.post("/users", {"name": name, "role": "admin"}, 409)["errors"]) == ["name"]
    keys = [admin.post(f"/users/{name}/keys", expect=201)["key"] for _ in range(2)]
    first, second = (server.client({"X-API-Key": key}) for key in keys)

    changed = admin.put(f"/users/{name}", {"role": "analyst"})
    assert (changed["grants"], set(changed["keys"])) == (made["grants"], {key[:15] for key in keys})
    assert changed in admin.get("/users")
    assert first.get("/session")["role"] == "analyst"

    admin.delete(f"/keys/{keys[0][:15]}")
    admin.delete(f"/keys/{keys[0][:15]}", 404)
    first.get("/session", 401)
    second.get("/session")
    admin.delete(f"/users/{name}")
    second.get("/session", 401)
    admin.delete(f"/users/{name}", 404)


def test_a_refused_change_of_a_user_changes_nothing(admin, user):
    before = admin.get("/users")
    admin.put(f"/users/{user}", {"role": "admin", "grants": ["a.b.c.d"]}, 400)
    admin.put(f"/users/{user}", {"role": "admin", "password": ""}, 400)
    admin.post("/users", {"name": f"{user}_b", "role": "admin", "password": ""}, 400)
    admin.post("/users", {"name": "with blank", "role": "reader"}, 400)
    assert admin.get("/users") == before


@pytest.fixture
def port(project):
    """Where the connections lead, which are in a fresh lineal.yaml."""
    with dead_port() as port:
        project.write({"lineal.yaml": SETTINGS.replace("PORT", str(port))})
        yield port


def shown(admin, name: str) -> dict:
    return next(own["settings"] for own in admin.get("/connections") if own["name"] == name)


@pytest.mark.parametrize(
    "settings",
    [
        {"type": "postgres", "url": "postgresql://etl@{address}/shop", "password": SECRET},
        {"type": "postgres", "url": f"postgresql://etl:{SECRET}@{{address}}/shop"},
        {"type": "clickhouse", "url": f"http://{{address}}/?user=etl&password={SECRET}"},
        {"type": "s3", "url": "http://{address}", "bucket": "lake", "access_key": "etl", "secret_key": SECRET},
    ],
)
def test_a_secret_goes_to_the_vault_and_never_comes_back(server, project, admin, port, name, settings):
    settings = settings | {"url": settings["url"].format(address=f"{HOST}:{port}")}
    saved = admin.put(f"/connections/{name}", {"settings": settings})
    assert saved["settings"] == shown(admin, name) == yaml.safe_load(project.read("lineal.yaml"))["connections"][name]
    assert f"connection_{name}_" in project.run("vault", "list").stdout
    assert SECRET not in f"{saved}{server.log.read_text()}"
    assert not [path for path in project.root.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]
    admin.delete(f"/connections/{name}")
    assert f"connection_{name}_" not in project.run("vault", "list").stdout


def test_a_saved_connection_is_used_at_once(admin, port, name):
    settings = {"type": "postgres", "url": f"postgresql://etl:{SECRET}@{HOST}:{port}/shop"}
    admin.put(f"/connections/{name}", {"settings": settings})
    message = admin.post("/sql", {"sql": f"FROM {name}.public.orders"}, 422)["message"]
    assert "refused" in message
    assert SECRET not in message


def test_comments_and_other_settings_stay(project, admin, port):
    before = project.read("lineal.yaml")
    for database in ["first", "second"]:
        admin.put(
            "/connections/new", {"settings": {"type": "postgres", "url": f"postgresql://etl@{HOST}:{port}/{database}"}}
        )
        [added] = set(project.read("lineal.yaml").splitlines()) - set(before.splitlines())
        assert database in added
    admin.delete("/connections/new")
    assert project.read("lineal.yaml") == before
    admin.delete("/connections/new", 404)


def test_a_secret_in_the_file_is_hidden_and_can_be_kept(project, admin, port):
    settings = shown(admin, "old")
    assert (settings["password"], settings["url"]) == ("***", f"postgresql://etl@{HOST}:{port}/old")
    saved = admin.put("/connections/old", {"settings": settings | {"user": "loader"}})
    assert saved["settings"]["password"] == "${vault:connection_old_password}"
    assert "written-by-hand" not in project.read("lineal.yaml")
    assert "# Kept by hand." in project.read("lineal.yaml")


@pytest.mark.parametrize(
    ("name", "changes", "field"),
    [
        ("lineal", {}, "name"),
        ("a-b", {}, "name"),
        ("new", {"type": "absent"}, "settings"),
        ("new", {"pasword": SECRET}, "settings"),
        ("new", {"password": "***"}, "settings.password"),
        ("new", {"password": [SECRET]}, "settings.password"),
    ],
)
def test_a_bad_connection_is_refused(project, admin, port, name, changes, field):
    before, settings = project.read("lineal.yaml"), {"type": "postgres", "url": f"postgresql://etl@{HOST}:{port}/shop"}
    refusal = admin.put(f"/connections/{name}", {"settings": settings | changes}, 400)
    assert list(refusal["errors"]) == [field]
    assert SECRET not in str(refusal)
    assert project.read("lineal.yaml") == before
