import socket
from contextlib import ExitStack

import cv2
import numpy as np
import pytest
from serving.clients import send_roll, served

from pickglass.rolls.scale import Look
from pickglass.runtime.images import as_rgb, encode_image
from pickglass.runtime.inspector import Inspector
from pickglass.serving.drift import Drift
from pickglass.serving.workers import MOST_FRAMES_AT_ONCE


def test_files_and_raw_pixels_get_the_librarys_own_result(client, frames, finder_folder):
    frame, size = frames[1], {"width": 768, "height": 256}
    expected = Inspector.load(finder_folder).inspect(frame).model_dump(mode="json")
    replies = [
        client.post("/inspect", files={"image": encode_image(frame)}),
        client.post("/inspect", content=frame.tobytes(), params=size),
        client.post("/inspect", content=as_rgb(frame).tobytes(), params=size | {"pixels": "bgr8"}),
        client.post("/inspect", content=(frame.astype("<u2") * 257).tobytes(), params=size | {"pixels": "mono16"}),
    ]
    assert expected["verdict"] == "fail" and [reply.json() for reply in replies] == [expected] * 4
    assert client.post("/overlay", files={"image": encode_image(frame)}).headers["Pickglass-Verdict"] == "fail"
    assert client.get("/models").json()["models"] == expected["models"]


def test_a_roll_from_opening_to_revision(client, frames):
    report = send_roll(client, "Los 7.ü", frames, grading={"limit": 5000})
    assert [(d["class"], d["points"]) for d in report["defects"]] == [("spot", 1), ("warp_line", 2)]
    assert client.post("/rolls/Los 7.ü/frames?number=1", content=encode_image(frames[1])).json()["resent"]
    closed = client.post("/rolls/Los 7.ü/close").json()
    assert (closed["verdict"], closed["provisional"], closed["length_m"]) == ("pass", True, 0.512)
    renamed = client.post("/rolls/Los 7.ü/defects/1", json={"action": "rename", "label": "hole", "by": "qa"}).json()
    assert (renamed["points"], renamed["revision"], renamed["provisional"]) == (4, 1, False)
    assert client.get("/rolls/Los 7.ü?revision=0").json() == closed
    assert "hole" in client.get("/rolls/Los 7.ü/report.csv").text
    assert closed["models"][0]["id"] in client.get("/rolls/Los 7.ü/report.html").text
    assert client.get("/rolls", params={"search": "los 7"}).json()[0]["points"] == 4


def test_frames_with_positions_may_come_in_any_order_and_a_damaged_one_is_uninspected(client, frames):
    send_roll(client, "placed", [])
    for along_m, content in ((0.128, encode_image(frames[2])), (0, encode_image(frames[0])), (0.064, b"\x89PNG")):
        receipt = client.post("/rolls/placed/frames", params={"along_m": along_m}, content=content).json()
    report = client.post("/rolls/placed/close", json={"length_m": 0.25}).json()
    assert (receipt["verdict"], report["verdict"]) == ("unreadable", "hold")
    assert [(gap["along_m"], gap["length_m"]) for gap in report["uninspected"]] == [(0.064, 0.064), (0.192, 0.058)]


@pytest.mark.parametrize(
    ("path", "sent", "status", "cause"),
    [
        ("/rolls", {"json": {"id": "a", "mm_per_pixel": 0.25, "style": "plian"}}, 404, "did you mean 'plain'"),
        ("/rolls", {"json": {"id": "a"}}, 422, "mm_per_pixel"),
        ("/rolls", {"json": {"id": "a", "mm_per_pixel": 1}}, 422, "trained at 0.25"),
        ("/rolls", {"json": {"id": "../a", "mm_per_pixel": 0.25}}, 422, "id:"),
        (
            "/rolls",
            {"content": b'{"id":"a","mm_per_pixel":NaN}', "headers": {"content-type": "application/json"}},
            422,
            "mm",
        ),
        ("/rolls", {"content": bytes(100_000)}, 413, "64 kB"),
        ("/rolls/none/frames", {"content": b"x"}, 404, "no roll 'none'"),
        ("/rolls/none/frames?numbr=1", {"content": b"x"}, 422, "did you mean 'number'"),
        ("/inspect?width=10&height=10", {"content": bytes(99)}, 422, "needs 100"),
        ("/inspect", {"json": {"image": "http://127.0.0.1/frame.png"}}, 422, "not a whole PNG"),
        ("/inspect", {"files": {"image": (None, "http://127.0.0.1/frame.png")}}, 422, "no file named 'image'"),
    ],
)
def test_mistakes_are_named(client, path, sent, status, cause):
    reply = client.post(path, **sent)
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_overload_is_refused_at_once_and_passes(client, frames):
    with ExitStack() as stack:
        for _ in range(MOST_FRAMES_AT_ONCE):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port)))
            stalled.sendall(b"POST /inspect HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n")
            stalled.sendall(b"Content-Length: 9\r\n\r\n")
            assert b"100 Continue" in stalled.recv(99)
        refused = client.post("/inspect", content=encode_image(frames[0]))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert client.get("/rolls").is_success
    assert any(client.post("/inspect", content=encode_image(frames[0])).is_success for _ in range(50))
    assert 'pickglass_refusals_total{status="429"}' in client.get("/metrics").text


def test_acknowledged_frames_and_reviews_survive_a_kill(bento, frames, tmp_path):
    with served(bento, tmp_path) as (client, processes):
        send_roll(client, "cut", frames[:5])
        before = client.post("/rolls/cut/defects/1", json={"action": "reject"}).json()
        for process in processes:
            process.kill()
    with served(bento, tmp_path) as (client, _):
        assert client.get("/rolls/cut").json() == before
        after = send_roll(client, "cut", frames)
    assert (after["frames"], [defect["points"] for defect in after["defects"]]) == (8, [0, 2])


@pytest.mark.parametrize(
    ("change", "drifting"),
    [
        (lambda frame: frame, set()),
        (lambda frame: (frame * 0.7).astype(np.uint8), {"brightness"}),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 0.8), {"focus"}),
    ],
)
def test_drift_names_what_changed(finder_folder, frames, change, drifting):
    inspector = Inspector.load(finder_folder)
    drift, looks = Drift(inspector.card), [Look.at(change(frames[i]), inspector, None) for i in (0, 2, 6, 7)]
    for look in looks * 5:
        drift.note(look)
    flagged = {name for name, reading in drift.readings().items() if reading.drifting}
    assert flagged & {"brightness", "focus"} == drifting and (drifting or not flagged)


def test_a_run_of_alarms_shows_in_prometheus_and_no_roll_id_does(client, frames):
    send_roll(client, "alarming", [frames[1]] * 20)
    metrics = client.get("/metrics").text
    assert 'pickglass_drifting{line="plain",measure="alarms_per_100_m2"} 1.0' in metrics
    assert 'pickglass_drift{line="plain",measure="score"}' in metrics and "alarming" not in metrics
