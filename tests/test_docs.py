"""What the documentation names exists: commands, options, pages, modules and benchmarks."""

import ast
import pkgutil
import re
import tomllib
from pathlib import Path

import pytest
import typer

from kintag.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = sorted(ROOT.glob("benchmarks/*.py"))
COMMAND = typer.main.get_command(app)
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
BLOCK = re.compile(r"(?ms)^```.*?^```")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def read(path):
    return path.read_text(encoding="utf-8")


def code_in(page):
    """Each line of a block, and each stretch between backticks, without its comment."""
    lines = "\n".join(BLOCK.findall(text := read(page))).splitlines()
    return [own.split(" # ")[0] for own in lines + re.findall("`([^`]+)`", BLOCK.sub("", text))]


def table_under(heading):
    return read(ROOT / "docs/architecture.md").partition(f"| {heading} |")[2].split("\n\n")[0]


def flags_of(command):
    own = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    return own.union(["--help"], *map(flags_of, getattr(command, "commands", {}).values()))


def script_flags(script):
    source = read(script)
    passed_on = flags_of(COMMAND) if "parse_known_args" in source else set()
    return passed_on | set(re.findall(r'"(--?[a-z][\w-]*)"', source))


@each(PAGES)
def test_commands_have_the_options_that_they_are_shown_with(path):
    for code in code_in(path):
        if not (shown := re.search(r"(?:^|[|/] ?|-m )kintag ([a-z].*)", code)):
            continue
        command, words = COMMAND, shown[1].split()
        while hasattr(command, "commands") and words and words[0].isalpha():
            command = command.commands[words.pop(0)]
        assert set(FLAG.findall(shown[1])) <= flags_of(command), code


@each(PAGES)
def test_an_option_on_its_own_is_that_of_some_command(path):
    known = flags_of(COMMAND).union(*map(script_flags, SCRIPTS))
    for code in code_in(path):
        if code.startswith("--"):
            assert set(FLAG.findall(code)) <= known, code


@each(PAGES + SCRIPTS)
def test_benchmarks_have_the_options_that_they_are_shown_with(path):
    for name, rest in re.findall(r"python (benchmarks/\w+\.py)([^`#\n]*)", read(path)):
        assert set(FLAG.findall(rest)) <= script_flags(ROOT / name), name


@each(SCRIPTS)
def test_a_benchmark_imports_only_what_exists(path):
    """Without running it, which would need the peers' libraries."""
    for node in ast.walk(ast.parse(read(path))):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            if node.module.split(".")[0] == "kintag":
                pkgutil.resolve_name(f"{node.module}.{alias.name}")
            elif (other := path.with_name(f"{node.module}.py")).exists():
                defined = rf"(?m)^(def |class |(\w+, )*){alias.name}\b"
                assert re.search(defined, read(other)), f"{other.name} has no {alias.name}"


@each(PAGES)
def test_links_lead_to_a_page_and_a_heading(path):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(path))):
        target = path.parent / (name or path.name)
        assert target.exists(), name
        if anchor:
            titles = re.findall("(?m)^#+ (.*)", BLOCK.sub("", read(target)).lower())
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in titles]


@pytest.mark.parametrize("package", ["runtime", "training"])
def test_the_architecture_page_places_every_file_of_a_large_package(package):
    table = table_under(f"`{package}/` | Files")
    files = {path.name for path in ROOT.glob(f"src/kintag/{package}/[!_]*.py")}
    assert set(re.findall(r"`(\w+\.py)`", table)) == files


def test_the_architecture_page_has_every_module_in_the_order_of_its_layer():
    layers = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    depths = {name: i for i, own in enumerate(layers["layers"]) for name in own.split(" | ")}
    table = table_under("`src/kintag/`")
    listed = [
        name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)", row.split("|")[1])
    ]
    modules = {own.name for own in pkgutil.iter_modules([ROOT / "src/kintag"])} - {"__main__"}
    assert set(listed) == set(depths) == modules
    assert listed == sorted(listed, key=depths.get, reverse=True)
