"""Which of a network's versions is taken, with Hugging Face's own client and a simulated hub on this computer."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import segkit
from segkit.features.hub import PINNED_REVISIONS, model_folder

pytestmark = pytest.mark.networks
client = pytest.importorskip("huggingface_hub", reason="the networks extra is not installed")
FIRST, SECOND = "1" * 40, "2" * 40
NESTED = "processor_config.json"


class Hub(BaseHTTPRequestHandler):
    """Every model has the same files, and its weights are the name of their commit."""

    def do_GET(self):
        parts = self.path.partition("?")[0].split("/")
        commit = next((part for part in parts if len(part) == len(FIRST)), self.server.main)
        files = {"config.json": b"{}", NESTED: b"{ }", "model.safetensors": commit.encode()}
        status, headers, body = 200, {"X-Repo-Commit": commit}, b""
        if "tree" in parts:
            listed = [{"type": "file", "path": name, "size": len(files[name]), "oid": "0"} for name in files]
            body = json.dumps(listed).encode()
        elif "api" in parts:
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "any/model", "sha": commit, "siblings": siblings}).encode()
        elif "gated" in parts:
            status, headers["X-Error-Code"] = 401, "GatedRepo"
        elif parts[-1] in files:
            body = files[parts[-1]]
            headers["ETag"] = hashlib.sha256(body).hexdigest()[:40]
        else:
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main, address = FIRST, f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def commit_of(model_id):
    return (model_folder(model_id, with_weights=True) / "model.safetensors").read_text()


@pytest.mark.parametrize(("model_id", "pinned"), PINNED_REVISIONS.items())
def test_the_named_networks_are_pinned(hub, model_id, pinned):
    client.snapshot_download(model_id)
    assert commit_of(model_id) == pinned != hub.main


def test_cached_weights_outlast_a_later_commit(hub):
    assert commit_of("some/net") == FIRST
    hub.main = SECOND
    client.hf_hub_download("some/net", "config.json")
    assert commit_of("some/net") == FIRST
    client.snapshot_download("some/net")
    assert commit_of("some/net") == FIRST


def test_another_branch_is_not_taken_for_main(hub):
    client.snapshot_download("some/net", revision="experiment")
    hub.main = SECOND
    assert commit_of("some/net") == SECOND


def test_a_processor_that_was_left_behind_is_fetched(hub):
    folder = Path(client.snapshot_download("some/net", ignore_patterns=[NESTED]))
    assert model_folder("some/net", with_weights=True).samefile(folder)
    assert (folder / NESTED).exists()


def test_a_gated_model_says_how_to_get_access(hub):
    with pytest.raises(segkit.FeatureError, match="is gated: ask for access"):
        model_folder("some/gated", with_weights=False)
