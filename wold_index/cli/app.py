"""The list of commands."""

import sys
from typing import Any

from click import Context, Group

from wold_index.cli import building, demo, keeping, looking, maps, searching, serve, study

_INTERRUPTED = 130


class _Commands(Group):
    def list_commands(self, ctx: Context) -> list[str]:
        return list(self.commands)  # in our order, not the alphabet's

    def invoke(self, ctx: Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # Click's own status would be that of an error
            sys.exit(_INTERRUPTED)


app = _Commands(
    help="Find similar textures. Start with: wold-index demo",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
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
        maps.draw_map,
        _Commands(
            "study",
            help="Measure search on your own images, index or vectors.",
            commands=[study.retrieval, study.filtering, study.tradeoff, study.fit],
        ),
    ],
)
