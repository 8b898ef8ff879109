"""Writers of small, simulated microscope files. Each takes series of (T, Z, C, Y, X) values by name.

They hold only what the formats' libraries need, and the tests check that those read them back.
"""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

CHANNELS = ("DAPI", "Alexa 488")
STEPS = {"X": 0.5, "Y": 0.5, "Z": 2.0}  # micrometres


def _czi_segment(kind, body):
    return struct.pack("<16sqq", kind, len(body), len(body)) + body


def _czi_pixels(values, compression):
    data = np.ascontiguousarray(values[..., ::-1] if values.ndim == 3 else values).view(np.uint8).ravel()
    if compression == 6:
        return b"\3\1\1" + imagecodecs.zstd_encode(np.concatenate([data[::2], data[1::2]]).tobytes())
    return imagecodecs.zstd_encode(data.tobytes()) if compression else data.tobytes()


def write_czi_blocks(path, blocks, scenes=(), compression=0):
    """Each block is its (Y, X) or RGB values, its place by axis, and how many times smaller it is stored."""
    distances = "".join(f'<Distance Id="{axis}"><Value>{step}e-6</Value></Distance>' for axis, step in STEPS.items())
    channels = "".join(f'<Channel Id="Channel:{n}" Name="{name}"/>' for n, name in enumerate(CHANNELS))
    named = "".join(f'<Scene Index="{n}" Name="{name}"/>' for n, name in enumerate(scenes))
    xml = (
        "<ImageDocument><Metadata><Information><Image><ComponentBitCount>12</ComponentBitCount><Dimensions>"
        f"<Channels>{channels}</Channels><S><Scenes>{named}</Scenes></S></Dimensions></Image></Information>"
        f"<Scaling><Items>{distances}</Items></Scaling></Metadata></ImageDocument>"
    ).encode()
    first, entries = 544, []
    body = _czi_segment(b"ZISRAWMETADATA", struct.pack("<i252x", len(xml)) + xml)
    for values, place, shrink in blocks:
        stored = {"X": values.shape[1], "Y": values.shape[0]}
        axes = [(axis, place.get(axis, 0), side * shrink, side) for axis, side in stored.items()]
        axes += [(axis, place.get(axis, 0), 1, 1) for axis in "CZTSM"]
        pixel_type = values.itemsize - 1 + 3 * (values.ndim == 3)
        entry = struct.pack("<2siq4xiB5xi", b"DV", pixel_type, first + len(body), compression, shrink > 1, len(axes))
        entry += b"".join(struct.pack("<4sii4xi", axis.encode(), *numbers) for axis, *numbers in axes)
        data = _czi_pixels(values, compression)
        body += _czi_segment(b"ZISRAWSUBBLOCK", struct.pack("<8xq", len(data)) + entry.ljust(240, b"\0") + data)
        entries.append(entry)
    header = struct.pack("<i48xqq", 1, first + len(body), first).ljust(512, b"\0")
    directory = _czi_segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    Path(path).write_bytes(_czi_segment(b"ZISRAWFILE", header) + body + directory)


def write_czi(path, series, compression=0):
    blocks = [
        (values[t, z, c], {"S": s, "T": t, "Z": z, "C": c, "X": 1000 * s - 300}, 1)
        for s, values in enumerate(series.values())
        for t, z, c in np.ndindex(values.shape[:3])
    ]
    write_czi_blocks(path, blocks, list(series), compression)


def _nikon_entry(key, value):
    """Each is its type, its key and its value. A dict's entries are followed by a table of their places."""
    label = f"{key}\0".encode("utf-16-le")
    scalars = {bool: (1, "?"), int: (3, "I"), float: (6, "d")}
    if type(value) in scalars:
        code, letter = scalars[type(value)]
        return struct.pack(f"<BB{len(label)}s{letter}", code, len(key) + 1, label, value)
    if isinstance(value, str):
        return bytes([8, len(key) + 1]) + label + f"{value}\0".encode("utf-16-le")
    inner = b"".join(map(_nikon_entry, value, value.values()))
    opening = struct.pack(f"<BB{len(label)}sIQ", 11, len(key) + 1, label, len(value), 14 + len(label) + len(inner))
    return opening + inner + bytes(8 * len(value))


def write_nd2(path, series, n_recorded=None, is_colour=False):
    """Time is the outer loop, then come the positions, and then depth. All the series have one shape."""
    values = np.stack(list(series.values()), axis=1)
    n_times, _, n_slices, n_bands, height, width = values.shape
    frames = np.moveaxis(values, 3, -1).reshape(-1, height, width, n_bands)[:n_recorded]
    loops = {}
    for kind, settings in (
        (4, {"uiCount": n_slices, "dZStep": STEPS["Z"]}),
        (2, {"Points": {f"i{n:010}": {"dPosName": name} for n, name in enumerate(series)}}),
        (1, {"uiCount": n_times, "dStart": 0.0, "dPeriod": 1.0, "dDuration": 0.0}),
    ):
        loops = {"eType": kind, "uLoopPars": settings} | ({"ppNextLevelEx": {"i0000000000": loops}} if loops else {})
    names = ["Brightfield"] if is_colour else CHANNELS[:n_bands]
    planes = {
        f"a{n}": {"sDescription": name, "uiCompCount": n_bands // len(names), "pFluorescentProbe": {"m_sName": name}}
        for n, name in enumerate(names)
    }
    picture = {"bCalibrated": True, "dCalibration": STEPS["X"], "dTimeMSec": 0.0, "dTimeAbsolute": 0.0}
    picture |= {"dXPos": 0.0, "dYPos": 0.0, "dZPos": 0.0}
    picture["sPicturePlanes"] = {"uiCount": len(planes), "sPlaneNew": planes}
    attributes = {"uiWidth": width, "uiHeight": height, "uiComp": n_bands, "uiWidthBytes": frames[0, 0].nbytes}
    attributes |= {"uiBpcInMemory": 8 * values.itemsize, "uiBpcSignificant": 12, "uiSequenceCount": len(frames)}
    chunks = {
        "ND2 FILE SIGNATURE CHUNK NAME01!": struct.pack("64s", b"Ver3.0"),
        "ImageAttributesLV!": _nikon_entry("SLxImageAttributes", attributes),
        "ImageMetadataLV!": _nikon_entry("SLxExperiment", loops),
        "ImageMetadataSeqLV|0!": _nikon_entry("SLxPictureMetadata", picture),
        **{f"ImageDataSeq|{n}!": bytes(8) + frame.tobytes() for n, frame in enumerate(frames)},
    }
    with Path(path).open("wb") as file:

        def add(name, content):
            place, room = file.tell(), 4072 if name.startswith("ImageData") else len(name)
            file.write(struct.pack(f"<IIQ{room}s", 0xABECEDA, room, len(content), name.encode()) + content)
            return name.encode() + struct.pack("<QQ", place, len(content))

        listing = b"".join([add(*chunk) for chunk in chunks.items()][1:])
        ending = struct.pack("<32sQ", b"ND2 CHUNK MAP SIGNATURE 0000001!", file.tell())
        add("ND2 FILEMAP SIGNATURE NAME 0001!", listing + ending)


def _leica_image(values, axes, padding):
    numbers, strides = {"X": 1, "Y": 2, "Z": 3, "T": 4, "λ": 5, "M": 10}, dict(zip(axes, values.strides, strict=True))
    lengths = dict(zip(axes, values.shape, strict=True))
    lengths["X"] -= padding
    dimensions = "".join(
        f'<DimensionDescription DimID="{numbers[axis]}" NumberOfElements="{length}" BytesInc="{strides[axis]}" '
        f'Origin="5e-7" Length="{(length - 1) * STEPS.get(axis, 0.01)}e-6" Unit="m" BitInc="0"/>'
        for axis, length in lengths.items()
        if axis != "C"
    )
    channels = "".join(
        f'<ChannelDescription BytesInc="{n * strides.get("C", 0)}" Resolution="12" DataType="0" ChannelTag="0" Min="0" '
        'Max="4095" Unit="" NameOfMeasuredQuantity="" LUTName="Gray" IsLUTInverted="0" BitInc="0"><ChannelProperty>'
        f"<Key>DyeName</Key><Value>Leica/{name}</Value></ChannelProperty></ChannelDescription>"
        for n, name in enumerate((*CHANNELS, "")[: lengths.get("C", 1)])
    )
    return f"<ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>"


def write_lif(path, series, axes="TZCYX", padding=0):
    """`padding` is how many of the last columns are no part of the picture."""

    def text(words):
        return b"*" + len(words).to_bytes(4, "little") + words.encode("utf-16-le")

    def block(opening, content=b""):
        return b"p\0\0\0" + len(opening).to_bytes(4, "little") + opening + content

    series = {name: np.ascontiguousarray(values) for name, values in series.items()}
    images = "".join(
        f'<Element Name="{name}"><Data><Image>{_leica_image(values, axes, padding)}</Image></Data>'
        f'<Memory Size="{values.nbytes}" MemoryBlockID="of {name}"/></Element>'
        for name, values in series.items()
    )
    project = f'<Element Name="project"><Children>{images}</Children></Element>'
    parts = [block(text(f'<LMSDataContainerHeader Version="2">{project}</LMSDataContainerHeader>'))]
    for name, values in series.items():
        parts.append(block(b"*" + values.nbytes.to_bytes(8, "little") + text(f"of {name}"), values.tobytes()))
    Path(path).write_bytes(b"".join(parts))


def write_zarr(path, series, version="0.4"):
    """One series is an image, and several are the wells of a plate's row. Each has a level of half the size."""
    zarr = pytest.importorskip("zarr")

    def describe(group, **facts):
        group.attrs.update({"ome": {"version": version, **facts}} if version == "0.5" else facts)

    def add_image(group, values):
        axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
        axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
        levels = []
        for step in (1, 2):
            level = values.swapaxes(1, 2)[..., ::step, ::step]
            group.create_array(f"s{step}", shape=level.shape, dtype=level.dtype, chunks=(1, 1, 1, 64, 64))[:] = level
            scale = {"type": "scale", "scale": [1, 1, STEPS["Z"], step * STEPS["Y"], step * STEPS["X"]]}
            levels.append({"path": f"s{step}", "coordinateTransformations": [scale]})
        overall = [{"type": "scale", "scale": [1, 1, 1000, 1000, 1000]}]
        pyramid = {"version": version, "axes": axes, "datasets": levels, "coordinateTransformations": overall}
        describe(group, multiscales=[pyramid], omero={"channels": [{"label": name} for name in CHANNELS]})

    root = zarr.open_group(path, mode="w", zarr_format=3 if version == "0.5" else 2)
    if len(series) == 1:
        add_image(root, *series.values())
        return
    describe(root, plate={"wells": [{"path": f"A/{name}"} for name in series]})
    for name, values in series.items():
        describe(well := root.require_group("A").create_group(name), well={"images": [{"path": "0"}]})
        add_image(well.create_group("0"), values)


def write_manuals_examples():
    pytest.importorskip("czifile")
    rows, columns = np.indices((64, 80))
    nuclei = np.uint16((rows % 32 - 16) ** 2 + (columns % 40 - 20) ** 2 < 80)
    field = np.stack([100 + 3000 * nuclei, 100 + 900 * nuclei])
    write_czi("cells.czi", dict.fromkeys(("left", "right"), np.broadcast_to(field, (2, 3, *field.shape))))
    Path("plate").mkdir()
    for well, channel in np.ndindex(2, 2):
        tifffile.imwrite(f"plate/A0{well + 1}_w{channel + 1}.tif", field[channel])
