import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from made_nuclei import nuclei
from PIL import Image
from raster_helpers import write_geotiff

import segkit

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")


def results_in(folder):
    """The record names its own folder."""
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "segkit_record.json"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler on loopback, and a way to have two worker processes, neither of which restarts."""
    folder, workers = tmp_path_factory.mktemp("workers"), {}
    with (
        distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            processes=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):

        def two_workers():
            while sum(process.poll() is None for process in workers.values()) < 2:
                name = f"worker{len(workers)}"
                options = [
                    "--host=127.0.0.1",
                    "--dashboard-address=127.0.0.1:0",
                    "--no-dashboard",
                    "--no-nanny",
                    "--nthreads=1",
                    f"--name={name}",
                ]
                command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address, *options]
                workers[name] = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            client.wait_for_workers(2, timeout=60)
            return local, workers

        try:
            yield two_workers
        finally:
            for process in workers.values():
                process.kill()
                process.wait()


@pytest.fixture
def failing_cluster(cluster):
    """The scheduler's address. One worker is killed while it holds jobs, once some job has finished."""
    (local, workers), killed, ended = cluster(), [], threading.Event()
    scheduler = local.scheduler
    finished_before = sum(prefix.state_counts["memory"] for prefix in scheduler.task_prefixes.values())

    def kill_one():
        while not killed and not ended.is_set():
            finished = sum(prefix.state_counts["memory"] for prefix in list(scheduler.task_prefixes.values()))
            busy = [worker.name for worker in list(scheduler.workers.values()) if worker.processing]
            if finished > finished_before and busy:
                workers[busy[0]].kill()
                killed.append(workers[busy[0]].wait())
            time.sleep(0.001)

    killer = threading.Thread(target=kill_one)
    killer.start()
    yield local.scheduler_address
    ended.set()
    killer.join()
    assert killed, "no worker was killed mid-run"


@pytest.mark.filterwarnings("always::segkit.SegkitWarning")
def test_a_workers_warnings_reach_the_user_in_every_run(cli, cluster, photo):
    local, _ = cluster()
    Image.fromarray(photo[..., 0] * np.uint16(16)).save("deep.png")
    for _ in range(3):  # one of the two workers sees the file twice
        run = cli("segment", "deep.png", "--scheduler", local.scheduler_address)
        assert run.err.count("deep.png holds nothing over") == 1


def test_classes_are_the_same_on_a_cluster(cli, cluster, own_dataset, tmp_path):
    local, _ = cluster()
    command = ["classify", own_dataset / "images", "--model", Path(__file__).parent / "formats/v1/classifier.npz", "-o"]
    assert cli(*command, "here").status == 0
    assert cli(*command, "there", "--scheduler", local.scheduler_address).status == 0
    here, there = (results_in(tmp_path / name) for name in ("here", "there"))
    assert len(here) >= 12
    assert here == there


def test_superpixels_and_annotations_are_the_same_on_a_cluster(cli, cluster, photo, tmp_path):
    local, _ = cluster()
    Image.fromarray(photo).save("a.png")
    command = ["superpixels", "a.png", "--save", "labels,geojson,coco,labelme", "--simplify", 1, "-o"]
    assert cli(*command, "here").status == 0
    assert cli(*command, "there", "--scheduler", local.scheduler_address).status == 0
    here, there = (results_in(tmp_path / name) for name in ("here", "there"))
    assert len(here) == 4
    assert here == there


@pytest.mark.parametrize("tile", [0, 128])
def test_counts_are_the_same_on_a_cluster(cli, cluster, tmp_path, tile):
    local, _ = cluster()
    write_geotiff("a.tif", nuclei(0, (150, 260))[0][..., None])
    command = ["count", "a.tif", "--tile", tile, "-o"]
    assert cli(*command, "here").status == 0
    assert cli(*command, "there", "--scheduler", local.scheduler_address).status == 0
    here, there = (results_in(tmp_path / name) for name in ("here", "there"))
    assert len(here) == 5 and here["a_objects.csv"].count(b"nucleus") > 20
    assert here == there


@pytest.mark.slow
def test_segment_survives_a_killed_worker(cli, failing_cluster, photo, tmp_path):
    for index in range(12):
        Image.fromarray(np.tile(np.roll(photo, 9 * index, axis=1), (2, 2, 1))).save(f"{index}.png")
    remote = cli("segment", "*.png", "--metric", "c2lm", "-o", "remote", "--json", "--scheduler", failing_cluster)
    assert json.loads(remote.out)["done"] == 12
    assert cli("segment", "*.png", "--metric", "c2lm", "-o", "local").status == 0
    here, there = (
        {path.name: path.read_bytes() for path in (tmp_path / name).glob("*.png")} for name in ("local", "remote")
    )
    assert len(here) == 24
    assert here == there


@pytest.mark.slow
def test_benchmark_survives_a_killed_worker(failing_cluster, own_dataset):
    remote, local = (
        segkit.benchmark(own_dataset, ["luv", "local"], levels=[2, 4, 8, 16], scheduler=s)
        for s in (failing_cluster, None)
    )
    assert remote.scores == local.scores


@pytest.mark.slow
def test_tiles_survive_a_killed_worker(cli, failing_cluster, photo):
    write_geotiff("a.tif", np.tile(photo, (4, 4, 1)), tiled=True, compress="deflate")
    command = [
        "segment",
        "a.tif",
        "--threshold",
        6,
        "--min-size",
        9,
        "--tile",
        96,
        "--save",
        "labels,overlay,geojson",
        "-o",
    ]
    assert cli(*command, "there", "--scheduler", failing_cluster).status == 0
    assert cli(*command, "here").status == 0
    here, there = (results_in(Path(name)) for name in ("here", "there"))
    assert len(here) == 3
    assert here == there


@pytest.mark.slow
def test_objects_in_tiles_survive_a_killed_worker(cli, failing_cluster):
    image, numbers = nuclei(5)
    write_geotiff("a.tif", np.tile(np.atleast_3d(image), (3, 3, 1)), tiled=True)
    command = [
        "classify",
        "a.tif",
        "--model",
        Path(__file__).parent / "formats/v3/classifier-of-objects.npz",
        "--tile",
        96,
    ]
    command += ["--save", "classes,objects,object-table,geojson"]
    assert cli(*command, "-o", "there", "--scheduler", failing_cluster).status == 0
    assert cli(*command, "-o", "here").status == 0
    here, there = (results_in(Path(name)) for name in ("here", "there"))
    assert len(here) == 7 and here == there
    assert segkit.read_labels("there/a_objects.tif").max() == pytest.approx(9 * numbers.max(), rel=0.2)


def test_a_dask_array_is_classified_and_divided_on_a_cluster(cluster, photo, tmp_path):
    import dask.array

    source, model = dask.array.from_array(photo, chunks=50), Path(__file__).parent / "formats/v1/classifier.npz"
    for call, options in ((segkit.tiled.classify, {"model": model}), (segkit.tiled.superpixels, {"n_segments": 200})):
        call(source, tmp_path / "there.tif", tile=64, scheduler=cluster()[0].scheduler_address, **options)
        call(photo, tmp_path / "here.tif", tile=64, **options)
        assert (tmp_path / "here.tif").read_bytes() == (tmp_path / "there.tif").read_bytes()
