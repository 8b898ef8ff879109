import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segkit
from segkit.learning import Pairs, errors, read_pairs, simulate
from segkit.learning.colour_pairs import spectra
from segkit.learning.colour_pairs.patches import make_patches

CLEAN = "r1,g1,b1,r2,g2,b2,delta_e,camera\n1,2,3,4,5,6.5,1.25,Æ\n10,20,30,40,50,60,2,b\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons and decimal commas": SEMICOLONS.encode("cp1252"),
    "sep hint": ("sep=;\r\n" + SEMICOLONS.replace("\n", "\r\n")).encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title and empty rows": ("My pairs, 2024\n\n" + CLEAN.replace("\n", ",,\n,,,,\n\n")).encode(),
    "padded": CLEAN.replace(",", " , ").encode(),
    "spaces": CLEAN.replace(",", "  ").encode(),
    "quoted decimal commas": CLEAN.replace("6.5,1.25", '"6,5","1,25"').encode(),
    "order and case": "Camera,x,ΔE,B2,G2,R2,B1,G1,R1\nÆ,?,1.25,6.5,5,4,3,2,1\nb,?,2e0,60,50,40,30,20,10".encode(),
    "units row": CLEAN.replace("camera\n", "camera\n0-255,0-255,0-255,[8 bit],,-,ΔE00,name\n").encode(),
    "empty optional columns": CLEAN.replace("\n", ",,\n").replace("camera,,", "camera,patch1,patch2").encode(),
    "joined": CLEAN.replace("\n10", "\n" + CLEAN.splitlines()[0] + "\n10").encode(),
}


@pytest.mark.parametrize("name", SAVED)
def test_spreadsheet_files(tmp_path, name):
    (tmp_path / "a.csv").write_bytes(SAVED[name])
    pairs = read_pairs(tmp_path / "a.csv")
    assert np.column_stack([pairs.a, pairs.b, pairs.delta_e]).tolist() == [
        [1, 2, 3, 4, 5, 6.5, 1.25],
        [10, 20, 30, 40, 50, 60, 2],
    ]
    assert pairs.camera.tolist() == ["Æ", "b"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "Caméra – µ°", "Größe"])
def test_names_survive_each_encoding(tmp_path, name, encoding):
    (tmp_path / "a.csv").write_bytes(f"{name}\n{CLEAN.replace('Æ', name)}".encode(encoding))
    assert read_pairs(tmp_path / "a.csv").camera.tolist() == [name, "b"]


def test_a_workbook_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", CLEAN)
    with pytest.raises(segkit.DataError, match="save the sheet as CSV"):
        read_pairs(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("20", "n/a", "line 3: g1 is 'n/a'"),
        ("20", "", "line 3: g1 is empty"),
        ("20", "256", "line 3: g1 is 256, outside"),
        ("1.25", "nan", "line 2: delta_e"),
        ("1.25", "-1", "line 2: delta_e is -1"),
        ("1.25", "1,25", "line 2: .*decimal commas"),
        ("delta_e", "d", "column delta_e"),
        ("camera", "r1", "twice"),
        ("\n10,", "\n#DIV/0!,", "line 3: r1 is '#DIV/0!'"),
        ("1,2,3,4,5,6.5,1.25", ",".join(["#N/A"] * 7), "line 2: r1 is '#N/A'"),
        (",b\n", ",\n", "line 3: camera is empty"),
        ("10,20,30,40,50,60,2", "a,b,c,d,e,f,g", "line 3: r1 is 'a'"),
        ("camera", "patch1", "go together"),
        (CLEAN.partition("\n")[2], "", "no pairs"),
    ],
)
def test_bad_values_give_their_line(tmp_path, old, new, cause):
    (tmp_path / "a.csv").write_text(CLEAN.replace(old, new), "utf-8")
    with pytest.raises(segkit.DataError, match=cause):
        read_pairs(tmp_path / "a.csv")


@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 80),
    st.binary(max_size=5) | st.text('09,;."e-\n\r\0', max_size=5).map(str.encode),
)
def test_any_file_gives_pairs_or_our_error(tmp_path_factory, at, removed, inserted):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(CLEAN.encode()[:at] + inserted + CLEAN.encode()[at + removed :])
    with suppress(segkit.DataError):
        assert np.isfinite(read_pairs(path).delta_e).all()


RED, ORANGE = "53.2329,80.1053,67.2228", "74.9322,23.9314,78.9563"  # sRGB's, as published for D65


@pytest.mark.parametrize(
    ("header", "row", "delta_e"),
    [
        ("L1,a1,b1,L2,a2,b2,delta_e", f"{RED},{ORANGE},3", 3),
        ("ΔE,L*1,a*1,b*1,L2*,a2*,b2*", f"3,{RED},{ORANGE}", 3),
        ("r1,g1,b1,r2,g2,b2,L1,a1,b1,L2,a2,b2,delta_e", "255,0,0,255,165,0,1,2,3,4,5,6,3", 3),
        # Sharma's first pair: without differences, the L*a*b* columns give them.
        ("L1,a1,b1,L2,a2,b2,r1,g1,b1,r2,g2,b2", "50,2.6772,-79.7751,50,0,-82.7485,255,0,0,255,165,0", 2.0425),
    ],
)
def test_lab_columns(tmp_path, header, row, delta_e):
    (tmp_path / "a.csv").write_text(f"{header}\n{row}\n", "utf-8")
    pairs = read_pairs(tmp_path / "a.csv")
    np.testing.assert_allclose([pairs.a[0], pairs.b[0]], [[255, 0, 0], [255, 165, 0]], atol=0.2)
    assert pairs.delta_e == pytest.approx([delta_e], abs=1e-4)


def test_lab_faults(tmp_path):
    path, header = tmp_path / "a.csv", "L1,a1,b1,L2,a2,b2,delta_e,camera\n"
    path.write_text(f"{header}50,-120,0,50,0,0,1,x\n{RED},{ORANGE},3,y\n")
    with pytest.warns(segkit.SegkitWarning, match="1 pairs lie outside sRGB.*line 2"):
        assert read_pairs(path).camera.tolist() == ["y"]
    for text, cause in (
        (f"{header}150,0,0,50,0,0,1", r"line 2: L\*1 is 150"),
        ("L1,a1,b1,L2,a2,delta_e", r"column b\*2"),
    ):
        path.write_text(text)
        with pytest.raises(segkit.DataError, match=cause):
            read_pairs(path)


def test_round_trip(tmp_path):
    a, b = np.random.default_rng(0).uniform(0, 255, (2, 2, 3))
    pairs = Pairs(a, b, [1 / 3, 1e-9], ["=cmd", 'a,"b"'], [1, 2], [2, 3])
    pairs.save(tmp_path / "a.csv")
    np.testing.assert_equal(vars(read_pairs(tmp_path / "a.csv")), vars(pairs))


def test_patches_vary_in_lightness_chroma_and_hue():
    patches = make_patches(spectra.builtin_reflectances(), 100, np.random.default_rng(0))
    first, second = patches.lab[patches.pairs.T]
    total = np.linalg.norm(first - second, axis=1)
    lightness, chroma = np.abs(first - second)[:, 0], np.abs(np.hypot(*first[:, 1:].T) - np.hypot(*second[:, 1:].T))
    hue = np.sqrt(np.maximum(total**2 - lightness**2 - chroma**2, 0))
    assert total.max() < 5
    assert np.bincount(np.argmax([lightness, chroma, hue], axis=0)).min() > len(total) / 5

    colour = spectra._colour()
    spectrum = colour.SpectralDistribution(patches.reflectances[7], spectra.WAVELENGTHS)
    with colour.utilities.suppress_warnings(colour_runtime_warnings=True):
        xyz = colour.sd_to_XYZ(spectrum, illuminant=colour.SDS_ILLUMINANTS["D65"])
    np.testing.assert_allclose(patches.lab[7], colour.XYZ_to_Lab(xyz / 100), atol=0.15)


def test_simulation_is_seeded_and_near_the_papers_baseline():
    pairs = simulate()
    assert (len(pairs), len(set(pairs.camera))) == (41_800, 2)
    assert errors("ciede2000", pairs) == pytest.approx({"mean_error": 1.70, "stress": 48}, rel=0.06)
    np.testing.assert_array_equal(pairs.a, simulate().a.round())
    assert errors("ciede2000", simulate(3000, harshness=0))["stress"] < 40


def test_spectra_from_files(reference_data):
    pairs = simulate(
        540, cameras=[reference_data / "cameras"], reflectances=[reference_data / "munsell/Munsell1269.dat"]
    )
    assert len(set(pairs.camera)) == 54
    with pytest.raises(segkit.DataError, match="not a table of spectra"):
        simulate(10, reflectances=[reference_data / "README.md"])


def test_names_have_one_spelling():
    pairs = Pairs([[0, 0, 0]], [[1, 1, 1]], [1], ["Nikon\N{NO-BREAK SPACE}D70"], [7.0], [7])
    assert (pairs.camera[0], pairs.patch1[0], pairs.patch2[0]) == ("Nikon D70", "7", "7")
