"""The list of commands."""

from typer import Typer

from wold_index.cli import building, demo, keeping, looking, maps, searching, serve, study

app = Typer(
    help="Find similar textures. Start with: wold-index demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    building.build,
    searching.search,
    serve.serve,
    building.add,
    keeping.delete,
    keeping.update_metadata,
    keeping.info,
    keeping.scan,
    keeping.count,
    keeping.verify,
    keeping.compact,
    keeping.reindex,
    keeping.export,
    looking.explain,
    looking.segment,
):
    app.command()(command)
app.command("map")(maps.draw_map)
app.add_typer(study.app, name="study")
