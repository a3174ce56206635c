import ast
from pathlib import Path

import wold_index

PACKAGE = Path(wold_index.__file__).parent
LAYERS = [
    {"errors", "descriptors", "checks", "compiled", "parallel", "blas"},
    {"images", "features", "regions", "models", "backends", "ranking", "storage"},
    {"index"},
    {"study", "pictures"},
    {"cli", "service", "integrations", "__init__", "__main__"},
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}


def test_imports_point_down_the_layers():
    for file in PACKAGE.rglob("*.py"):
        own = LEVELS[file.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("wold_index."):
                assert LEVELS[node.module.split(".")[1]] <= own, f"{file} imports {node.module}"


def test_every_public_name_loads():
    for name in wold_index.__all__:
        assert getattr(wold_index, name).__doc__, name
