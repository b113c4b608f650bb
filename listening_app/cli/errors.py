"""Report user errors as a message with the relevant options, exit status 2 and no traceback."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import click


class UserError(click.ClickException):
    exit_code = 2


class ErrorReportingCollection(click.CommandCollection):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except OSError as error:
            prefix = f"{error.filename}: " if error.filename else ""
            _raise_user_error(ctx, f"{prefix}{error.strerror or error}.", {})
        except ValueError as error:
            from listening_app.workflows.errors import USER_ERRORS

            if not isinstance(error, USER_ERRORS):
                raise
            command = self.get_command(ctx, ctx.invoked_subcommand or "")
            options = {option.name: option.opts[0] for option in command.params} if command else {}
            _raise_user_error(
                ctx,
                str(error),
                {options[name]: value for name, value in error.parameters.items() if name in options},
            )


def _raise_user_error(ctx: click.Context, message: str, options: Mapping[str, object]) -> NoReturn:
    if error_file := ctx.params["error_file"]:
        Path(error_file).write_text(message, encoding="utf-8")
    hint = " ".join(_format_option(option, value) for option, value in options.items())
    raise UserError(f"{message}\nOn the command line: {hint}" if hint else message)


def _format_option(option: str, value: object) -> str:
    if isinstance(value, Mapping):
        return " ".join(f'{option} "{old}={new}"' for old, new in value.items())
    if isinstance(value, list):
        return " ".join(_format_option(option, item) for item in value)
    if isinstance(value, str) and re.search(r"[^\w.,:=+/\\-]", value):
        value = f'"{value}"'
    return option if value is None or value is True else f"{option} {value}"
