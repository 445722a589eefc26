"""Addresses, credentials, TLS and proxies, and that no secret is ever shown."""

import hashlib
import hmac
import json
import re
import shlex
import subprocess
import sys
from base64 import b64encode
from urllib.parse import quote

import pytest

from hindsight.jobs.errors import InputError, SourceError
from hindsight.jobs.sources.prometheus.address import parse_address, stays_on_server
from hindsight.jobs.sources.prometheus.series import Selector
from support.outside import program
from support.prometheus import series, write_blocks
from support.proxy import Reply, refusal, running_proxy
from support.reading import T0_MS, read, reader_of, written
from support.servers import free_port, serving

UP = [series("up", 1, end=600, job="a")]
PASSWORD, BCRYPT = "U*U", "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW"
SECRET = "s3cr3t/+=&x"


@pytest.mark.parametrize(
    ("pasted", "base"),
    [
        ("localhost:9090", "http://localhost:9090"),
        ("[::1]:9090/", "http://[::1]:9090"),
        ("metrics.example.com", "https://metrics.example.com"),
        (" HTTP://host:9090/api/v1/ ", "http://host:9090"),
        ("http://host/prom/graph?g0.expr=up", "http://host/prom"),
        ("http://host/query/api/v1/query?query=up", "http://host/query"),
        ("https://host/select/0/prometheus/vmui/#/?g0.expr=up", "https://host/select/0/prometheus"),
        ("http://host:8481/select/0/vmui/#/", "http://host:8481/select/0/prometheus"),
        ("https://host/api/prom/push", "https://host/api/prom"),
        ("https://me:p%40ss@host/api/prom?key=1", "https://host/api/prom"),
    ],
)
def test_a_pasted_address_is_understood(pasted, base):
    assert parse_address(pasted).base == base


def test_amazons_address_names_its_region():
    address = parse_address("https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1")
    assert address.aws_region == "eu-west-1"


@pytest.mark.parametrize(
    "pasted",
    [
        "ftp://me:s3cr3t@host",
        "http://me:s3cr3t/x@host",
        "http://me:s3cr3t@host:x",
        "http://[s3cr3t",
    ],
)
def test_a_bad_address_is_refused_without_repeating_it(pasted):
    with pytest.raises(InputError, match="--prometheus") as raised:
        parse_address(pasted)
    assert "s3cr3t" not in str(raised.value)


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The settings that get into a real Prometheus with a prefix, mutual TLS and basic auth."""
    folder = tmp_path_factory.mktemp("guarded")
    for name in ("server", "client"):
        command = [program("openssl"), "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt"]
        command += ["ec_paramgen_curve:P-256", "-subj", f"/CN={name}", "-addext"]
        command += ["subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    tls = {"cert_file": "server.pem", "key_file": "server.key", "client_ca_file": "client.pem"}
    tls["client_auth_type"] = "RequireAndVerifyClientCert"
    web = {"tls_server_config": tls, "basic_auth_users": {"me": BCRYPT}}
    (folder / "web.yml").write_text(json.dumps(web))
    (folder / "prometheus.yml").touch()
    write_blocks(UP, folder)
    address = f"127.0.0.1:{free_port()}"
    command = [program("prometheus"), f"--config.file={folder}/prometheus.yml"]
    command += [f"--storage.tsdb.path={folder}/tsdb", "--storage.tsdb.retention.time=50y"]
    command += [f"--web.listen-address={address}", f"--web.config.file={folder}/web.yml"]
    url, cert = f"https://{address}/prom", (folder / "client.pem", folder / "client.key")
    access = {
        "verify": f"{folder}/server.pem",
        "cert": tuple(map(str, cert)),
        "auth": ("me", PASSWORD),
    }
    with serving(
        [*command, "--web.route-prefix=/prom"], f"{url}/-/ready", folder / "log", **access
    ):
        yield {
            "url": url,
            "ca_file": folder / "server.pem",
            "client_cert": cert[0],
            "client_key": cert[1],
            "username": "me",
            "password": PASSWORD,
        }


@pytest.mark.parametrize("transport", ["remote-read", "range"])
def test_prefix_mutual_tls_and_basic_auth_get_in(guarded, transport):
    assert read(**guarded, transport=transport) == written(UP)


def test_the_command_takes_credentials_from_the_address_or_the_environment(guarded, hindsight):
    tls = [
        f"--{k.replace('_', '-')}={guarded[k]}" for k in ("ca_file", "client_cert", "client_key")
    ]
    with_login = guarded["url"].replace("//", f"//me:{quote(PASSWORD)}@")
    login = {"HINDSIGHT_USERNAME": "me", "HINDSIGHT_PASSWORD": PASSWORD}
    for url, env in ((with_login, None), (guarded["url"], login)):
        output = hindsight("doctor", "--prometheus", url, *tls, env=env).output
        assert f"at {guarded['url']}." in output
        assert PASSWORD not in output


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        ({"ca_file": None}, "--ca-file"),
        ({"client_cert": None, "client_key": None}, "--client-cert"),
        ({"password": "wrong"}, "401.*--password"),
    ],
)
def test_what_keeps_us_out_is_named(guarded, change, cure):
    with pytest.raises(SourceError, match=cure) as raised:
        read(**guarded | change)
    assert type(raised.value) is SourceError


def test_a_wrong_prefix_or_scheme_is_named(guarded, proxy):
    with pytest.raises(SourceError, match=r"404.*path"):
        read(**guarded | {"url": guarded["url"].removesuffix("/prom")})
    with pytest.raises(SourceError, match="https://"):
        read(guarded["url"].replace("https", "http"))
    with pytest.raises(SourceError, match="with http://"):
        read(proxy.url.replace("http", "https"))


def test_skipping_verification_works_and_warns(guarded, hindsight):
    flags = [
        f"--{k.replace('_', '-')}={v}" for k, v in guarded.items() if k not in ("url", "ca_file")
    ]
    result = hindsight("doctor", "--prometheus", guarded["url"], "--insecure-skip-verify", *flags)
    assert result.stderr.count("certificate is not checked") == 1


def test_unusable_tls_files_are_bad_input(guarded, tmp_path):
    with pytest.raises(InputError, match=r"--ca-file .*No such file"):
        read(**guarded | {"ca_file": tmp_path / "absent"})
    with pytest.raises(InputError, match="--client-key"):
        read(**guarded | {"client_cert": guarded["ca_file"]})


def test_tenant_headers_and_parameters_go_with_every_request(proxy):
    url = f"{proxy.url}/?extra_label=a%3Db"
    assert read(url, tenant="a|b", header=("X-Key: one: two",), token="abc") == proxy.whole
    names = ("X-Scope-OrgID", "THANOS-TENANT", "X-Key", "Authorization", "Accept-Encoding")
    sent = {(*map(r.headers.get, names), *r.form["extra_label"]) for r in proxy.requests}
    assert sent == {("a|b", "a|b", "one: two", "Bearer abc", "identity", "a=b")}


def demanding(authorization):
    return lambda r, forward: (
        forward() if r.headers["Authorization"] == authorization else Reply(401)
    )


def test_a_token_file_is_read_again(proxy, tmp_path):
    (tmp_path / "token").write_text("old\n")
    proxy.rule = demanding("Bearer old")
    with reader_of(proxy.url, token_file=tmp_path / "token") as reader:
        (tmp_path / "token").write_text("\ufeffnew\r\n")
        proxy.rule = demanding("Bearer new")
        assert len(reader.read([Selector("up")], T0_MS, T0_MS + 1).labels) == 4


def test_a_token_command_runs_once_and_again_when_refused(proxy, tmp_path):
    script = "import sys; f = open(sys.argv[1], 'a'); f.write('x'); print(f.tell())"
    command = shlex.join([sys.executable, "-S", "-c", script, str(tmp_path / "runs")])
    proxy.rule = demanding("Bearer 1")
    with reader_of(proxy.url, token_command=command) as reader:
        proxy.rule = demanding("Bearer 2")
        assert len(reader.read([Selector("up")], T0_MS, T0_MS + 1).labels) == 4
    assert (tmp_path / "runs").read_text() == "xx"


def signature_by_hand(request, secret_key):
    """AWS Signature Version 4, from its specification."""
    scope, names = re.search(
        r"=\w+/(.*), SignedHeaders=(.*),", request.headers["Authorization"]
    ).groups()
    query = "&".join(sorted(request.target.partition("?")[2].split("&")))
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    body = hashlib.sha256(request.body).hexdigest()
    canonical = "\n".join([request.method, request.path, query, headers, names, body])
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    key = f"AWS4{secret_key}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["AWS4-HMAC-SHA256", request.headers["X-Amz-Date"], scope, digest])
    return hmac.digest(key, text.encode(), "sha256").hex()


def test_every_attempt_is_signed_for_aws(proxy, monkeypatch, tmp_path):
    for name, value in {
        "ACCESS_KEY_ID": "AKIDEXAMPLE",
        "SECRET_ACCESS_KEY": SECRET,
        "SESSION_TOKEN": "session-token",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    faults = [refusal(500)]
    proxy.rule = lambda request, forward: faults.pop() if faults else forward()
    metrics = ["up", *(f"other_{n}" for n in range(9))]
    assert read(proxy.url, metrics, sigv4_region="eu-west-1", transport="range") == proxy.whole
    assert {request.method for request in proxy.requests} == {"GET", "POST"}
    for request in proxy.requests:
        authorization = request.headers["Authorization"]
        assert (
            "/eu-west-1/aps/aws4_request, SignedHeaders=host;x-amz-date;x-amz-sec" in authorization
        )
        assert authorization.endswith(f"Signature={signature_by_hand(request, SECRET)}")


@pytest.mark.parametrize("how", ["flag", "environment"])
def test_requests_go_through_a_proxy(proxy, small_server, monkeypatch, how):
    address = proxy.url.replace("//", "//me:word@")
    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    if how == "environment":
        monkeypatch.setenv("HTTP_PROXY", address)
    assert read(small_server.url, proxy=address if how == "flag" else None) == proxy.whole
    assert proxy.requests[-1].target == f"{small_server.url}/api/v1/read"
    assert proxy.requests[-1].headers["Proxy-Authorization"] == "Basic bWU6d29yZA=="


def test_a_redirect_on_the_server_keeps_the_body_and_the_credentials(proxy):
    def moved(request, forward):
        if request.path.startswith("/old"):
            return Reply(302, headers={"Location": request.target.removeprefix("/old")})
        return demanding("Bearer abc")(request, forward)

    proxy.rule = moved
    assert read(f"{proxy.url}/old", token="abc") == proxy.whole


def test_a_redirect_to_another_server_is_not_followed(proxy, small_server):
    with running_proxy(small_server.url) as other:
        proxy.rule = lambda r, _: Reply(307, headers={"Location": other.url + r.target})
        with pytest.raises(SourceError, match="redirects to another server"):
            read(proxy.url, token="abc")
    assert other.requests == []


@pytest.mark.parametrize(
    ("url", "target", "stays"),
    [
        ("http://a/x", "https://a/x", True),
        ("https://a/x", "https://a:443/y", True),
        ("https://a/x", "http://a/x", False),
        ("https://a/x", "https://b/x", False),
        ("https://a/x", "https://b\\@a/x", False),
    ],
)
def test_which_redirects_stay_on_the_server(url, target, stays):
    assert stays_on_server(url, target) is stays


@pytest.mark.parametrize("status", [200, 302, 401, 422, 500])
@pytest.mark.parametrize(
    "flags",
    [
        ["--prometheus", f"http://me:{quote(SECRET, safe='')}@HOST"],
        ["--prometheus", f"http://HOST?key={quote(SECRET, safe='')}"],
        ["--prometheus", "HOST", "--username", "me", "--password", SECRET],
        ["--prometheus", "HOST", "--token", SECRET],
        ["--prometheus", "HOST", "--token-command", f"echo {SECRET}"],
        ["--prometheus", "HOST", "--header", f"Cookie: session={SECRET}"],
        ["--prometheus", "HOST", "--proxy", f"http://me:{quote(SECRET, safe='')}@HOST"],
    ],
)
def test_a_server_that_echoes_secrets_gets_none_shown(proxy, hindsight, flags, status):
    def echo(request, _):
        sent = [
            request.headers[name] for name in ("Authorization", "Proxy-Authorization", "Cookie")
        ]
        words = f"{request.target} {sent}"
        return refusal(status, words, {"Location": f"http://127.0.0.1:{free_port()}/{words}"})

    proxy.rule = echo
    flags = [flag.replace("HOST", proxy.url.removeprefix("http://")) for flag in flags]
    message = hindsight.error("doctor", "--retries=0", "--transport=range", *flags, code=3)
    assert "***" in message or status == 302
    assert "s3cr3t" not in message
    assert b64encode(f"me:{SECRET}".encode()).decode()[:12] not in message


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--header", f"X-Key {SECRET}"], 2, "'Name: value'"),
        (["--header", f"X-Key: {SECRET}\r\nHost: b"], 2, "'Name: value'"),
        (["--token", f"{SECRET}\nmore"], 2, "one word"),
        (["--token-file", SECRET], 2, "cannot read --token-file"),
        (["--token", SECRET, "--username", "me"], 2, "both set"),
        (["--password", SECRET], 2, "--username"),
        (["--token-command", f"no-such-program {SECRET}"], 2, "cannot start"),
        (["--token-command", f"sh -c 'echo {quote(SECRET)} >&2; exit 7'"], 3, "exit code 7"),
        (["--proxy", f"http://me:{SECRET}@127.0.0.1:x"], 2, "proxy"),
        (["--concurrency", "0"], 2, "--concurrency"),
    ],
)
def test_bad_settings_are_explained_without_their_secrets(proxy, hindsight, flags, code, message):
    said = hindsight.error("doctor", "--prometheus", proxy.url, *flags, code=code)
    assert message in said
    assert "s3cr3t" not in said
