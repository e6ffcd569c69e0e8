import pytest

from support.commands import box_of
from support.discs import disc_box, walker_x
from support.networks import write_blob_model
from support.service import Service, messages, until, wait_for


@pytest.fixture
def with_model(service):
    write_blob_model(service.data / "models" / "blob.onnx")
    return service


def test_a_network_beside_the_frame_loop_moves_its_track_on_every_frame(with_model):
    with_model.add("walk", "walk.tiff", detector="onnx", model="blob.onnx", scale=0.01, paused=True)
    channel = with_model.websocket()
    with_model.play("walk")
    until(channel, type="track.started")
    # On a busy machine the network can fall so far behind that its track is unlisted for a while.
    states = [m for m in until(channel, state="ended") if m.get("tracks")]
    assert len(states) > 20
    for state in states:
        (track,) = state["tracks"]
        assert (track["id"], track["label"], track["frame"]) == (1, "person", state["frame"])
        assert box_of(track["box"]).iou(disc_box(walker_x(state["position"]), 120)) > 0.5


def test_a_detector_is_switched_on_and_off_and_empty_states_go_on(service):
    service.add("yard", "sim://walkers")
    channel = service.websocket()
    assert service.call("PATCH", "/streams/yard", {"detector": "warm", "min_size_px": 20})
    until(channel, type="track.started")
    changed = service.call("PATCH", "/streams/yard", {"detector": None})
    assert (changed["detector"], changed["min_size_px"]) == (None, None)
    until(channel, reason="the detector was changed")
    states = (m for m in messages(channel) if m["type"] == "tracks")
    assert [next(states)["tracks"] for _ in range(5)] == [[]] * 5


def test_a_bad_detector_is_refused_and_changes_nothing(with_model):
    write_blob_model(with_model.data / "blob.onnx")
    (with_model.data / "models" / "junk.onnx").write_text("not a model")
    with_model.add("good", "walk.tiff", paused=True)
    for fields, cause in [
        ({"detector": "yolo"}, "no detector 'yolo'"),
        ({"detector": "onnx"}, "needs a model"),
        ({"detector": "onnx", "model": "../blob.onnx"}, "models/"),
        ({"detector": "onnx", "model": "someone/some-model"}, "models/"),
        ({"detector": "onnx", "model": "junk.onnx"}, "junk.onnx"),
        ({"detector": "warm", "model": "blob.onnx"}, "model is for"),
        ({"detector": "warm", "min_temp_c": 20}, "temperatures"),
        ({"detector": "warm", "sensitivity": 2}, "sensitivity"),
        ({"min_score": 0.5}, "for a detector"),
    ]:
        for reply in (
            with_model.api.post("/streams", json={"id": "bad", "source": "walk.tiff", **fields}),
            with_model.api.patch("/streams/good", json=fields),
        ):
            assert (reply.status_code, cause in reply.json()["detail"]) == (422, True), reply.text
    (stream,) = with_model.call("GET", "/streams")
    assert (stream["state"], stream["detector"], stream["restarts"]) == ("paused", None, 0)


def test_the_command_line_may_name_any_model(tmp_path, walk_tiff):
    model = write_blob_model(tmp_path / "blob.onnx")
    options = ["--detector", "onnx", "--model", model, "--min-score", "0.3"]
    with Service(tmp_path, "--source", walk_tiff, *options) as service:
        assert service.stream("walk")["min_score"] == 0.3
        assert wait_for(lambda: service.tracks("walk"))[0]["label"] == "person"
