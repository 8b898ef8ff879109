"""A command line that is read without typer means what it means to typer."""

import inspect
from functools import cache

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from segkit.cli.app import app
from segkit.cli.commands import command_named
from segkit.cli.plain_lines import PLAIN_COMMANDS, plain_arguments

WORDS = ["a.png", "b c/d", "7", "007", "2.5", "1e3", "-1", "1_0", "", "-", "--", "--help", "--level=1", "-ox", "."]


@cache
def as_typer_reads(name):
    """A parser of the same parameters, whose command only returns them."""

    def echo(**values):
        return values

    declared = command_named(name)
    echo.__signature__, echo.__annotations__ = inspect.signature(declared), declared.__annotations__
    copy = typer.Typer(add_completion=False)
    copy.command()(echo)
    return typer.main.get_command(copy)


def flags_of(name):
    options = (each for each in typer.main.get_command(app).commands[name].params if each.param_type_name == "option")
    return [flag for option in options for flag in (*option.opts, *option.secondary_opts)]


def agrees(name, words):
    """Whether the line was read without typer, once it is checked that typer reads the same."""
    values = plain_arguments(command_named(name), words)
    if values is not None:
        expected = as_typer_reads(name).main(words, standalone_mode=False)
        assert {key: repr(value) for key, value in values.items()} == {
            key: repr(value) for key, value in expected.items()
        }
    return values is not None


@pytest.mark.parametrize("name", PLAIN_COMMANDS)
def test_every_flag_is_read_as_typer_reads_it(name):
    start = ["a.png", "--model", "m.npz"] if name == "classify" else ["a.png"]
    assert agrees(name, start)
    for flag in set(flags_of(name)) - set(start):
        assert agrees(name, [*start, flag]) or agrees(name, [flag, "7", *start]), flag
        for word in WORDS:
            agrees(name, [*start, flag, word])


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*WORDS[:5] * 4, *WORDS, "--save", "--save", "-o", "--exact", "--level"]), max_size=6))
def test_any_line_is_read_as_typer_reads_it_or_left_to_it(words):
    agrees("segment", words)
