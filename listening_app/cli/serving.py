"""Commands that serve a study."""

from functools import partial
from pathlib import Path

import click

from listening_app.cli import options

commands = click.Group()

PORT = click.IntRange(0, 65_535)
SIGN_IN_NOTE = "The console's link works once, within an hour."


@commands.command("demo")
@click.option(
    "--folder",
    "study_directory",
    type=options.PATH,
    metavar="DIR",
    help="Where to keep it. By default, in your cache directory.",
)
@click.option("--port", type=PORT, default=0, metavar="P", help="By default, any free one.")
def run_demo(study_directory: Path | None, port: int) -> None:
    """Take the test on synthetic voices, against five systems.

    Needs no download. The systems label the clips while you listen.
    """
    from listening_app.web.server import serve_study
    from listening_app.workflows.demo import prepare_demo_study

    study = prepare_demo_study(study_directory)
    click.echo("The demo's voices are synthetic and prove nothing about real emotion.")
    click.echo(f"Its study is in {study}")
    serve_study(study, host="127.0.0.1", port=port, on_ready=partial(_print_urls, study), label=True)


@commands.command("serve")
@options.study_argument
@click.option(
    "--host", default="127.0.0.1", show_default=True, metavar="H", help="0.0.0.0 serves the whole network."
)
@click.option("--port", type=PORT, default=8000, metavar="P", help="8000 by default.")
@click.option("--public-url", metavar="URL", help="The address that participants open, if it is another one.")
def run_serve(study: Path, host: str, port: int, public_url: str | None) -> None:
    """Serve the listening test and the console."""
    from listening_app.web.server import serve_study

    serve_study(study, host=host, port=port, on_ready=partial(_print_urls, study), public_url=public_url)


@commands.command("console")
@options.study_argument
@click.option("--new-secret", is_flag=True, help="First end all sessions, sign-in links and preview links.")
def run_console(study: Path, new_secret: bool) -> None:
    """Print a new sign-in link for the console of a study that is being served."""
    from listening_app.web import authentication

    if new_secret:
        authentication.rotate_secret(study)
        click.echo("The secret is changed. All sessions, sign-in links and preview links have ended.")
    if not new_secret or authentication.is_served(study):
        click.echo(f"Console:         {authentication.create_sign_in_url(study)}\n{SIGN_IN_NOTE}")


def _print_urls(study: Path, base_url: str, sign_in_url: str, group_links: dict[str, str]) -> None:
    click.echo(f"{'Address:' if group_links else 'Listening test:':<17}{base_url}")
    click.echo(f"Console:         {sign_in_url}")
    if group_links:
        click.echo("The listening test opens only by a group's own link:")
        width = max(map(len, group_links))
        click.echo("\n".join(f"  {name:<{width}}  {link}" for name, link in group_links.items()))
    click.echo(
        f'{SIGN_IN_NOTE} For another, run: earbench console "{study}"\n'
        "Ctrl-C stops the server; no answer is lost."
    )
