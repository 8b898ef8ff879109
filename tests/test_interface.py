"""The names, arguments, defaults and flags that the manual has offered keep working.

`pinned/interface.json` records them. Add to it at each release.
"""

import inspect
import json
from functools import reduce
from pathlib import Path

import pytest
import typer

import segkit
from segkit.cli.app import make_app

RELEASED = json.loads((Path(__file__).parent / "pinned/interface.json").read_text("utf-8"))


def described(function):
    """A signature as words, such as ["image", "metric='luv'", "*", "mask=None", "**options"]."""
    words = []
    for each in inspect.signature(function.__init__ if inspect.isclass(function) else function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        words.append(stars + each.name + ("" if each.default is each.empty else f"={each.default!r}"))
    return [word for word in words if word != "self"]


def positional(words):
    return words[: words.index("*")] if "*" in words else [word for word in words if word[0] != "*"]


def breaks(old, new):
    """What stops a call that fitted the `old` signature from meaning the same under the `new` one."""
    lost = [word for word in old if word not in new and word != "*"]
    required = [word for word in new if word not in old and "=" not in word and word[0] != "*"]
    moved = [] if positional(new)[: len(positional(old))] == positional(old) else ["the order"]
    return lost + required + moved


@pytest.mark.parametrize(
    "new",
    [
        ["a", "b=1", "*"],
        ["a", "b=2", "*", "c=3"],
        ["a", "*", "b=1", "c=3"],
        ["a", "x=0", "b=1", "*", "c=3"],
        ["a", "b=1", "*", "c=3", "d"],
    ],
)
def test_a_break_is_noticed(new):
    old = ["a", "b=1", "*", "c=3"]
    assert breaks(old, new)
    assert not breaks(old, ["a", "b=1", "x=0", "*", "d=4", "c=3"])


def test_released_names_and_arguments_remain():
    broken = {}
    for name, old in RELEASED["names"].items():
        found = reduce(getattr, name.split(".")[1:], segkit)
        if old is not None:
            is_record = hasattr(found, "_fields")
            broken[name] = breaks(old, list(found._fields) if is_record else described(found))
    assert len(broken) > 50
    assert {name: causes for name, causes in broken.items() if causes} == {}


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_released_flags_remain(name):
    parameters = typer.main.get_command(make_app(name)).commands[name].params
    arguments = [f"<{each.name}>" for each in parameters if each.param_type_name == "argument"]
    flags = {flag for each in parameters for flag in (*each.opts, *each.secondary_opts)}
    old = RELEASED["commands"][name]
    old_arguments = [word for word in old if word[0] == "<"]
    assert arguments[: len(old_arguments)] == old_arguments
    assert {flag for word in old if word[0] == "-" for flag in word.split()} <= flags


def test_results_keep_their_attributes(photo):
    tree = segkit.build_hierarchy(photo)
    expected = [
        (tree, "n_regions default_level"),
        (tree.cut(), "labels n_segments"),
        (segkit.load_merge_model("learned"), "name level info"),
        (segkit.load_metric("luv"), "name kind scale info"),
        (segkit.load_metric("local-v1"), "centres matrices global_matrix"),
        (segkit.load_metric("c2lm-v1"), "centres matrices weights"),
    ]
    assert not [name for result, names in expected for name in names.split() if not hasattr(result, name)]
