"""The files that name the classes of masks, as spreadsheets save them."""

import pytest

import segkit
from segkit.formats.class_lists import find_class_list


@pytest.mark.parametrize(
    "text",
    [
        'Pixel Value, Class\n0, background\n2, "leaf, dry"',
        "\ufeffPixel Value;Class\r\n0;background\r\n2;leaf, dry\r\n;\r\n",
        "sep=;\nMy classes;;\nPixel Value; Class;\n0,0; background;\n2,0; leaf, dry;",
        "Pixel Value\tClass\n0\tbackground\n2\tleaf, dry",
        "Class;Note;Pixel Value\nbackground;;0\nleaf, dry;brown;2",
        "0;background\n2;leaf, dry",
    ],
)
def test_roboflows_list(tmp_path, text):
    (tmp_path / "_classes.csv").write_bytes(text.encode())
    assert [each[:2] for each in find_class_list(tmp_path / "a.png")] == [(0, "background"), (2, "leaf, dry")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("_classes.csv", b"Pixel Value,Class\none,leaf\n0,soil", "'one,leaf' is not a pixel value and a class"),
        ("_classes.csv", b"Pixel Value,Class\n1,leaf,dry", "'1,leaf,dry' is not a pixel value and a class"),
        ("_classes.csv", b"Pixel Value,Class\n1,soil\n1,leaf", "1 is both 'soil' and 'leaf'"),
        ("_classes.csv", b"filename,cat,dog\na.jpg,0,1", "no line with a pixel value"),
        ("_classes.csv", b"Pixel Value;Class\n1;bl\xe9", "is not UTF-8"),
        ("labelmap.txt", b"leaf", "'leaf' is not a line such as"),
        ("label_colors.txt", b"48 112 leaf", "'48 112' is not a colour"),
    ],
)
def test_a_bad_list_names_its_fault(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(segkit.DataError, match=cause):
        find_class_list(tmp_path / "a.png")
