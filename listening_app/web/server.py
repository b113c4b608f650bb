"""Serve a study: open it, run the background tasks, and close everything in order."""

import ipaddress
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from listening_app.errors import StorageError, StudyError
from listening_app.storage.study_directory import open_study
from listening_app.study import overview, withdrawal
from listening_app.study.versions import ConfigurationWatcher
from listening_app.web import hosting
from listening_app.web.app import create_app
from listening_app.web.authentication import Authenticator
from listening_app.web.context import AppContext
from listening_app.web.jobs import JobRunner
from listening_app.web.links import build_group_links
from listening_app.web.storage_monitor import StorageMonitor

MAINTENANCE_INTERVAL_SECONDS = 2
DEFAULT_SYSTEM_COUNT = 5
DOCUMENTATION_ADDRESSES = {socket.AF_INET: "198.51.100.1", socket.AF_INET6: "2001:db8::1"}  # RFC 5737, 3849


def serve_study(
    study_directory: Path,
    *,
    host: str,
    port: int,
    on_ready: Callable[[str, str, dict[str, str]], None],
    public_url: str | None = None,
    label: bool = False,
) -> None:
    """Serve the listening test and the console until KeyboardInterrupt.

    Parameters
    ----------
    study_directory : Path
        The study to serve.
    host : str
        The address to listen on.
    port : int
        The port to listen on, or 0 for any free port.
    on_ready : callable
        Called once connections are accepted, with the test's URL, the console's sign-in URL, and each
        group's link by its name.
    public_url : str, optional
        The URL that participants open, if it differs from the listening address.
    label : bool, default=False
        Run `earbench label` in the background, unless the study has the default systems' responses.
    """
    if public_url and (not public_url.startswith(("https://", "http://")) or {"?", "#"} & set(public_url)):
        raise StudyError(
            f"public_url must be an http or https URL without a query or fragment; got {public_url!r}.",
            parameters={"public_url": "https://example.org/study/"},
        )
    with open_study(study_directory) as study, hosting.create_server_socket(host, port) as server_socket:
        study.check_clips(quick=True)
        base_url = public_url.rstrip("/") + "/" if public_url else _build_base_url(server_socket)
        is_remote = bool(public_url) or not ipaddress.ip_address(server_socket.getsockname()[0]).is_loopback
        configuration = ConfigurationWatcher(study, needs_contact=is_remote)
        storage, jobs, authenticator = StorageMonitor(study), JobRunner(study), Authenticator(study)
        context = AppContext(study, configuration, storage, jobs, authenticator, base_url)
        app = create_app(context)
        jobs.remove_abandoned_outputs()
        with (
            authenticator.publish_server(base_url) as sign_in_url,
            _run_maintenance(context),
            context.backups.run_in_background(),
        ):
            try:
                if label and len(overview.list_system_names(study)) < DEFAULT_SYSTEM_COUNT:
                    jobs.start_labelling()
                settings = configuration.get_current().settings
                on_ready(base_url, sign_in_url, build_group_links(study, settings, base_url))
                hosting.run_server(app, server_socket, base_url, on_stop=jobs.stop_jobs)
            finally:
                jobs.stop_jobs()


def _build_base_url(server_socket: socket.socket) -> str:
    address, port = server_socket.getsockname()[:2]
    if ipaddress.ip_address(address).is_unspecified:
        address = _get_network_address(server_socket.family)
    return f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"


def _get_network_address(family: socket.AddressFamily) -> str:
    """Return this computer's address on its default route, since phones seldom resolve its host name."""
    with socket.socket(family, socket.SOCK_DGRAM) as udp_socket, suppress(OSError):
        udp_socket.connect((DOCUMENTATION_ADDRESSES[family], 9))  # Selects a route; sends no packet.
        return udp_socket.getsockname()[0]
    return socket.gethostname()


@contextmanager
def _run_maintenance(context: AppContext) -> Iterator[None]:
    """Periodically verify the files and erase traces of withdrawn listeners, until the block exits."""
    stop_event = threading.Event()

    def run_loop() -> None:
        while not stop_event.is_set():
            context.storage.check_storage()
            with suppress(OSError, StorageError, sa.exc.DatabaseError):  # Retried in the next iteration.
                context.jobs.get_jobs()  # Deletes the outputs that predate a withdrawal.
                withdrawal.scrub_database(context.study)
            stop_event.wait(MAINTENANCE_INTERVAL_SECONDS)

    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
