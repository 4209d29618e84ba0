"""Running a command in the test's own process."""

from typer.testing import CliRunner

from endoparse_cli.main import app


def invoke(*words, env=None):
    return CliRunner(env=env).invoke(app, list(map(str, words)), catch_exceptions=False)
