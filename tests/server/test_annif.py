import shutil
import subprocess
from datetime import datetime

import pytest

SUGGEST = "/v1/projects/shop/suggest"


def test_the_store_is_one_project(client):
    (project,) = client.get("/v1/projects").json()["projects"]
    assert project == client.get("/v1/projects/shop").json()
    assert (project["project_id"], project["is_trained"]) == ("shop", True)
    assert datetime.fromisoformat(project["modification_time"]).tzinfo


def test_suggestions_are_cut_by_limit_and_threshold(client, shop):
    def suggest(**form):
        return client.post(SUGGEST, data={"text": "paddle or keel", **form}).json()["results"]

    first, second, *_ = shop.classify_text("paddle or keel")["candidates"]
    best = {"uri": first["category"], "label": first["name"], "score": first["probability"]}
    assert suggest(limit=1, metadata_title="x") == [{**best, "notation": None}]
    uris = [result["uri"] for result in suggest(threshold=second["probability"])]
    assert uris[1:] == [second["category"]]
    assert suggest(limit=0) == suggest(text="!!!") == suggest(text="") == []


def test_a_form_may_hold_a_long_text(client):
    response = client.post(SUGGEST, data={"text": "kayak\n" + "." * 5_000_000})
    assert response.json()["results"][0]["uri"] == "0110"


def test_a_batch_keeps_order_and_ids(client):
    documents = [{"text": "keel", "document_id": "a"}, {"text": "kayak", "metadata": {"a": "b"}}]
    rows = client.post(f"{SUGGEST}-batch?limit=1", json={"documents": documents}).json()
    found = [(row["document_id"], [result["uri"] for result in row["results"]]) for row in rows]
    assert found == [("a", ["110"]), (None, ["0110"])]


def test_errors_name_the_way_out(client):
    missing = client.post("/v1/projects/other/suggest", data={"text": "keel"})
    assert (missing.status_code, "'shop'" in missing.json()["detail"]) == (404, True)
    assert "text: " in client.post(SUGGEST, data={"limit": 1}).json()["detail"]
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert "UTF-8" in client.post(SUGGEST, content="text=caf%E9", headers=form).json()["detail"]
    assert client.post(SUGGEST, json={"text": "keel"}).status_code == 415
    assert "limit: " in client.post(SUGGEST, data={"text": "a", "limit": -1}).json()["detail"]


@pytest.mark.skipif(not shutil.which("annif"), reason="annif is not on PATH")
def test_annif_itself_is_a_client(serve, shop, tmp_path):
    _, address = serve(shop, "--port", "0")

    def annif(command, text=""):
        options = {"cwd": tmp_path, "input": text, "text": True}
        return subprocess.check_output(["annif", *command.split()], **options)

    (tmp_path / "boats.csv").write_text("uri,label_en\n0110,Kayaks\n110,Yachts\n")
    (tmp_path / "projects.cfg").write_text(
        f"[remote]\nlanguage=en\nvocab=boats\nbackend=http\nendpoint={address}{SUGGEST[1:]}\n"
    )
    annif("load-vocab boats boats.csv")
    assert annif("suggest remote", "a red kayak").startswith("<0110>\tKayaks\t")
    assert "True" in annif("show-project remote")


def test_the_root_names_the_service(client):
    assert set(client.get("/v1/").json()) == {"title", "version"}
