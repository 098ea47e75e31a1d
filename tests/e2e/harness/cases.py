"""Running `confab test`."""

import textwrap


def run_cases(bot, cases=None, *flags, **options):
    """Writes `cases`, if given, to cases.yaml beside the bot, and runs that file."""
    if cases is not None:
        (bot.folder / "cases.yaml").write_text(textwrap.dedent(cases), encoding="utf-8")
    return bot.run("test", "cases.yaml", *flags, **options)


def recordings(bot):
    """The text of each recording, by its file's name."""
    return {path.name: path.read_text() for path in sorted((bot.folder / "cases.recordings").glob("*"))}
