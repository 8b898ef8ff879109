"""`segkit label`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from segkit.cli import class_options as c
from segkit.cli import options as o
from segkit.cli.console import show
from segkit.cli.reading import PixelSize, reading_flags
from segkit.cli.sharing import sharing


@sharing(reading=reading_flags)
def label(
    folder: Annotated[Path, typer.Argument(help="A folder of images. Your masks are saved beside them.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="For the results; by default FOLDER/classified or counted."),
    ] = None,
    name: c.Names = None,
    count: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Count objects with nuclei, particles or your own model.")
    ] = None,
    clicks: Annotated[
        str | None, typer.Option(metavar="NAME|DIR", help="Select objects by clicks: sam, or another SAM 2.")
    ] = None,
    pixel_size: PixelSize = None,
    features: o.Features = None,
    feature_scale: Annotated[
        float | None, typer.Option(help="How many times enlarged the network sees the images. By default 1.")
    ] = None,
    device: o.Device = None,
    detail: o.Detail = None,
    light: o.Light = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default the folder's last one.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    *,
    reading: dict[str, Any],
) -> None:
    """Count objects or paint classes in your browser, correct them, and measure the folder."""
    import threading
    import webbrowser

    from segkit.errors import SegkitError
    from segkit.io.reading import Reading
    from segkit.labelling.clicks import Clicks
    from segkit.labelling.folder import Folder
    from segkit.labelling.routes import Routes
    from segkit.labelling.server import serving
    from segkit.labelling.settings import stored_counter

    if output and output.resolve() == folder.resolve():
        raise SegkitError("the results would take your masks' names: choose another output than the images' folder")
    training = o.given(features=features, feature_scale=feature_scale, device=device, detail=detail, light=light)
    if clicks and not features:
        training.pop("device", None)
    settings = o.given(count=count and stored_counter(count, folder), pixel_size=pixel_size)
    opened = Folder(folder, c.given_names(name), Reading(**reading), **settings)
    routes = Routes(opened, output, training, Clicks(opened, clicks, device) if clicks else None)
    with serving(routes, port) as server:
        show(f"Open {server.address} to label {folder}. Your work is saved as you go, and Ctrl-C stops.")
        if browser:  # some browsers keep the call waiting
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()
