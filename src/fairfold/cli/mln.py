"""`fairfold mln`."""

import typer

from fairfold.cli.mln_flags import AlchemyCommand
from fairfold.cli.mln_infer import infer
from fairfold.cli.mln_learn import learn

app = typer.Typer(no_args_is_help=True, help="Markov logic, with Alchemy's files and flags.")
app.command(cls=AlchemyCommand)(learn)
app.command(cls=AlchemyCommand)(infer)
