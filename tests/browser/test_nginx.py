"""The test and the console behind a real nginx, set up as docs/public-server.md says."""

import re
import socket
import subprocess

import pytest

from tests.studies import read_export, update_settings, wait_until
from tests.support import ROOT, find_program

PROLIFIC_PID = "5f00dead5f00beef5f00cafe"
# As in a stock nginx.conf, both logs are enabled outside the site's file.
NGINX_CONF_TEMPLATE = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {site}
}}"""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def serve_behind_nginx(study, serve, tmp_path):
    """Yield a function that serves at https://…/study/ and returns the server and a log reader."""
    processes = []

    def start_servers(edit=lambda site: site):
        proxy_port, server_port = find_free_port(), find_free_port()
        manual = (ROOT / "docs" / "public-server.md").read_text(encoding="utf-8")
        site = edit(re.search(r"```nginx\n(.*?)```", manual, re.DOTALL)[1])
        site = site.replace("listen 443", f"listen 127.0.0.1:{proxy_port}").replace(
            ":8000", f":{server_port}"
        )
        site = site.replace("/etc/letsencrypt/live/example.org", str(tmp_path))
        (tmp_path / "nginx.conf").write_text(NGINX_CONF_TEMPLATE.format(site=site), encoding="utf-8")
        openssl_arguments = (
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout privkey.pem -out fullchain.pem"
        )
        subprocess.run(
            [find_program("openssl"), *openssl_arguments.split()],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )
        processes.append(
            subprocess.Popen([find_program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "start.log"])
        )
        wait_until(lambda: is_listening(proxy_port))
        update_settings(study, contact="The lab", practice=0, questionnaire=[])
        server = serve(study, "--public-url", f"https://127.0.0.1:{proxy_port}/study/", port=server_port)
        return server, lambda: "".join(log.read_text(encoding="utf-8") for log in tmp_path.glob("*.log"))

    yield start_servers
    for nginx in processes:
        nginx.terminate()
        nginx.wait()


def test_a_full_session_under_a_path_prefix_logs_no_identifier(serve_behind_nginx, study, open_page):
    server, read_nginx_logs = serve_behind_nginx()
    tab = open_page(f"{server.url}?PROLIFIC_PID={PROLIFIC_PID}", ignore_https_errors=True)
    tab.answer_trials("fear")
    token = tab.token
    server.kill()  # nginx writes to its error log when the upstream is down.
    with tab.page.expect_response(lambda response: response.status == 502):
        tab.answer_trials("anger")
    server.start()
    responses = ["fear", "anger", *tab.complete_test()]
    assert [row["response"] for row in read_export(study)["judgements"]] == responses

    console = open_page(server.console_url, ignore_https_errors=True).page
    console.get_by_role("link", name="L0001").click()
    assert console.url == f"{server.url}console/listeners/L0001"
    console.goto(f"{server.url}console")
    with console.expect_download():
        console.get_by_role("button", name="Backup").click()
    (cookie,) = console.context.cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/study/console", True, True)

    sign_in_token = server.console_url.partition("#")[2]
    for identifier in ("127.0.0.1", token, PROLIFIC_PID, sign_in_token):
        assert identifier not in read_nginx_logs() + server.log


def test_nginx_logs_identifiers_without_the_documented_error_log_line(serve_behind_nginx, open_page):
    server, read_nginx_logs = serve_behind_nginx(lambda site: site.replace("error_log /dev/null;", ""))
    server.kill()
    open_page(f"{server.url}?PROLIFIC_PID={PROLIFIC_PID}", ignore_https_errors=True)
    assert "client: 127.0.0.1" in read_nginx_logs() and PROLIFIC_PID in read_nginx_logs()
